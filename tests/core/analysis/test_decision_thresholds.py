"""Decision thresholds, against solving edited influence diagrams."""

import numpy as np
import pytest
from pytest import approx

import bnstudio as bn
from tests.core.analysis.support import assert_sensitivity_matches_edits, set_parameter


def solve_choices(network, evidence, threshold, value):
    """Return the optimal choices where the threshold applies, with its parameter at `value`."""
    engine = bn.Engine(set_parameter(network, threshold.parameter, value))
    policy = engine.query(evidence).decisions.policies[threshold.decision]
    return [row.choice for row in policy.rows() if row.given == threshold.when]


@pytest.mark.parametrize(
    ("fixture_name", "scenario"), [("oil_wildcatter", None), ("pump", "Noisy, with low flow")]
)
def test_optimal_choice_changes_at_each_threshold(request, fixture_name, scenario):
    project = request.getfixturevalue(fixture_name)
    network = project.network
    evidence = project.scenarios[scenario] if scenario else {}
    decision = bn.decision_order(network)[0]
    result = assert_sensitivity_matches_edits(network, decision, evidence, parameter_count=8)

    thresholds = bn.flips(result)
    assert len(thresholds) > 5
    for threshold in thresholds[:12]:
        direction = np.sign(threshold.at - threshold.parameter.value)
        step = 1e-5 * direction * max(abs(threshold.at), 0.1)
        choices_before = solve_choices(network, evidence, threshold, threshold.at - step)
        choices_after = solve_choices(network, evidence, threshold, threshold.at + step)
        assert choices_before == [threshold.was]
        assert choices_after == [threshold.becomes]


def test_threshold_of_the_seismic_test_cost_is_12_5(oil_wildcatter):
    thresholds = bn.flips(bn.sensitivity(bn.Engine(oil_wildcatter.network), "Test"))
    cost_thresholds = [threshold.at for threshold in thresholds if threshold.parameter.value == -10]
    assert cost_thresholds == approx([-12.5])
