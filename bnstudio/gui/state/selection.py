"""What is selected, shared by the canvas and the panels."""

from collections.abc import Iterable
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.variable_ref import VariableRef
from bnstudio.core.project.submodels import find_fully_selected_submodels
from bnstudio.gui.state.document import Document


class ArcKey(NamedTuple):
    """An arc, identified by node ids so that it survives renaming."""

    parent_id: str
    child_id: str
    lag: int = 0

    @property
    def node_ids(self) -> tuple[str, str]:
        """The ids of the parent and the child."""
        return self.parent_id, self.child_id

    def get_parent_ref(self, network: Network) -> VariableRef:
        """Return the arc's parent, with its lag."""
        return VariableRef(network.nodes_by_id[self.parent_id].name, self.lag)

    def get_names(self, network: Network) -> tuple[str, str]:
        """Return the names of the parent, such as 'Rain(t-1)' if it has a lag, and the child."""
        parent_name = self.get_parent_ref(network).format_name(network)
        return parent_name, network.nodes_by_id[self.child_id].name


def list_arc_keys(network: Network) -> list[ArcKey]:
    """Return the keys of the arcs within a slice, followed by those of the temporal arcs."""
    arcs = [(parent, child, 0) for parent, child in network.arcs]
    arcs += network.temporal_arcs
    return [ArcKey(network[parent].id, network[child].id, lag) for parent, child, lag in arcs]


type SelectionKey = str | ArcKey | int
"""A node's id, an arc's key, or a text note's index."""


class Selection(QObject):
    """The selected items. `row_edit_requested` asks to edit a row of the selected node's CPT."""

    changed = Signal()
    row_edit_requested = Signal(int)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.keys: tuple[SelectionKey, ...] = ()
        self.node_ids: list[str] = []
        document.replaced.connect(self.clear)
        document.changed.connect(lambda: self.set_keys(self.keys))

    def set_keys(self, keys: Iterable[SelectionKey]) -> None:
        """Select those of `keys` that exist."""
        valid_keys = tuple(filter(self._exists, dict.fromkeys(keys)))
        if valid_keys != self.keys:
            self.keys = valid_keys
            self.node_ids = [key for key in valid_keys if isinstance(key, str)]
            self.changed.emit()

    def clear(self) -> None:
        """Deselect everything."""
        self.set_keys(())

    def toggle_keys(self, *keys: SelectionKey) -> None:
        """Deselect `keys` if all of them are selected, and otherwise select them too."""
        other_keys = [key for key in self.keys if key not in keys]
        are_all_selected = len(other_keys) + len(keys) == len(self.keys)
        self.set_keys(other_keys if are_all_selected else [*self.keys, *keys])

    @property
    def submodel(self) -> str:
        """The outermost submodel whose members are exactly the selected nodes, or ""."""
        diagram = self._document.project.diagram
        node_ids = set(self.node_ids)
        for name in find_fully_selected_submodels(diagram, node_ids):
            if len(diagram.submodel_members[name]) == len(node_ids):
                return name
        return ""

    @property
    def note_indices(self) -> list[int]:
        """The indices of the selected text notes."""
        return [key for key in self.keys if isinstance(key, int)]

    @property
    def nodes(self) -> list[Node]:
        """The selected nodes, in order of selection."""
        return list(map(self._document.network.nodes_by_id.__getitem__, self.node_ids))

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """The selected arcs, as (parent, child) names."""
        return [
            key.get_names(self._document.network) for key in self.keys if isinstance(key, ArcKey)
        ]

    @property
    def single_node(self) -> Node | None:
        """The selected node, if there is just one."""
        ids = self.node_ids
        return self._document.network.nodes_by_id[ids[0]] if len(ids) == 1 else None

    @property
    def single_arc(self) -> tuple[str, str] | None:
        """The selected arc, if nothing else is selected."""
        return self.arcs[0] if len(self.keys) == 1 and self.arcs else None

    @property
    def arc_lag(self) -> int:
        """The lag of the selected arc, or 0 unless one arc alone is selected."""
        match self.keys:
            case (ArcKey(lag=lag),):
                return lag
        return 0

    def _exists(self, key: SelectionKey) -> bool:
        network = self._document.network
        nodes_by_id = network.nodes_by_id
        if isinstance(key, ArcKey):
            if key.parent_id not in nodes_by_id or key.child_id not in nodes_by_id:
                return False
            child = network.get_last_variant(nodes_by_id[key.child_id])
            return key.get_parent_ref(network) in child.parent_refs
        if isinstance(key, str):
            return key in nodes_by_id
        return key < len(self._document.project.diagram.notes)
