"""Comparing the inference methods on one query."""

import bnstudio as bn


def test_errors_are_measured_against_the_exact_posterior(asia):
    trials = bn.compare_engines(bn.Engine(asia.network), {"Dyspnoea": "yes"})
    errors = {trial.method: trial.largest_error for trial in trials}
    assert errors["exact"] == 0
    assert 0 < errors["gibbs"] < 0.02 < errors["mean-field"]
