"""The Properties panel, for the selected node, arc or group, or else the network."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import get_args

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QScrollArea, QWidget

from bnstudio.core.model.definitions.conversion import NodeType, get_node_type
from bnstudio.core.model.edits import structure
from bnstudio.core.model.edits.annotations import mark_fault, mark_test
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.model.variable_ref import MAX_LAG
from bnstudio.core.project.definition_switching import KindHistory
from bnstudio.core.utils.formatting import format_count, make_unique_name
from bnstudio.gui.editors.remove_parent import RemoveParentDialog
from bnstudio.gui.state.document import as_project_edit
from bnstudio.gui.state.selection import ArcKey
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
from bnstudio.gui.widgets.fields import CommitLineEdit, NameListPanel, NotesTextEdit, NumberLineEdit


def _reorder_parents(network: Network, name: str, parents: list[str]) -> Network:
    """Reorder the parents in both the transition model and the first slice."""
    node = network[name]
    if node.transition:
        variant_name = network.get_transition_variant(node).name
        network = structure.reorder_parents(network, variant_name, parents)
    return structure.reorder_parents(
        network, name, [parent for parent in parents if parent in node.parents]
    )


class NodePropertiesPage(QWidget):
    """The name, kind, states, parents, diagnostic role and notes of one node."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._node_id = ""
        self._kind_history = KindHistory()
        session.document.replaced.connect(self._clear_history)

        self.name_edit = CommitLineEdit(
            "Name", partial(self._apply_node_edit, "Rename node", structure.rename_node)
        )
        self.title_edit = CommitLineEdit("Title", partial(self._set_text_field, "title"))
        self.title_edit.setPlaceholderText("shown in place of the name")
        self.notes_edit = NotesTextEdit(
            "Notes on this node", partial(self._set_text_field, "notes")
        )
        self._create_states_panel()
        self.kind_combo = builders.configure_widget(QComboBox(), "Kind")
        self.kind_combo.addItems([kind.title() for kind in get_args(NodeType)])
        self.kind_combo.activated.connect(lambda index: self._set_kind(get_args(NodeType)[index]))
        self._create_parents_panel()
        self._create_role_controls()

        form = QFormLayout()
        form.addRow("Name", self.name_edit)
        form.addRow("Title", self.title_edit)
        form.addRow("Kind", self.kind_combo)
        layout = builders.create_vbox(
            form,
            self.states_panel,
            self.parents_panel,
            self._diagnosis_row,
            self.locked_checkbox,
            self.notes_edit,
        )
        layout.setStretchFactor(self.notes_edit, 1)
        self.setLayout(layout)

    def _create_states_panel(self) -> None:
        self.states_panel = NameListPanel("States", is_editable=True)
        self.add_state_button = builders.create_icon_button("plus", "Add a state", self._add_state)
        self.remove_states_button = builders.create_icon_button(
            "minus", "Remove the selected states", self._remove_states
        )
        self.merge_states_button = builders.create_icon_button(
            "git-merge", "Merge the selected states", self._merge_states
        )
        self.split_state_button = builders.create_icon_button(
            "git-fork", "Split the selected state in two", self._split_state
        )
        for button in (
            self.add_state_button,
            self.remove_states_button,
            self.merge_states_button,
            self.split_state_button,
        ):
            self.states_panel.actions_layout.addWidget(button)
        self.states_panel.item_renamed.connect(self._rename_state)
        self.states_panel.names_reordered.connect(
            lambda names: self._arrange_states("Reorder states", names)
        )
        self.states_panel.name_list.itemSelectionChanged.connect(self._update_button_states)

    def _create_parents_panel(self) -> None:
        self.parents_panel = NameListPanel("Parents", is_editable=False)
        self.remove_parent_button = builders.create_icon_button(
            "minus", "Remove the selected parent…", self._remove_parent
        )
        self.parents_panel.actions_layout.addWidget(self.remove_parent_button)
        self.parents_panel.names_reordered.connect(
            lambda names: self._apply_node_edit("Reorder parents", _reorder_parents, names)
        )
        self.parents_panel.name_list.itemSelectionChanged.connect(self._update_button_states)

    def _create_role_controls(self) -> None:
        def set_locked(is_checked: bool) -> None:
            self._apply_node_edit("Lock node", partial(structure.lock, locked=is_checked))

        def set_fault(is_checked: bool) -> None:
            self._apply_node_edit("Mark as a fault", mark_fault, None if is_checked else ())

        self.locked_checkbox = QCheckBox("Locked against learning")
        self.locked_checkbox.clicked.connect(set_locked)
        self.fault_checkbox = QCheckBox("Fault")
        self.fault_checkbox.clicked.connect(set_fault)
        self.cost_edit = NumberLineEdit(
            "Cost, if it is a test",
            partial(self._apply_node_edit, "Set the cost", mark_test),
            self._session.messages.show_error,
        )
        self.cost_edit.setPlaceholderText("no test")
        row = builders.create_hbox(
            self.fault_checkbox,
            builders.STRETCH,
            builders.create_label("Test costs"),
            self.cost_edit,
        )
        self._diagnosis_row = builders.create_container(row)

    def _rename_state(self, old_name: str, new_name: str) -> None:
        change = StateChange.renaming(self.states_panel.names, old_name, new_name)
        self._apply_state_change("Rename state", change)

    def set_node(self, node: Node) -> None:
        """Show the properties of `node`."""
        if node.id != self._node_id:
            self.states_panel.name_list.clearSelection()
            self.parents_panel.name_list.clearSelection()
        self._node_id = node.id
        network = self._session.document.network
        self.name_edit.set_committed_text(node.name)
        self.title_edit.set_committed_text(node.title)
        self.notes_edit.set_committed_text(node.notes)
        self.locked_checkbox.setChecked(node.is_locked)
        self.fault_checkbox.setChecked(bool(node.fault_states))
        self.cost_edit.set_committed_number(node.observation_cost)
        self._diagnosis_row.setVisible(node.kind == "chance" and bool(node.states))
        self.kind_combo.setCurrentText(get_node_type(node).title())
        self.states_panel.set_names(node.states)
        self.states_panel.setVisible(bool(node.states))
        self.locked_checkbox.setVisible(node.kind == "chance")
        parents = network.get_last_variant(node).parents
        self.parents_panel.set_names(parents, [network[name].label for name in parents])
        self.parents_panel.setVisible(bool(parents))
        self._update_button_states()

    def _update_button_states(self) -> None:
        self.remove_states_button.setEnabled(
            0 < len(self.states_panel.selected_names) < len(self.states_panel.names)
        )
        self.merge_states_button.setEnabled(len(self.states_panel.selected_names) > 1)
        self.split_state_button.setEnabled(len(self.states_panel.selected_names) == 1)
        self.remove_parent_button.setEnabled(bool(self.parents_panel.selected_names))

    def _apply_node_edit(
        self, text: str, edit: Callable[..., Network], *arguments: object, merge_key: object = None
    ) -> None:
        if node := self._session.document.network.nodes_by_id.get(self._node_id):
            self._session.document.apply_edit(
                text, as_project_edit(edit, node.name, *arguments), merge_key
            )

    def _set_text_field(self, field: str, text: str) -> None:
        def set_field(network: Network, name: str) -> Network:
            node = network[name]
            return network.with_nodes(
                replace(node, title=text) if field == "title" else replace(node, notes=text)
            )

        self._apply_node_edit(f"Edit {field}", set_field, merge_key=(field, self._node_id))

    def _apply_state_change(
        self, text: str, change: StateChange, state_to_rename: str = ""
    ) -> None:
        if node := self._session.document.network.nodes_by_id.get(self._node_id):
            self._session.document.apply_edit_in_background(
                text,
                lambda project: project.with_states(node.name, change),
                lambda: self.states_panel.edit_name(state_to_rename),
            )

    def _arrange_states(self, text: str, names: list[str], state_to_rename: str = "") -> None:
        self._apply_state_change(
            text, StateChange.arranging(self.states_panel.names, names), state_to_rename
        )

    def _add_state(self) -> None:
        name = make_unique_name(
            f"state {len(self.states_panel.names) + 1}", self.states_panel.names
        )
        self._arrange_states("Add state", [*self.states_panel.names, name], state_to_rename=name)

    def _remove_states(self) -> None:
        self._arrange_states(
            "Remove states",
            [
                state
                for state in self.states_panel.names
                if state not in self.states_panel.selected_names
            ],
        )

    def _merge_states(self) -> None:
        name = make_unique_name(
            " or ".join(self.states_panel.selected_names), self.states_panel.names
        )
        self._apply_state_change(
            "Merge states",
            StateChange.merging(self.states_panel.names, self.states_panel.selected_names, name),
            name,
        )

    def _split_state(self) -> None:
        [state] = self.states_panel.selected_names
        first_name = make_unique_name(f"{state} 1", self.states_panel.names)
        new_names = [
            first_name,
            make_unique_name(first_name, [*self.states_panel.names, first_name]),
        ]
        self._apply_state_change(
            "Split state",
            StateChange.from_split(self.states_panel.names, state, new_names),
            first_name,
        )

    def _set_kind(self, kind: NodeType) -> None:
        document = self._session.document
        name = document.network.nodes_by_id[self._node_id].name
        document.apply_edit(
            "Change kind", lambda project: self._kind_history.switch_kind(project, name, kind)
        )
        self.set_node(document.network.nodes_by_id[self._node_id])

    def _clear_history(self) -> None:
        self._kind_history = KindHistory()

    def _remove_parent(self) -> None:
        child = self._session.document.network.nodes_by_id[self._node_id].name
        RemoveParentDialog(self._session, self.parents_panel.selected_names[0], child, self).open()


class InspectorPanel(QScrollArea):
    """Shows one page for the selection.

    The window fills `arc_actions_layout` and `group_actions_layout` with command buttons.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Properties")
        self._session = session
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.node_page = NodePropertiesPage(session)

        self._arc_heading = builders.create_label(role="strong", word_wrap=True)
        self.arc_actions_layout = builders.create_vbox(spacing=0)
        self.arc_note_edit = NotesTextEdit("Why is this arc here?", self._annotate_arc)
        self.lag_box = builders.create_spin_box(
            "Slices back", 1, MAX_LAG, self._set_lag, prefix="Slices back: "
        )
        self._arc_page = builders.create_container(
            builders.create_vbox(
                self._arc_heading, self.lag_box, self.arc_note_edit, self.arc_actions_layout
            )
        )

        self._group_heading = builders.create_label(role="strong", word_wrap=True)
        self.group_actions_layout = builders.create_vbox(spacing=0)
        self._group_page = builders.create_container(
            builders.create_vbox(self._group_heading, self.group_actions_layout, builders.STRETCH)
        )
        self.network_name_edit = CommitLineEdit(
            "Network name", lambda text: self._set_network_text(text, None)
        )
        self.network_name_edit.setPlaceholderText("Name of the network")
        self.network_notes_edit = NotesTextEdit(
            "Notes on the network", lambda text: self._set_network_text(None, text)
        )
        hint = builders.create_label(
            "Select a node or an arc to edit it here.", "muted", word_wrap=True
        )
        self._network_page = builders.create_container(
            builders.create_vbox(self.network_name_edit, self.network_notes_edit, hint)
        )

        self.setWidget(
            builders.create_container(
                builders.create_vbox(
                    self.node_page, self._arc_page, self._group_page, self._network_page, margin=8
                )
            )
        )
        session.selection.changed.connect(self._update_pages)
        session.document.changed.connect(self._update_pages)

    def _update_pages(self) -> None:
        network = self._session.document.network
        node = self._session.selection.single_node
        arc = self._session.selection.single_arc
        if node:
            self.node_page.set_node(node)
        elif arc:
            self._arc_heading.setText(" → ".join(network[end].label for end in arc))
            self.arc_note_edit.set_committed_text(structure.get_arc_note(network, *arc))
            self.lag_box.setVisible(bool(self._session.selection.arc_lag))
            with QSignalBlocker(self.lag_box):
                self.lag_box.setValue(self._session.selection.arc_lag)
        self.network_name_edit.set_committed_text(network.name)
        self.network_notes_edit.set_committed_text(network.notes)
        node_count = len(self._session.selection.node_ids)
        self._group_heading.setText(
            ": ".join(
                filter(None, [self._session.selection.submodel, format_count(node_count, "node")])
            )
        )
        visible_page = self._network_page
        if node:
            visible_page = self.node_page
        elif arc:
            visible_page = self._arc_page
        elif node_count:
            visible_page = self._group_page
        for page in (self.node_page, self._arc_page, self._group_page, self._network_page):
            page.setVisible(page is visible_page)

    def _set_lag(self, lag: int) -> None:
        selection = self._session.selection
        arc = selection.single_arc
        if arc is None:
            return
        [key] = selection.keys
        assert isinstance(key, ArcKey)
        edit = as_project_edit(structure.set_arc_lag, *arc, lag)
        if self._session.document.apply_edit("Set the lag", edit):
            selection.set_keys([key._replace(lag=lag)])
        self._update_pages()

    def _annotate_arc(self, text: str) -> None:
        if arc := self._session.selection.single_arc:
            self._session.document.apply_edit(
                "Annotate arc", as_project_edit(structure.set_arc_note, *arc, text), merge_key=arc
            )

    def _set_network_text(self, name: str | None, notes: str | None) -> None:
        def set_text(network: Network) -> Network:
            return Network(
                network.nodes,
                network.name if name is None else name,
                network.notes if notes is None else notes,
            )

        self._session.document.apply_edit(
            "Describe network", as_project_edit(set_text), merge_key=("network", name is None)
        )
