"""The public functions that analyse a network together with data."""

from collections.abc import Iterable

from bnstudio.api.keywords import ColumnSettingsLike, resolve_optional_dataset
from bnstudio.core.analysis.independence_tests import (
    ImpliedIndependences,
    run_independence_tests_task,
)
from bnstudio.core.data.table_builder import TableLike
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.utils.tasks import run_task


def independences(
    network: Network,
    data: TableLike | None = None,
    about: Iterable[str] = (),
    *,
    settings: Project | None = None,
    columns: ColumnSettingsLike | None = None,
) -> ImpliedIndependences:
    """List the conditional independences that a graph implies, and test them against data.

    There is one statement for each pair of nodes that no arc joins.

    Parameters
    ----------
    network : Network
        The network whose graph is examined.
    data : DataTable, DataFrame or mapping of lists, optional
        One row for each case. Without data, the statements are not tested.
    about : iterable of str, optional
        Only the pairs that include one of these nodes are listed. By default, all are.
    settings, columns : optional
        How to interpret the columns of `data`. See `fit`.

    Returns
    -------
    ImpliedIndependences
        The statements. `rejected` has those that the data contradict.

    Raises
    ------
    LimitError
        If there are too many pairs of nodes.
    BnError
        If `settings` or `columns` is given without `data`.
    """
    dataset = resolve_optional_dataset(network, data, locals())
    return run_task(run_independence_tests_task(network, dataset, about))
