"""A formula as a node's definition: saving it, and editing its parents."""

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.edits.definitions import set_formula_unchecked
from tests.core.model.definitions.formula.support import query_y_probability


def test_invalid_formula_is_saved_and_withholds_its_posterior(network, tmp_path):
    bn.save(set_formula_unchecked(network, "Y", "X +"), tmp_path / "p.bnproj")
    project = bn.load(tmp_path / "p.bnproj")
    assert "character 4" in project.warnings[0]
    assert bn.Engine(project.network).query().withheld_nodes == {"Y"}


@pytest.mark.parametrize(
    "text",
    [
        "A or B",
        'F > "low" and A',
        '(F) == ("high") or B',
        "if A then B else not A and F != mid",
        'if F == "low" then A else F == "mid"',
    ],
)
def test_parent_edits_keep_the_marginal(causes, text):
    project = bn.Project(bn.set_formula(causes, "Y", text))
    states = causes["F"].states
    edited_networks = [
        bn.remove_nodes(project.network, ["A"]),
        bn.remove_nodes(project.network, ["F", "B"]),
        project.with_states("F", bn.StateChange.arranging(states, states[::-1])).network,
        project.with_states("F", bn.StateChange.from_split(states, "mid", ["m1", "m2"])).network,
        project.with_states("A", bn.StateChange.renaming(("yes", "no"), "yes", "broken")).network,
        project.with_states("F", bn.StateChange.merging(states, ["low", "high"], "ends")).network,
    ]
    expected = query_y_probability(project.network)
    for network in edited_networks:
        assert query_y_probability(network) == approx(expected)
