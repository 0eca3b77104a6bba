"""The dialog that sets the states of one or more nodes, as names, values or intervals."""

from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QFormLayout, QLineEdit, QPlainTextEdit

from bnstudio.core.errors import BnError, ModelError
from bnstudio.core.model.node import Node
from bnstudio.core.model.scale import Scale
from bnstudio.core.project.project import Project
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number_list
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import reject_when_stale
from bnstudio.gui.widgets import builders

KIND_NAMES, KIND_VALUES, KIND_INTERVALS = range(3)


class StatesDialog(QDialog):
    """Shows the states of the first of `nodes`, and applies the result to all of them."""

    def __init__(self, session: Session, nodes: list[Node]) -> None:
        super().__init__(session.central_widget)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("States")
        self._session = session
        self._node_names = [node.name for node in nodes]
        first_node = nodes[0]
        self.kind_combo = builders.configure_widget(QComboBox(), "Kind of states")
        self.names_edit = builders.configure_widget(QPlainTextEdit(), "Names", tabChangesFocus=True)
        self.kind_combo.addItems(["Names", "Numbers", "Intervals"])
        self.numbers_edit = builders.configure_widget(
            QLineEdit(), "Numbers", placeholderText="0; 10; 25; inf    or    0 to 100 step 10"
        )
        self.unit_edit = builders.configure_widget(QLineEdit(), "Unit")
        self.summary_label = builders.create_label(role="muted", word_wrap=True)
        self._form = QFormLayout(verticalSpacing=8)
        for label, field in (
            ("States are", self.kind_combo),
            ("Numbers", self.numbers_edit),
            ("Unit", self.unit_edit),
            ("Names", self.names_edit),
        ):
            self._form.addRow(label, field)
        buttons, self._accept_button = builders.create_dialog_buttons(self, "Set states")
        heading = builders.create_label(
            format_list((node.label for node in nodes), max_items=4), "strong", word_wrap=True
        )
        self.setLayout(
            builders.create_vbox(
                heading, self._form, self.summary_label, buttons, margin=14, spacing=10
            )
        )
        self.resize(480, 380)
        self._initial_states = first_node.states
        self._show_node(first_node)
        self._initial_fields = self._read_fields()
        reject_when_stale(
            self, session, lambda: list(map(session.document.network.get, self._node_names))
        )
        self.kind_combo.activated.connect(self._change_kind)
        for field in (self.numbers_edit, self.unit_edit, self.names_edit):
            field.textChanged.connect(self._validate_fields)
        self._validate_fields()

    @override
    def accept(self) -> None:
        states, scale = self._parse_fields()
        # The fields show the first node, and cannot express every order or gap of its intervals.
        is_unchanged = self._read_fields() == self._initial_fields
        names = self._node_names[1:] if is_unchanged else self._node_names

        def set_states(project: Project) -> Project:
            for name in names:
                if scale:
                    project = project.with_scale(name, scale, states)
                else:
                    project = project.with_named_states(name, states)
            return project

        super().accept()
        self._session.document.apply_edit_in_background("Set states", set_states)

    def _read_fields(self) -> tuple[object, ...]:
        return (
            self.kind_combo.currentIndex(),
            self.numbers_edit.text(),
            self.unit_edit.text(),
            self.names_edit.toPlainText(),
        )

    def _show_node(self, node: Node) -> None:
        scale = node.scale
        states = list(node.states)
        if scale and scale.format_state_names() == node.states:
            states = []  # Generated names are generated again from the numbers.
        elif scale and scale.has_intervals:
            states = [node.states[index] for index in node.domain.state_ranks.argsort()]
        self.names_edit.setPlainText("\n".join(states))
        if not scale:
            return

        if scale.has_intervals:
            numbers = sorted({*interval for interval in scale.bounds})
            self.kind_combo.setCurrentIndex(KIND_INTERVALS)
        else:
            numbers = [value for value, _ in scale.bounds]
            self.kind_combo.setCurrentIndex(KIND_VALUES)
        text = "; ".join(map(format_exact_number, numbers))
        self.numbers_edit.setText(text.replace("Infinity", "inf"))
        self.unit_edit.setText(scale.unit)

    def _change_kind(self, kind: int) -> None:
        if kind == KIND_NAMES and not self.names_edit.toPlainText().strip():
            self.names_edit.setPlainText("\n".join(self._initial_states))
        elif kind != KIND_NAMES and self.names_edit.toPlainText().split() == ["yes", "no"]:
            self.names_edit.clear()
        self._validate_fields()

    def _parse_fields(self) -> tuple[list[str], Scale | None]:
        states = [
            line.strip() for line in self.names_edit.toPlainText().splitlines() if line.strip()
        ]
        scale = None
        kind = self.kind_combo.currentIndex()
        if kind != KIND_NAMES:
            create_scale = Scale.from_values if kind == KIND_VALUES else Scale.of_edges
            numbers = parse_number_list(self.numbers_edit.text())
            scale = create_scale(numbers, self.unit_edit.text().strip())
            states = states or list(scale.format_state_names())
            if len(states) != len(scale.bounds):
                raise ModelError(
                    f"Give {format_count(len(scale.bounds), 'name')}, or none to generate them."
                )
        if not states or len(set(states)) < len(states):
            raise ModelError("Give one or more states, all different.")
        return states, scale

    def _validate_fields(self) -> None:
        is_numeric = self.kind_combo.currentIndex() != KIND_NAMES
        self.names_edit.setPlaceholderText(
            "Optional: one on each line" if is_numeric else "One on each line"
        )
        for field in (self.numbers_edit, self.unit_edit):
            self._form.setRowVisible(field, is_numeric)
        try:
            states, _ = self._parse_fields()
        except BnError as error:
            states = []
            self.summary_label.setText(str(error))
        else:
            self.summary_label.setText(
                f"{format_count(len(states), 'state')}: {format_list(states, max_items=8)}"
            )
        self._accept_button.setEnabled(bool(states))
