"""Coverage of the samplers' 95% intervals."""

import numpy as np
import pytest

import bnstudio as bn
from tests.core.inference.support import (
    assert_intervals_have_nominal_coverage,
    compute_coverage_flags,
)
from tests.support import (
    get_corpus_path,
)


@pytest.mark.parametrize(
    ("method", "sample_count"), [("likelihood-weighting", 5000), ("gibbs", 1000)]
)
def test_intervals_have_nominal_coverage(method, sample_count):
    assert_intervals_have_nominal_coverage(method, sample_count)


def test_weighting_intervals_cover_alarm_with_every_leaf_observed():
    network = bn.load(get_corpus_path("bnlearn/alarm.bif.gz")).network
    cases = bn.sample(network, 6, seed=3)
    is_covered = []
    for row, seed in np.ndindex(6, 10):
        evidence = {name: cases[name][row] for name in network if not network.children[name]}
        expected = bn.Engine(network).query(evidence).marginals
        report = bn.Engine(network, "likelihood-weighting", seed=seed).query(evidence).report
        is_covered += compute_coverage_flags(expected, report.lower_bounds, report.upper_bounds)
    assert np.mean(is_covered) > 0.92
