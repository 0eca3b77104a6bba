"""Switching a node's definition type or kind, and back."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

import bnstudio as bn
from bnstudio.core.model.definitions.conversion import get_definition_types
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.definitions.ranked import Ranked
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.model.edits import definitions, structure
from bnstudio.core.model.evidence import Likelihood
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.definition_switching import DefinitionHistory, KindHistory
from bnstudio.core.project.project import Project

LEVELS = ("low", "mid", "high")
FITTED_CPT = CPT([[0.1, 0.2, 0.7], [0.5, 0.3, 0.2]], counts=[4, 9], experience=[30, 0])
DEFINITIONS = [
    FITTED_CPT,
    NoisyMax(((0.2, 0.3, 0.5), (1, 0, 0), (0.9, 0.07, 0.03)), (2,), (0, 1, 2)),
    Deterministic([2, 1]),
    Ranked((-2.5,), "mean", 0.01234),
    Formula('if A == "yes" then "high" else "mid"'),
]


def build_network(definition=FITTED_CPT):
    roots = [Node(name, ("yes", "no"), (), CPT([0.3, 0.7])) for name in "AB"]
    return Network([*roots, Node("Y", LEVELS, ("A",), definition)])


def switch_through(history, network, *targets):
    """Switch Y to each definition type in `targets` in turn, and return the final network."""
    for target in targets:
        network = history.switch_definition(network, "Y", target)
        assert isinstance(network["Y"].definition, target)
    return network


@pytest.mark.parametrize("definition", DEFINITIONS, ids=lambda definition: definition.TITLE)
def test_switching_back_through_any_two_types_restores_the_node(definition):
    network = build_network(definition)
    for sequence in permutations(get_definition_types(network["Y"]), 2):
        assert switch_through(DefinitionHistory(), network, *sequence, type(definition)) == network


def test_utility_table_is_restored():
    network = build_network().extract_ancestral_subnetwork("A")
    network = definitions.add_utility(network, "Y", ["A"], [10, -3])
    assert switch_through(DefinitionHistory(), network, Formula, UtilityTable) == network


def test_transition_cpt_is_restored():
    network = structure.add_arc(build_network(), "Y", "Y", 1)
    history = DefinitionHistory()
    switched = history.switch_definition(network, "Y(t)", Ranked)
    assert switched["Y"].definition == FITTED_CPT
    assert isinstance(switched["Y(t)"].definition, Ranked)
    assert history.switch_definition(switched, "Y(t)", CPT) == network


def test_conversion_starts_from_the_last_edited_definition():
    network = build_network(DEFINITIONS[3])
    result = switch_through(DefinitionHistory(), network, Deterministic, NoisyMax, CPT)
    assert result["Y"].definition == network.table("Y")


def test_edited_formula_is_tabulated_and_can_be_restored():
    history = DefinitionHistory()
    switched = switch_through(history, build_network(), Formula)
    edited = definitions.set_formula(switched, "Y", '"mid"')
    tabulated = switch_through(history, edited, CPT)
    assert tabulated["Y"].cpt.rows.tolist() == [[0, 1, 0]] * 2
    retyped = definitions.set_definition(tabulated, "Y", FITTED_CPT)
    assert switch_through(history, retyped, Formula) == edited
    assert switch_through(history, edited, CPT) == retyped


def test_cpt_is_restored_from_an_invalid_formula():
    history = DefinitionHistory()
    network = build_network()
    switched = switch_through(history, network, Formula)
    invalid = definitions.set_formula_unchecked(switched, "Y", "1 +")
    assert switch_through(history, invalid, CPT) == network


@pytest.mark.parametrize("target", [NoisyMax, Deterministic, Ranked, Formula])
def test_cpt_is_restored_after_a_rename_and_a_new_parent(target):
    def edit_structure(network):
        return structure.add_arc(structure.rename_node(network, "A", "Cause"), "B", "Y")

    history = DefinitionHistory()
    network = build_network()
    switched = edit_structure(switch_through(history, network, target))
    assert switch_through(history, switched, CPT) == edit_structure(network)


def test_replaced_parent_is_marginalised_out_of_the_restored_cpt():
    history = DefinitionHistory()
    switched = switch_through(history, build_network(), Formula)
    rewired = switched.with_nodes(replace(switched["Y"], parents=("B",)))
    restored = switch_through(history, rewired, CPT)["Y"]
    assert restored.cpt.rows == pytest.approx(np.array([[0.38, 0.27, 0.35]] * 2))


@pytest.mark.parametrize("with_other_edit", [False, True])
@pytest.mark.parametrize("sequence", list(permutations(["continuous", "decision", "utility"], 2)))
def test_switching_the_kind_back_restores_parameters_and_findings(sequence, with_other_edit):
    def edit_other_node(project):
        if not with_other_edit:
            return project
        return project.with_network(structure.rename_node(project.network, "B", "Other"))

    network = bn.mark_fault(build_network(), "Y", ["high"])
    scenarios = {"Case": {"Y": Likelihood([0.2, 0.5, 0.9])}}
    original = replace(Project().with_network(network), scenarios=scenarios)
    original = original.with_evidence({"Y": "mid"})
    history = KindHistory()
    project = original
    for kind in sequence:
        project = history.switch_kind(project, "Y", kind)
    assert history.switch_kind(edit_other_node(project), "Y", "chance") == edit_other_node(original)
