"""Good pipelines to try first, chosen by measured properties of the graph."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from autogda.config import read_yaml
from autogda.pipeline import MODELS, Pipeline, Step
from autogda.spaces.space import FREE_MODEL, Params, Space
from autogda.spaces.steps import build_step
from autogda.training.workspace import Problem

ORDERS = Path(__file__).with_name("orders.yaml")
"""For each region of graph properties, the order that `benchmarks.portfolio` learned."""


@cache
def _portfolio() -> dict[str, Any]:
    return read_yaml(Path(__file__).with_name("portfolio.yaml"))


def candidates() -> dict[str, dict[str, Any]]:
    """The portfolio's entries by name, each with all its settings."""
    entries = {}
    for name, given in _portfolio()["pipelines"].items():
        entry = entries[name] = (_portfolio()["networks"] if "model" in given else {}) | given
        entry["features"] = [*entry.pop("scaling", ()), *entry.get("features", ())]
    return entries


def measure(problem: Problem) -> dict[str, float]:
    """The properties that the portfolio's conditions name. Only training labels are read."""
    data, train = problem.data, problem.folds[0].train
    return {
        "nodes": data.num_nodes,
        "edges": data.adjacency.nnz,
        "features": data.size.features,
        "labels": len(train),
        "label_rate": len(train) / data.num_nodes,
        "degree": data.adjacency.nnz / data.num_nodes,
        "homophily": _homophily(problem, train),
    }


def _homophily(problem: Problem, train: np.ndarray) -> float:
    """How much more alike than by chance neighbours' labels are, from about 0 to 1.

    With few labels, hardly any edge joins two of them, so pairs two hops apart count as well.
    """
    labels, task = problem.labels[train], problem.task
    targets = np.eye(task.outputs, dtype=np.float32)[labels] if labels.ndim == 1 else labels
    targets = np.nan_to_num(targets - task.center)
    rows = problem.data.symmetric[train].sign()
    pairs = rows[:, train]
    if pairs.nnz < 200 and np.square(np.bincount(rows.indices)).sum() < 1e7:
        pairs = pairs + (rows @ rows.T).sign()
    pairs = pairs.tocoo()
    first, second = (ends[pairs.row != pairs.col][:100_000] for ends in pairs.coords)
    chosen = sp.csr_array((np.ones(len(first)), (first, second)), pairs.shape)
    variance = np.square(targets).sum(1)[first].sum()
    return float(np.vdot(targets, chosen @ targets) / variance) if variance else 1.0


def applies(conditions: Mapping[str, Mapping[str, float]], measured: Mapping[str, float]) -> bool:
    return all(
        bounds.get("low", -np.inf) <= measured[name] <= bounds.get("high", np.inf)
        for name, bounds in conditions.items()
    )


def _decay(pipeline: Pipeline, labels: float) -> float:
    rule, given = _portfolio()["decay"], pipeline.training.weight_decay
    return min(given, max(given * rule["labels"] / labels, rule["least"]))


def nearest_points(
    space: Space,
    entries: Iterable[Mapping[str, Any]],
    measured: Mapping[str, float],
    extensions: Mapping[str, Any],
    adapt: Callable[[Pipeline], Pipeline] = lambda pipeline: pipeline,
) -> list[Params]:
    """The entries whose `when` holds for `measured`, each moved to its nearest point of `space`.

    An entry names a `model` or a `member`, and any settings of `Pipeline.replace`.
    """

    def options(part: str, step: Step) -> object:
        return build_step(part, step, extensions)

    suited = [entry for entry in map(dict, entries) if applies(entry.pop("when", {}), measured)]
    offered = list(filter(space.offers, suited))
    points: list[Params] = []
    for entry in offered if len(offered) >= 2 else [*offered, *suited[:2]]:
        settings = dict(entry)
        model = settings.pop("model", FREE_MODEL)
        pipeline = adapt(Pipeline().replace(**MODELS.get(model, {}) | settings))
        if (point := space.nearest(model, pipeline, options)) not in points:
            points.append(point)
    return points


def node_points(
    space: Space,
    entries: Iterable[Mapping[str, Any]],
    measured: Mapping[str, float],
    extensions: Mapping[str, Any],
) -> list[Params]:
    """`nearest_points`, of pipelines that are adapted to the graph's features and labels."""

    def adapt(pipeline: Pipeline) -> Pipeline:
        added = () if measured["features"] else _portfolio()["featureless"]
        decay = _decay(pipeline, measured["labels"])
        return pipeline.replace(features=[*pipeline.features, *added], weight_decay=decay)

    return nearest_points(space, entries, measured, extensions, adapt)


def starting_points(space: Space, problem: Problem) -> list[Params]:
    """The points of `space` that the portfolio for node labels leads to."""
    measured, entries = measure(problem), candidates()
    regions = (r for r in read_yaml(ORDERS)["regions"] if applies(r["when"], measured))
    order: list[str] = next(regions)["order"]
    names = list(dict.fromkeys([*order, *entries]))
    for name, latest in _portfolio()["floors"].items():
        place = min(names.index(name), latest - 1)
        names.remove(name)
        names.insert(place, name)
    return node_points(space, map(entries.__getitem__, names), measured, problem.extensions)


def student_points(space: Space, problem: Problem) -> list[Params]:
    """The points of `space` that self-training starts on."""
    entries = filter(space.offers, map(candidates().__getitem__, _portfolio()["students"]))
    return node_points(space, entries, measure(problem), problem.extensions)
