"""Prediction of a target in each row, and imputation of missing values."""

import pytest
from pytest import approx

import bnstudio as bn
from tests.support import build_binary_network, build_random_network, enumerate_joint


@pytest.fixture
def predictions(asia):
    """Predict Bronchitis in three rows. The third is impossible, since cancer implies Either."""
    data = {
        "Smoker": ["yes", "no", "yes"],
        "Lung cancer": ["no", None, "yes"],
        "Either": [None, None, "no"],
        "Bronchitis": ["no", "no", "no"],
    }
    return bn.predict(asia.network, data, "Bronchitis")


def test_prediction_ignores_the_target_column(predictions):
    assert predictions.predicted[:2] == ["yes", "no"]


def test_impossible_row_gets_a_warning_and_no_prediction(predictions):
    assert predictions.predicted[2] is None
    assert "probability zero to 1 row, left empty: 3" in predictions.warnings[0]


def test_saved_predictions_are_appended_as_columns(predictions, tmp_path):
    path = tmp_path / "out.csv"
    predictions.save(path)

    header, first_row, _, impossible_row = path.read_text().splitlines()
    assert header.endswith("Bronchitis,Predicted Bronchitis,P(Bronchitis=yes),P(Bronchitis=no)")
    assert first_row == "yes,no,,no,yes,0.6,0.4"
    assert impossible_row == "yes,yes,no,no,,,"


def test_row_with_no_observations_gets_the_prior(asia):
    predictions = bn.predict(asia.network, {"Smoker": [None]}, "bronchitis")
    assert predictions.probabilities[0] == approx([0.45, 0.55])


def test_data_with_no_observations_cannot_be_fitted(asia):
    with pytest.raises(bn.DataError, match=r"Every (cell|value) is (blank|missing)"):
        bn.fit(asia.network, {"Smoker": [None]})


def test_missing_values_are_imputed_jointly():
    # The marginal modes are A=1 and B=p, which are impossible together.
    network = build_binary_network(A=("", [0.6]), Z=("", [0.5]))
    network = bn.add_node(network, "B", "pqr", "A", [[1, 0, 0], [0, 0.55, 0.45]])
    data = {"A": [None, "1"], "B": ["?", None], "Z": ["1", "0"]}

    table = bn.fill(network, data).table

    assert table["A"].to_strings() == ["0", "1"]
    assert table["B"].to_strings() == ["p", "q"]


@pytest.mark.parametrize("seed", range(10))
def test_imputed_rows_match_the_most_probable_explanation_by_enumeration(seed):
    row_count = 15
    network = build_random_network(seed)
    data = bn.sample(network, row_count, seed=seed, missing=0.5)

    table = bn.fill(network, data).table

    for row in range(row_count):
        observed_states = {name: cells[row] for name, cells in data.items() if cells[row]}
        imputed_states = {name: table[name].get_cell_text(row) for name in data}
        max_probability = enumerate_joint(network, observed_states).max()
        assert enumerate_joint(network, imputed_states).sum() == approx(max_probability)
