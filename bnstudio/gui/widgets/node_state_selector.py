"""A pair of combo boxes that select a node and one of its states."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bnstudio.core.model.network import Network
from bnstudio.core.utils.formatting import get_natural_sort_key
from bnstudio.gui.widgets import builders
lazy from bnstudio.core.analysis.targets import Target


class NodeStateSelector(QWidget):
    """Selects the quantity of a target or a check: a state's probability, or an expectation.

    `selection_changed` is emitted only for the user's changes.
    """

    selection_changed = Signal()

    def __init__(self, accessible_name: str) -> None:
        super().__init__()
        self.node_combo = builders.create_compact_combo(accessible_name, 14)
        self.state_combo = builders.create_compact_combo("State", 10)
        self.setLayout(builders.create_hbox(self.node_combo, self.state_combo))
        self._network = Network()
        self.node_combo.activated.connect(self._on_node_activated)
        self.state_combo.activated.connect(self.selection_changed)

    @property
    def selection(self) -> tuple[str, str]:
        """The node's name, and the state or "" for the mean or the expected utility."""
        return self.node_combo.currentData() or "", self.state_combo.currentData() or ""

    def set_selection(self, network: Network, name: str, state: str = "") -> None:
        """Select the node `name` and its `state`, or its default quantity if it lacks `state`."""
        if network is not self._network:
            self._network = network
            nodes = sorted(network.nodes, key=lambda node: get_natural_sort_key(node.label))
            builders.populate_combo(self.node_combo, {node.name: node.label for node in nodes})
        self.node_combo.setCurrentIndex(self.node_combo.findData(name))

        choices = {}
        if node := network.get(name):
            default_state = Target.from_node(network, name).state
            if not default_state:
                choices[""] = "mean" if node.kind == "chance" else "expected utility"
            choices.update(zip(node.states, node.states, strict=True))
            if state not in node.states:
                state = default_state
        builders.populate_combo(self.state_combo, choices)
        self.state_combo.setCurrentIndex(self.state_combo.findData(state))

    def _on_node_activated(self) -> None:
        self.set_selection(self._network, self.node_combo.currentData())
        self.selection_changed.emit()
