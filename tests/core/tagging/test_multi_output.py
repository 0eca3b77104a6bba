import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnstudio as bn


@pytest.fixture(scope="module")
def table():
    """Return data in which A depends on x, C is mostly not A, and B is mostly C."""
    row_count = 1500
    rng = np.random.default_rng(0)
    x = rng.normal(size=row_count)
    a = x + 2 * rng.normal(size=row_count) > 0
    c = ~a ^ (rng.random(row_count) < 0.05)
    b = c ^ (rng.random(row_count) < 0.2)

    columns = {"x": x}
    for name, values in {"A": a, "B": b, "C": c}.items():
        columns[name] = np.where(values, "yes", "no")
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def new_row_predictions(table):
    new_rows = pd.DataFrame({"x": [3.0, 3.0], "A": [None, "no"]})
    return bn.predict_together(table, ["A", "B", "C"], new_rows)


@pytest.fixture(scope="module")
def training_row_predictions(table):
    return bn.predict_together(
        table, ["A", "B"], links=[("B", "A")], columns={"C": {"role": "ignore"}}
    )


def test_learned_links_match_the_generating_tree(new_row_predictions):
    assert new_row_predictions.links == [("A", "C"), ("B", "C")]


def test_missing_targets_are_conditioned_on_observed_ones(new_row_predictions):
    expected = {"A": ["yes", "no"], "B": ["no", "yes"], "C": ["no", "yes"]}
    assert new_row_predictions.predicted == expected
    assert new_row_predictions.table["P(C=yes)"].numbers[1] > 0.8


def test_given_links_are_returned_in_target_order(training_row_predictions):
    assert training_row_predictions.links == [("A", "B")]


def test_targets_of_a_complete_row_do_not_leak_into_its_prediction(table, training_row_predictions):
    accuracy = np.mean(training_row_predictions.predicted["A"] == table["A"])
    assert accuracy == approx(0.65, abs=0.05)  # The best that x alone allows.


def test_link_to_an_input_is_rejected(table):
    with pytest.raises(bn.DataError, match="two of the targets"):
        bn.predict_together(table, ["A", "B"], links=[("A", "x")])
