"""Soft evidence, a decision and continuous nodes in one query."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import bnstudio as bn

FAULT_PRIOR = np.array([0.3, 0.7])
REPORT_CPT = np.array([[0.9, 0.1], [0.2, 0.8]])  # Axes: Fault, Report.
SENSOR_MEANS = np.array([2.0, 0.0])  # By state of Fault, with a standard deviation of 1.
UTILITIES = np.array([[-20.0, -25.0], [-100.0, 0.0]])  # Axes: Repair, Fault.
OUTPUT_MEANS = np.array([[8.0, 9.0], [1.0, 10.0]])  # Axes: Repair, Fault.


@pytest.fixture(scope="module")
def engine():
    network = bn.add_node(bn.Network(), "Fault", table=FAULT_PRIOR)
    network = bn.add_node(network, "Report", parents=["Fault"], table=REPORT_CPT)
    network = bn.add_continuous(network, "Sensor", ["Fault"])
    network = bn.set_gaussian(network, "Sensor", SENSOR_MEANS, sd=1)
    network = bn.add_decision(network, "Repair")
    network = bn.add_utility(network, "Cost", ["Repair", "Fault"], UTILITIES)
    network = bn.add_continuous(network, "Output", ["Repair", "Fault"])
    return bn.Engine(bn.set_gaussian(network, "Output", OUTPUT_MEANS.ravel(), sd=1))


@pytest.mark.parametrize(("report_marginal", "optimal_index"), [([0.8, 0.2], 0), ([0.05, 0.95], 1)])
def test_combined_reductions_match_jeffreys_rule(engine, report_marginal, optimal_index):
    reading = 0.7
    fault_weights = FAULT_PRIOR * stats.norm.pdf(reading, SENSOR_MEANS)
    joint = fault_weights[:, None] * REPORT_CPT
    fault_given_report = joint / joint.sum(axis=0)
    fault_posterior = fault_given_report @ report_marginal
    expected_utilities = UTILITIES @ fault_posterior
    assert expected_utilities.argmax() == optimal_index
    output_mean = OUTPUT_MEANS[optimal_index] @ fault_posterior
    output_variance = 1 + (OUTPUT_MEANS[optimal_index] - output_mean) ** 2 @ fault_posterior

    beliefs = engine.query({"Report": bn.Soft(report_marginal), "Sensor": reading})

    assert beliefs.exact
    assert beliefs.get_marginal("Report") == approx(report_marginal)
    assert beliefs.get_marginal("Fault") == approx(fault_posterior)
    assert list(beliefs.decisions.options["Repair"].values()) == approx(expected_utilities)
    assert beliefs.get_marginal("Repair")[optimal_index] == approx(1)
    assert beliefs.moments("Output") == approx((output_mean, math.sqrt(output_variance)))
