import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.edits.structure import set_arc_note
from tests.core.model.support import build_two_node_network, change_states
from tests.support import (
    build_binary_network,
    build_random_network,
    enumerate_joint,
    marginalise_joint,
)


def compute_priors(network):
    beliefs = bn.Engine(network).query()
    return {(name, state): beliefs[name][state] for name in beliefs for state in beliefs[name]}


@pytest.mark.parametrize(("parent", "cycle"), [("C", "C → A → B → C"), ("A", "A → A")])
def test_cycle_error_names_the_path(parent, cycle):
    network = build_binary_network(A=("", [0.5]), B=("A", [0.1, 0.2]), C=("B", [0.3, 0.4]))
    with pytest.raises(bn.CycleError, match=cycle):
        bn.add_arc(network, parent, "A")


def test_edit_shares_unchanged_definitions():
    network = build_two_node_network()
    edited = bn.set_table(network, "A", [0.2, 0.8])
    assert edited["B"].definition is network["B"].definition


def test_edit_leaves_original_network_unchanged():
    network = build_two_node_network()
    bn.set_table(network, "A", [0.2, 0.8])
    assert network["A"].cpt.values.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (bn.add_node, ("A",), "already a node"),
        (bn.add_node, (" ",), "needs a name"),
        (bn.add_node, ("C", "xx"), "state 'x' twice"),
        (bn.add_node, ("C", []), "at least one state"),
        (bn.rename_node, ("B", "A"), "already a node"),
        (bn.add_arc, ("A", "B"), "already an arc"),
        (bn.remove_arc, ("B", "A"), "no arc"),
        (bn.set_table, ("B", [0.5, 0.5]), "call for"),
        (bn.set_table, ("A", [-0.5, 1.5]), "negative"),
        (bn.set_table, ("A", [np.nan, 1]), "finite"),
        (bn.reorder_parents, ("B", []), "each parent"),
    ],
)
def test_invalid_edit_raises(edit, arguments, message):
    network = build_two_node_network()
    with pytest.raises(bn.ModelError, match=message):
        edit(network, *arguments)


def test_arc_from_utility_raises():
    network = bn.load(bn.example("oil-wildcatter")).network
    with pytest.raises(bn.ModelError, match="no arc can leave"):
        bn.add_arc(network, "Test cost", "Oil")


def test_oversized_cpt_raises_before_allocation():
    network = build_binary_network(**{f"P{index}": ("", [0.5]) for index in range(40)})
    with pytest.raises(bn.LimitError, match="2,199,023,255,552 cells"):
        bn.add_node(network, "C", parents=list(network))


@pytest.mark.parametrize("seed", range(15))
def test_additions_and_reorderings_preserve_priors(seed):
    network = build_random_network(seed)
    rng = np.random.default_rng(seed)
    expected = compute_priors(network) | {(name, "new"): 0 for name in network}

    project = bn.Project(network)
    if "N0" not in network["N6"].parents:
        project = project.with_network(bn.add_arc(network, "N0", "N6"))
    for name in network:
        node = project.network[name]
        parents = rng.permutation(node.parents).tolist()
        project = project.with_network(bn.reorder_parents(project.network, name, parents))
        states = rng.permutation([*node.states, "new"]).tolist()
        project = project.with_states(name, bn.StateChange.arranging(node.states, states))

    assert compute_priors(project.network) == approx(expected)


@pytest.mark.parametrize("seed", range(15))
def test_merging_states_preserves_family_joint_of_children(seed):
    network = build_random_network(seed, zero_fraction=0)
    node = max(
        network.nodes, key=lambda node: (len(node.states) > 2, len(network.children[node.name]))
    )
    change = bn.StateChange.merging(node.states, node.states[:2], "both")
    merged = change_states(network, node.name, change)
    assert merged[node.name].states == ("both", *node.states[2:])

    joint = enumerate_joint(network)
    for child in network.children[node.name]:
        family = [*network[child].parents, child]
        axis = family.index(node.name)
        family_joint = np.moveaxis(marginalise_joint(network, joint, *family), axis, -1)
        merged_joint = np.moveaxis(change.map_probabilities(family_joint), -1, axis)
        expected = merged_joint / merged_joint.sum(-1, keepdims=True)
        assert_allclose(merged[child].cpt.values, expected)


def test_state_change_from_other_states_raises():
    network = build_binary_network(A=("", [0.2]))
    change = bn.StateChange.arranging(("1", "0"), "01")
    with pytest.raises(bn.ModelError, match="other states"):
        change_states(network, "A", change)


def test_renaming_parent_keeps_arc_note():
    network = set_arc_note(build_two_node_network(), "A", "B", "why")
    assert bn.rename_node(network, "A", "Z")["B"].arc_notes == {"Z": "why"}
