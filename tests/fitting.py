"""Small, repeatable fits."""

from autogda import Solver
from autogda.execution.local import LocalExecutor
from autogda.training.workspace import Workspace


class InProcess(LocalExecutor):
    """Runs jobs here, which saves the seconds that a worker takes to start."""

    slots = 1

    def __init__(self, devices, threads):
        super().__init__([], threads)
        self.device = devices[0]

    def start(self, problem, *_):
        self.workspace = Workspace(problem, self.device)

    def collect(self, timeout):
        job = self._jobs.get_nowait()
        return job.ticket, job.work(self.workspace)


def quick(**options):
    space = {"training": {"epochs": 30}} | options.pop("space", {})
    defaults = {"time_limit": None, "max_trials": 6, "workers": 1, "verbose": False}
    return Solver(**defaults | options, space=space)
