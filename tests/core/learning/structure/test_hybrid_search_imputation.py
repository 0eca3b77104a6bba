"""Imputation of missing values in structure learning with continuous nodes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pytest import approx

import bnstudio as bn
from bnstudio.core.data.column_parser import MISSING_CODE
from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.learning.options import FitOptions, SearchOptions
from bnstudio.core.learning.structure.hybrid_search import HybridStructureLearner
from bnstudio.core.utils.tasks import run_task

CASE_COUNT = 4000


def build_dataset(state_code, value):
    """Return identical cases with S = `state_code` and X = `value`, which is NaN if missing."""
    value_code = MISSING_CODE if np.isnan(value) else 0
    codes = np.tile(np.array([[state_code], [value_code]], np.int16), CASE_COUNT)
    return EncodedDataset(codes, continuous_values=np.tile([[np.nan], [value]], CASE_COUNT))


def impute_dataset(dataset):
    """Impute from P(S = a) = 0.25, X | a ~ N(0, 2²) and X | b ~ N(4, 2²)."""
    network = bn.add_node(bn.Network(), "S", ["a", "b"], table=[0.25, 0.75])
    network = bn.set_gaussian(bn.add_continuous(network, "X", ["S"]), "X", mean=[0, 4], sd=2)
    learner = HybridStructureLearner(network, network, dataset, SearchOptions(), FitOptions(), {})
    return run_task(learner._sample_missing_values_task(network, dataset, np.random.default_rng(0)))


def test_missing_state_is_sampled_from_its_posterior():
    imputed = impute_dataset(build_dataset(MISSING_CODE, 1.0))

    # The likelihood ratio of a to b at X = 1 is e, and the prior odds are 1 to 3.
    assert np.mean(imputed.codes[0] == 0) == approx(np.e / (np.e + 3), abs=0.025)
    assert_array_equal(imputed.continuous_values[1], 1)


def test_missing_continuous_value_is_sampled_from_its_posterior():
    imputed = impute_dataset(build_dataset(1, np.nan))

    assert imputed.continuous_values[1].mean() == approx(4, abs=0.1)
    assert imputed.continuous_values[1].std() == approx(2, abs=0.1)
    assert_array_equal(imputed.codes[0], 1)


@pytest.mark.parametrize(("state_code", "expected_mean"), [(0, 0), (1, 4)])
def test_continuous_value_is_conditioned_on_the_imputed_state(state_code, expected_mean):
    imputed = impute_dataset(build_dataset(MISSING_CODE, np.nan))

    values = imputed.continuous_values[1, imputed.codes[0] == state_code]
    assert values.mean() == approx(expected_mean, abs=0.2)


def test_imputation_completes_a_copy_of_the_dataset():
    dataset = build_dataset(MISSING_CODE, np.nan)

    imputed = impute_dataset(dataset)

    assert imputed.is_complete
    assert imputed.hidden_node_indices == []
    assert_array_equal(dataset.codes, MISSING_CODE)
    assert np.isnan(dataset.continuous_values).all()


def test_network_is_recovered_from_incomplete_data():
    rng = np.random.default_rng(0)
    state_codes = rng.integers(2, size=600)
    x_values = rng.normal(size=600)
    y_values = 3 * state_codes + 2 * x_values + rng.normal(size=600)
    data = {"S": np.array(["a", "b"])[state_codes], "X": x_values, "Y": y_values}
    data["S"][:60] = ""
    data["X"][60:120] = np.nan

    network = bn.learn(data, continuous=True, method="hill-climbing").network

    assert set(network.arcs) == {("S", "Y"), ("X", "Y")}
    engine = bn.Engine(network)
    assert engine.query({"S": "b", "X": 1})["Y"] == approx({"mean": 5, "sd": 1}, abs=0.2)


def test_jointly_missing_values_keep_their_covariance():
    rng = np.random.default_rng(0)
    x = rng.normal(size=CASE_COUNT)
    y = x + rng.normal(scale=0.3, size=CASE_COUNT)
    network = bn.add_continuous(bn.add_continuous(bn.Network(), "X"), "Y", ["X"])
    network = bn.fit(network, {"X": x, "Y": y}).network
    shape = (2, CASE_COUNT)
    dataset = EncodedDataset(
        np.full(shape, MISSING_CODE, np.int16), continuous_values=np.full(shape, np.nan)
    )
    learner = HybridStructureLearner(network, network, dataset, SearchOptions(), FitOptions(), {})

    imputed = run_task(learner._sample_missing_values_task(network, dataset, rng))

    assert np.cov(imputed.continuous_values) == approx(np.array([[1, 1], [1, 1.09]]), abs=0.1)
