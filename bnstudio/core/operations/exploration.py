"""Projection and clustering with the options of a `LearningConfig`."""

from bnstudio.core.data.table import DataTable
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.exploration.pipeline import ExplorationResult, explore_table_task


def run_exploration_task(table: DataTable, config: LearningConfig) -> Task[ExplorationResult]:
    """Project or cluster the rows of `table` as `config.explore` specifies."""
    options = config.explore
    return explore_table_task(
        table,
        config,
        options.method,
        options.columns,
        options.count,
        options.colour_by,
        standardise=options.standardise,
    )
