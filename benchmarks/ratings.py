"""Held-out RMSE and time of recommenders on MovieLens, against scikit-surprise.

Usage: python -m benchmarks.ratings
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import surprise

import bnstudio as bn
from benchmarks.common import compute_median, get_corpus_path, print_header, print_row, time_call

type Predictor = Callable[[pd.DataFrame, pd.DataFrame], np.ndarray]

FOLD_COUNT = 5
EVALUATED_FOLD_COUNT = 3
RATING_SCALE = (0.5, 5)
METHODS = ("pearson", "items", "factorisation", "auto")


def predict_with_bnstudio(method: str, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Fit a recommender to `train`, and predict the ratings in `test`."""
    return bn.recommend(train, method).predict_ratings(test.userId, test.movieId)


def predict_with_surprise(model: Any, train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Fit a scikit-surprise model to `train`, and predict the ratings in `test`."""
    dataset = surprise.Dataset.load_from_df(train, surprise.Reader(rating_scale=RATING_SCALE))
    model.fit(dataset.build_full_trainset())
    pairs = zip(test.userId, test.movieId, strict=True)
    return np.array([model.predict(user, item).est for user, item in pairs])


def build_predictors() -> dict[str, Predictor]:
    """Return a function that fits and predicts for each row of the table."""
    item_similarity = {"name": "pearson_baseline", "user_based": False}
    peer_models = {
        "KNNWithMeans, Pearson": surprise.KNNWithMeans(
            sim_options={"name": "pearson"}, verbose=False
        ),
        "KNNBaseline, items": surprise.KNNBaseline(sim_options=item_similarity, verbose=False),
        "SVD": surprise.SVD(random_state=0),
        "SVD, tuned": surprise.SVD(n_epochs=60, lr_all=0.01, reg_all=0.1, random_state=0),
        "SVD++": surprise.SVDpp(cache_ratings=True, random_state=0),
    }
    predictors: dict[str, Predictor] = {}
    for title, model in peer_models.items():
        predictors[f"surprise {title}"] = partial(predict_with_surprise, model)
    for method in METHODS:
        predictors[method] = partial(predict_with_bnstudio, method)
    return predictors


def main() -> None:
    """Print each model's mean RMSE and median time over the evaluated folds."""
    path = get_corpus_path("ratings", "ml-latest-small", "ratings.csv.gz")
    ratings = pd.read_csv(path)[["userId", "movieId", "rating"]]
    fold_indices = np.random.default_rng(1).permutation(len(ratings)) % FOLD_COUNT
    predict_with_bnstudio("auto", ratings[:2000], ratings[:10])  # Loads the kernels.

    print_header("Model", "RMSE", "Seconds")
    for title, predict in build_predictors().items():
        rmses = []
        durations = []
        for fold_index in range(EVALUATED_FOLD_COUNT):
            train = ratings[fold_indices != fold_index]
            test = ratings[fold_indices == fold_index]
            predictions, seconds = time_call(predict, train, test)
            squared_errors = (predictions - test.rating) ** 2
            rmses.append(np.sqrt(squared_errors.mean()))
            durations.append(seconds)
        print_row(title, f"{np.mean(rmses):.4f}", compute_median(durations))


if __name__ == "__main__":
    main()
