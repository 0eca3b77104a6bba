"""The panel that proposes findings from the text of a report."""

from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QTreeWidget, QTreeWidgetItem

from bnstudio.core.utils.formatting import format_percent
from bnstudio.core.utils.tasks import Task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders, theme
lazy from bnstudio.core.tagging.evidence_extraction import FindingProposal, propose_findings_task

_MAX_PROPOSALS = 500
_MIN_COLUMN_WIDTH = 80
_COLUMN_PADDING = 20


class EvidenceExtractionPanel(AnalysisPanel):
    """Tags the typed text, and lists the findings that the project's rules derive from it."""

    title = "Report"
    follows_evidence = False

    def __init__(self, canvas: CanvasView) -> None:
        self.text_edit = builders.configure_widget(
            QPlainTextEdit(),
            "Report",
            placeholderText="Type or paste a report",
            tabChangesFocus=True,
        )
        self.proposal_list = builders.configure_widget(
            QTreeWidget(), "Proposed findings", rootIsDecorated=False
        )
        self.proposal_list.setHeaderLabels(["Finding", "Confidence", "From the words"])
        self.accept_button = builders.create_push_button(
            "Enter the ticked findings", self._enter_checked_findings
        )
        self.accept_button.setProperty("primary", True)
        self._status_label = builders.create_label(role="muted")
        body = builders.create_container(
            builders.create_vbox(
                self.proposal_list,
                builders.create_hbox(self._status_label, builders.STRETCH, self.accept_button),
            )
        )
        super().__init__(canvas, body, side_widget=self.text_edit)
        self._proposals: list[FindingProposal] = []
        self._rules = self.session.tagging.setup.rules
        self.session.document.changed.connect(self._refresh_if_rules_changed)
        self.session.tagging.tagger_link.changed.connect(self.refresh)
        self.text_edit.textChanged.connect(self.refresh)

    @override
    def create_task(self) -> Task[list[list[FindingProposal]]] | str:
        tagger = self.session.tagging.tagger_link.content
        if tagger is None:
            return self.session.tagging.describe_missing_tagger()
        text = self.text_edit.toPlainText()
        if not text.strip():
            return "The findings in the report will be proposed here."
        return propose_findings_task(tagger, self._rules, [text])

    @override
    def render_result(self, result: list[list[FindingProposal]]) -> None:
        [proposals] = result
        self._proposals = proposals[:_MAX_PROPOSALS]
        self._populate_proposal_list()

        text = self.text_edit.toPlainText()
        highlights = []
        for proposal in self._proposals:
            start = _count_utf16_units(text[: proposal.start])
            highlights.append(self._create_highlight(start, _count_utf16_units(proposal.words)))
        self.text_edit.setExtraSelections(highlights)

        if not proposals:
            self._status_label.setText("No rule matches these words.")
        elif len(proposals) > _MAX_PROPOSALS:
            self._status_label.setText(f"Only the first {_MAX_PROPOSALS} are listed.")
        else:
            self._status_label.clear()
        self.accept_button.setEnabled(bool(proposals))

    @override
    def clear_overlay(self) -> None:
        self.text_edit.setExtraSelections([])

    def apply_theme(self) -> None:
        """Run again, so that the highlights take the new theme's colour."""
        self.refresh()

    def _refresh_if_rules_changed(self) -> None:
        if self._rules != self.session.tagging.setup.rules:
            self._rules = self.session.tagging.setup.rules
            self.refresh()

    def _create_highlight(self, start: int, length: int) -> QTextEdit.ExtraSelection:
        highlight = QTextEdit.ExtraSelection()
        cursor = QTextCursor(self.text_edit.document())
        cursor.setPosition(start)
        cursor.setPosition(start + length, QTextCursor.MoveMode.KeepAnchor)
        highlight.cursor = cursor
        highlight.format.setBackground(theme.get_colours().get_header_colour("yellow"))
        highlight.format.setFontUnderline(True)
        return highlight

    def _populate_proposal_list(self) -> None:
        """List the proposals, checking those that need no review."""
        self.proposal_list.clear()
        for proposal in self._proposals:
            confidence = f"{format_percent(proposal.confidence)} {proposal.review_reason}"
            cells = [f"{proposal.node} = {proposal.state}", confidence, proposal.words]
            item = QTreeWidgetItem(self.proposal_list, cells)
            state = Qt.CheckState.Unchecked if proposal.review_reason else Qt.CheckState.Checked
            item.setCheckState(0, state)

        for column in range(self.proposal_list.columnCount() - 1):
            width = max(self.proposal_list.sizeHintForColumn(column), _MIN_COLUMN_WIDTH)
            self.proposal_list.setColumnWidth(column, width + _COLUMN_PADDING)

    def _enter_checked_findings(self) -> None:
        states_by_node: dict[str, str] = {}
        for index, proposal in enumerate(self._proposals):
            item = self.proposal_list.topLevelItem(index)
            if not item or item.checkState(0) != Qt.CheckState.Checked:
                continue
            if states_by_node.setdefault(proposal.node, proposal.state) != proposal.state:
                self.session.messages.show_notice(
                    f"Tick only one state of {proposal.node!r}.", "warning"
                )
                return
        self.session.set_findings("Enter a report's findings", states_by_node)


def _count_utf16_units(text: str) -> int:
    """Return the length of `text` as Qt counts it, where an emoji has two units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
