"""`Engine`: validation of evidence, updates, invalid CPT rows and use from threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import FINDING_KINDS
from tests.support import (
    build_binary_network,
    build_random_network,
    enumerate_joint,
    marginalise_joint,
    sample_evidence,
)


def test_unknown_state_raises_evidence_error():
    engine = bn.Engine(build_binary_network(Alarm=("", [0.5])))
    with pytest.raises(bn.EvidenceError, match=r"'Alarm' has no state '7'.*'0' and '1'"):
        engine.query({"Alarm": "7"})


def test_unknown_node_raises_model_error_with_a_suggestion():
    engine = bn.Engine(build_binary_network(Alarm=("", [0.5])))
    with pytest.raises(bn.ModelError, match="Did you mean 'Alarm'"):
        engine.query({"alarm": "1"})


@pytest.mark.parametrize(
    ("finding", "message"),
    [
        (bn.Soft([0.7, 0.7]), "sums to 1.4"),
        (bn.Likelihood([1]), "needs 2 numbers"),
        (bn.Likelihood([0, 0]), "not all zero"),
        (bn.Likelihood([-1, 2]), "none negative"),
        (bn.Likelihood([np.nan, 2]), "finite"),
        (bn.RuledOut("0", "1"), "not all can be ruled out"),
        (bn.Do("2"), "no state '2'"),
    ],
)
def test_invalid_finding_is_rejected(finding, message):
    with pytest.raises(bn.EvidenceError, match=message):
        bn.Engine(build_binary_network(A=("", [0.5]))).query({"A": finding})


def test_none_is_not_a_finding():
    network = bn.add_node(bn.Network(), "Pain", ["None", "Mild"], table=[0.4, 0.6])
    assert bn.Engine(network).query({"Pain": None})["Pain"]["Mild"] == approx(0.6)


def test_negative_zero_is_a_valid_likelihood():
    network = build_binary_network(A=("", [0.6]))
    assert bn.Engine(network).query({"A": bn.Likelihood([-0.0, 1])})["A"]["1"] == 1


def test_threads_can_share_an_engine():
    network = build_random_network(1, node_count=30)
    engine = bn.Engine(network)
    cases = [sample_evidence(network, seed) for seed in range(200)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(engine.query, cases))
    for beliefs, evidence in zip(results, cases, strict=True):
        assert beliefs.log_evidence == approx(engine.query(evidence).log_evidence)


@pytest.mark.parametrize("seed", range(40))
def test_only_posteriors_that_depend_on_an_invalid_row_are_withheld(seed):
    network = build_random_network(seed, zero_fraction=0, max_parents=2)
    evidence = sample_evidence(network, seed, FINDING_KINDS)
    node = max(network.nodes[:3], key=lambda node: len(node.states))
    invalid_network = bn.set_table(network, node.name, node.definition.values * 0.9)
    beliefs = bn.Engine(invalid_network).query(evidence)
    joint = enumerate_joint(network, evidence)
    assert node.name in beliefs.withheld_nodes or node.name in evidence
    assert "sums to 0.9, not 1" in beliefs.warnings[0]
    for name in beliefs:
        assert_allclose(
            beliefs.get_marginal(name), marginalise_joint(network, joint, name), atol=1e-10
        )
    assert beliefs.log_evidence in (None, approx(np.log(joint.sum())))


@pytest.fixture
def invalid_leaf_engine():
    """Return an engine for A -> B, where a row of B's CPT sums to 0.6."""
    network = build_binary_network(A=("", [0.3]), B=("A", [0.2, 0.9]))
    return bn.Engine(bn.set_table(network, "B", [[0.5, 0.1], [0.1, 0.9]]))


def test_invalid_leaf_withholds_its_parent_only_if_observed(invalid_leaf_engine):
    assert list(invalid_leaf_engine.query()) == ["A"]
    assert list(invalid_leaf_engine.query({"B": "1"})) == ["B"]


def test_reading_a_withheld_posterior_raises(invalid_leaf_engine):
    with pytest.raises(bn.BnError, match="withheld"):
        invalid_leaf_engine.query()["B"]


def test_explanations_reject_an_invalid_row(invalid_leaf_engine):
    with pytest.raises(bn.ModelError, match="row of 'B' for A = 0"):
        invalid_leaf_engine.explanations()
