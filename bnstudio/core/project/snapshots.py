"""A node's earlier definition, and applying to it the edits that were made since."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

from bnstudio.core.errors import BnError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.edits import structure
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.project.project import StructureEdit
from bnstudio.core.transforms import marginalisation


@dataclass(frozen=True)
class NodeSnapshot:
    """Node `name` as it was in `network`, after `structure_edits`. `name` may be 'Rain(t)'."""

    network: Network
    name: str
    structure_edits: tuple[StructureEdit, ...] = ()

    @property
    def node(self) -> Node:
        """The stored node."""
        return self.network[self.name]

    def with_definition(self, source: Node) -> NodeSnapshot:
        """Return a snapshot whose node has the definition and review marks of `source`."""
        node = replace(
            self.node, definition=source.definition, unreviewed_mask=source.unreviewed_mask
        )
        return replace(self, network=self.network.with_nodes(node))

    def replay_edits(self, current: NodeSnapshot) -> Node | None:
        """Return the node as the edits up to `current` would have left it, or None if invalid."""
        snapshot = self
        already_applied = set(self.structure_edits)
        for edit in current.structure_edits:
            if edit not in already_applied:
                snapshot = snapshot._replay_edit(edit)
        return snapshot._adapt_to(current)

    def adapt_to_parents(self, current: NodeSnapshot) -> Node | None:
        """Return the node over the parents of `current`, or None if its numbers do not apply."""
        try:
            names = self._match_parents(current)
            removed_arcs = [(old, self.name) for old in self.node.parents if old not in names]
            network = marginalisation.marginalise_parents(self.network, removed_arcs)
            for old, new in names.items():
                network = _follow_states(network, old, current.network[new].states)
            return _arrange_parents(network, self.name, names, current)
        except BnError:
            return None

    def _adapt_to(self, current: NodeSnapshot) -> Node | None:
        if self.node.kind != current.node.kind:
            return None
        try:
            network = _follow_states(self.network, self.name, current.node.states)
        except BnError:
            return None
        return replace(self, network=network).adapt_to_parents(current)

    def _replay_edit(self, edit: StructureEdit) -> NodeSnapshot:
        """Put the definition into the network on which `edit` was made, and repeat `edit` there.

        Return `self` if the definition does not fit that network.
        """
        variant = edit.network_before.find_variant_by_id(self.node.variant_id)
        if variant is None:
            return self
        before = NodeSnapshot(edit.network_before, variant.name)
        with suppress(BnError):
            if node := self._adapt_to(before):
                network = before.with_definition(node).network
                return NodeSnapshot(edit.replay(network) if edit.replay else network, before.name)
        return self

    def _match_parents(self, current: NodeSnapshot) -> dict[str, str]:
        """Map each remaining parent's name to its `current` name: by id and lag, then by id."""
        unmatched = {name: _get_key(current.network, name) for name in current.node.parents}
        names: dict[str, str] = {}
        for key_length in (2, 1):
            for old in self.node.parents:
                key = _get_key(self.network, old)[:key_length]
                matches = [name for name, other in unmatched.items() if other[:key_length] == key]
                if matches and old not in names:
                    names[old] = matches[0]
                    del unmatched[matches[0]]
        return names


def _get_key(network: Network, name: str) -> tuple[str, int]:
    """Return the id and the lag of a name such as 'Rain(t-1)'."""
    ref = network.resolve_name(name)
    return network[ref.name].id, ref.lag


def _follow_states(network: Network, name: str, states: tuple[str, ...]) -> Network:
    """Give node `name` the `states`, by adding, reordering or renaming. Raise if that cannot.

    A missing state is ambiguous, since it may have been removed or merged.
    """
    before = network[name].states
    if before == states:
        return network
    if set(before) <= set(states):
        change = StateChange.arranging(before, states)
    elif len(before) == len(states) and all(
        old == new or (old not in states and new not in before)
        for old, new in zip(before, states, strict=True)
    ):
        change = StateChange(before, states, tuple((index,) for index in range(len(states))))
    else:
        raise BnError(f"The states {before} of {name!r} cannot be matched with {states}.")
    return marginalisation.change_node_states(network, network.resolve_name(name).name, change)


def _arrange_parents(
    network: Network, name: str, new_names: dict[str, str], current: NodeSnapshot
) -> Node | None:
    """Rename, add and reorder the parents of node `name`, to be those of `current`."""
    node = network[name]
    renames = {old: new for old, new in new_names.items() if old != new}
    node = replace(
        node,
        parents=tuple(new_names[parent] for parent in node.parents),
        arc_notes={},
        definition=node.definition.with_parents_renamed(renames),
    )
    parents = current.node.parents
    added = [current.network[parent] for parent in parents if parent not in node.parents]
    if not node.is_continuous and any(parent.is_continuous for parent in added):
        return None
    sizes = {parent: len(current.network[parent].states) or 1 for parent in parents}
    node.definition.check_size(node.name, [*sizes.values(), len(node.states) or 1])
    node = reduce(structure.with_parent, added, node)
    if node.parents == parents:
        return node
    axes = [node.parents.index(parent) for parent in parents]
    shape = [sizes[parent] for parent in node.parents]
    return replace(
        node,
        parents=parents,
        definition=node.definition.with_parents_reordered(axes),
        unreviewed_mask=unreviewed_rows.transpose_mask(node.unreviewed_mask, shape, axes),
    )
