"""How memory divides among the driver and the workers, and in each among its cache and a trial."""

from math import inf

from autogda.execution.resources import process_room, usable_memory
from autogda.training.workspace import Problem, bytes_of

_PROCESS_BYTES = 3e8
_CACHE_SHARE = 0.2
# A trial may take this many times its predicted memory.
_MARGIN = 1.2
_MOST_CACHE = 2e9
# Unless it needs more, a fit takes this share of the free memory or these bytes, whichever is more.
_USUAL_SHARE, _FREELY_TAKEN = 0.4, 1.1e10
# The predictions for all nodes that the driver holds at once, while it blends and writes them.
_PREDICTION_COPIES = 12


def _driver_bytes(problem: Problem) -> float:
    return _PROCESS_BYTES + bytes_of(problem.data)


def beside_workers(problem: Problem) -> float:
    """The driver with its graph and its results, and the copy of the graph that workers share."""
    results = 4 * _PREDICTION_COPIES * problem.data.num_nodes * problem.task.outputs
    return _driver_bytes(problem) + bytes_of(problem.data) + results


def total_room(problem: Problem, limit_gb: float | None, sparing: bool) -> float:
    """The bytes that all workers on this machine may take together."""
    free = usable_memory() + _driver_bytes(problem)
    usual = max(_USUAL_SHARE * free, _FREELY_TAKEN) if sparing else inf
    return min(free, limit_gb * 1e9 if limit_gb else usual) - beside_workers(problem)


def worker_room(problem: Problem, limit_gb: float | None) -> float:
    """The most that a lone worker could take."""
    return min(total_room(problem, limit_gb, sparing=False), process_room() + _PROCESS_BYTES)


def worker_bytes(trial: float) -> float:
    """What a worker needs to run a trial of this size."""
    return _MARGIN * trial / (1 - _CACHE_SHARE) + _PROCESS_BYTES


def trial_bytes(worker: float) -> float:
    return (worker - _PROCESS_BYTES) * (1 - _CACHE_SHARE) / _MARGIN


def cache_bytes(worker: float) -> int:
    return int(min(max(worker - _PROCESS_BYTES, 0) * _CACHE_SHARE, _MOST_CACHE))
