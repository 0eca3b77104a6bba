"""Exact posteriors under each execution strategy of the solver."""

import json
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from bnstudio.core.inference.exact import junction_tree, solver
from tests.core.inference.support import FINDING_KINDS
from tests.support import (
    assert_matches_enumeration,
    build_binary_network,
    build_random_network,
    build_star_network,
    enumerate_joint,
    get_corpus_path,
    marginalise_joint,
    sample_evidence,
)


def observe_all_children(network):
    """Return evidence that each child of a star network is in state "1"."""
    return {name: "1" for name in network if name != "C"}


@pytest.fixture(params=["fixed_plan", "replanned", "compressed"])
def solver_mode(request, monkeypatch):
    """Make small networks use the replanning and zero compression that large ones trigger."""
    if request.param != "fixed_plan":
        monkeypatch.setattr(junction_tree, "_FIXED_PLANNING_COST", 0)
        monkeypatch.setattr(junction_tree, "_PLANNING_COST_PER_VARIABLE", 0)
    if request.param == "compressed":
        monkeypatch.setattr(solver, "_QUERIES_BEFORE_COMPRESSION", 1)
        monkeypatch.setattr(solver, "_COST_PER_COMPRESSED_OFFSET", 1e-9)


@pytest.fixture(scope="module")
def extreme_odds_engine():
    """Return an engine whose odds leave the range of a float after 300 findings, then return."""
    rows = [(0.001, 0.9)] * 300 + [(0.9, 0.001)] * 300 + [(0.1, 0.2)]
    return bn.Engine(build_star_network([0.5, 0.5], rows))


def test_intermediate_odds_may_exceed_the_float_range(extreme_odds_engine):
    evidence = observe_all_children(extreme_odds_engine.network)
    assert extreme_odds_engine.query(evidence)["C"]["0"] == approx(1 / 3)
    assert extreme_odds_engine.query_many([evidence])["C"][0, 0] == approx(1 / 3)


def test_posterior_below_the_float_range_stays_positive(extreme_odds_engine):
    beliefs = extreme_odds_engine.query({f"X{i}": "1" for i in range(300)})
    assert 0 < beliefs["C"]["0"] < 1e-300


def test_log_evidence_does_not_underflow(extreme_odds_engine):
    beliefs = extreme_odds_engine.query({"C": "0"} | {f"X{i}": "1" for i in range(300)})
    assert beliefs.log_evidence == approx(math.log(0.5) + 300 * math.log(0.001))


def test_equal_cpts_are_separate_factors():
    network = build_binary_network(D=("", [0.1]), S=("D", [0.2, 0.9]), T=("D", [0.2, 0.9]))
    assert bn.Engine(network).query({"S": "1", "T": "1"})["D"]["1"] == approx(9 / 13)


def test_every_connected_component_contributes_to_the_evidence():
    network = build_binary_network(A=("", [0.3]), B=("A", [0.2, 0.9]), Z=("", [0.25]))
    beliefs = bn.Engine(network).query({"B": "1", "Z": "1"})
    assert beliefs["A"]["1"] == approx(27 / 41)
    assert math.exp(beliefs.log_evidence) == approx(0.1025)


def test_many_children_need_little_memory():
    engine = bn.Engine(build_star_network([0.5, 0.5], [(0.9, 0.2)] * 40), "exact", memory=100_000)
    assert engine.query()["X7"]["1"] == approx(0.55)
    [best] = engine.explanations()
    assert best.states == {"C": "0", **observe_all_children(engine.network)}
    assert best.posterior == approx(0.5 * 0.9**40)


@pytest.mark.usefixtures("solver_mode")
@pytest.mark.parametrize("seed", range(40))
def test_posterior_matches_enumeration(seed):
    network = build_random_network(seed, node_count=9)
    engine = bn.Engine(network)
    for case_index in range(4):
        evidence = sample_evidence(network, 10 * seed + case_index, FINDING_KINDS)
        assert_matches_enumeration(engine.query(evidence), network, evidence)


@pytest.mark.usefixtures("solver_mode")
@pytest.mark.parametrize("seed", range(8))
def test_posterior_with_large_cliques_matches_enumeration(seed):
    network = build_random_network(seed, node_count=8, max_parents=7, max_states=9)
    engine = bn.Engine(network)
    for case_index in range(2):
        evidence = sample_evidence(network, seed + case_index, FINDING_KINDS, observed_fraction=0.2)
        assert_matches_enumeration(engine.query(evidence), network, evidence)


@pytest.mark.usefixtures("solver_mode")
def test_cpt_edit_reuses_the_tree_and_discards_compressed_zeros():
    network = build_random_network(3, node_count=9, zero_fraction=0.6)
    engine = bn.Engine(network)
    for _ in range(10):
        engine.query()
    for node in network.nodes:
        positive_cpt = 0.5 * (node.definition.values + 1 / len(node.states))
        network = bn.set_table(network, node.name, positive_cpt)
    edited = engine.updated(network)
    assert edited.junction_tree is engine.junction_tree
    assert_matches_enumeration(edited.query(), network)
    extended = bn.add_node(network, "new", parents=list(network)[:2])
    assert_matches_enumeration(edited.updated(extended).query(), extended)


@pytest.mark.usefixtures("solver_mode")
def test_batch_matches_enumeration_with_nan_for_an_impossible_case(monkeypatch):
    monkeypatch.setattr(solver, "_MIN_COST_PER_THREAD", 1e-9)
    network = build_random_network(5, node_count=9, zero_fraction=0.5)
    cases = [sample_evidence(network, seed, FINDING_KINDS) for seed in range(60)]
    impossible_row = 7
    cases.insert(impossible_row, {node.name: node.states[0] for node in network.nodes})
    batch = bn.Engine(network).query_many(cases)
    assert batch.log_evidence[impossible_row] == -np.inf
    assert np.isnan(batch["N0"][impossible_row]).all()
    for row, evidence in enumerate(cases):
        if row != impossible_row:
            joint = enumerate_joint(network, evidence)
            assert batch.log_evidence[row] == approx(np.log(joint.sum()))
            for name in network:
                assert_allclose(
                    batch[name][row], marginalise_joint(network, joint, name), atol=1e-10
                )


def test_public_networks_have_the_expected_priors():
    expected = json.loads(get_corpus_path("expected.json").read_text())
    file_names = [file_name for file_name in expected if ".bif" in file_name]
    assert len(file_names) > 30
    for file_name in file_names:
        network = bn.load(get_corpus_path(file_name)).network
        beliefs = bn.Engine(network, "exact").query()
        assert len(network) == expected[file_name]["nodes"]
        for node_name, prior in expected[file_name]["priors"].items():
            assert_allclose(
                beliefs.get_marginal(node_name),
                prior,
                atol=2e-6,
                err_msg=f"{file_name}: {node_name}",
            )
