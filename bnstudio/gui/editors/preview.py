"""The read-only preview of the CPT that a definition generates, or of a decision's policy."""

import math
from typing import override

import numpy as np
from PySide6.QtWidgets import QStackedWidget

from bnstudio.core.elicitation.parameter_tables import ParameterTable, build_parameter_table
from bnstudio.core.errors import BnError, FormulaError, LimitError
from bnstudio.core.inference.decisions.policies import Policy
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.editors.table_model import ParameterTableModel
from bnstudio.gui.editors.table_view import ParameterTableView
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders

_MAX_ROW_COUNT = 200_000
_MAX_PARENT_COUNT = 9
_BLOCKING_WAIT_SECONDS = 0.01


class _ComputedTable(ParameterTable):
    """A generated table, none of whose rows needs review."""

    @property
    @override
    def unreviewed_flags(self) -> np.ndarray:
        return np.broadcast_to(False, len(self.rows))


class _ComputedUtilityTable(_ComputedTable):
    has_probabilities = False


class _PolicyTable(_ComputedUtilityTable):
    """The expected utility of each option, for each configuration of the observations."""

    def __init__(self, network: Network, node: Node, policy: Policy) -> None:
        super().__init__(network, node, policy.expected_utilities, policy.options)
        self.header_levels = [
            (network[name].label, states) for name, states in policy.parent_states.items()
        ]
        self._best_option_indices = policy.best_option_indices

    @override
    def is_optimal(self, row: int, column: int) -> bool:
        return bool(
            self._best_option_indices[row] == column and not np.isnan(self.rows[row, column])
        )


def build_preview_table(network: Network, name: str) -> ParameterTable | None:
    """Tabulate a node's definition. Return None for a decision; raise if it is too large."""
    node = network[name]
    row_count = math.prod(network.get_cpt_shape(node)[:-1])
    if row_count > _MAX_ROW_COUNT or (len(node.parents) > _MAX_PARENT_COUNT and node.states):
        raise LimitError(f"The full table would have {row_count:,} rows, so it is not shown.")
    if node.is_continuous:
        return build_parameter_table(network, name)
    if node.kind == "utility":
        utilities = network.compute_utilities(name).reshape(-1, 1)
        return _ComputedUtilityTable(network, node, utilities, ("Utility",))
    if node.kind == "chance":
        return _ComputedTable(network, node, network.table(name).rows, node.states)
    return None


class TablePreviewPanel(QStackedWidget):
    """Shows either a read-only table or a notice."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._runner = LatestJobRunner(session.jobs)
        self.table_model = ParameterTableModel(session.document, is_editable=False)
        self.notice_label = builders.create_placeholder("")
        self.table_model.setParent(self)
        self.table_view = builders.configure_widget(
            ParameterTableView(self.table_model), "Preview of the table"
        )
        self.addWidget(self.table_view)
        self.addWidget(self.notice_label)

    def load_node_table(self, network: Network, name: str) -> None:
        """Tabulate the node on a worker. Its previous table stays visible meanwhile."""
        task = as_task(lambda: build_preview_table(network, name))
        self._runner.start(task, on_done=self.show_parameter_table, on_error=self.show_notice)
        self._runner.wait_for_result(_BLOCKING_WAIT_SECONDS)
        visible_table = self.table_model.parameter_table
        if self._runner.is_running and (visible_table is None or visible_table.node.name != name):
            self._show_text("Computing the table…")

    def show_policy(self, network: Network, name: str, policy: Policy) -> None:
        """Show the policy of the decision `name`."""
        self.show_parameter_table(_PolicyTable(network, network[name], policy))

    def show_parameter_table(self, parameter_table: ParameterTable | None) -> None:
        """Show `parameter_table`, or an empty grid if it is None."""
        self.discard_job()
        self.table_model.set_parameter_table(parameter_table)
        self.setCurrentWidget(self.table_view)

    def show_notice(self, notice: str | BnError) -> None:
        """Replace the table with a message. Of a `FormulaError`, only the reason is shown."""
        self.discard_job()
        self._show_text(notice.reason if isinstance(notice, FormulaError) else str(notice))

    def discard_job(self) -> None:
        """Stop any tabulation that is in progress."""
        self._runner.discard()

    def _show_text(self, text: str) -> None:
        self.table_model.set_parameter_table(None)
        self.notice_label.setText(text)
        self.setCurrentWidget(self.notice_label)
