"""Jensen's conflict measure, and the findings that contradict the others."""

import math

from pytest import approx

import bnstudio as bn
from tests.support import build_star_network, enumerate_joint

SENSOR_NETWORK = build_star_network([0.5, 0.5], [(0.05, 0.95)] * 4)
CONFLICTING_READINGS = {"X0": "1", "X1": "1", "X2": "0", "X3": "1"}


def test_score_matches_enumeration():
    result = bn.conflict(bn.Engine(SENSOR_NETWORK), CONFLICTING_READINGS)
    joint_probability = enumerate_joint(SENSOR_NETWORK, CONFLICTING_READINGS).sum()
    assert result.score == approx(math.log2(0.5**4 / joint_probability))


def test_disagreeing_sensor_is_identified():
    [outlier] = bn.conflict(bn.Engine(SENSOR_NETWORK), CONFLICTING_READINGS).odd_ones
    assert outlier.node == "X2"
    assert outlier.expected_value_text == "1"


def test_agreeing_sensors_have_no_conflict_even_with_a_sampling_engine():
    evidence = dict.fromkeys(CONFLICTING_READINGS, "1")
    result = bn.conflict(bn.Engine(SENSOR_NETWORK, "gibbs"), evidence)
    assert result.score < 0
    assert result.odd_ones == []


def test_impossible_evidence_has_an_infinite_score(asia):
    evidence = {"Smoker": "yes", "Tuberculosis": "yes", "Lung cancer": "yes", "Either": "no"}
    result = bn.conflict(bn.Engine(asia.network), evidence)
    assert result.score == math.inf
    assert [outlier.node for outlier in result.odd_ones] == ["Either"]
    assert len(result.inconsistent_nodes) == 2
