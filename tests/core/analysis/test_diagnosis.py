"""The ranking of faults and of observations."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.special import rel_entr

import bnstudio as bn
from tests.support import (
    build_random_network,
    enumerate_joint,
    get_corpus_path,
    marginalise_joint,
    sample_evidence,
)


@pytest.fixture
def diagnosis(asia):
    network = bn.mark_fault(asia.network, "Lung cancer")
    network = bn.mark_fault(network, "Bronchitis")
    network = bn.mark_test(network, "Positive X-ray", 200)
    network = bn.mark_test(network, "Smoker")
    return bn.diagnose(bn.Engine(network), {"Dyspnoea": "yes"}, "Lung cancer")


@pytest.mark.parametrize("seed", range(25))
def test_mutual_information_matches_enumeration(seed):
    network = build_random_network(seed)
    finding_kinds = ("observed", "not", "likelihood", "do")
    evidence = sample_evidence(network, seed, finding_kinds, observed_fraction=0.3)
    ranking = bn.what_to_observe(bn.Engine(network), "N3", evidence)

    known_names = {name for name in evidence if isinstance(evidence[name], bn.Observed | bn.Do)}
    candidate_names = {candidate.node for candidate in ranking.observations}
    assert candidate_names == network.keys() - known_names - {"N3"}

    joint = enumerate_joint(network, evidence)
    for candidate in ranking.observations:
        pair = marginalise_joint(network, joint, "N3", candidate.node)
        product_of_marginals = np.outer(pair.sum(1), pair.sum(0))
        expected_bits = rel_entr(pair, product_of_marginals).sum() / math.log(2)
        assert candidate.bits == approx(expected_bits, abs=1e-10)


def test_faults_are_ranked_by_probability(diagnosis):
    faults = [(fault.node, fault.state) for fault in diagnosis.faults]
    assert faults == [("Bronchitis", "yes"), ("Lung cancer", "yes")]


def test_marked_tests_are_ranked_by_information(diagnosis):
    tests = diagnosis.informative.tests()
    assert [test.node for test in tests] == ["Positive X-ray", "Smoker"]


def test_cheap_test_ranks_first_per_unit_of_cost(diagnosis):
    tests = diagnosis.informative.tests(per_cost=True)
    assert [test.node for test in tests] == ["Smoker", "Positive X-ray"]


def test_faults_and_test_costs_are_imported_from_genie():
    network = bn.load(get_corpus_path("xdsl/problog_Hepar_II.xdsl")).network
    assert network["ChHepatitis"].fault_states == {"active", "persistent"}
    assert network["ESR"].observation_cost == 1
