"""Constants and helpers that the inference tests share."""

import numpy as np

import bnstudio as bn
from tests.support import build_random_network, sample_evidence

# Arguments for `sample_evidence`, in which plain observations are twice as likely as the others.
FINDING_KINDS = ("observed", "observed", "not", "likelihood", "do")
SAMPLING_METHODS = ("likelihood-weighting", "gibbs")


def load_example_network(name):
    return bn.load(bn.example(name)).network


def assert_intervals_have_nominal_coverage(method, sample_count):
    """Assert that about 95% of the intervals on random networks contain the exact posterior."""
    is_covered = []
    for seed in range(120):
        network = build_random_network(seed, node_count=12, zero_fraction=0.08)
        evidence = sample_evidence(network, seed, FINDING_KINDS)
        exact = bn.Engine(network).query(evidence)
        sampler = bn.Engine(network, method, samples=sample_count, seed=seed, burn_in=100)
        estimate = sampler.query(evidence)
        assert estimate.method == method

        for name in network:
            expected = exact.get_marginal(name)
            assert not estimate.get_marginal(name)[expected == 0].any()
            is_covered += compute_coverage_flags(expected, *estimate.interval(name))
    assert 0.935 < np.mean(is_covered) < 0.97


def compute_coverage_flags(probabilities, lower_bounds, upper_bounds):
    """Return whether each probability, other than 0 and 1, is within its bounds."""
    is_covered = (lower_bounds <= probabilities) & (probabilities <= upper_bounds)
    is_uncertain = (probabilities > 0) & (probabilities < 1)
    return is_covered[is_uncertain].tolist()


def sample_temporal_evidence(network, slice_count, seed):
    """Observe about 40% of one sampled sequence, always including the last slice's last node."""
    rng = np.random.default_rng(seed)
    case = bn.sample(bn.unroll(network, slice_count), 1, seed=seed)
    last_name = list(case)[-1]
    return {
        name: value for name, [value] in case.items() if rng.random() < 0.4 or name == last_name
    }
