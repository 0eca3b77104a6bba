"""Validation of model names and hyperparameters."""

import pytest

import bnstudio as bn
from bnstudio.core.evaluation.model_registry import HARD_MARGIN_COST, MODEL_SPECS
from tests.core.evaluation.datasets import make_disc_data


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["forest"]}, "no model called"),
        ({"fixed": {"neighbours": {"k": 2.5}}}, "whole number"),
        ({"fixed": {"svm-rbf": {"C": 1}}}, "cost and gamma"),
        ({"fixed": {"svm-rbf": {"cost": "soft"}}}, "a number from .* or hard"),
        ({"fixed": {"gaussian-process": {"kernel": 1}}}, "must be rbf or matern"),
        ({"folds": 1}, "(?i)folds"),
    ],
)
def test_invalid_option_is_rejected(options, message):
    with pytest.raises(bn.BnError, match=message):
        bn.compare(make_disc_data(30), "inside", **options)


def test_hyperparameters_are_parsed_and_keyed_by_estimator_keyword():
    settings = MODEL_SPECS["svm-polynomial"].parse_hyperparameters({"cost": "hard", "degree": "4"})
    assert settings == {"C": HARD_MARGIN_COST, "degree": 4}
    assert isinstance(settings["degree"], int)
