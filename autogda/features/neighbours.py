"""Steps that summarise each node's neighbours, so that a tabular model can use the graph."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autogda.errors import check_count
from autogda.features.generated import Generator
from autogda.features.scaling import apply_standard, fit_standard
from autogda.graph.data import GraphData, Size, State, Transform
from autogda.graph.labels import (
    MOST_OUTPUTS,
    count_outputs,
    seeded_rows,
    store_labels,
    stored_labels,
)
from autogda.graph.matrices import random_walk, unit_rows, without_loops
from autogda.graph.sparse import multiply
from autogda.graph.spectral import principal_basis

_COUNT_WIDTH = 32
# A mean over few labelled neighbours is pulled to the overall mean by this many labels' worth.
_PRIOR = 0.5


@dataclass(frozen=True)
class Neighbours(Generator):
    """The mean features of the nodes at each of 1 to `hops` steps.

    Counts are first reduced to their leading principal directions, which are added too. On a
    directed graph, the means over in-neighbours and out-neighbours are added as well.
    """

    hops: int = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("hops", self.hops)

    def fit(self, data: GraphData, context: Any) -> State:
        state = {"basis": np.empty((0, 0), np.float32)}
        if data.counts.shape[1]:
            state["basis"] = principal_basis(unit_rows(data.counts), _COUNT_WIDTH)
        return state | fit_standard(self._means(data, state))

    def apply(self, data: GraphData, state: State) -> GraphData:
        block = apply_standard(self._means(data, state), state)
        return self.add(data, block) if block.shape[1] else data

    def _means(self, data: GraphData, state: State) -> np.ndarray:
        reduced = unit_rows(data.counts) @ state["basis"]
        blocks = [np.hstack([reduced, data.numbers])]
        step = random_walk(without_loops(data.symmetric))
        for _ in range(self.hops):
            blocks.append(multiply(step, blocks[-1]))
        if data.directed:
            blocks += [
                random_walk(a) @ blocks[0] for a in (data.adjacency, data.adjacency.T.tocsr())
            ]
        return np.hstack([reduced, *blocks[1:]])

    @classmethod
    def suits(cls, data: GraphData) -> bool:
        return data.adjacency.nnz > 0 and data.size.features > 0

    @classmethod
    def seconds(cls, size: Size) -> float:
        return 2e-9 * (size.edges + 5 * size.nodes) * cls._width(size) + 1e-7 * size.values

    @staticmethod
    def _width(size: Size) -> int:
        return size.features if 2 * size.values > size.nodes * size.features else _COUNT_WIDTH

    def added_features(self, size: Size) -> tuple[int, int]:
        width = (
            self._width(size) * (self.hops + (self._width(size) != size.features))
            if size.features
            else 0
        )
        return width, width * size.nodes


@dataclass(frozen=True)
class NeighbourLabels(Generator):
    """The mean training label one and two steps away, and how much of it there is.

    No node sees its own label: walks that return to it are subtracted. A network would read it
    back off its neighbours' features, so there half of the labels make features, and only the
    other half train.

    Attributes:
        halved: Whether the labels are split in that way.
    """

    halved: bool = False

    def before_propagation(self) -> Transform:
        return replace(self, halved=True)

    def fit(self, data: GraphData, context: Any) -> State:
        order = np.random.default_rng(0).permutation(len(data.labelled))
        chosen = np.sort(order[: len(order) // 2] if self.halved else order)
        state = store_labels(data, context.task.outputs, chosen) | {"prior": context.task.center}
        return state | fit_standard(self._means(data, state))

    def apply(self, data: GraphData, state: State) -> GraphData:
        data = self.add(data, apply_standard(self._means(data, state), state))
        if not self.halved:
            return data
        training = ~np.isin(data.labelled, state["labelled"])
        return data.changed(labelled=data.labelled[training], labels=data.labels[training])

    def _means(self, data: GraphData, state: State) -> np.ndarray:
        nodes, rows = stored_labels(data, state)
        seeds = seeded_rows(data, nodes, rows - state["prior"]).astype(np.float64)
        edges = without_loops(data.original.symmetric).astype(np.float64)
        step = random_walk(edges)
        near = edges @ seeds
        far = edges @ (step @ seeds) - edges.multiply(step.T).sum(axis=1)[:, None] * seeds
        far[far[:, -1] < 1e-9] = 0  # rounding must leave no trace of the node's own label
        parts = [
            (sums[:, :-1] / (sums[:, -1:] + _PRIOR), np.log1p(sums[:, -1:])) for sums in (near, far)
        ]
        return np.hstack([*parts[0], *parts[1]]).astype(np.float32)

    @classmethod
    def suits(cls, data: GraphData) -> bool:
        return data.adjacency.nnz > 0 and count_outputs(data) <= MOST_OUTPUTS

    @classmethod
    def seconds(cls, size: Size) -> float:
        return (size.edges + 5 * size.nodes) * (3e-7 + 1e-8 * size.outputs)

    def added_features(self, size: Size) -> tuple[int, int]:
        return 2 * size.outputs + 2, (2 * size.outputs + 2) * size.nodes
