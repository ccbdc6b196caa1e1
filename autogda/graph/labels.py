"""Training labels as a matrix, stored with a model and found again on a newer graph."""

import numpy as np

from autogda.graph.data import GraphData, State

# Steps that make columns of each output's labels are not searched beyond this many.
MOST_OUTPUTS = 128


def count_outputs(data: GraphData) -> int:
    """The targets, or the classes up to the last that has a label in `data`."""
    return int(data.labels.shape[1] if data.labels.ndim == 2 else data.labels.max(initial=0) + 1)


def store_labels(data: GraphData, outputs: int, chosen: np.ndarray | slice = slice(None)) -> State:
    """The `chosen` ones of the training labels, one-hot for classes, with gaps at the mean."""
    labels = data.labels[chosen]
    if labels.ndim == 1:
        rows = (labels[:, None] == np.arange(outputs)).astype(np.uint8)
    else:
        known = np.ma.masked_invalid(labels)
        rows = known.filled(known.mean(0).filled(0))
    return {"labelled": data.labelled[chosen], "labels": rows, "nodes": np.array([data.num_nodes])}


def stored_labels(data: GraphData, state: State) -> tuple[np.ndarray, np.ndarray]:
    """Where the stored labels' nodes are in `data`, and their labels. Some may be gone."""
    place = np.zeros(state["nodes"][0], np.int64)
    place[state["labelled"]] = np.arange(1, len(state["labelled"]) + 1)
    place = data.carry_over(place)[0]
    nodes = np.flatnonzero(place)
    return nodes, state["labels"][place[nodes] - 1].astype(np.float64)


def seeded_rows(data: GraphData, nodes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`rows` at `nodes` and 0 elsewhere, with one more column that marks `nodes`."""
    seeds = np.zeros((data.num_nodes, rows.shape[1] + 1), np.float32)
    seeds[nodes, :-1], seeds[nodes, -1] = rows, 1
    return seeds
