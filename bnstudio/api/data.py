"""The public functions that compare models, explore data and model ratings."""

from collections.abc import Mapping, Sequence
from typing import Literal

from bnstudio.api.keywords import ColumnSettingsLike, resolve_learning_inputs
from bnstudio.core.data.table_builder import TableLike, with_index_column
from bnstudio.core.learning.options import ExploreMethod, RatingsMethod, ScoreName
from bnstudio.core.model.network import Network
from bnstudio.core.operations.exploration import run_exploration_task
from bnstudio.core.operations.ratings import build_recommender_task
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import run_task
lazy from bnstudio.core.evaluation.model_comparison import ModelComparison, compare_models_task
lazy from bnstudio.core.exploration.pipeline import ExplorationResult
lazy from bnstudio.core.ratings.bradley_terry import BradleyTerryResult, fit_bradley_terry_task
lazy from bnstudio.core.ratings.collaborative_filtering import Recommender
lazy from bnstudio.core.ratings.rasch import RaschResult, fit_rasch_task


def compare(
    data: TableLike,
    target: str,
    network: Network | None = None,
    *,
    models: Sequence[str] | None = None,
    folds: int | None = None,
    by: Literal["log_loss", "accuracy"] | None = None,
    fixed: Mapping[str, Mapping[str, float | str]] | None = None,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    score: ScoreName | None = None,
    required: Sequence[tuple[str, str]] | None = None,
    forbidden: Sequence[tuple[str, str]] | None = None,
    max_parents: int | None = None,
    arc_penalty: float | None = None,
    equivalent_sample_size: float | None = None,
    alpha: float | None = None,
    smoothing: float | None = None,
    prior_weight: float | None = None,
    max_iterations: int | None = None,
    tolerance: float | None = None,
    restarts: int | None = None,
    variance_floor: float | None = None,
    seed: int | None = None,
) -> ModelComparison:
    """Rank Bayesian networks and classical models on the same cross-validation folds.

    An option that is None takes its value from `settings`, or else has its default.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        One row for each case.
    target : str
        The column to predict, categorical or numeric.
    network : Network, optional
        A network to include as the model "network", with its parameters refitted in each fold.
    models : sequence of str, optional
        The models to compare, such as "tan" or "svm-rbf". By default, all that suit the target.
    folds : int, default 5
        Number of folds.
    by : {"log_loss", "accuracy"}, default "log_loss"
        The metric that ranks classifiers. Regression models are ranked by RMSE.
    fixed : mapping, optional
        Hyperparameter values by model, which are used instead of being tuned, such as
        ``{"svm-rbf": {"cost": 10}}``.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.
    score, required, forbidden, max_parents, arc_penalty, equivalent_sample_size, alpha : optional
        Options for the models that learn a structure. See `learn`.
    smoothing, prior_weight, max_iterations, tolerance, restarts, variance_floor : optional
        Options for estimating the networks' parameters. See `fit`.
    seed : int, default 0
        Random seed for the folds, subsamples and searches.

    Returns
    -------
    ModelComparison
        The models' `scores`, best first, which can also be indexed by name. `beats` compares two
        models, and `predict` applies one to new rows.

    Raises
    ------
    DataError
        If there are too few cases or columns, or the target is constant.
    BnError
        If an option, a model's name or a hyperparameter is not valid.
    """
    table, config = resolve_learning_inputs(data, locals(), "fit", "search", "compare")
    return run_task(compare_models_task(table, config, network))


def explore(
    data: TableLike,
    method: ExploreMethod | None = None,
    over: Sequence[str] | None = None,
    count: int | None = None,
    by: str | None = None,
    *,
    standardise: bool | None = None,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    sequence: str | None = None,
    seed: int | None = None,
) -> ExplorationResult:
    """Project the rows of a table onto a few components, or cluster them.

    An option that is None takes its value from `settings`, or else has its default.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        One row for each case. A missing number is replaced by its column's mean.
    method : str, default "pca"
        A projection ("pca", "ppca", "factor-analysis", "ica"), a discriminant projection ("fisher",
        "canonical-variates"), or a clustering ("k-means", "mixture").
    over : sequence of str, optional
        The columns to use. By default the numeric ones, or all if fewer than two are numeric.
    count : int, optional
        Number of components or clusters. By default the method chooses it.
    by : str, optional
        The column that has the classes, for a discriminant projection.
    standardise : bool, default True
        Whether each numeric column is scaled to unit variance.
    settings, columns, sequence : optional
        Saved options, and how to interpret the columns. See `fit`.
    seed : int, default 0
        Random seed.

    Returns
    -------
    ExplorationResult
        Each row's `scores`, the `loadings` or cluster centres, and their `shares` of the variance
        or of the rows. `extended` returns the table with these as further columns.

    Raises
    ------
    DataError
        If the columns do not suit the method, or allow fewer components than `count`.
    BnError
        If an option is not valid.
    """
    table, config = resolve_learning_inputs(data, locals(), "fit")
    config = config.with_overrides(
        "explore",
        method=method,
        columns=None if over is None else list(over),
        count=count,
        colour_by=by,
        standardise=standardise,
    )
    return run_task(run_exploration_task(table, config))


def recommend(
    data: TableLike,
    method: RatingsMethod | None = None,
    layout: Literal["long", "grid"] | None = None,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
    seed: int | None = None,
) -> Recommender:
    """Fit a collaborative filtering model to ratings.

    An option that is None takes its value from `settings`, or else has its default.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        The ratings. A DataFrame's index is used as the first column if it names the rows.
    method : {"auto", "pearson", "products", "items", "factorisation"}, default "auto"
        The model. "auto" chooses the one with the lowest error on held-out ratings.
    layout : {"long", "grid"}, optional
        Whether each row is one (user, item, rating), or one user with a column for each item. By
        default it is detected.
    settings, columns : optional
        Saved options, and how to interpret the columns. See `fit`.
    seed : int, default 0
        Random seed.

    Returns
    -------
    Recommender
        The fitted model. `top` returns the best items for a user.

    Raises
    ------
    DataError
        If the table cannot be read as ratings.
    BnError
        If an option is not valid.
    """
    table, config = resolve_learning_inputs(with_index_column(data), locals(), "fit", "ratings")
    return run_task(build_recommender_task(table, config, layout))


def ability(
    data: TableLike,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
) -> RaschResult:
    """Fit the Rasch model to right and wrong answers, by marginal maximum likelihood.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        A row for each person and a column for each item. An answer is 1 or 0, or a word such as
        "yes" or "no". A missing value means that the item was not asked.
    settings, columns : optional
        Saved options, and how to interpret the columns. See `fit`.

    Returns
    -------
    RaschResult
        Each item's `difficulty`, each person's `ability` and the common `slope`, with their
        standard errors in `difficulty_se`, `ability_se` and `slope_se`.

    Raises
    ------
    DataError
        If the table cannot be read as answers.
    """
    table, config = resolve_learning_inputs(with_index_column(data), locals())
    return run_task(fit_rasch_task(table, config.columns))


def standings(
    data: TableLike,
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
) -> BradleyTerryResult:
    """Fit the Bradley-Terry model to pairwise comparisons.

    Parameters
    ----------
    data : DataTable, DataFrame or mapping of lists
        A row for each comparison, with the columns `winner` and `loser`, or with two players and a
        `winner` that may be "draw". A column `count` gives the number of such outcomes.
    settings, columns : optional
        Saved options, and how to interpret the columns. See `fit`.

    Returns
    -------
    BradleyTerryResult
        Each player's `ability` and its standard error `ability_se`. `chance` returns the
        probability that one player beats another.

    Raises
    ------
    DataError
        If the table cannot be read as pairwise comparisons.
    """
    table, config = resolve_learning_inputs(data, locals())
    return run_task(fit_bradley_terry_task(table, config.columns))
