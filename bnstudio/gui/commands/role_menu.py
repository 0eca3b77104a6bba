"""The Role menu, which marks nodes as the target, as watched, or as faults or tests."""

from collections.abc import Callable, Collection
from functools import partial, reduce

from PySide6.QtWidgets import QInputDialog, QMenu

from bnstudio.core.errors import BnError
from bnstudio.core.model.edits.annotations import (
    get_experience,
    mark_fault,
    mark_test,
    set_experience,
)
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number
from bnstudio.gui.commands.actions import SEPARATOR, Command, Menu, MenuEntry
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders

_DEFAULT_TEST_COST = 1


def _ask_number(
    session: Session, title: str, question: str, current_values: Collection[float | None]
) -> float | None:
    """Return the typed number, or None if the dialog is cancelled or its text is unchanged.

    The text starts as the one value in `current_values`, or empty if there are several.
    """
    value = next(iter(current_values)) if len(current_values) == 1 else None
    initial_text = "" if value is None else format_exact_number(value)
    text, is_accepted = QInputDialog.getText(
        session.central_widget, title, question, text=initial_text
    )
    if not is_accepted or text.strip() == initial_text:
        return None
    return parse_number(text)


def _is_fault(node: Node) -> bool:
    return bool(node.fault_states)


def _is_test(node: Node) -> bool:
    return bool(node.observation_cost)


class _RoleCommands:
    """The commands of the Role menu, which act on the selected nodes."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._document = session.document
        self._selection = session.selection

    def get_discrete_chance_nodes(self) -> list[Node]:
        """Return the selected discrete chance nodes, which alone can be faults or tests."""
        return [node for node in self._selection.nodes if node.kind == "chance" and node.states]

    def are_all_selected(self, predicate: Callable[[Node], bool]) -> bool:
        """Return whether there are selected nodes and all of them satisfy `predicate`."""
        nodes = self._selection.nodes
        return bool(nodes) and all(map(predicate, nodes))

    def is_watched(self, node: Node) -> bool:
        """Return whether `node` is on the watch list."""
        return node.name in self._document.project.analysis.watch

    def can_edit_fault_states(self) -> bool:
        """Return whether the selection is a single discrete chance node."""
        return bool(self._selection.single_node and self.get_discrete_chance_nodes())

    def set_target(self) -> None:
        """Make the selected node, in the displayed slice, the target of analyses."""
        node = self._selection.single_node
        project = self._document.project
        if node and node.name != project.analysis.target:
            key = project.get_finding_key(node.name, self._session.inference.slice_index)
            self._document.apply_edit("Set the target", lambda project: project.with_target(key))

    def toggle_watch(self) -> None:
        """Add the selected nodes to the watch list, or remove them if all are on it."""
        selected_names = [node.name for node in self._selection.nodes]
        watched_names = [
            name for name in self._document.project.analysis.watch if name not in selected_names
        ]
        if not self.are_all_selected(self.is_watched):
            watched_names += selected_names
        self._document.apply_edit(
            "Watch", lambda project: project.with_analysis(watch=watched_names)
        )

    def toggle_fault(self) -> None:
        """Mark the selected nodes as faults, or unmark them if all are faults."""
        states = () if self.are_all_selected(_is_fault) else None
        self._edit_nodes("Mark as a fault", partial(mark_fault, states=states))

    def toggle_test(self) -> None:
        """Mark the selected nodes as tests, or unmark them if all are tests."""
        should_unmark = self.are_all_selected(_is_test)

        def edit_node(network: Network, name: str) -> Network:
            if should_unmark:
                return mark_test(network, name, None)
            return mark_test(network, name, network[name].observation_cost or _DEFAULT_TEST_COST)

        self._edit_nodes("Mark as a test", edit_node)

    def populate_fault_states_menu(self, menu: QMenu) -> None:
        """Add an action for each state of the selected node, which toggles it as a fault."""
        [node] = self.get_discrete_chance_nodes()
        for state in node.states:
            edit_node = partial(mark_fault, states=node.fault_states ^ {state})
            toggle_state = partial(self._edit_nodes, "Mark as a fault", edit_node)
            action = menu.addAction(builders.escape_menu_text(state), toggle_state)
            action.setCheckable(True)
            action.setChecked(state in node.fault_states)

    def ask_cost(self) -> None:
        """Ask for the observation cost of the selected nodes."""
        costs = {node.observation_cost for node in self.get_discrete_chance_nodes()}
        try:
            cost = _ask_number(self._session, "Test", "The cost of observing it", costs)
        except BnError as error:
            self._session.messages.show_error(error)
            return
        if cost is not None:
            self._edit_nodes("Set the cost", partial(mark_test, cost=cost))

    def ask_experience(self) -> None:
        """Ask for the equivalent sample size of every CPT row of the selected nodes."""
        question = (
            "Equivalent sample size of each CPT row, in cases.\n"
            "0 uses the default from the Uncertainty panel."
        )
        nodes = self.get_discrete_chance_nodes()
        try:
            current_sizes = {*get_experience(node).tolist() for node in nodes}
            sample_size = _ask_number(self._session, "Confidence", question, current_sizes)
        except BnError as error:
            self._session.messages.show_error(error)
            return
        if sample_size is not None:
            edit_node = partial(set_experience, equivalent_sample_size=sample_size)
            self._edit_nodes("Set the equivalent sample size", edit_node)

    def _edit_nodes(self, undo_text: str, edit_node: Callable[[Network, str], Network]) -> None:
        """Apply `edit_node(network, name)` to each selected discrete chance node, as one edit."""
        names = [node.name for node in self.get_discrete_chance_nodes()]
        self._document.apply_edit(undo_text, as_project_edit(partial(reduce, edit_node, names)))


def build_role_menu(session: Session) -> list[MenuEntry]:
    """Return the entries of the Analyse > Role menu."""
    selection = session.selection
    roles = _RoleCommands(session)
    are_all_watched = partial(roles.are_all_selected, roles.is_watched)
    are_all_faults = partial(roles.are_all_selected, _is_fault)
    are_all_tests = partial(roles.are_all_selected, _is_test)
    chance_command = partial(Command, is_enabled=roles.get_discrete_chance_nodes)
    return [
        Command(
            "target",
            "Make it the &target",
            roles.set_target,
            "Ctrl+Shift+M",
            is_enabled=lambda: selection.single_node,
        ),
        Command(
            "watch",
            "&Watch",
            roles.toggle_watch,
            is_enabled=lambda: selection.node_ids,
            is_checked=are_all_watched,
        ),
        SEPARATOR,
        chance_command("fault", "&Fault", roles.toggle_fault, is_checked=are_all_faults),
        Menu(
            "fault_states",
            "Fault &states",
            roles.populate_fault_states_menu,
            roles.can_edit_fault_states,
        ),
        chance_command("test", "T&est", roles.toggle_test, is_checked=are_all_tests),
        chance_command("cost", "&Cost of the test…", roles.ask_cost),
        SEPARATOR,
        chance_command("experience", "C&onfidence in its rows…", roles.ask_experience),
    ]
