"""The mean-field approximation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bnstudio as bn
from tests.core.inference.support import FINDING_KINDS
from tests.support import (
    assert_matches_enumeration,
    build_random_network,
    build_star_network,
    sample_evidence,
)


@pytest.mark.parametrize("seed", range(40))
def test_log_evidence_is_a_lower_bound(seed):
    network = build_random_network(seed, node_count=10, zero_fraction=0.4)
    evidence = sample_evidence(network, seed, FINDING_KINDS)
    beliefs = bn.Engine(network, "mean-field").query(evidence)
    assert -np.inf < beliefs.log_evidence <= bn.Engine(network).query(evidence).log_evidence + 1e-9
    assert_allclose([beliefs.get_marginal(name).sum() for name in network], 1)


def test_factorised_posterior_matches_enumeration():
    network = build_star_network([0.3, 0.7], [(0.1, 0.6), (0.5, 0.2), (0.9, 0.4)])
    evidence = {"X0": "1", "X1": "0"}
    assert_matches_enumeration(bn.Engine(network, "mean-field").query(evidence), network, evidence)
