"""What every operation in the table promises."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from autogda import train
from autogda.augment.base import Augmentation
from autogda.augment.table import AUGMENTATIONS
from autogda.features.inputs import InputEncoder
from autogda.graph.container import TEST, VAL
from autogda.training.preparation import revise, steps_of
from autogda.training.trial import Trial, predict
from autogda.training.workspace import Workspace
from tests.augment.helpers import (
    classes_of,
    model_of,
    pipeline_of,
    refit,
    watch,
    with_gaps,
    with_rare_class,
)
from tests.graphs import blocks, workspace_of

pytestmark = pytest.mark.parametrize("name", AUGMENTATIONS)

NODES = 60


def small(features="dense", nodes=NODES, **options):
    """A graph on which every operation has something to do."""
    graph = with_rare_class(blocks(nodes, features=features, split=(0.4, 0.3), **options))
    return with_gaps(graph, 0.1) if features == "dense" else graph


def relabelled(graph, role):
    y = np.where(graph.split == role, (classes_of(graph) + 1) % 3, classes_of(graph))
    return replace(graph, y=pd.DataFrame({"y": y}))


def assert_probabilities(predictions, nodes=NODES):
    assert predictions.shape == (nodes, 3)
    np.testing.assert_allclose(predictions.sum(1), 1, atol=1e-4)


GRAPHS = {
    "weighted": lambda: small(weighted=True),
    "directed": lambda: small("sparse", directed=True, weighted=True),
    "featureless": lambda: small(None),
    "disconnected": lambda: small("sparse", homophily=1, isolated=9),
    "edgeless": lambda: small(degree=0),
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_trains_with_convolution_and_attention(name, kind):
    workspace = workspace_of(GRAPHS[kind]())
    for model in ("gcn", "gat"):
        outcome = refit(workspace, pipeline_of(name, model=model, heads=2), epochs=2)
        assert_probabilities(outcome.predictions)


def test_changes_the_model(name):
    workspace = workspace_of(small())
    plain = replace(pipeline_of(None).training, dropout=0)
    with_it, without = (replace(pipeline_of(n), training=plain) for n in (name, None))
    assert not np.allclose(
        refit(workspace, with_it).predictions, refit(workspace, without).predictions, atol=1e-5
    )


def test_keeps_an_undirected_graph_symmetric(name):
    model = model_of(small(weighted=True), name)
    views = watch(model)
    for epoch in (1, 2):
        model.loss(epoch).backward()
    steps = steps_of(pipeline_of(name), model.workspace.problem)
    revised = revise(model.prepared, steps, model.predict(), 1)
    for data in (model.prepared.training, model.prepared.prediction, revised.training):
        assert not data.directed
        assert abs(data.adjacency - data.adjacency.T).max() < 1e-6
    assert len(views) >= 3
    for view in views:
        torch.testing.assert_close(view.weight, view.weight[view.structure.reverse])


@pytest.mark.parametrize("features", ["dense", "sparse"])
def test_leaves_its_input_alone_and_repeats_itself(name, features):
    graph = small(features, weighted=True)
    workspace = workspace_of(graph)
    data = workspace.problem.data

    def contents():
        sparse = [(m.data, m.indices, m.indptr) for m in (data.adjacency, data.counts)]
        x = graph.x if features == "dense" else graph.x.data
        return pickle.dumps((sparse, data.numbers, workspace.problem.labels, x, graph.split))

    before, pipeline = contents(), pipeline_of(name)
    plain = refit(workspace, pipeline_of(None)).predictions
    first, cached = (refit(workspace, pipeline).predictions for _ in range(2))
    assert contents() == before
    np.testing.assert_array_equal(first, cached)
    np.testing.assert_array_equal(plain, refit(workspace, pipeline_of(None)).predictions)


def test_never_sees_test_labels(name):
    graph, pipeline = small(), pipeline_of(name, epochs=3)
    first, second = (train(g, pipeline, device="cpu") for g in (graph, relabelled(graph, TEST)))
    np.testing.assert_array_equal(first.predict_proba(), second.predict_proba())


def test_never_trains_on_validation_labels(name):
    graph, pipeline = small(), pipeline_of(name)
    first, second = (refit(workspace_of(g), pipeline) for g in (graph, relabelled(graph, VAL)))
    np.testing.assert_array_equal(first.predictions, second.predictions)


@pytest.mark.parametrize("features", ["dense", "sparse"])
def test_stored_weights_predict_the_same_graph_and_a_newer_one(name, features):
    newer = small(features, NODES + 6)
    fitted = newer.take(np.arange(6, NODES + 6))
    problem, pipeline = workspace_of(fitted).problem, pipeline_of(name)
    outcome = refit(Workspace(problem), pipeline)
    assert all(array.dtype.kind in "biuf" for array in outcome.weights.values())
    again = predict(Workspace(problem), pipeline, outcome.weights)
    np.testing.assert_allclose(again, outcome.predictions, atol=1e-5)

    rows = np.maximum(np.arange(NODES + 6) - 6, -1)
    data = replace(InputEncoder.fit(fitted)[0].encode(newer), fitted_rows=rows)
    extended = predict(Workspace(replace(problem, data=data, folds=())), pipeline, outcome.weights)
    assert_probabilities(extended, NODES + 6)
    assert np.abs(extended[6:] - again).mean() < 0.05


def test_works_for_each_task_it_declares(name):
    graph = small()
    y = classes_of(graph)
    targets = {
        "classification": {"y": y},
        "multilabel": {"a": y == 0, "b": y > 0, "c": y == 2},
        "regression": {"y": y + np.linspace(0, 0.5, NODES)},
    }
    declared = [task for task in targets if task in AUGMENTATIONS[name].tasks]
    assert declared
    for task in declared:
        workspace = workspace_of(replace(graph, y=pd.DataFrame(targets[task])), task=task)
        outcome = Trial(pipeline_of(name, epochs=3), 0).run(workspace)
        assert outcome.predictions.shape == (NODES, workspace.task.outputs)
        assert np.isfinite(outcome.score)


def test_declares_its_costs_and_width(name):
    model, kind = model_of(small(), name), AUGMENTATIONS[name]
    data, step = model.prepared.training, kind()
    size = replace(data.original.size, outputs=model.task.outputs)
    assert isinstance(step, Augmentation)
    assert kind.suits(data.original)
    assert data.size.features - size.features == step.added_features(size)[0]
    assert step.repeated or data.size.features == size.features
    assert step.passes > 0
    assert (
        0
        <= kind.seconds(size)
        <= kind.seconds(replace(size, nodes=10**5, edges=10**6, values=10**7))
    )
