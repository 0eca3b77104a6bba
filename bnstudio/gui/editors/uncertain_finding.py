"""The dialog for entering virtual evidence (a likelihood) or soft evidence."""

from contextlib import suppress
from typing import override

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QScrollArea,
    QSlider,
    QWidget,
)

from bnstudio.core.errors import BnError
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.evidence import Likelihood, Soft
from bnstudio.core.model.node import Node
from bnstudio.core.utils.number_parsing import format_exact_number, parse_weight
from bnstudio.gui.state.session import Session
from bnstudio.gui.state.staleness import reject_when_stale
from bnstudio.gui.widgets import builders

_TITLES_AND_DESCRIPTIONS = {
    Likelihood: (
        "Likelihood",
        "How likely is what you saw, if the node is in each state? The belief is multiplied by "
        "these numbers, so only their ratios matter, and other findings can still move it.",
    ),
    Soft: (
        "Target distribution",
        "What should the belief end up as? It is held at these numbers, which must sum to 1, "
        "whatever else is known (Jeffrey's rule).",
    ),
}


class UncertainFindingDialog(QDialog):
    """Asks for one weight for each state of `node`, and enters them as a finding."""

    def __init__(
        self, session: Session, node: Node, finding_type: type[Likelihood | Soft], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._session = session
        self._node = node
        self._finding_type = finding_type
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        title, description = _TITLES_AND_DESCRIPTIONS[finding_type]
        self.setWindowTitle(f"{title} for {node.label}")
        current_finding = session.findings.get(node.name)
        state_count = len(node.states)
        texts = ["1" if finding_type is Likelihood else f"1/{state_count}"] * state_count
        if isinstance(current_finding, Likelihood | Soft) and isinstance(
            current_finding, finding_type
        ):
            texts = [format_exact_number(weight) for weight in current_finding.weights]
        self._error_label = builders.create_label(role="danger", word_wrap=True)
        buttons, self._enter_button = builders.create_dialog_buttons(self, "Enter finding")
        if finding_type is Soft:
            normalise_button = builders.create_push_button("Normalise", self._normalise_weights)
            buttons.addButton(normalise_button, QDialogButtonBox.ButtonRole.ResetRole)
        self.weight_edits: list[QLineEdit] = []
        form = QFormLayout()
        for state, text in zip(node.states, texts, strict=True):
            form.addRow(builders.create_label(state[:40]), self._create_weight_row(state, text))
        area = builders.configure_widget(QScrollArea(widgetResizable=True), "States")
        area.setWidget(builders.create_container(form))
        self.setLayout(
            builders.create_vbox(
                builders.create_label(description, word_wrap=True),
                area,
                self._error_label,
                buttons,
                margin=14,
            )
        )
        self.resize(460, min(200 + 36 * state_count, 560))
        self.weight_edits[0].setFocus()
        self.weight_edits[0].selectAll()
        reject_when_stale(self, session, lambda: session.document.network.get(node.name))

    @override
    def accept(self) -> None:
        if self._session.set_finding(self._node.name, self._parse_finding()):
            super().accept()

    def _create_weight_row(self, state: str, text: str) -> QWidget:
        field = QLineEdit(text)
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setMaximum(100)
        field.setAccessibleName(state)
        field.setFixedWidth(96)
        slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.weight_edits.append(field)

        def validate_weights() -> None:
            try:
                slider.setValue(round(100 * min(parse_weight(field.text()), 1)))
                self._parse_finding().to_state_weights(self._node)
                self._error_label.clear()
            except BnError as error:
                self._error_label.setText(str(error))
            self._enter_button.setEnabled(not self._error_label.text())

        slider.setValue(round(100 * min(parse_weight(text), 1)))
        slider.actionTriggered.connect(lambda: field.setText(f"{slider.sliderPosition() / 100:g}"))
        field.textChanged.connect(validate_weights)
        return builders.create_container(builders.create_hbox(slider, field))

    def _normalise_weights(self) -> None:
        with suppress(BnError):  # The error label already names the invalid number.
            probabilities = normalise_rows(np.array(self._parse_finding().weights))
            for field, probability in zip(self.weight_edits, probabilities, strict=True):
                field.setText(f"{probability:.6g}")

    def _parse_finding(self) -> Likelihood | Soft:
        return self._finding_type(parse_weight(field.text()) for field in self.weight_edits)
