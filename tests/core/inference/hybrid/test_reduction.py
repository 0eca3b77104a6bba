"""Exact inference in conditional linear Gaussian networks."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bnstudio as bn
from tests.core.inference.support import load_example_network
from tests.support import build_random_hybrid_network

WASTE_EVIDENCE = {"W": "industrial", "C": -0.9, "L": 1.1}


@pytest.fixture(scope="module")
def waste():
    return load_example_network("waste-incinerator")


def test_waste_incinerator_prior_matches_lauritzen(waste):
    prior = bn.Engine(waste).query()
    expected_moments = {
        "E": (-3.25357, 0.70888),
        "D": (3.03929, 0.77001),
        "C": (-1.85, 0.50744),
        "L": (1.48036, 0.63105),
        "Min": (-0.21429, 0.45881),
        "Mout": (2.825, 0.8603),
    }
    for name, expected in expected_moments.items():
        assert prior.moments(name) == approx(expected, abs=1e-5)


def test_waste_incinerator_posterior_matches_lauritzen(waste):
    posterior = bn.Engine(waste).query(WASTE_EVIDENCE)
    expected_moments = {
        "E": (-3.89834, 0.07629),
        "D": (3.60767, 0.32585),
        "Min": (0.5, 0.1),
        "Mout": (4.10767, 0.34377),
        "C": (-0.9, 0),
    }
    for name, expected in expected_moments.items():
        assert posterior.moments(name) == approx(expected, abs=1e-5)
    assert posterior["B"]["stable"] == approx(0.01225276)
    assert posterior["F"]["intact"] == approx(0.99952627)
    assert math.exp(posterior.log_evidence) == approx(0.02206586)
    assert posterior.exact


def test_density_is_a_gaussian_mixture(waste):
    peak, trough = bn.Engine(waste).query().density("Min").at(np.array([0.5, 0]))
    assert peak == approx(2 / 7 * stats.norm.pdf(0, scale=0.1))
    assert trough < 1e-4


class MixtureComponent(NamedTuple):
    """One configuration of the discrete nodes, and the continuous nodes' posterior given it."""

    weight: float
    state_codes: dict
    means: dict
    variances: dict


def compute_joint_gaussian(network, names, state_codes):
    """Return the mean and covariance of the continuous nodes `names`, given the discrete states."""
    intercepts = np.zeros(len(names))
    variances = np.zeros(len(names))
    coefficients = np.zeros((len(names), len(names)))
    for index, name in enumerate(names):
        node = network[name]
        row = node.gaussian.values[tuple(state_codes.get(parent, 0) for parent in node.parents)]
        parent_indices = [names.index(parent) for parent in node.parents if parent in names]
        intercepts[index] = row[0]
        variances[index] = row[1]
        coefficients[index, parent_indices] = row[2:]

    total_effects = np.linalg.inv(np.eye(len(names)) - coefficients)
    return total_effects @ intercepts, (total_effects * variances) @ total_effects.T


def iter_mixture_components(network, evidence):
    """Yield a component for each discrete configuration that agrees with `evidence`."""
    discrete_nodes = [node for node in network.nodes if not node.is_continuous]
    names = [node.name for node in network.nodes if node.is_continuous]
    observed_indices = [index for index, name in enumerate(names) if name in evidence]
    for codes in np.ndindex(*(len(node.states) for node in discrete_nodes)):
        state_codes = {node.name: code for node, code in zip(discrete_nodes, codes, strict=True)}
        states = {node.name: node.states[state_codes[node.name]] for node in discrete_nodes}
        if any(evidence.get(name, state) != state for name, state in states.items()):
            continue

        weight = 1.0
        for node in discrete_nodes:
            cell = tuple(state_codes[name] for name in (*node.parents, node.name))
            weight *= network.table(node.name).values[cell]

        mean, covariance = compute_joint_gaussian(network, names, state_codes)
        if observed_indices:
            residuals = [evidence[names[index]] - mean[index] for index in observed_indices]
            observed_covariance = covariance[np.ix_(observed_indices, observed_indices)]
            weight *= stats.multivariate_normal.pdf(residuals, cov=observed_covariance)
            gain = covariance[:, observed_indices] @ np.linalg.inv(observed_covariance)
            mean = mean + gain @ residuals
            covariance = covariance - gain @ covariance[observed_indices]

        means = dict(zip(names, mean, strict=True))
        variances = dict(zip(names, covariance.diagonal(), strict=True))
        yield MixtureComponent(weight, state_codes, means, variances)


@pytest.mark.parametrize("seed", range(30))
def test_posterior_matches_enumeration(seed):
    network = build_random_hybrid_network(seed)
    rng = np.random.default_rng(seed)
    case = bn.sample(network, 1, seed=seed)
    evidence = {name: value for name, [value] in case.items() if rng.random() < 0.4}
    components = list(iter_mixture_components(network, evidence))
    weights = np.array([component.weight for component in components])

    beliefs = bn.Engine(network).query(evidence)

    assert beliefs.log_evidence == approx(np.log(weights.sum()), abs=1e-9)
    weights /= weights.sum()
    for node in network.nodes:
        if node.is_continuous:
            means = np.array([component.means[node.name] for component in components])
            variances = np.array([component.variances[node.name] for component in components])
            mean, sd = beliefs.moments(node.name)
            assert mean == approx(weights @ means, abs=1e-8)
            assert sd**2 == approx(weights @ (variances + (means - mean) ** 2), abs=1e-8)
        else:
            codes = [component.state_codes[node.name] for component in components]
            expected = np.bincount(codes, weights, len(node.states))
            assert beliefs.get_marginal(node.name) == approx(expected, abs=1e-9)


def test_intervention_cuts_a_continuous_node_from_its_parents(waste):
    beliefs = bn.Engine(waste).query({"D": bn.Do("5")})
    assert beliefs["B"]["stable"] == approx(0.85)
    assert beliefs.moments("L") == approx((0.5, 0.5))


@pytest.mark.parametrize("finding", ["high", "nan", bn.Likelihood([1, 2])])
def test_non_numeric_finding_on_a_continuous_node_is_rejected(waste, finding):
    with pytest.raises(bn.EvidenceError, match="continuous"):
        bn.Engine(waste).query({"C": finding})
