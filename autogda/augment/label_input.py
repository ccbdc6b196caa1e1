"""Training labels as part of a network's input, of which some are hidden each epoch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from autogda.augment.base import Augmentation, Context, Hook, Pass, Setup
from autogda.errors import check_positive
from autogda.graph.data import GraphData, Size, State
from autogda.graph.labels import (
    MOST_OUTPUTS,
    count_outputs,
    seeded_rows,
    store_labels,
    stored_labels,
)
from autogda.graph.sparse import Sparse
from autogda.graph.view import View, change_values

# It is searched where at least this share of the nodes has a training label.
_LEAST_LABELLED = 0.2
# The weight of the hidden labels' loss. The usual loss teaches a node to repeat its shown label.
_HIDDEN_WEIGHT = 4.0


@dataclass(frozen=True)
class LabelInput(Augmentation):
    """Masked label prediction (Shi et al., 2021). Prediction sees every training label.

    Attributes:
        rate: The share of the labels that an epoch hides, and predicts from the others.
        weight: Scales the label columns.
    """

    repeated = True
    tasks = ("classification", "multilabel", "regression")

    rate: float = 0.3
    weight: float = 1.0

    def __post_init__(self) -> None:
        check_positive("rate", self.rate, 1)
        check_positive("weight", self.weight, 1000)

    def fit(self, data: GraphData, context: Context) -> State:
        task = context.task
        scale = task.spread if task.name == "regression" else np.ones(task.outputs)
        columns = {"center": task.center, "scale": scale, "first": np.array([data.size.features])}
        return store_labels(data.original, task.outputs) | columns

    def apply(self, data: GraphData, state: State) -> GraphData:
        nodes, rows = stored_labels(data.original, state)
        rows = (rows - state["center"]) / state["scale"]
        return data.with_features(self.weight * seeded_rows(data, nodes, rows))

    def start(self, setup: Setup) -> Hook:
        first = int(setup.state["first"][0])
        return _Hiding(self.rate, first, first + setup.task.outputs)

    @classmethod
    def suits(cls, data: GraphData) -> bool:
        many = len(data.labelled) >= _LEAST_LABELLED * data.num_nodes
        return many and data.adjacency.nnz > 0 and count_outputs(data) <= MOST_OUTPUTS

    @property
    def passes(self) -> float:
        return 1.2

    def added_features(self, size: Size) -> tuple[int, int]:
        return size.outputs + 1, (size.outputs + 1) * size.nodes


@dataclass
class _Hiding(Hook):
    """Zeroes the columns from `first` to `last` in a share `rate` of the rows."""

    rate: float
    first: int
    last: int

    def perturb(self, view: View) -> View:
        if view.noise is None:
            return view
        x = view.x
        self._shown = view.noise.keep((x.shape[0],), self.rate)
        if isinstance(x, Sparse):
            columns, shown = x.pattern.columns, x.pattern.from_rows(self._shown)
        else:
            columns, shown = torch.arange(x.shape[1], device=x.device), self._shown[:, None]
        factors = torch.where((columns >= self.first) & (columns <= self.last), shown, 1.0)
        return view.with_x(change_values(x, lambda values: values * factors))

    def loss(self, step: Pass) -> Tensor:
        logits = step.output.logits
        hidden = self._shown[: len(logits), None].to(logits.device) == 0
        learning = torch.where(hidden, logits, logits.detach())
        return _HIDDEN_WEIGHT / self.rate * step.supervised(learning)
