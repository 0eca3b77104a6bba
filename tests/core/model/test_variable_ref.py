"""Lags, slices and transition models, also beside nodes whose names look like them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnstudio as bn
from bnstudio.core.model.edits import structure
from bnstudio.core.model.variable_ref import VariableRef, parse_variable_name
from bnstudio.core.project.clipboard import copy_fragment, paste_fragment

LOOKALIKE_NAMES = ["Rain(t-1)", "Rain(t)", "Rain[0]"]
LAGGED_RAIN = VariableRef("Rain", lag=1)
RAIN_TRANSITION = VariableRef("Rain", is_transition=True)
INITIAL_CPT = np.array([0.2, 0.8])
TRANSITION_CPT = np.array([[0.7, 0.3], [0.1, 0.9]])
LOOKALIKE_CPT = np.array([0.5, 0.3, 0.2])


def build_static_network(lookalike):
    network = bn.add_node(bn.Network(), "Rain", table=INITIAL_CPT)
    return bn.add_node(network, lookalike, ["a", "b", "c"], table=LOOKALIKE_CPT)


def build_chain(lookalike):
    network = bn.add_arc(build_static_network(lookalike), "Rain", "Rain", lag=1)
    return bn.set_table(network, network[RAIN_TRANSITION].name, TRANSITION_CPT)


def assert_is_chain(network, name="Rain"):
    assert network.arcs == ()
    assert network.temporal_arcs == ((name, name, 1),)
    expected = [INITIAL_CPT, INITIAL_CPT @ TRANSITION_CPT]
    assert_allclose(bn.timeline(network, forecast=2).smoothed[name], expected)


def save_and_load(project, directory, suffix=".bnproj"):
    path = directory / f"project{suffix}"
    bn.save(project, path)
    return bn.load(path)


@pytest.fixture(scope="module", params=LOOKALIKE_NAMES)
def lookalike(request):
    return request.param


@pytest.fixture(scope="module")
def chain(lookalike):
    return build_chain(lookalike)


@pytest.fixture(scope="module")
def formula_network():
    """Sum(t) = 10 * Rain(t-1) + Other, over two binary nodes."""
    network = bn.add_node(bn.Network(), "Rain", ["0", "1"], table=[0.2, 0.8])
    network = bn.add_node(network, "Other", ["0", "1"], table=[0.9, 0.1])
    network = bn.add_node(network, "Sum", ["0", "1", "10", "11"], ["Other"])
    network = bn.add_arc(network, "Rain", "Sum", lag=1)
    return bn.set_formula(network, "Sum(t)", "10 * [Rain(t-1)] + Other")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Rain", VariableRef("Rain")),
        ("Rain(t)", RAIN_TRANSITION),
        ("Rain(t-12)", VariableRef("Rain", lag=12)),
        ("Rain[0]", VariableRef("Rain", slice_index=0)),
        ("Snow(t-1)", VariableRef("Snow(t-1)")),
        ("Rain(t-1)'", VariableRef("Rain(t-1)'")),
    ],
)
def test_documented_spellings_are_parsed(text, expected):
    assert parse_variable_name(text, {"Rain"}) == expected


def test_formatted_names_are_parsed_back_whatever_the_node_names():
    node_names = {"Rain", "Rain(t)", "Rain(t-1)", "Rain(t-1)'", "Rain(t-1)(t-1)"}
    for name in node_names:
        for ref in VariableRef(name), VariableRef(name, 1), VariableRef(name, is_transition=True):
            assert parse_variable_name(ref.format_name(node_names), node_names) == ref


def test_lagged_arc_ignores_lookalike_node(chain, lookalike):
    assert_is_chain(chain)
    assert chain["Rain"].transition.parents == (LAGGED_RAIN,)
    assert_allclose(chain.table(lookalike).values, LOOKALIKE_CPT)


def test_lookalike_node_can_be_added_later(lookalike):
    assert_is_chain(bn.add_node(build_chain("Other"), lookalike))


def test_node_can_be_renamed_to_lookalike(lookalike):
    assert_is_chain(bn.rename_node(build_chain("Other"), "Other", lookalike))


def test_renaming_lookalike_keeps_lagged_arc(chain, lookalike):
    assert bn.rename_node(chain, lookalike, "Other") == build_chain("Other")


def test_renaming_lagged_node_keeps_lookalike(chain, lookalike):
    renamed = bn.rename_node(chain, "Rain", "Wet")
    assert_is_chain(renamed, "Wet")
    assert renamed[lookalike] == chain[lookalike]


def test_removing_lookalike_keeps_lagged_arc(chain, lookalike):
    assert_is_chain(bn.remove_nodes(chain, [lookalike]))


def test_removing_lagged_node_keeps_lookalike(chain, lookalike):
    network = bn.add_arc(chain, "Rain", lookalike, lag=1)
    assert_allclose(bn.remove_nodes(network, ["Rain"]).table(lookalike).values, LOOKALIKE_CPT)


def test_lagged_arc_is_removed_by_its_documented_spelling(chain):
    assert not bn.remove_arc(chain, "Rain(t-1)", "Rain").is_temporal


def test_lag_can_be_changed_to_that_of_lookalike():
    network = bn.add_arc(build_static_network("Rain(t-1)"), "Rain", "Rain", lag=2)
    network = bn.set_table(network, "Rain(t)", TRANSITION_CPT)
    assert_is_chain(structure.set_arc_lag(network, "Rain(t-2)", "Rain", 1))


def test_lookalike_can_have_its_own_lagged_arc(chain, lookalike):
    network = bn.add_arc(chain, lookalike, lookalike, lag=1)
    assert network.temporal_arcs == (("Rain", "Rain", 1), (lookalike, lookalike, 1))


def test_state_change_of_lookalike_leaves_transition_model(chain, lookalike):
    change = bn.StateChange.arranging(("a", "b", "c"), ["c", "a"])
    assert_is_chain(bn.Project(chain).with_states(lookalike, change).network)


def test_project_file_keeps_lagged_arc_and_its_note(chain, tmp_path):
    network = structure.set_arc_note(chain, chain[LAGGED_RAIN].name, "Rain", "It persists.")
    loaded = save_and_load(network, tmp_path).network
    assert loaded == network
    assert loaded["Rain"].transition.arc_notes == {LAGGED_RAIN: "It persists."}
    assert_is_chain(loaded)


def test_genie_file_keeps_lagged_arc(chain, lookalike, tmp_path):
    loaded = save_and_load(chain, tmp_path, ".xdsl").network
    assert set(loaded) == {"Rain", lookalike}
    assert_is_chain(loaded)


def test_transition_model_is_told_from_node_with_lookalike_id(tmp_path):
    path = tmp_path / "ids.bnproj"
    path.write_text(
        """{"format": 1, "nodes": [
        {"name": "Rain", "states": ["y", "n"],
         "definition": {"type": "table", "rows": [[0.2, 0.8]]}},
        {"name": "Rain(t)", "states": ["a"], "definition": {"type": "table", "rows": [[1]]}}]}"""
    )
    network = bn.add_arc(bn.load(path).network, "Rain", "Rain", lag=1)
    assert_is_chain(bn.set_table(network, "Rain(t)'", TRANSITION_CPT))


def test_unrolled_network_keeps_slices_apart(chain, lookalike):
    beliefs = bn.Engine(bn.unroll(chain, 2)).query({"Rain[0]": "yes"})
    assert_allclose(beliefs.get_marginal("Rain[1]"), TRANSITION_CPT[0])
    assert_allclose(beliefs.get_marginal(f"{lookalike}[1]"), LOOKALIKE_CPT)


def test_finding_key_denotes_a_slice(chain, lookalike):
    posterior = bn.timeline(chain, {"Rain[0]": "yes", f"{lookalike}[0]": "b"}, forecast=1)
    assert_allclose(posterior.smoothed["Rain"][1], TRANSITION_CPT[0])
    assert_allclose(posterior.smoothed[lookalike][0], [0, 1, 0])


def test_findings_follow_their_own_node_through_a_rename(chain, lookalike):
    project = bn.Project(chain).with_evidence({"Rain[0]": "yes", f"{lookalike}[0]": "b"})
    renamed = project.with_network(bn.rename_node(chain, lookalike, "Other"))
    assert renamed.evidence == {"Rain[0]": bn.Observed("yes"), "Other[0]": bn.Observed("b")}


def test_findings_move_to_first_slice_when_a_lagged_arc_is_added(chain, lookalike):
    project = bn.Project(build_static_network(lookalike)).with_evidence({lookalike: "b"})
    assert project.with_network(chain).evidence == {f"{lookalike}[0]": bn.Observed("b")}


def test_check_denotes_a_slice(chain):
    project = bn.Project(chain).with_check(bn.Bound(node="Rain[0]", state="yes", below=0.21))
    assert bn.check(project)[0].outcome == "pass"


def test_pasting_beside_lookalike_keeps_lagged_arc(lookalike):
    source = bn.Project(build_chain("Other")).with_node_position("Rain", 0, 0)
    fragment = copy_fragment(source, [source.network["Rain"].id])
    destination = bn.Project(bn.add_node(bn.Network(), lookalike))
    assert_is_chain(paste_fragment(destination, fragment, 0, 0).network)


def test_learning_keeps_transition_model_and_lookalike_apart(lookalike):
    def fit(name):
        data = {"Rain": ["yes", "yes", "no", "no", "no", "yes"], name: list("abcaab")}
        return bn.fit(build_chain(name), data).network

    assert bn.rename_node(fit(lookalike), lookalike, "Other") == fit("Other")


def test_autoregression_accepts_column_named_like_a_lag():
    first, second = np.random.default_rng(0).normal(size=(2, 40))
    fitted = bn.template("kalman-ar", {"y": first, "y(t-1)": second}, states=1)
    expected = bn.template("kalman-ar", {"y": first, "x": second}, states=1)
    assert fitted.network.arcs == ()
    assert fitted.log_likelihood == pytest.approx(expected.log_likelihood)


def test_formula_tells_lagged_parent_from_lookalike_parent(formula_network, tmp_path):
    expected = formula_network.table("Sum(t)").values
    renamed = bn.rename_node(formula_network, "Other", "Rain(t-1)")
    loaded = save_and_load(renamed, tmp_path).network
    assert loaded["Sum(t)"].definition.text == "10 * [Rain(t-1)'] + [Rain(t-1)]"
    assert_allclose(loaded.table("Sum(t)").values, expected)
    assert_allclose(bn.unroll(loaded, 2).table("Sum[1]").values, expected)
    assert bn.rename_node(loaded, "Rain(t-1)", "Other") == formula_network


def test_formula_keeps_lagged_parent_when_lookalike_comes_and_goes(formula_network, tmp_path):
    network = save_and_load(bn.add_node(formula_network, "Rain(t-1)"), tmp_path).network
    assert_allclose(network.table("Sum(t)").values, formula_network.table("Sum(t)").values)
    assert bn.remove_nodes(network, ["Rain(t-1)"]) == formula_network


def test_ambiguous_new_parent_is_refused():
    network = bn.add_continuous(bn.add_continuous(bn.Network(), "Level"), "Level(t-1)")
    with pytest.raises(bn.ModelError, match=r"ambiguous.*write \"Level\(t-1\)'\""):
        bn.set_gaussian(network, "Level(t)", weights={"Level(t-1)": 1})

    network = bn.set_gaussian(network, "Level(t)", weights={"Level(t-1)'": 1})
    assert network.temporal_arcs == (("Level", "Level", 1),)


@pytest.mark.parametrize("name", ["Rain[0]", "Rain(t-1)"])
def test_lag_or_slice_cannot_be_edited(name):
    with pytest.raises(bn.ModelError, match="cannot be edited"):
        bn.set_table(build_chain("Other"), name, [0.5, 0.5])


def test_transition_model_without_lagged_parent_is_refused():
    with pytest.raises(bn.ModelError, match="First add an arc"):
        bn.set_table(build_static_network("Other"), "Rain(t)", [0.5, 0.5])
