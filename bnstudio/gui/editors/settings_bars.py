"""The settings bar of each definition type, and the registry of them: `SETTINGS_BAR_TYPES`."""

from dataclasses import replace
from typing import Any, get_args, override

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QSizePolicy

from bnstudio.core.model.decisions import decision_order, order_decisions
from bnstudio.core.model.definitions.base import Definition
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.linear_gaussian import LearnableParameters, LinearGaussian
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.definitions.ranked import Aggregation, Ranked
from bnstudio.core.model.definitions.unsupported import UnsupportedDefinition
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.model.edits import definitions
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number
from bnstudio.gui.editors.definition_bar import DefinitionSettingsBar
from bnstudio.gui.editors.formula_bar import FormulaBar
from bnstudio.gui.editors.preview import TablePreviewPanel
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.fields import CommitLineEdit
from bnstudio.gui.widgets.number_box import NumberBox


class NoisyMaxBar(DefinitionSettingsBar[NoisyMax]):
    """The choice of a noisy-MAX's off state."""

    def __init__(self, session: Session, preview_panel: TablePreviewPanel) -> None:
        super().__init__(session, preview_panel)
        self.off_state_combo = builders.configure_widget(
            QComboBox(), "The state that is off", maximumWidth=160
        )
        self._description_label = builders.create_label(role="muted")
        self._description_label.setSizePolicy(
            QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred
        )
        prompt_label = builders.create_label("With no cause it is")
        layout = builders.create_hbox(prompt_label, self.off_state_combo, self._description_label)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.off_state_combo.activated.connect(
            lambda index: self.update_definition(
                "Choose the off state", lambda definition: definition.with_off_state(index)
            )
        )

    @override
    def load_settings(self, node: Node, definition: NoisyMax) -> None:
        self.off_state_combo.clear()
        self.off_state_combo.addItems(node.states)
        self.off_state_combo.setCurrentIndex(definition.off_state_index)
        order = " < ".join(node.states[index] for index in definition.strength_order)
        self._description_label.setText(
            f"Each cause acts alone, and the strongest effect wins: {order}"
        )


class RankedBar(DefinitionSettingsBar[Ranked]):
    """The aggregation, the spread and the spacing of a ranked node."""

    def __init__(self, session: Session, preview_panel: TablePreviewPanel) -> None:
        super().__init__(session, preview_panel)
        self.blend_combo = builders.configure_widget(QComboBox(), "Blend")
        self.blend_combo.addItems(get_args(Aggregation))
        self.spread_box = NumberBox("Spread", 0, 100, step=0.025)
        self.spread_box.setMaximumWidth(90)
        self._description_label = about = builders.create_label(
            "A negative weight turns a parent round.", "muted"
        )
        self.space_evenly_button = builders.create_push_button(
            "Space the new states evenly",
            lambda: self.update_definition("Space evenly", Ranked.with_even_spacing),
        )
        self.setLayout(
            builders.create_hbox(
                builders.create_label("Weighted"),
                self.blend_combo,
                builders.create_label("with a spread of"),
                self.spread_box,
                about,
                self.space_evenly_button,
                builders.STRETCH,
            )
        )
        self.blend_combo.textActivated.connect(
            lambda text: self.update_definition(
                "Choose the blend", lambda old: replace(old, aggregation=text)
            )
        )
        self.spread_box.valueChanged.connect(
            lambda value: self.update_definition(
                "Set the spread", lambda old: replace(old, spread=value)
            )
        )

    @override
    def load_settings(self, node: Node, definition: Ranked) -> None:
        self.blend_combo.setCurrentText(definition.aggregation)
        self._description_label.setVisible(definition.is_evenly_spaced)
        self.space_evenly_button.setVisible(not definition.is_evenly_spaced)
        with QSignalBlocker(self.spread_box):
            self.spread_box.setValue(definition.spread)


class LinearGaussianBar(DefinitionSettingsBar[LinearGaussian]):
    """The choice of the parameters that learning may change."""

    def __init__(self, session: Session, preview_panel: TablePreviewPanel) -> None:
        super().__init__(session, preview_panel)
        self.learnable_parameters_combo = builders.configure_widget(
            QComboBox(), "What learning may change"
        )
        for learns, text in zip(
            get_args(LearnableParameters),
            ("every number", "only the spread", "nothing"),
            strict=True,
        ):
            self.learnable_parameters_combo.addItem(text, learns)
        self._equation = builders.create_label(role="muted")
        self._equation.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = builders.create_hbox(
            self._equation,
            builders.create_label("Learning may change"),
            self.learnable_parameters_combo,
        )
        self.setLayout(layout)
        layout.setStretch(0, 1)
        self.learnable_parameters_combo.activated.connect(
            lambda: self.update_definition(
                "Choose what is learned",
                lambda old: old.with_learnable_parameters(
                    self.learnable_parameters_combo.currentData()
                ),
            )
        )

    @override
    def load_settings(self, node: Node, definition: LinearGaussian) -> None:
        combo = self.learnable_parameters_combo
        combo.setCurrentIndex(combo.findData(definition.learnable_parameters))
        if any(definition.is_parent_continuous):
            self._equation.setText("Normal about the intercept plus each parent times its weight.")
        else:
            self._equation.setText("Normal about the mean.")


class UtilityBar(DefinitionSettingsBar[Definition]):
    """The weight of a utility node, whatever its definition type."""

    def __init__(self, session: Session, preview_panel: TablePreviewPanel) -> None:
        super().__init__(session, preview_panel)
        self.weight_edit = CommitLineEdit(
            "Weight",
            lambda text: self.apply_node_edit(
                "Set the weight",
                lambda n, name: definitions.set_weight(n, name, parse_number(text)),
            ),
        )
        self.weight_edit.setMaximumWidth(90)
        self.setLayout(
            builders.create_hbox(
                builders.create_label("Weight in the total"), self.weight_edit, builders.STRETCH
            )
        )

    @override
    def load_settings(self, node: Node, definition: Definition) -> None:
        self.weight_edit.set_committed_text(format_exact_number(node.utility_weight))


class DecisionBar(DefinitionSettingsBar[DecisionDefinition]):
    """The position of a decision in the order of decisions."""

    def __init__(self, session: Session, preview_panel: TablePreviewPanel) -> None:
        super().__init__(session, preview_panel)
        self.order_label = builders.create_label(role="muted", word_wrap=True)
        self.move_earlier_button = builders.create_push_button(
            "Earlier", lambda: self.apply_node_edit("Reorder decisions", _move_decision, -1)
        )
        self.move_later_button = builders.create_push_button(
            "Later", lambda: self.apply_node_edit("Reorder decisions", _move_decision, 1)
        )
        layout = builders.create_hbox(
            self.order_label, self.move_earlier_button, self.move_later_button
        )
        self.setLayout(layout)
        layout.setStretch(0, 1)

    @override
    def load_settings(self, node: Node, definition: DecisionDefinition) -> None:
        order = decision_order(self.session.document.network)
        self.order_label.setText(
            "★ is the best option, by the utilities that it can affect. Order of decisions: "
            f"{' → '.join(order)}"
        )
        self.move_earlier_button.setEnabled(order[0] != node.ref.name)
        self.move_later_button.setEnabled(order[-1] != node.ref.name)


def _move_decision(network: Network, name: str, step: int) -> Network:
    order = decision_order(network)
    index = order.index(network[name].ref.name)
    order.insert(index + step, order.pop(index))
    return order_decisions(network, order)


SETTINGS_BAR_TYPES: dict[type[Definition], type[DefinitionSettingsBar[Any]] | None] = {
    CPT: None,
    Deterministic: None,
    UtilityTable: None,
    UnsupportedDefinition: None,
    NoisyMax: NoisyMaxBar,
    Ranked: RankedBar,
    LinearGaussian: LinearGaussianBar,
    Formula: FormulaBar,
    DecisionDefinition: DecisionBar,
}
"""The bar of each definition type, or None if it has no settings besides its parameter table."""
