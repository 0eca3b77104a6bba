"""A stored definition follows edits to states and parents, as the one in use does."""

from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import bnstudio as bn
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.definitions.ranked import Ranked
from bnstudio.core.model.edits import structure
from bnstudio.core.project.definition_switching import DefinitionHistory
from bnstudio.core.transforms import marginalisation

LEVELS = ("low", "mid", "high")


@pytest.fixture
def project():
    rng = np.random.default_rng(0)
    network = bn.Network()
    for name, parents in {"A": "", "B": "", "C": "", "D": "", "Y": "ABC"}.items():
        table = rng.dirichlet([2] * 3, size=[3] * len(parents))
        network = structure.add_node(network, name, LEVELS, tuple(parents), table)
    return bn.Project(network)


def make_network_edit(edit, *arguments):
    return lambda project: project.with_network(edit(project.network, *arguments))


def make_state_edit(name, build_change):
    return lambda project: project.with_states(name, build_change(project.network[name].states))


def add_state(states):
    return bn.StateChange.arranging(states, ["extra", *states])


def merge_states(states):
    return bn.StateChange.merging(states, ["low", "mid"], "low")


def remove_state(states):
    return bn.StateChange.arranging(states, states[:-1])


def reverse_parents(project):
    parents = project.network["Y"].parents[::-1]
    return project.with_network(structure.reorder_parents(project.network, "Y", parents))


def edit_prior(project):
    weights = np.arange(1, len(project.network["A"].states) + 1)
    return project.with_network(structure.set_table(project.network, "A", weights / weights.sum()))


EDITS = {
    "add own state": make_state_edit("Y", add_state),
    "add parent state": make_state_edit("A", add_state),
    "remove own state": make_state_edit("Y", remove_state),
    "merge parent states": make_state_edit("A", merge_states),
    "remove parent": make_network_edit(marginalisation.remove_nodes, ["B"]),
    "fix parent": lambda project: project.without_arc("C", "Y", "mid"),
    "add parent": make_network_edit(structure.add_arc, "D", "Y"),
    "reorder parents": reverse_parents,
    "edit prior": edit_prior,
}


def assert_restored_cpt_follows_edits(project, definition_type, edits):
    history = DefinitionHistory()
    switched = history.switch_project_definition(project, "Y", definition_type)
    expected = project
    for edit in edits:
        switched = edit(switched)
        expected = edit(expected)
    assert history.switch_project_definition(switched, "Y", CPT).network == expected.network


@pytest.mark.parametrize("definition_type", [Formula, Deterministic, NoisyMax, Ranked])
@pytest.mark.parametrize("edit_name", EDITS)
def test_stored_cpt_follows_one_edit(project, definition_type, edit_name):
    assert_restored_cpt_follows_edits(project, definition_type, [EDITS[edit_name]])


def test_stored_cpt_follows_every_pair_of_edits(project):
    for first, second in permutations(EDITS.values(), 2):
        assert_restored_cpt_follows_edits(project, Formula, [first, second])


def test_undone_edit_is_not_replayed(project):
    history = DefinitionHistory()
    switched = history.switch_project_definition(project, "Y", Formula)
    history.switch_project_definition(switched.without_arc("A", "Y"), "Y", CPT)
    assert history.switch_project_definition(switched, "Y", CPT) == project


def test_stored_transition_cpt_follows_edits(project):
    project = project.with_network(structure.add_arc(project.network, "Y", "Y", 1))
    history = DefinitionHistory()
    switched = history.switch_project_definition(project, "Y(t)", Ranked)
    expected = project
    for edit_name in ("add own state", "remove parent"):
        switched = EDITS[edit_name](switched)
        expected = EDITS[edit_name](expected)
    assert history.switch_project_definition(switched, "Y(t)", CPT) == expected


@pytest.mark.parametrize("edited_name", ["Dyspnoea", "Bronchitis"])
@pytest.mark.parametrize("definition_type", [Formula, Deterministic, NoisyMax, Ranked])
def test_stored_cpt_survives_a_state_rename(asia, definition_type, edited_name):
    history = DefinitionHistory()
    project = asia.with_network(
        history.switch_definition(asia.network, "Dyspnoea", definition_type)
    )
    change = bn.StateChange.renaming(("yes", "no"), "yes", "present")
    network = project.with_states(edited_name, change).network
    restored = history.switch_definition(network, "Dyspnoea", CPT)["Dyspnoea"]
    assert_array_equal(restored.definition.values, asia.network["Dyspnoea"].definition.values)
