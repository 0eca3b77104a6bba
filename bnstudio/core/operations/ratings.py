"""Modelling ratings with the options of a `LearningConfig`."""

from bnstudio.core.data.table import DataTable
from bnstudio.core.learning.options import LearningConfig, RatingsKind, RatingsOptions
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.ratings.bradley_terry import has_pairwise_comparisons
lazy from bnstudio.core.ratings.collaborative_filtering import Recommender, fit_recommender_task
lazy from bnstudio.core.ratings.rasch import has_binary_responses
lazy from bnstudio.core.ratings.rating_matrix import build_rating_matrix


def resolve_ratings_kind(table: DataTable, options: RatingsOptions) -> RatingsKind:
    """Return `options.kind`, or if that is None, the kind that is detected from `table`."""
    if options.kind is not None:
        return options.kind
    if has_pairwise_comparisons(table):
        return "pairs"
    return "answers" if has_binary_responses(table) else "ratings"


def build_recommender_task(
    table: DataTable, config: LearningConfig, layout: str | None = None
) -> Task[Recommender]:
    """Read `table` as ratings, and fit the recommender that `config.ratings` specifies.

    `layout`, "long" or "grid", overrides the layout in `config.ratings`.
    """
    ratings = build_rating_matrix(table, config.columns, layout or config.ratings.layout)
    return (yield from fit_recommender_task(ratings, config.ratings.method, config.fit.seed))
