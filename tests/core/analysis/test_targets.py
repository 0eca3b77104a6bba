"""Validation of the target of a check."""

import pytest

import bnstudio as bn


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (bn.Bound(node="Smoker"), "needs a value"),
        (bn.Bound(node="Smoker", above=0.6, below=0.4), r"'above' \(0.6\) to be less"),
        (bn.Bound(node="Smoker", above=70), "from 0 to 1"),
        (bn.Trend(node="Smoker", cause="Smoker"), "another node"),
    ],
)
def test_invalid_check_is_rejected(asia, check, message):
    with pytest.raises(bn.ModelError, match=message):
        asia.with_check(check)


def test_check_on_a_dynamic_network_needs_a_slice(umbrella):
    with pytest.raises(bn.ModelError, match="which slice"):
        umbrella.with_check(bn.Bound(node="Rain", above=0.1))
