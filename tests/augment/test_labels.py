"""What the operations on labels and on the loss do."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from autogda import train
from autogda.augment.labelling import PseudoLabel, confident
from autogda.augment.oversampling import GraphSmote
from autogda.graph.matrices import to_dense
from autogda.solver.augmenting import augment_graph
from autogda.training.trial import predict
from tests.augment.helpers import (
    accuracy,
    classes_of,
    model_of,
    pipeline_of,
    refit,
    watch,
    with_rare_class,
)
from tests.graphs import blocks, workspace_of


def labelled(graph, nodes):
    return workspace_of(graph).labelled(np.asarray(nodes))


def test_each_class_gets_its_share_of_its_surest_nodes():
    data = labelled(blocks(12, classes=2, split=None), [0, 1, 2, 3])
    data = replace(data, labels=np.array([0, 1, 0, 1]))
    first = np.array([1, 1, 1, 1, 0.99, 0.6, 0.98, 0.97, 0.96, 0.5, 0.4, 0.95])
    state = confident(data, np.stack((first, 1 - first), 1), 0.5)
    assert dict(zip(state["nodes"], state["labels"], strict=True)) == {4: 0, 6: 0, 10: 1}


def test_pseudo_labels_grow_in_stages():
    graph = blocks(split=None)
    data = replace(labelled(graph, np.arange(30)), labels=classes_of(graph)[:30])
    scores = np.random.default_rng(0).dirichlet(np.ones(3), 300)
    step = PseudoLabel(share=0.6, rounds=3)
    added = [len(step.revise(data, {}, scores, round)["nodes"]) for round in (1, 2, 3)]
    assert added == pytest.approx([54, 108, 162], abs=3)


@pytest.mark.parametrize("features", ["dense", "sparse"])
def test_label_input_hides_whole_labels_in_training_and_none_in_prediction(features):
    graph = blocks(features=features, split=(0.6, 0.2))
    model = model_of(graph, "label_input", {"rate": 0.3})
    views, data = watch(model), model.prepared.training
    model.loss(1)
    model.predict()
    trained, predicted = (view.x.to_dense().cpu().numpy() for view in views)
    known, y = data.labelled, classes_of(graph)
    assert np.array_equal(predicted[known, -4:-1].argmax(1), y[known])
    assert np.array_equal(np.flatnonzero(predicted[:, -4:].any(1)), np.sort(known))
    hidden = ~trained[:, -4:].any(1)
    assert hidden[known].mean() == pytest.approx(0.3, abs=0.1)
    assert np.array_equal(trained[~hidden], predicted[~hidden])
    assert np.array_equal(trained[:, :-4], predicted[:, :-4])


@pytest.mark.parametrize("batches", [{}, {"batch_size": 90}])
def test_label_input_finds_labels_that_only_neighbours_labels_tell(batches):
    graph = blocks(signal=0, split=(0.6, 0.2))
    plain, told = (
        train(graph, pipeline_of(name, model="sage", epochs=60, **batches)).evaluate()["accuracy"]
        for name in (None, "label_input")
    )
    assert told > max(0.85, plain + 0.1)


@pytest.mark.parametrize("name", ["pseudo_label", "label_teacher", "co_training"])
def test_made_labels_are_mostly_right(name):
    graph = blocks(split=(0.1, 0.3))
    result = augment_graph(graph, name, share=0.3)
    made = result.pseudo_mask.numpy()
    assert made.sum() == pytest.approx(81, abs=3)
    assert (result.y.numpy() == classes_of(graph))[made].mean() > 0.9


def test_the_teacher_labels_no_node_that_it_cannot_reach():
    result = augment_graph(blocks(isolated=30), "label_teacher", share=1)
    assert result.pseudo_mask[:-30].sum() > 150
    assert not result.pseudo_mask[-30:].any()


@pytest.mark.parametrize("name", ["label_teacher", "co_training"])
def test_propagation_teaches_a_model_that_sees_no_edges(name):
    graph = blocks(600, homophily=0.95, features="sparse", signal=1, split=(0.03, 0.3))
    alone = accuracy(graph, None, model="mlp", epochs=30)
    assert accuracy(graph, name, {"share": 0.6}, model="mlp", epochs=30) > alone + 0.1


@pytest.mark.parametrize("name", ["pseudo_label", "consistency"])
def test_unlabelled_nodes_help_where_labels_are_few(name):
    graph = blocks(600, degree=6, homophily=0.8, features="sparse", split=(0.03, 0.3))
    assert accuracy(graph, name) > accuracy(graph, None) + 0.02


def test_consistency_is_grands_loss():
    model = model_of(blocks(), "consistency", {"views": 3, "weight": 2.0, "temperature": 0.25})
    logits, data = [], model.prepared.training
    model.network.register_forward_hook(lambda *call: logits.append(call[2].logits))
    loss = model.loss(1)
    views = torch.stack(logits).softmax(2)
    target = F.normalize(views.mean(0) ** 4, p=1)
    supervised = sum(F.cross_entropy(z[data.labelled], torch.tensor(data.labels)) for z in logits)
    torch.testing.assert_close(loss, supervised / 3 + 2 * (views - target).square().sum(2).mean())


def accuracy_without_edges(graph, name, options=None, **settings):
    """Train with the edges and predict without them."""
    lone = replace(graph, adjacency=blocks(graph.num_nodes, degree=0).adjacency)
    pipeline = pipeline_of(name, options, **settings)
    found = predict(workspace_of(lone), pipeline, refit(workspace_of(graph), pipeline, 60).weights)
    return np.mean(found.argmax(1) == classes_of(graph))


def test_mixup_trains_the_weights_to_work_without_edges():
    graph = blocks(homophily=0, classes=2, signal=1)
    mixed = accuracy_without_edges(graph, "mixup", {"unlabelled": 0}, layers=3)
    assert mixed > accuracy_without_edges(graph, None, layers=3) + 0.2


def test_mixup_on_unlabelled_nodes_hands_what_the_edges_tell_to_the_features():
    graph = blocks(600, features="sparse", signal=1, homophily=0.95, split=(0.03, 0.3))
    without, taught = (
        accuracy_without_edges(graph, "mixup", {"unlabelled": weight}) for weight in (0, 1)
    )
    assert taught > without + 0.03


def test_mixups_twin_sees_no_edges_and_leaves_batch_statistics_alone():
    plain, mixed = (model_of(blocks(), name, norm="batch") for name in (None, "mixup"))
    views = watch(mixed)
    plain.loss(1), mixed.loss(1)
    assert [bool(view.weight.any()) for view in views] == [True, False]
    torch.testing.assert_close(*(m.network.blocks[0].norm.running_var for m in (plain, mixed)))


@pytest.mark.parametrize(("features", "directed"), [("dense", True), ("sparse", False)])
def test_synthetic_nodes_lie_between_two_parents_and_inherit_their_edges(features, directed):
    graph = with_rare_class(blocks(features=features, directed=directed, weighted=True), 4)
    prepared = model_of(graph, "graph_smote", {"fill": 1.0, "hops": 1}).prepared
    data, state = prepared.training, prepared.states[0]
    assert prepared.prediction.num_nodes == 300
    assert len(set(np.bincount(data.labels))) == 1
    (first, second), share = state["parents"].T, state["shares"][:, None]
    assert (first != second).all()
    assert (classes_of(graph)[state["parents"]] == state["labels"][:, None]).all()
    x = to_dense(graph.x)
    blend = share * x[first] + (1 - share) * x[second]
    np.testing.assert_allclose(to_dense(data.x)[300:], blend, atol=1e-5)
    new, old = data.adjacency.toarray(), graph.adjacency.toarray()
    np.testing.assert_array_equal(new[:300, :300], old)
    for own, parents in ((new[300:, :300], old), (new.T[300:, :300], old.T)):
        assert not own[(parents[first] + parents[second]) == 0].any()
        assert own.sum() == pytest.approx((parents[first] + parents[second]).sum() / 2, rel=0.3)


def test_graph_smote_raises_the_recall_of_a_rare_class():
    graph = with_rare_class(blocks(600, homophily=0.7, split=(0.3, 0.2)), 4)
    workspace, rare = workspace_of(graph), classes_of(graph) == 0
    plain, filled = (
        np.mean(refit(workspace, pipeline_of(name), 60).predictions[rare].argmax(1) == 0)
        for name in (None, "graph_smote")
    )
    assert filled > plain + 0.2


def test_graph_smote_suits_only_uneven_classes():
    data = labelled(blocks(split=None), np.arange(6))
    assert not GraphSmote.suits(replace(data, labels=np.array([0, 1, 2, 0, 1, 2])))
    assert GraphSmote.suits(replace(data, labels=np.array([0, 0, 0, 0, 1, 2])))
