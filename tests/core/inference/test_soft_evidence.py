"""Soft evidence, which fixes a node's posterior marginal."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import bnstudio as bn
from tests.core.inference.support import SAMPLING_METHODS
from tests.support import (
    build_binary_network,
    build_random_network,
    build_star_network,
    enumerate_joint,
    marginalise_joint,
)


@pytest.mark.parametrize("method", [*SAMPLING_METHODS, "loopy"])
def test_approximate_methods_support_soft_evidence(method):
    network = bn.load(bn.example("burglar")).network
    beliefs = bn.Engine(network, method).query({"Alarm": bn.Soft([0.7, 0.3])})
    assert beliefs["Burglar"]["yes"] == approx(0.69303169, abs=0.01)


@pytest.mark.parametrize("method", [*SAMPLING_METHODS, "loopy", "mean-field"])
def test_approximate_methods_reject_a_soft_finding_that_is_ruled_out(method):
    engine = bn.Engine(build_binary_network(A=("", [0.5]), B=("A", [0, 1])), method)
    with pytest.raises(bn.ImpossibleEvidenceError):
        engine.query({"B": "0", "A": bn.Soft([0.3, 0.7])})


@pytest.mark.parametrize("seed", range(20))
def test_several_soft_findings_match_iterative_proportional_fitting(seed):
    network = build_random_network(seed, zero_fraction=0)
    rng = np.random.default_rng(seed)
    *soft_names, hard_name = list(network)[:4]
    targets = {name: rng.dirichlet(np.ones(len(network[name].states))) for name in soft_names}
    observed = {hard_name: network[hard_name].states[0]}
    joint = enumerate_joint(network, observed)
    for _, (axis, name) in itertools.product(range(300), enumerate(soft_names)):
        ratio = targets[name] / marginalise_joint(network, joint, name)
        joint = np.moveaxis(np.moveaxis(joint, axis, -1) * ratio, -1, axis)
    evidence = {**observed, **{name: bn.Soft(targets[name]) for name in reversed(soft_names)}}
    engine = bn.Engine(network)
    beliefs = engine.query(evidence)
    assert beliefs.log_evidence is None
    for name in network:
        assert_allclose(
            beliefs.get_marginal(name), marginalise_joint(network, joint, name), atol=1e-8
        )
    assert engine.explanations(evidence)[0].posterior == approx(joint.max() / joint.sum())


@pytest.mark.parametrize("other_finding", [bn.Soft([0.2, 0.8]), bn.Observed("1")])
def test_incompatible_soft_finding_is_named_in_the_conflict(other_finding):
    network = build_binary_network(A=("", [0.5]), B=("A", [0, 1]), Z=("", [0.5]))
    with pytest.raises(bn.ImpossibleEvidenceError) as error_info:
        bn.Engine(network).query(
            {"Z": bn.Soft([0.1, 0.9]), "A": bn.Soft([0.7, 0.3]), "B": other_finding}
        )
    assert error_info.value.conflict == ("A", "B")


def test_soft_findings_are_met_on_nearly_deterministic_nodes():
    network = build_binary_network(A=("", [0.5]), B=("A", [1e-10, 1 - 1e-10]))
    beliefs = bn.Engine(network).query({"A": bn.Soft([0.5, 0.5]), "B": bn.Soft([0.51, 0.49])})
    assert (beliefs["A"]["1"], beliefs["B"]["1"]) == approx((0.5, 0.49))


def test_soft_finding_is_met_against_extreme_odds():
    network = build_star_network([0.5, 0.5], [(0.1, 0.9)] * 220)
    evidence = {"C": bn.Soft([0.5, 0.5])} | {f"X{i}": "0" for i in range(220)}
    assert bn.Engine(network).query(evidence)["C"]["1"] == approx(0.5)


def test_soft_finding_rejects_a_mapping():
    with pytest.raises(bn.EvidenceError, match="as a list"):
        bn.Soft({"0": 0.9, "1": 0.1})
