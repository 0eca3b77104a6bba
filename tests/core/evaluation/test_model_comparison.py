"""Comparison of Bayesian networks and scikit-learn models on the same folds."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bnstudio as bn
from bnstudio.core.evaluation.model_registry import MODEL_SPECS
from tests.core.evaluation.datasets import (
    FAST_SEARCH,
    make_disc_data,
    make_linear_data,
    make_noise_data,
)
from tests.support import get_corpus_path

# Without the user's network, and without the models for the other kind of target.
CLASSIFIER_COUNT = len(MODEL_SPECS) - 3
REGRESSOR_COUNT = len(MODEL_SPECS) - 4


def get_metric(comparison, model_name, metric):
    return comparison[model_name].measures[metric].value


def test_only_nonlinear_svms_separate_a_disc():
    models = ["svm-linear", "svm-polynomial", "svm-rbf"]
    comparison = bn.compare(make_disc_data(), "inside", models=models)

    assert get_metric(comparison, "svm-rbf", "accuracy") > 0.94
    assert get_metric(comparison, "svm-polynomial", "accuracy") > 0.94
    assert get_metric(comparison, "svm-linear", "accuracy") < 0.65
    assert comparison.beats("svm-rbf", "svm-linear") > 0.99


def test_hard_margin_svm_warns_only_if_the_rows_are_inseparable():
    fixed = {"svm-linear": {"cost": "hard"}, "svm-rbf": {"cost": "hard"}}
    comparison = bn.compare(make_disc_data(120), "inside", models=list(fixed), fixed=fixed, folds=3)

    assert comparison["svm-linear"].warnings == ("No hard margin separates these rows.",)
    assert comparison["svm-rbf"].warnings == ()


def compare_on_shuffled_target(*, is_discrete):
    """Compare all models on many columns and few rows, where any leakage would raise a score."""
    rng = np.random.default_rng(1)
    feature_names = [f"x{index}" for index in range(25)]
    data = pd.DataFrame(rng.normal(size=(200, 25)), columns=feature_names)
    target = np.where(data.x0 > 0, "p", "q") if is_discrete else data.x0
    data["y"] = rng.permutation(target)
    is_missing = rng.random(data.shape) < 0.02
    data = data.mask(is_missing).assign(y=data.y)

    columns = {}
    if is_discrete:
        columns = {name: {"bins": {"against": "y"}} for name in feature_names}
    network = bn.learn(data[["x0", "x1", "y"]][1:], method="naive-bayes", target="y").network
    return bn.compare(data, "y", network, columns=columns, fixed=FAST_SEARCH)


def test_no_classifier_beats_the_baseline_on_a_shuffled_target():
    comparison = compare_on_shuffled_target(is_discrete=True)

    assert len(comparison.scores) == 12
    assert comparison.skip_reasons == {}
    baseline_log_loss = comparison.baseline_measures["log_loss"].value
    for score in comparison.scores:
        assert score.measures["log_loss"].value > 0.97 * baseline_log_loss, score.name
        assert score.measures["accuracy"].value < 0.6, score.name


def test_no_regressor_beats_the_baseline_on_a_shuffled_target():
    comparison = compare_on_shuffled_target(is_discrete=False)

    assert len(comparison.scores) == 11
    assert comparison.skip_reasons == {}
    baseline_rmse = comparison.baseline_measures["rmse"].value
    for score in comparison.scores:
        assert score.measures["rmse"].value > 0.97 * baseline_rmse, score.name


def test_held_out_target_does_not_affect_its_prediction():
    models = ["linear", "tan", "neighbours", "gaussian-process"]
    data = make_linear_data(60)
    original = bn.compare(data, "y", models=models)
    outlier_row = int(data.y.idxmax())
    data.loc[outlier_row, "y"] += 50
    perturbed = bn.compare(data, "y", models=models)

    for name in models:
        original_prediction = original[name].held_out_predictions[outlier_row, 0]
        perturbed_prediction = perturbed[name].held_out_predictions[outlier_row, 0]
        assert perturbed_prediction == approx(original_prediction, abs=2), name
        assert perturbed_prediction < data.y[outlier_row] - 40, name


@pytest.fixture(scope="module")
def asia_data():
    network = bn.load(bn.example("asia")).network
    return bn.sample(network, 600, seed=2, missing=0.05)


@pytest.fixture(scope="module")
def asia_comparison(asia_data):
    network = bn.load(bn.example("asia")).network
    return bn.compare(asia_data, "Bronchitis", network, models=["network", "logistic"])


def test_network_score_matches_cross_validate(asia, asia_data, asia_comparison):
    expected = bn.cross_validate(asia_data, "Bronchitis", asia.network).log_loss
    assert get_metric(asia_comparison, "network", "log_loss") == approx(expected, abs=0.01)


def test_win_probability_matches_the_correlated_t_test(asia_comparison):
    logistic_losses = asia_comparison["logistic"].measures["log_loss"].fold_values
    network_losses = asia_comparison["network"].measures["log_loss"].fold_values
    differences = logistic_losses - network_losses
    scale = differences.std(ddof=1) * np.sqrt(1 / 5 + 1 / 4)
    posterior = stats.t(df=4, loc=differences.mean(), scale=scale)

    assert asia_comparison.beats("network", "logistic") == approx(posterior.sf(0))


def test_network_whose_arcs_were_learned_from_the_same_rows_is_skipped(asia):
    data = bn.sample(asia.network, 300)
    network = bn.learn(data).network
    comparison = bn.compare(data, "Dyspnoea", network, models=["network", "tan"])
    assert "learned from these rows" in comparison.skip_reasons["network"]


@pytest.fixture(scope="module")
def regression():
    models = ["bayesian-linear", "gaussian-process", "linear", "tan"]
    return bn.compare(make_linear_data(), "y", models=models)


def test_rmse_of_the_correct_model_is_the_noise_level(regression):
    assert get_metric(regression, "bayesian-linear", "rmse") == approx(0.5, abs=0.06)


def test_predictive_intervals_cover_new_rows(regression):
    new_data = make_linear_data(500, seed=1)
    for score in regression.scores:
        table = regression.predict(score.name, new_data.drop(columns="y")).table
        lower_bounds = table["y, 95% from"].numbers
        upper_bounds = table["y, 95% to"].numbers
        coverage = np.mean((lower_bounds < new_data.y) & (new_data.y < upper_bounds))
        assert 0.88 < coverage <= 1, score.name


def test_unknown_label_in_new_rows_is_reported_and_treated_as_missing(regression):
    result = regression.predict("linear", {"X": [0.0, None], "Group": ["c", "b"]})
    assert result.predicted == approx([101, 102], abs=0.6)
    assert "'c' in row 1" in " ".join(result.warnings)


def test_absent_feature_in_new_rows_is_reported_but_an_extra_column_is_not(regression):
    result = regression.predict("linear", {"x": [0.0], "remark": ["urgent"]})
    assert result.warnings == ("The new rows have no values for 'group'.",)


def test_network_treats_an_unseen_number_as_the_nearest_seen_one():
    doses = np.arange(200) % 5 + 1
    noise = make_noise_data(200, 1)["x0"]
    comparison = bn.compare({"dose": doses, "y": 10 * doses + noise}, "y", models=["tan"])

    result = comparison.predict("tan", {"dose": [1.2, 6]})

    assert result.predicted == approx([10, 50], abs=2)


def test_every_model_uses_frequency_weights():
    data = {"a": list("xxyy"), "b": list("pqpq"), "NumCases": [90, 10, 20, 80]}
    comparison = bn.compare(data, "b", fixed=FAST_SEARCH)

    accuracies = [score.measures["accuracy"].value for score in comparison.scores]
    assert accuracies == approx([0.85] * CLASSIFIER_COUNT)


def test_row_with_a_survey_weight_stays_in_one_fold():
    data = make_noise_data(200, 2)
    data["w"] = np.random.default_rng(1).integers(50, 500, 200)
    comparison = bn.compare(data, "y", models=["neighbours"], columns={"w": {"role": "weight"}})

    # Copies of a row in other folds would be its nearest neighbours.
    assert get_metric(comparison, "neighbours", "accuracy") < 0.62


@pytest.fixture(scope="module")
def large_comparison():
    """Compare three models on 4,000 rows, one of which is alone in its class."""
    data = make_disc_data(4000)
    data.loc[0, "inside"] = "singleton"
    return bn.compare(data, "inside", models=["svm-linear", "discriminant", "linear"], folds=5)


def test_subsampling_of_training_rows_is_reported(large_comparison):
    expected_warning = "It learns from 3,000 rows at most, drawn at random."
    assert large_comparison["svm-linear"].warnings == (expected_warning,)


def test_only_the_regressor_is_skipped_for_a_target_with_a_singleton_class(large_comparison):
    assert large_comparison.skip_reasons == {"linear": "It cannot predict a discrete target."}


@pytest.mark.parametrize(
    ("file_name", "target", "min_accuracy"),
    [
        ("house-votes-84.data", "Class", 0.95),
        pytest.param("titanic.csv", "Survived", 0.8, marks=pytest.mark.slow),
        pytest.param("pima-diabetes.arff", "class", 0.76, marks=pytest.mark.slow),
        pytest.param(
            "heart-cleveland.data", "(num) (the predicted attribute)", 0.55, marks=pytest.mark.slow
        ),
    ],
)
def test_default_classifiers_are_accurate_on_public_data(file_name, target, min_accuracy):
    table = bn.read_table(get_corpus_path(file_name, "tables"))
    comparison = bn.compare(table, target)

    assert len(comparison.scores) == CLASSIFIER_COUNT
    assert comparison.skip_reasons == {}
    assert comparison.scores[0].measures["accuracy"].value > min_accuracy


@pytest.mark.slow
def test_default_regressors_are_accurate_on_public_data():
    table = bn.read_table(get_corpus_path("ENB2012_data.xlsx", "tables"))
    comparison = bn.compare(table, "Y1")

    assert len(comparison.scores) == REGRESSOR_COUNT
    assert comparison.skip_reasons == {}
    assert comparison.scores[0].measures["rmse"].value <= 0.6
