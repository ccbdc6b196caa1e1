from random import Random

import pytest

from autogda import InputError, Pipeline
from autogda.augment.table import AUGMENTATIONS
from autogda.features.table import FEATURES
from autogda.search.budget import Budget
from autogda.search.portfolio import candidates, measure, starting_points
from autogda.spaces.build import build_space
from autogda.spaces.overrides import read_spec, step_offer
from tests.graphs import blocks, problem_of

PROBLEM = problem_of(blocks(features="sparse"))


def space_of(spec, problem=PROBLEM):
    data = problem.labelled(problem.folds[0].train)
    return build_space(read_spec(spec, {}), data, problem.task, {})


def drawn(spec, count=60):
    space, rng = space_of(spec), Random(0)
    return [space.pipeline(space.draw(rng)) for _ in range(count)]


def policies(spec):
    return {tuple(step.name for step in pipeline.augment) for pipeline in drawn({"augment": spec})}


def test_the_default_space_offers_every_step():
    assert set(step_offer("augment", {}).options) == set(AUGMENTATIONS)
    assert set(step_offer("features", {}).options) == set(FEATURES) - {"identity"}


def test_label_propagation_is_searched_without_feature_steps_and_trees_with_them():
    found = {(p.member[0].name, bool(p.features)) for p in drawn({}) if p.member}
    assert found == {("label_propagation", False), ("lightgbm", True)}


def test_naming_a_model_gives_its_textbook_form_and_tunes_the_rest():
    pipelines = drawn({"features": [], "augment": ["gaug_m"], "architecture": "gcn"})
    assert {p.architecture for p in pipelines} == {Pipeline.named("gcn").architecture}
    assert {p.features + p.member + p.post for p in pipelines} == {()}
    assert len({p.augment for p in pipelines}) > 10 and len({p.training for p in pipelines}) == 60


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ([], [()]),
        (["drop_edge", "mixup"], [(), ("drop_edge",), ("mixup",), ("drop_edge", "mixup")]),
        ({"always": ["drop_edge"]}, [("drop_edge",)]),
        ({"drop_edge": {"always": True}, "mixup": None}, [("drop_edge",), ("drop_edge", "mixup")]),
        ([{"always": "drop_edge"}], [("drop_edge",)]),
        ({"one_of": ["drop_edge", "mixup"]}, [(), ("drop_edge",), ("mixup",)]),
    ],
)
def test_a_list_gives_candidates_and_always_forces_one(spec, expected):
    assert policies(spec) == set(expected)


def test_members_are_offered_by_default_or_by_name():
    def members(spec):
        return {step.name for pipeline in drawn(spec) for step in pipeline.member}

    assert members(None) == {"lightgbm", "label_propagation"}
    assert members({"architecture": "gcn", "member": ["lightgbm"]}) == {"lightgbm"}
    assert all(pipeline.member for pipeline in drawn({"member": {"always": "lightgbm"}}))


def test_settings_override_every_model_and_layers_may_differ():
    assert {p.architecture.hidden for p in drawn({"architecture": {"hidden": [7, 9]}})} == {7, 9}
    spec = {"operator": ["gat", "cos"], "layers": {"low": 2, "high": 3}, "links": ["zero", "mlp"]}
    found = [p.architecture for p in drawn({"architecture": spec})]
    assert {a.layers for a in found} == {2, 3}
    assert {("gat", "cos"), ("cos", "cos")} <= {a.operator for a in found}
    assert len({a.links for a in found}) > 15


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"architecture": "gcnn"}, "Did you mean 'gcn'"),
        ({"architecture": {"hiden": 3}}, "Did you mean 'hidden'"),
        ({"architecture": {"operator": ["symgat"]}}, "Did you mean 'sym_gat'"),
        ({"architecture": {"operator": "pyg:GATV2Conv"}}, "Did you mean 'pyg:GATv2Conv'"),
        ({"augment": {"drop_edge": {"rat": 0.1}}}, "Did you mean 'rate'"),
        ({"augment": {"drop_edge": {"rate": [2]}}}, "rate must be"),
        ({"architecture": {"operator": ["pyg:GINConv", "pyg:APPNP"]}}, "APPNP needs more"),
        ({"features": ["tf_idf"]}, "Did you mean 'tfidf'"),
        ({"training": {"lerning_rate": 1}}, "Did you mean 'learning_rate'"),
        ({"training": {"dropout": {"low": 0, "hihg": 1}}}, "Did you mean 'high'"),
        ({"training": {"dropout": {"low": 0, "high": 0.5, "log": True}}}, "above 0"),
    ],
)
def test_a_wrong_key_or_value_is_named(spec, message):
    with pytest.raises(InputError, match=message):
        space_of(spec)


def test_starting_points_follow_the_graph_and_stay_inside_the_space():
    unlike = problem_of(blocks(features="sparse", homophily=0.1))
    assert measure(unlike)["homophily"] < 0.25 < measure(PROBLEM)["homophily"]
    assert starting_points(space_of(None), unlike) != starting_points(space_of(None), PROBLEM)
    for spec in (None, {"architecture": "gin", "augment": [], "training": {"dropout": [0.11]}}):
        space = space_of(spec)
        points = starting_points(space, PROBLEM)
        assert points and all(map(space.holds, points))


@pytest.mark.parametrize("homophily", [0.1, 0.9])
def test_label_propagation_and_trees_come_early_whatever_the_order(
    homophily, tmp_path, monkeypatch
):
    networks = [name for name, entry in candidates().items() if "model" in entry]
    (tmp_path / "orders.yaml").write_text(f"regions: [{{when: {{}}, order: {networks}}}]")
    monkeypatch.setattr("autogda.search.portfolio.ORDERS", tmp_path / "orders.yaml")
    problem = problem_of(blocks(nodes=900, homophily=homophily))
    space = space_of(None, problem)
    first = [space.pipeline(point) for point in starting_points(space, problem)[:3]]
    members = [[step.name for step in pipeline.member] for pipeline in first]
    assert members == [[], ["label_propagation"], ["lightgbm"]]


def test_costly_steps_enter_only_when_the_time_limit_affords_them():
    space = space_of(None)
    dear = Budget(time_limit=0.2).too_dear(space, PROBLEM)
    assert "gaug_m" in dear and "drop_edge" not in dear
    assert not Budget(time_limit=600).too_dear(space, PROBLEM)
    assert set(space.without(dear).steps()) == set(space.steps()) - set(dear)
