"""The choice of a sampler, and behaviour that all samplers share."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.utils import parallel
from tests.core.inference.support import SAMPLING_METHODS
from tests.support import (
    build_binary_network,
    build_grid_network,
    build_random_network,
    sample_evidence,
)


def build_coupled_hub_query():
    """Return a network and evidence in which 100 hidden children hold their root in one state."""
    hidden_nodes = {f"H{i}": ("C", [0.1, 0.9]) for i in range(100)}
    observed_nodes = {f"S{i}": ([f"H{i}"], [0.3, 0.7]) for i in range(100)}
    return build_binary_network(C=("", [0.05]), **hidden_nodes, **observed_nodes), dict.fromkeys(
        observed_nodes, "1"
    )


@pytest.mark.parametrize("method", SAMPLING_METHODS)
def test_seed_determines_the_estimate_on_any_core_count(method, monkeypatch):
    network = build_random_network(2, node_count=12)
    evidence = sample_evidence(network, 2)

    def query_with_seed(seed):
        return dict(bn.Engine(network, method, samples=9000, seed=seed).query(evidence))

    expected = query_with_seed(1)
    monkeypatch.setattr(parallel, "CORE_COUNT", 1)
    assert query_with_seed(1) == expected
    assert query_with_seed(2) != expected


@pytest.mark.parametrize("method", SAMPLING_METHODS)
def test_intervals_of_partial_results_narrow(method, asia):
    progress_reports = list(bn.Engine(asia.network, method).query_task({"Dyspnoea": "yes"}))
    partial_results = [
        progress.partial_result for progress in progress_reports if progress.partial_result
    ]
    widths = [np.ptp(beliefs.interval("Smoker"), axis=0)[0] for beliefs in partial_results]
    assert len(partial_results) >= 3
    assert widths[-1] < widths[0]
    fractions = [progress.fraction for progress in progress_reports]
    assert fractions == sorted(fractions)


def test_gibbs_falls_back_to_weighting_if_a_block_is_too_large():
    cpt_with_zero = CPT([[[1, 0], [0.5, 0.5]], [[0.4, 0.6], [0.1, 0.9]]])
    network = build_grid_network(30)
    inner_nodes = [node for node in network.nodes if len(node.parents) == 2]
    network = network.with_nodes(*(replace(node, definition=cpt_with_zero) for node in inner_nodes))
    beliefs = bn.Engine(network, "gibbs", samples=2000).query({"n29_29": "0"})
    assert beliefs.method == "likelihood-weighting"
    assert "too large for Gibbs" in beliefs.warnings[0]


@pytest.mark.parametrize(("method", "memory"), [("gibbs", 2**30), ("gibbs", 1), ("auto", 1)])
def test_many_moderate_couplings_do_not_trap_a_chain(method, memory):
    network, evidence = build_coupled_hub_query()
    beliefs = bn.Engine(network, method, memory=memory, samples=2000).query(evidence)
    assert beliefs["C"]["1"] > 0.999


def test_auto_selects_gibbs_if_the_evidence_touches_a_small_subnetwork():
    network, evidence = build_coupled_hub_query()
    network = bn.Network([*network.nodes, *build_grid_network(30).nodes])
    beliefs = bn.Engine(network, samples=500).query(evidence)
    assert (beliefs.method, beliefs["C"]["1"]) == ("gibbs", 1)


@pytest.mark.parametrize("method", SAMPLING_METHODS)
def test_samplers_are_not_trapped_by_zeros(method):
    network = build_binary_network(A=("", [0.3]), B=("", [0.4]), X=("AB", [0, 1, 1, 0]))
    beliefs = bn.Engine(network, method).query({"X": "1"})
    assert beliefs.method == method
    assert beliefs["A"]["1"] == approx(9 / 23, abs=0.01)
