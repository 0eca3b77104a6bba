"""Likelihood weighting with an adaptive proposal."""

from pytest import approx

import bnstudio as bn
from tests.support import (
    assert_matches_enumeration,
    build_binary_network,
)


def test_proposal_adapts_to_very_unlikely_evidence():
    causes = {f"A{i}": ("", [1e-4]) for i in range(6)}
    symptoms = {f"S{i}": ([f"A{i}"], [1e-5, 0.9]) for i in range(6)}
    network = build_binary_network(**causes, **symptoms)
    evidence = dict.fromkeys(symptoms, "1")
    beliefs = bn.Engine(network, "likelihood-weighting").query(evidence)
    assert beliefs.report.effective_samples > 50_000
    assert_matches_enumeration(beliefs, network, evidence, tolerance=0.01)


def test_rare_cause_that_loopy_propagation_underestimates_is_sampled():
    rare_root = ("", [1e-6])
    copy_of_root = ("R", [0, 1])
    network = build_binary_network(
        R=rare_root,
        F=rare_root,
        A=copy_of_root,
        B=copy_of_root,
        X=("ABF", [0, 1, 0, 1, 0, 1, 1, 1]),
    )
    beliefs = bn.Engine(network, "likelihood-weighting").query({"X": "1"})
    assert beliefs["R"]["1"] == approx(0.5, abs=0.02)
