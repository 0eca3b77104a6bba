"""Loopy belief propagation."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import FINDING_KINDS
from tests.support import (
    assert_matches_enumeration,
    build_binary_network,
    build_grid_network,
    sample_evidence,
)


def build_random_polytree(seed):
    network = bn.Network()
    rng = np.random.default_rng(seed)
    for index in range(9):
        network = bn.add_node(network, f"N{index}", "abc"[: rng.integers(2, 4)])
        if index:
            endpoints = [f"N{index}", f"N{rng.integers(index)}"]
            parent, child = rng.permutation(endpoints).tolist()
            network = bn.add_arc(network, parent, child)
    for node in network.nodes:
        table = rng.dirichlet(np.ones(len(node.states)), len(node.definition.rows))
        table[table < 0.1] = 0
        network = bn.set_table(network, node.name, table / table.sum(axis=1, keepdims=True))
    return network


@pytest.mark.parametrize("seed", range(25))
def test_posterior_on_a_polytree_matches_enumeration(seed):
    network = build_random_polytree(seed)
    evidence = sample_evidence(network, seed, FINDING_KINDS)
    beliefs = bn.Engine(network, "loopy").query(evidence)
    assert beliefs.report.converged
    assert_matches_enumeration(beliefs, network, evidence, tolerance=1e-8)


def test_non_convergence_is_reported():
    beliefs = bn.Engine(build_grid_network(5), "loopy", max_iterations=2).query({"n4_4": "1"})
    assert (beliefs.report.converged, beliefs.report.iterations) == (False, 2)
    assert "did not converge" in beliefs.warnings[0]


def test_hundreds_of_findings_on_a_tree_give_the_exact_posterior():
    children_of_a = {f"A{i}": ("A", [0.01, 0.99]) for i in range(200)}
    children_of_b = {f"B{i}": ("B", [0.01, 0.99]) for i in range(200)}
    network = build_binary_network(A=("", [0.5]), B=("A", [0, 1]), **children_of_a, **children_of_b)
    evidence = {**dict.fromkeys(children_of_a, "0"), **dict.fromkeys(children_of_b, "1")}
    beliefs = bn.Engine(network, "loopy").query(evidence)
    assert (beliefs["A"]["1"], beliefs["B"]["1"]) == approx((0.5, 0.5))
    assert beliefs.log_evidence == approx(200 * np.log(0.0099))
