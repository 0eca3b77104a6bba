import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bnstudio as bn

GRID_TEXT = """Name,I1,I2,I3,I4,I5,I6
Alice,2,?,4,4,,5
Bob,1,5,4,,3,4
Chris,5,2,,2,1,
Diana,3,,2,2,,4
"""
GRID_MEAN = 53 / 17


@pytest.fixture(scope="module", params=["grid", "long", "unnamed", "shuffled"])
def small_table(request, tmp_path_factory):
    """Return the ratings of `GRID_TEXT` in each supported layout."""
    path = tmp_path_factory.mktemp("ratings") / "ratings.csv"
    path.write_text(GRID_TEXT)
    if request.param == "grid":
        return bn.read_table(path)

    long_table = pd.read_csv(path, na_values="?").melt("Name").dropna()
    if request.param == "unnamed":
        return long_table
    long_table.columns = ["userId", "movie_id", "Rating"]
    if request.param == "long":
        return long_table
    return long_table.sample(frac=1, random_state=0).iloc[:, ::-1]


@pytest.fixture(scope="module", params=["auto", "items", "factorisation"])
def small_recommender(request, small_table):
    return bn.recommend(small_table, request.param)


@pytest.fixture(scope="module")
def low_rank_data():
    """Return a matrix of true ratings with two latent factors, and a noisy sample of 40% of it."""
    rng = np.random.default_rng(0)
    true_ratings = 50 + 10 * rng.normal(size=(150, 2)) @ rng.normal(size=(2, 80))
    users, items = np.nonzero(rng.random(true_ratings.shape) < 0.4)
    noisy_ratings = true_ratings[users, items] + rng.normal(0, 3, len(users))
    return true_ratings, pd.DataFrame({"user": users, "item": items, "rating": noisy_ratings})


@pytest.fixture(scope="module")
def auto_recommender(low_rank_data):
    _, table = low_rank_data
    return bn.recommend(table)


@pytest.mark.parametrize(
    ("method", "expected_rating", "chris_weight", "bob_weight"),
    [("products", 4.794607, -1.414214, 1.386750), ("pearson", 4.784421, -1, 0.944911)],
)
def test_user_based_prediction_matches_worked_example(
    small_table, method, expected_rating, chris_weight, bob_weight
):
    prediction = bn.recommend(small_table, method).predict("Alice", "I2")
    assert prediction.rating == approx(expected_rating, abs=1e-6)
    assert prediction.neighbours == [
        ("Chris", approx(chris_weight, abs=1e-6), 2),
        ("Bob", approx(bob_weight, abs=1e-6), 5),
    ]


def test_fallback_reason_names_the_unknown_user_or_item(small_recommender):
    assert small_recommender.predict("Eve", "I2").fallback_reason == "new user"
    assert small_recommender.predict("alice", "I9").fallback_reason == "new item"
    assert small_recommender.predict("Eve", "I9").fallback_reason == "new user and item"


def test_new_user_and_new_item_get_the_mean_rating(small_recommender):
    assert small_recommender.predict("Eve", "I9").rating == approx(GRID_MEAN)


def test_top_lists_only_unrated_items(small_recommender):
    assert {prediction.item for prediction in small_recommender.top("Alice")} == {"I2", "I5"}


def test_top_item_of_a_new_user_has_the_highest_baseline(small_recommender):
    [prediction] = small_recommender.top("Eve", 1)
    assert prediction.item == "I6"


def test_pearson_predictions_match_the_dense_formula(low_rank_data):
    _, table = low_rank_data
    grid = table.pivot(index="user", columns="item", values="rating")
    user = 0
    weights = grid.T.corr()[user].fillna(0).drop(user)
    deviations = grid.sub(grid.mean(axis=1), axis=0).drop(user)
    weighted_sums = deviations.mul(weights, axis=0).sum()
    total_weights = deviations.notna().mul(weights.abs(), axis=0).sum()
    expected = grid.loc[user].mean() + weighted_sums / total_weights

    items = range(len(grid.columns))
    predictions = bn.recommend(table, "pearson").predict_ratings([user] * len(items), items)
    assert predictions == approx(expected.to_numpy())


def test_auto_selects_the_method_with_the_lowest_holdout_rmse(auto_recommender):
    rmse_by_method = auto_recommender.rmse_by_method
    assert min(rmse_by_method, key=rmse_by_method.get) == "factorisation"
    assert auto_recommender.method == "factorisation"


def test_factorisation_recovers_a_low_rank_matrix(low_rank_data, auto_recommender):
    true_ratings, _ = low_rank_data
    users, items = np.indices(true_ratings.shape).reshape(2, -1)
    errors = auto_recommender.predict_ratings(users, items) - true_ratings.ravel()
    assert errors.std() < true_ratings.std() / 3


def test_factorisation_reports_neighbours(auto_recommender):
    predictions = auto_recommender.top(user=3)
    assert len(predictions) == 10
    assert all(prediction.neighbours for prediction in predictions)
