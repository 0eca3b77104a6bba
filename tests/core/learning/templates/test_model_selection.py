"""Selecting a template's columns and its number of states."""

import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture

import bnstudio as bn
from tests.support import NILE_FLOW

INCOMPLETE_FLOW = np.where(np.arange(100) % 7 == 3, np.nan, NILE_FLOW)


@pytest.fixture(scope="module")
def incomplete_table(tmp_path_factory):
    lines = ['""' if np.isnan(flow) else f"{flow:g}" for flow in INCOMPLETE_FLOW]
    path = tmp_path_factory.mktemp("nile") / "nile.csv"
    path.write_text("\n".join(["Flow", *lines]) + "\n")
    return bn.read_table(path)


@pytest.fixture(scope="module")
def incomplete_table_fit(incomplete_table):
    return bn.template("kalman", incomplete_table)


@pytest.fixture(scope="module")
def steep_series():
    rng = np.random.default_rng(0)
    return np.cumsum(rng.normal(1000, 5, 365)) + rng.normal(0, 3, 365)


@pytest.fixture(scope="module")
def steep_series_fit(steep_series):
    return bn.template("kalman-trend", {"t": np.arange(365)[::-1] / 2, "Meter": steep_series})


def test_bic_selects_component_count():
    points = load_iris().data
    reference_bic = GaussianMixture(2, random_state=0).fit(points).bic(points)
    result = bn.template("mixture", {f"x{i}": column for i, column in enumerate(points.T)})
    assert result.selected_count == 2
    assert result.bic[2] == approx(-reference_bic / 2, abs=0.01)


def test_bic_selects_state_with_constant_values():
    values = np.concatenate([np.zeros(150), np.random.default_rng(0).normal(50, 5, 150)])
    assert bn.template("hmm", {"x": values}).selected_count == 2


def test_non_numeric_column_is_rejected():
    with pytest.raises(bn.DataError, match="'s' does not hold numbers"):
        bn.template("kalman", {"s": list("abab")}, ["s"])


def test_unknown_template_is_rejected():
    with pytest.raises(bn.BnError, match="no template"):
        bn.template("arima", {"Flow": NILE_FLOW})


def test_empty_rows_of_file_are_missing_values(incomplete_table_fit):
    expected = bn.template("kalman", {"Flow": INCOMPLETE_FLOW}).log_likelihood
    assert incomplete_table_fit.log_likelihood == approx(expected)


def test_empty_rows_of_file_count_as_slices(incomplete_table, incomplete_table_fit):
    network = incomplete_table_fit.network
    assert len(bn.fill(network, incomplete_table).table) == 100
    assert bn.timeline(network, data=incomplete_table).slices == 100


def test_predicting_only_column_is_rejected(incomplete_table, incomplete_table_fit):
    with pytest.raises(bn.DataError, match="nothing to go on"):
        bn.predict(incomplete_table_fit.network, incomplete_table, "Flow")


def test_time_column_gets_no_node(steep_series_fit):
    assert "t" not in steep_series_fit.network


def test_decreasing_time_column_gives_warning(steep_series_fit):
    assert "earliest first" in steep_series_fit.warnings[0]


def test_steep_trend_keeps_small_variances(steep_series, steep_series_fit):
    timeline = bn.timeline(steep_series_fit.network, data={"Meter": steep_series}, forecast=30)
    _, standard_deviation = timeline.forecast["Meter"][-1]
    assert standard_deviation < 60


@pytest.mark.parametrize(
    "options", [{"sequence": "id"}, {"columns": {"id": {"role": "sequence"}, "Flow": {}}}]
)
def test_sequence_column_gets_no_node(options):
    data = {"id": np.repeat([1, 2], 50), "Flow": NILE_FLOW}
    assert list(bn.template("kalman", data, **options).network) == ["Flow", "Level"]
