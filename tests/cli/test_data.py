"""The compare, explore, recommend and ability commands."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.core.learning.options import LearningConfig
from tests.cli.support import ASIA

SETTINGS_FLAG = ("--settings", "settings.bnproj")


@pytest.fixture
def settings_project():
    """Write rows.csv, ratings.csv and a project with saved options, and return the project."""
    values = np.random.default_rng(0).normal(size=(40, 3))
    pd.DataFrame(values, columns=list("abc")).to_csv("rows.csv", index=False)
    ratings = [(f"u{i}", f"i{j}", 1 + (i * j) % 5) for i in range(6) for j in range(5) if i != j]
    pd.DataFrame(ratings, columns=["user", "item", "rating"]).to_csv("ratings.csv", index=False)

    config = LearningConfig().with_options("explore", method="k-means", columns=["a", "c"], count=3)
    config = config.with_options("ratings", method="products")
    project = replace(bn.Project(), learning_config=config)
    bn.save(project, "settings.bnproj")
    return project


def test_compare_scores_each_requested_model(run_json, asia_cases):
    model_flags = ["--model", "network", "--model", "neighbours", "--set", "neighbours.k=3"]
    result = run_json(
        "compare", asia_cases, "--target", "Bronchitis", "--network", ASIA, *model_flags
    )
    assert [model["name"] for model in result["models"]] == ["network", "neighbours"]
    for model in result["models"]:
        assert 0.7 < model["accuracy"] < 1
        assert model["log_loss"] < 0.69


def test_explore_gives_a_centre_for_each_cluster(run_json, asia_cases):
    result = run_json("explore", asia_cases, "--method", "k-means", "--count", 3)
    assert len(result["centres"]) == 3


def test_explore_uses_saved_options(run_json, settings_project):
    result = run_json("explore", "rows.csv", *SETTINGS_FLAG)
    assert result["columns"] == ["a", "c"]
    assert len(result["centres"]) == 3
    assert len(bn.explore(bn.read_table("rows.csv"), settings=settings_project).loadings) == 3


@pytest.mark.usefixtures("settings_project")
def test_explore_flags_override_saved_options(run_json):
    result = run_json("explore", "rows.csv", *SETTINGS_FLAG, "--method", "pca", "--count", 2)
    assert len(result["loadings"]) == 2


def test_ability_gives_an_estimate_for_each_row(run_json, asia_cases):
    assert len(run_json("ability", asia_cases, "--ignore", "Either")["ability"]) == 200


def test_recommend_predicts_a_rating_from_a_grid(run_json):
    lines = ["Name;1;2;3;4;5;6", "Alice;2;?;4;4;;5", "Bob;1;5;4;;3;4", "Chris;5;2;;2;1;"]
    Path("grid.csv").write_text("\n".join(lines))
    result = run_json(
        "recommend", "grid.csv", "--user", "Alice", "--item", 2, "--method", "pearson"
    )
    assert result["predictions"] == {"2": approx(4.784421)}


def test_recommend_uses_the_saved_method(run_json, settings_project):
    result = run_json("recommend", "ratings.csv", "--user", "u1", *SETTINGS_FLAG)
    assert result["method"] == "products"
    recommender = bn.recommend(bn.read_table("ratings.csv"), settings=settings_project)
    assert recommender.method == "products"
