"""Cross-validation with the options of a `LearningConfig`."""

from collections.abc import Collection

from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.network import Network
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.tasks import Task
lazy from bnstudio.core.evaluation.cross_validation import cross_validate_task
lazy from bnstudio.core.evaluation.metrics import ValidationResult


def run_validation_task(
    table: DataTable, config: LearningConfig, network: Network | None
) -> Task[ValidationResult]:
    """Cross-validate the target of `config.validate`.

    Each fold refits the CPTs of `network`. If that is None, it learns a network with
    `config.search`.
    """
    options = config.validate
    return cross_validate_task(network, table, config, options.target, options.folds)


def reject_search_overrides(names: Collection[str]) -> None:
    """Raise `BnError` if the structure learning options `names` were given beside a network."""
    if names:
        raise BnError(
            f"Cross-validation keeps the arcs of the given network, so {format_list(names)} would "
            "have no effect. Omit either the network or the structure learning options."
        )
