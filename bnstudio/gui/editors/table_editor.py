"""The panel that edits the selected node's definition."""

from functools import partial
from typing import cast, override

import numpy as np
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QSplitter, QStackedWidget, QWidget

from bnstudio.core.elicitation.interpolation import interpolate_rows
from bnstudio.core.elicitation.parameter_tables import CPTParameterTable, build_parameter_table
from bnstudio.core.model.definitions.conversion import get_definition_types
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.edits.definitions import set_definition
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.definition_switching import DefinitionHistory
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.gui.editors.formula_bar import FormulaBar
from bnstudio.gui.editors.preview import TablePreviewPanel
from bnstudio.gui.editors.settings_bars import (
    SETTINGS_BAR_TYPES,
    UtilityBar,
)
from bnstudio.gui.editors.table_model import ParameterTableModel
from bnstudio.gui.editors.table_view import ParameterTableView
from bnstudio.gui.state import preferences
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders


class _DefinitionTypeCombo(QComboBox):
    """A combo box that records whether it is activated by a key or from its pop-up list."""

    is_handling_key = False

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.is_handling_key = True
        super().keyPressEvent(event)
        self.is_handling_key = False


class TableEditorPanel(QWidget):
    """The editor of the selected node's definition, with a preview of the generated table.

    The window fills `actions_layout` and `cpt_actions_layout` with command buttons.
    """

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._displayed: tuple[Network, Node] | None = None
        self.display_options = {
            name: preferences.get_value(f"table/{name}", default)
            for name, default in (("transposed", False), ("in_percent", False), ("shaded", True))
        }
        self.table_model = ParameterTableModel(session.document)
        self.preview_panel = TablePreviewPanel(session)
        self._history = DefinitionHistory()
        self.table_view = ParameterTableView(self.table_model)
        self.definition_type_combo = builders.configure_widget(
            _DefinitionTypeCombo(), "Kind of definition"
        )
        self.definition_type_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.utility_bar = UtilityBar(session, self.preview_panel)
        self.settings_bars = {
            definition_type: bar_type(session, self.preview_panel)
            for definition_type, bar_type in SETTINGS_BAR_TYPES.items()
            if bar_type is not None
        }
        self.formula_bar = cast(FormulaBar, self.settings_bars[Formula])
        self.slice_combo = builders.configure_widget(
            QComboBox(), "Slices that this definition is for"
        )
        self.slice_combo.addItems(["First slice", "Later slices"])
        self.slice_combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.slice_combo.setCurrentIndex(1)
        self.slice_combo.currentIndexChanged.connect(self._on_selection_changed)
        self.actions_layout = builders.create_hbox(spacing=2)
        self.cpt_actions_layout = builders.create_hbox(spacing=2)
        self._cpt_actions = builders.create_container(self.cpt_actions_layout)
        self._heading = builders.HeadingLabel()
        self._problem_button = builders.create_push_button("No problem", self._focus_next_problem)
        self._problem_button.setToolTip("Go to the next such row")
        header_layout = builders.create_hbox(
            self.slice_combo,
            self.definition_type_combo,
            self._heading,
            self._problem_button,
            self._cpt_actions,
            self.actions_layout,
        )
        header_layout.setStretch(2, 1)
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=8)
        self._splitter.addWidget(self.table_view)
        self._splitter.addWidget(self.preview_panel)
        self._splitter.setStretchFactor(1, 1)
        self.preview_panel.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        body = builders.create_vbox(
            header_layout, self.utility_bar, *self.settings_bars.values(), self._splitter, spacing=4
        )
        body.setStretchFactor(self._splitter, 1)
        self._pages = QStackedWidget()
        self._pages.addWidget(
            builders.create_placeholder("Select one node to see and edit its table.")
        )
        self._pages.addWidget(builders.create_container(body))
        self.setLayout(builders.create_vbox(self._pages, margin=8))
        self._apply_display_options()
        self.definition_type_combo.activated.connect(
            lambda: self.change_definition_type(self.definition_type_combo.currentData())
        )
        session.selection.changed.connect(self._on_selection_changed)
        session.document.changed.connect(self._on_selection_changed)
        session.document.replaced.connect(self._clear_history)
        session.inference.changed.connect(self._show_policy)

    @property
    def current_node(self) -> Node | None:
        """The selected node, as it is defined for the slices that `slice_combo` selects."""
        node = self._session.selection.single_node
        if node and self.slice_combo.currentIndex():
            return self._session.document.network.get_last_variant(node)
        return node

    def set_display_option(self, name: str, is_enabled: bool) -> None:
        """Set one of `display_options`, and save it as a preference."""
        self.display_options[name] = is_enabled
        preferences.set_value(f"table/{name}", is_enabled)
        self._apply_display_options()

    def focus_first_input(self) -> None:
        """Focus the first cell that needs a value, or the formula field."""
        if self.table_model.parameter_table:
            self.table_view.focus_next_cell(-1, 1, required_only=True)
        elif self.formula_bar.isVisible():
            self.formula_bar.formula_edit.setFocus()
            self.formula_bar.formula_edit.selectAll()

    def change_definition_type(self, definition_type: type) -> None:
        """Convert the current node's definition, restoring earlier parameters if there are any."""
        if node := self.current_node:
            # The combo box shows the current type until the edit has been applied.
            self.definition_type_combo.setCurrentText(node.definition.TITLE)
            edit = partial(
                self._history.switch_project_definition,
                name=node.name,
                definition_type=definition_type,
            )
            # After a key the focus stays, or the next key would overwrite a cell or the formula.
            then = None if self.definition_type_combo.is_handling_key else self.focus_first_input
            self._session.document.apply_edit_in_background(
                "Change the kind of definition", edit, then
            )

    def mark_rows_reviewed(self) -> None:
        """Mark the selected rows as reviewed or, with no selection, all rows."""
        selected_rows = self.table_view.selected_row_mask
        if self.table_model.parameter_table:
            self.table_model.edit_rows(
                "Mark as reviewed",
                lambda rows: rows,
                selected_rows if selected_rows.any() else ~selected_rows,
            )
        elif node := self.current_node:
            edit = as_project_edit(set_definition, node.name, node.definition)
            self._session.document.apply_edit("Mark as reviewed", edit)

    def interpolate_rows(self) -> None:
        """Interpolate between the selected rows or, with fewer than two, the reviewed rows."""
        if parameter_table := self.table_model.parameter_table:
            selected_rows = self.table_view.selected_row_mask
            parent_cardinalities = [len(labels) for _, labels in parameter_table.header_levels]
            anchors = (
                selected_rows if selected_rows.sum() > 1 else ~parameter_table.unreviewed_flags
            )
            self.table_model.edit_rows(
                "Interpolate",
                lambda rows: interpolate_rows(rows, anchors, parent_cardinalities),
                anchors | True,
            )

    def _clear_history(self) -> None:
        self._history = DefinitionHistory()

    def _apply_display_options(self) -> None:
        for view in (self.table_view, self.preview_panel.table_view):
            view.cell_delegate.is_shaded = self.display_options["shaded"]
            view.table_model.set_display_options(
                transposed=self.display_options["transposed"],
                in_percent=self.display_options["in_percent"],
            )

    def _on_selection_changed(self) -> None:
        network = self._session.document.network
        node = self.current_node
        self._pages.setCurrentIndex(node is not None)
        if node is None:
            self._displayed = None
            self.table_model.set_parameter_table(None)
            self.preview_panel.show_parameter_table(None)
        elif (
            self._displayed is None
            or self._displayed[0] is not network
            or self._displayed[1] is not node
        ):
            self._displayed = network, node
            self._show_node(network, node)

    def _show_node(self, network: Network, node: Node) -> None:
        max_lag = network[node.ref.name].max_lag
        self.slice_combo.setVisible(max_lag > 0)
        self.slice_combo.setItemText(0, f"First {max_lag} slices" if max_lag > 1 else "First slice")
        self._show_parameters(network, node)
        self._show_definition_types(node)
        self._show_heading(network, node)
        self._show_settings_bars(node)

        bar = self.settings_bars.get(type(node.definition))
        is_previewed_by_bar = bar is not None and bar.updates_preview
        if node.kind == "decision":
            self._show_policy()
        elif not node.definition.has_row_per_configuration and not is_previewed_by_bar:
            self.preview_panel.load_node_table(network, node.name)
        self._show_problem(node)

    def _show_parameters(self, network: Network, node: Node) -> None:
        old_table = self.table_model.parameter_table
        table = build_parameter_table(network, node.name)
        has_preview = not node.definition.has_row_per_configuration
        self.table_model.set_parameter_table(table)
        self.table_view.setVisible(table is not None)
        self.preview_panel.setVisible(has_preview)
        if table and has_preview:
            width = min(self.table_view.compute_preferred_width(), 2 * self.width() // 3)
            has_new_columns = old_table is None or old_table.column_labels != table.column_labels
            if has_new_columns or self.table_view.width() < width:
                self._splitter.setSizes([width, self.width() - width])
        self._cpt_actions.setVisible(isinstance(table, CPTParameterTable))

    def _show_definition_types(self, node: Node) -> None:
        combo = self.definition_type_combo
        combo.clear()
        for definition_type in get_definition_types(node):
            combo.addItem(definition_type.TITLE, definition_type)
        combo.setPlaceholderText(node.definition.TITLE)
        combo.setCurrentIndex(combo.findText(node.definition.TITLE))
        combo.setVisible(combo.count() > 1)

    def _show_heading(self, network: Network, node: Node) -> None:
        heading = node.label
        if node.kind == "decision":
            heading = f"Best policy for {node.label}"
        elif node.parents:
            parent_labels = (network[parent].label for parent in node.parents)
            heading += f" given {format_list(parent_labels, max_items=4)}"
        self._heading.setText(" ".join(heading.split()))
        self._heading.setToolTip(builders.format_tooltip(heading))

    def _show_settings_bars(self, node: Node) -> None:
        if node.kind == "utility":
            self.utility_bar.activate(node, node.definition)
        else:
            self.utility_bar.deactivate()

        for definition_type, bar in self.settings_bars.items():
            if definition_type is type(node.definition):
                bar.activate(node, node.definition)
            else:
                bar.deactivate()

    def _show_problem(self, node: Node) -> None:
        table = self.table_model.parameter_table
        text = "? Unreviewed" if node.unreviewed_mask else ""
        if isinstance(table, CPTParameterTable) and table.cpt.invalid_row_indices:
            text = f"! {format_count(len(table.cpt.invalid_row_indices), 'row')} not summing to 1"
        elif text and table and node.definition.has_row_per_configuration:
            text = f"? {int(table.unreviewed_flags.sum()):,} unreviewed"
        self._problem_button.setText(text or "No problem")
        self._problem_button.setVisible(bool(text))

    def _show_policy(self) -> None:
        inference = self._session.inference
        node = self._session.selection.single_node
        if node is None or node.kind != "decision":
            return
        beliefs = inference.beliefs
        if self._session.document.network.is_temporal:
            self.preview_panel.show_notice("Unroll the network to see the policy of each slice.")
        elif node.name in self._session.findings:
            self.preview_panel.show_notice(
                "This decision is made. Retract it to see its best policy."
            )
        elif (
            beliefs
            and beliefs.decisions
            and not inference.is_stale
            and node.name in beliefs.decisions.policies
        ):
            self.preview_panel.show_policy(
                beliefs.network, node.name, beliefs.decisions.policies[node.name]
            )
        elif inference.is_busy:
            self.preview_panel.show_notice("Working…")
        else:
            self.preview_panel.show_notice("There is no policy while the beliefs are withheld.")

    def _focus_next_problem(self) -> None:
        if (parameter_table := self.table_model.parameter_table) is None:
            self.focus_first_input()
            return
        invalid_rows = parameter_table.node.definition.invalid_row_indices
        rows = invalid_rows or np.flatnonzero(parameter_table.unreviewed_flags).tolist()
        current_row, _ = self.table_model.to_cell(self.table_view.currentIndex())
        self.table_view.focus_cell(next((row for row in rows if row > current_row), rows[0]))
