from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.nn import LabelPropagation

from autogda import Pipeline, train
from autogda.graph.container import TRAIN
from autogda.training.trial import Trial, predict
from autogda.training.workspace import Workspace
from tests.graphs import blocks, to_pyg, workspace_of

TREES = Pipeline(member="lightgbm")
SPREADING = Pipeline(member="label_propagation")
REFINED = Pipeline.named("mlp", epochs=40, post="correct_smooth")


def with_targets(graph, task):
    y, noise = graph.y.y, np.random.default_rng(0).normal(size=graph.num_nodes)
    gappy = pd.DataFrame({"a": y == 0, "b": (y == 1).astype(float).mask(noise > 1)})
    targets = {"multilabel": gappy, "regression": (1e6 + y + noise / 10).to_frame()}
    return replace(graph, y=targets.get(task, graph.y))


def test_label_propagation_decides_as_pygs_does():
    graph = blocks(features=None)
    data = to_pyg(graph)
    mass = LabelPropagation(20, 0.8)(
        data.y, data.edge_index, data.train_mask, post_step=torch.clone
    )
    ours = train(graph, SPREADING).predict()
    assert (ours == mass.argmax(1).numpy())[graph.split != TRAIN].mean() > 0.98


def test_trees_learn_an_interaction_that_a_linear_model_cannot():
    graph = blocks(nodes=1500, signal=0, split=(0.6, 0.2))
    graph = replace(graph, y=pd.DataFrame({"y": graph.x[:, 0] * graph.x[:, 1] > 0}))
    assert (
        train(graph, Pipeline.named("linear")).val_score
        < 0.65
        < 0.9
        < train(graph, TREES).val_score
    )


def test_correct_and_smooth_gives_an_mlp_the_graph():
    graph = blocks(nodes=900, signal=0.3, degree=12)
    plain = train(graph, REFINED.replace(post=())).val_score
    for options in ({"correction": 1.0, "smoothing": 0.0}, {"correction": 0.0, "smoothing": 0.8}):
        refined = REFINED.replace(post={"name": "correct_smooth", **options})
        assert train(graph, refined).val_score > plain + 0.05


@pytest.mark.parametrize("task", ["classification", "multilabel", "regression"])
@pytest.mark.parametrize(
    "pipeline", [TREES, SPREADING, REFINED], ids=["trees", "spreading", "refined"]
)
def test_members_learn_every_task_and_predict_the_same_from_stored_arrays(pipeline, task):
    features = "sparse" if task == "multilabel" else "dense"
    graph = blocks(nodes=600, signal=1.5, homophily=0.95, features=features, isolated=6)
    workspace = workspace_of(with_targets(graph, task))
    outcome, problem = Trial(pipeline, 0).run(workspace), workspace.problem
    labels = problem.validation_labels
    constant = np.tile(problem.task.center, (len(labels), 1))
    assert outcome.loss < 0.7 * problem.task.validation_loss(labels, constant)
    again = predict(Workspace(problem), pipeline, outcome.weights)
    np.testing.assert_allclose(again, outcome.predictions, rtol=0, atol=1e-5)
    refit = Trial(pipeline, 0, refit=(problem.folds[0].train, outcome.schedule))
    np.testing.assert_allclose(refit.run(workspace).predictions, again, rtol=0, atol=1e-5)
