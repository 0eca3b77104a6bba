"""The panel that lists the current evidence."""

from typing import override

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from bnstudio.core.errors import ImpossibleEvidenceError
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.widgets import builders, theme

_RETRACT_COLUMN = 1


class FindingsPanel(QWidget):
    """The findings, each with a retract button. The window adds buttons to `actions_layout`."""

    def __init__(self, canvas: CanvasView) -> None:
        super().__init__()
        self._canvas = canvas
        self._session = canvas.session
        self._rows: list[tuple[str, str, bool]] = []
        self.findings_tree = builders.configure_widget(
            QTreeWidget(columnCount=2),
            "Findings",
            headerHidden=True,
            rootIsDecorated=False,
            uniformRowHeights=True,
        )
        self.findings_tree.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.findings_tree.header().setStretchLastSection(False)
        self.findings_tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.findings_tree.header().setMinimumSectionSize(28)
        self.findings_tree.setColumnWidth(_RETRACT_COLUMN, 28)
        self._pages = QStackedWidget()
        self._pages.addWidget(
            builders.create_placeholder("Click a state on the canvas to enter it as evidence.")
        )
        self._pages.addWidget(self.findings_tree)
        self.actions_layout = builders.create_hbox(spacing=2)
        self.setLayout(builders.create_vbox(self._pages, self.actions_layout, margin=8))
        self.findings_tree.itemClicked.connect(self._activate_item)
        self._session.document.changed.connect(self._update_rows)
        self._session.inference.changed.connect(self._update_rows)
        self.apply_theme()

    def apply_theme(self) -> None:
        """Recreate the icons in the current theme's colours."""
        self._retract_icon = theme.create_icon("x", theme.get_colours().muted)
        self._conflict_icon = theme.create_icon("warning", theme.get_colours().danger)
        self._rows = []
        self._update_rows()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        item = self.findings_tree.currentItem()
        if item and event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._activate_item(item, _RETRACT_COLUMN)
        else:
            super().keyPressEvent(event)

    def _update_rows(self) -> None:
        project = self._session.document.project
        error = self._session.inference.error
        conflict = error.conflict if isinstance(error, ImpossibleEvidenceError) else ()
        rows = [
            (name, finding.describe(project.network.get_keyed_node(name).label), name in conflict)
            for name, finding in project.evidence.items()
        ]
        if rows == self._rows:
            return
        self._rows = rows
        self.findings_tree.clear()
        for _, text, is_conflicting in rows:
            item = QTreeWidgetItem(self.findings_tree, [" ".join(text.split())])
            tooltip = f"{text}\nThis finding is part of the conflict." if is_conflicting else text
            item.setToolTip(0, builders.format_tooltip(tooltip))
            item.setIcon(_RETRACT_COLUMN, self._retract_icon)
            item.setToolTip(_RETRACT_COLUMN, "Retract")
            if is_conflicting:
                item.setIcon(0, self._conflict_icon)
        self._pages.setCurrentIndex(bool(rows))

    def _activate_item(self, item: QTreeWidgetItem, column: int) -> None:
        key = self._rows[self.findings_tree.indexOfTopLevelItem(item)][0]
        document = self._session.document
        if column == _RETRACT_COLUMN:
            document.apply_edit(
                "Retract evidence",
                lambda project: project.with_evidence({**project.evidence, key: None}),
            )
        else:
            ref = document.network.resolve_key(key)
            self._session.inference.select_slice(ref.slice_index)
            self._canvas.reveal_node(document.network[ref.name])
