"""The formula editor. Each keystroke updates the preview, and Enter edits the network."""

from typing import override

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QSizePolicy

from bnstudio.core.elicitation.parameter_tables import ParameterTable
from bnstudio.core.errors import BnError, FormulaError
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.formula.functions import DISTRIBUTIONS, FUNCTIONS
from bnstudio.core.model.edits.definitions import set_formula_unchecked
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.editors.definition_bar import DefinitionSettingsBar
from bnstudio.gui.editors.preview import TablePreviewPanel, build_preview_table
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.fields import CommitLineEdit

_HELP_TEXT = "\n".join(
    [
        'Normal(2 * Dose + 1, 0.5)      if Smoker == "yes" then 3 else 1',
        ", ".join(FUNCTIONS),
        *(
            f"{name.title()}({', '.join(distribution.parameter_names)})"
            for name, distribution in DISTRIBUTIONS.items()
        ),
    ]
)


class FormulaBar(DefinitionSettingsBar[Formula]):
    """The text of a formula, with its error or warning."""

    updates_preview = True

    def __init__(self, session: Session, preview_panel: TablePreviewPanel) -> None:
        super().__init__(session, preview_panel)
        self._node_name = ""
        self._runner = LatestJobRunner(session.jobs)
        self._previewed_inputs: object = None
        self.formula_edit = CommitLineEdit(
            "Formula",
            lambda text: self.apply_node_edit("Edit formula", set_formula_unchecked, text),
        )
        self.formula_edit.setToolTip(builders.format_tooltip(_HELP_TEXT))
        self.error_label = builders.create_label(role="danger")
        self.notice_label = builders.create_label(role="muted", word_wrap=True)
        for widget in (self.formula_edit, self.error_label):
            widget.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.error_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.error_label.setContentsMargins(9, 0, 0, 0)
        self.setLayout(
            builders.create_vbox(self.formula_edit, self.error_label, self.notice_label, spacing=2)
        )
        self.formula_edit.textEdited.connect(self._update_preview)

    @override
    def load_settings(self, node: Node, definition: Formula) -> None:
        self._node_name = node.name
        self.formula_edit.set_committed_text(definition.text)
        self._update_preview()

    @override
    def deactivate(self) -> None:
        self._runner.discard()
        self._previewed_inputs = None
        super().deactivate()

    def _update_preview(self) -> None:
        inputs = (self.session.document.network, self._node_name, self.formula_edit.text())
        if inputs == self._previewed_inputs:
            return
        self._previewed_inputs = inputs
        self.preview_panel.discard_job()
        self._runner.start(
            as_task(lambda: _tabulate_formula(*inputs)),
            on_done=lambda result: self._on_preview_done(*result),
            on_error=self._on_preview_error,
        )

    def _on_preview_done(self, parameter_table: ParameterTable | None, warning: str) -> None:
        self.preview_panel.show_parameter_table(parameter_table)
        self._show_diagnostics("", warning)

    def _on_preview_error(self, error: BnError) -> None:
        self.preview_panel.show_notice(error)
        if isinstance(error, FormulaError):
            self._show_diagnostics(f"{error.excerpt} {error.reason}", "")

    def _show_diagnostics(self, error_text: str, warning: str) -> None:
        builders.set_style_property(self.formula_edit, "invalid", bool(error_text))
        for label, text in ((self.error_label, error_text), (self.notice_label, warning)):
            label.setText(text)
            label.setVisible(bool(text))


def _tabulate_formula(network: Network, name: str, text: str) -> tuple[ParameterTable | None, str]:
    """Return the table that the formula `text` would give the node, and any warning."""
    if network[name].definition != Formula(text):
        network = set_formula_unchecked(network, name, text)
    parameter_table = build_preview_table(network, name)
    formula = network[name].definition
    assert isinstance(formula, Formula)
    return parameter_table, formula.get_out_of_range_warning(
        network.get_family_domains(network[name])
    )
