"""Eliciting a CPT one row at a time, as a question that is answered with sliders."""

from collections.abc import Sequence
from typing import override

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import (
    QDialog,
    QGridLayout,
    QProgressBar,
    QScrollArea,
    QSlider,
)

from bnstudio.core.elicitation.parameter_tables import ParameterTable
from bnstudio.core.model.definitions.cpt import is_invalid_row_sum, normalise_rows
from bnstudio.core.model.edits.cpt_rows import set_state_probability
from bnstudio.gui.editors.table_model import ParameterTableModel
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import reject_when_stale
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.number_box import NumberBox


class ProbabilitySlider(QSlider):
    """A slider in whole percentages, which jumps to the pointer's position."""

    def __init__(self, name: str) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        builders.configure_widget(self, name, maximum=100, pageStep=10)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setValue(round(100 * event.position().x() / max(self.width(), 1)))

    mouseMoveEvent = mouseDoubleClickEvent = mousePressEvent  # noqa: N815


class ElicitationDialog(QDialog):
    """Asks for each row in turn. Each answer is a separate edit, so closing loses none."""

    def __init__(
        self, session: Session, table_model: ParameterTableModel, parameter_table: ParameterTable
    ) -> None:
        super().__init__(session.central_widget)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Ask row by row")
        self._table_model = table_model
        self._initial_table = parameter_table
        asks_every_row = parameter_table.node.definition.has_row_per_configuration
        self._row_indices = [
            row
            for row in range(len(parameter_table.rows))
            if asks_every_row or parameter_table.is_input_required(row)
        ]
        self._question_index = int(parameter_table.unreviewed_flags[self._row_indices].argmax())
        self._probabilities = parameter_table.rows[0]
        self._edited_states: list[int] = []

        self.question_label = builders.create_label(role="question", word_wrap=True)
        self._progress_label = builders.create_label(role="muted")
        self._progress_bar = QProgressBar(textVisible=False, maximum=len(self._row_indices))
        self.probability_sliders: list[ProbabilitySlider] = []
        self.probability_boxes: list[NumberBox] = []
        states_area = self._create_states_area(parameter_table.column_labels)

        self.back_button = builders.create_push_button("Back", lambda: self._change_question(-1))
        self.skip_button = builders.create_push_button("Skip", lambda: self._change_question(1))
        self.confirm_button = builders.create_push_button("Confirm and go on", self._confirm_row)
        self.confirm_button.setDefault(True)
        buttons = builders.create_hbox(
            self._progress_label,
            builders.STRETCH,
            builders.create_push_button("Close", self.reject),
            self.back_button,
            self.skip_button,
            self.confirm_button,
        )
        layout = builders.create_vbox(
            self._progress_bar, self.question_label, states_area, buttons, margin=18, spacing=14
        )
        self.setLayout(layout)
        self.resize(640, min(230 + 42 * len(parameter_table.column_labels), 640))
        self._change_question(0)
        reject_when_stale(self, session, self._get_inputs)

    def _create_states_area(self, states: Sequence[str]) -> QScrollArea:
        grid = QGridLayout()
        for state_index, state in enumerate(states):
            slider = ProbabilitySlider(state)
            number_box = NumberBox(f"{state}, in percent", 0, 100, suffix="%")
            number_box.setFixedWidth(120)
            grid.addWidget(builders.create_label(state[:40]), state_index, 0)
            grid.addWidget(slider, state_index, 1)
            grid.addWidget(number_box, state_index, 2)
            for control in (slider, number_box):
                control.valueChanged.connect(
                    lambda percent, index=state_index: self._set_probability(index, percent / 100)
                )
            self.probability_sliders.append(slider)
            self.probability_boxes.append(number_box)
        grid.setRowStretch(len(states), 1)
        area = builders.configure_widget(QScrollArea(widgetResizable=True), "States")
        area.setWidget(builders.create_container(grid))
        return area

    @override
    def done(self, result: int) -> None:
        self._commit_row(only_if_edited=True)
        super().done(result)

    def _get_inputs(self) -> object:
        table = self._table_model.parameter_table
        if table is None:
            return None
        return table.source_key, table.header_levels, table.column_labels

    def _set_probability(self, state_index: int, probability: float) -> None:
        """Set one probability, and rescale those that were edited least recently."""
        if state_index in self._edited_states:
            self._edited_states.remove(state_index)
        self._edited_states.append(state_index)
        self._probabilities = set_state_probability(
            self._probabilities, probability, self._edited_states
        )
        self._show_probabilities()

    def _confirm_row(self) -> None:
        self._commit_row(only_if_edited=False)
        self._change_question(1)

    def _commit_row(self, *, only_if_edited: bool) -> None:
        if self._edited_states or not only_if_edited:
            self._table_model.set_row(self._row_indices[self._question_index], self._probabilities)
        self._edited_states = []

    def _change_question(self, step: int) -> None:
        self._commit_row(only_if_edited=True)
        if self._question_index + step == len(self._row_indices):
            self.accept()
            return
        self._question_index += step
        parameter_table = self._table_model.parameter_table or self._initial_table
        row = self._row_indices[self._question_index]
        values = parameter_table.rows[row]
        self._probabilities = normalise_rows(values) if is_invalid_row_sum(values.sum()) else values
        self.question_label.setText(parameter_table.format_question(row))
        progress_text = f"{self._question_index + 1:,} of {len(self._row_indices):,}"
        if parameter_table.unreviewed_flags[row]:
            progress_text += ", not yet reviewed"
        self._progress_label.setText(progress_text)
        self._progress_bar.setValue(self._question_index)
        self.back_button.setEnabled(self._question_index > 0)
        self.probability_sliders[0].setFocus()
        self._show_probabilities()

    def _show_probabilities(self) -> None:
        for slider, number_box, probability in zip(
            self.probability_sliders,
            self.probability_boxes,
            self._probabilities.tolist(),
            strict=True,
        ):
            with QSignalBlocker(slider), QSignalBlocker(number_box):
                slider.setValue(round(100 * probability))
                number_box.setValue(float(f"{100 * probability:.12g}"))
