"""The fit, learn, predict, fill, validate and bayes-factor commands."""

from dataclasses import replace

import pytest

import bnstudio as bn
from bnstudio.core.learning.options import LearningConfig
from tests.cli.support import ASIA
from tests.support import read_svg_texts

ROW_COUNT = 2000


@pytest.fixture
def data_path(asia, tmp_path):
    """Return the path of cases sampled from the Asia network, with 5% of the values missing."""
    path = tmp_path / "cases.csv"
    bn.save_sample(asia.network, ROW_COUNT, path, missing=0.05)
    return path


def test_fit_converges_with_missing_values(run_json, data_path):
    result = run_json("fit", ASIA, data_path, "--lock", "Either", "-o", "fitted.bnproj")
    assert result["converged"]
    assert result["iterations"] > 0
    assert result["log_likelihood"] < 0


def test_learn_is_reproducible_from_the_saved_settings(run_json, data_path):
    search_flags = ["--method", "tabu", "--score", "bdeu", "--bootstrap", 3]
    constraints = ["--ignore", "visit_to_asia", "--tier", "Smoker", "--tier", "Bronchitis,Dyspnoea"]
    arcs = run_json("learn", data_path, *search_flags, *constraints, "-o", "learned.bnproj")["arcs"]
    assert ["Smoker", "Bronchitis"] in arcs

    repeated = run_json("learn", data_path, "--settings", "learned.bnproj", "-o", "repeated.bif")
    assert repeated["arcs"] == arcs


def test_learn_links_the_data_by_a_relative_path(run_json, data_path, tmp_path):
    project_path = tmp_path / "models" / "learned.bnproj"
    project_path.parent.mkdir()
    run_json("learn", data_path, "--method", "chow-liu", "-o", project_path)
    assert '"path": "../cases.csv"' in project_path.read_text()
    assert bn.load(project_path).learning_config.path == str(data_path)


def test_predict_covers_every_row(run_json, data_path):
    result = run_json("predict", ASIA, data_path, "--target", "Smoker", "-o", "predicted.csv")
    assert result["rows"] == ROW_COUNT


def test_fill_leaves_no_missing_value(run_json, data_path):
    run_json("fill", ASIA, data_path, "-o", "filled.csv")
    assert all(bn.read_table("filled.csv")["Smoker"].to_strings())


def test_validate_reports_accuracy_and_plots_the_roc_curve(run_json, data_path):
    result = run_json(
        "validate", data_path, "--target", "Bronchitis", "--network", ASIA, "--plot", "plot.svg"
    )
    assert result["accuracy"] > 0.78

    texts = read_svg_texts("plot.svg")
    assert "Predicted Bronchitis" in texts
    assert any(text.startswith("yes, AUC 0.8") for text in texts)


def test_validate_uses_the_saved_fold_count(run_json, asia_cases):
    config = LearningConfig().with_options("validate", folds=2)
    bn.save(replace(bn.Project(), learning_config=config), "settings.bnproj")
    arguments = ["validate", asia_cases, "--target", "Smoker", "--method", "naive-bayes"]

    result = run_json(*arguments, "--settings", "settings.bnproj")
    assert result == run_json(*arguments, "--folds", 2)
    assert result != run_json(*arguments)


def test_bayes_factor_of_a_network_against_itself_is_one(run_json, data_path):
    assert run_json("bayes-factor", ASIA, ASIA, data_path)["log_bayes_factor"] == 0
