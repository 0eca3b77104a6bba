"""Edits of nodes, arcs and states. Each returns a new network that shares the unchanged nodes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from bnstudio.core.errors import CycleError, ModelError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.base import Definition
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.network import Network, check_arc_node_types
from bnstudio.core.model.node import Node
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.model.variable_ref import MAX_LAG, VariableRef
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray


def add_node(
    network: Network,
    name: str,
    states: Sequence[str] = ("yes", "no"),
    parents: Sequence[str] = (),
    table: ArrayLike | None = None,
) -> Network:
    """Add a discrete chance node.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    states
        The state names.
    parents
        The names of existing discrete nodes.
    table
        The CPT, as for `set_table`. If None, it is uniform and marked as unreviewed.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `name` is in use, `states` is empty or has duplicates, or `table` is invalid.
    LimitError
        If the CPT would be too large.
    """
    shape = [*(len(network[parent].states) or 1 for parent in parents), max(len(states), 1)]
    limits.check_cpt_shape(name, shape)
    cpt = CPT.create_uniform(shape)
    node = Node(name, tuple(states), tuple(parents), cpt, unreviewed_mask=unreviewed_rows.ALL)
    if table is not None:
        node = _with_table(node, shape, table)
    return network.with_nodes(node)


def set_table(network: Network, name: str, table: ArrayLike) -> Network:
    """Define a discrete chance node by a CPT.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    table
        An array with the axes (*parents, node), or a list of rows with the last parent changing
        fastest.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the node is not a discrete chance node, or `table` has the wrong shape or a negative or
        non-finite entry.
    """
    node = network[name]
    if node.kind != "chance" or node.is_continuous:
        node_type = "continuous" if node.is_continuous else node.kind
        raise ModelError(f"{name!r} is a {node_type} node, and has no table of probabilities.")
    return network.with_nodes(_with_table(node, network.get_cpt_shape(node), table))


def _with_table(node: Node, shape: Sequence[int], table: ArrayLike) -> Node:
    values = CPT(table).values
    if values.shape == (math.prod(shape[:-1]), shape[-1]):
        values = values.reshape(shape)
    keeps_counts = node.has_cpt and values.shape == tuple(shape)
    cpt = node.cpt.with_rows(values) if keeps_counts else CPT(values)
    return replace(node, definition=cpt, unreviewed_mask=unreviewed_rows.NONE)


def set_scale(network: Network, name: str, scale: Scale | None) -> Network:
    """Set the numeric values or intervals of a node's states.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    scale
        A value or interval for each state, or None to remove them.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `scale` does not have one entry for each state.
    """
    return network.with_nodes(replace(network[name], scale=scale))


def lock(network: Network, *names: str, locked: bool = True) -> Network:
    """Lock nodes, so that learning keeps their parents and parameters.

    Parameters
    ----------
    network
        The network to edit.
    *names
        The nodes' names.
    locked
        If False, unlock the nodes instead.

    Returns
    -------
    Network
        The edited network.
    """
    return network.with_nodes(*(replace(network[name], is_locked=locked) for name in names))


def rename_node(network: Network, old: str, new: str) -> Network:
    """Rename a node, and update the arcs, notes and formulas that refer to it.

    Parameters
    ----------
    network
        The network to edit.
    old, new
        The node's current and new name.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `new` is blank or in use.
    """
    node_id = network.get_node(old).id
    children = set(network.children[old])
    children.update(child for parent, child, _ in network.temporal_arcs if parent == old)

    nodes = []
    for node in network.nodes:
        new_node = with_parents_renamed(node, {old: new}) if node.name in children else node
        if node.id == node_id:
            new_node = replace(new_node, name=new)
        nodes.append(new_node)
    return Network(nodes, network.name, network.notes)


def with_parents_renamed(node: Node, new_names: Mapping[str, str]) -> Node:
    """Return `node` with its parents, at every lag, renamed by `new_names` (old to new)."""
    if node.transition:
        replacements = {
            parent: parent._replace(name=new_names[parent.name])
            for parent in node.transition.parents
            if parent.name in new_names
        }
        node = replace(node, transition=node.transition.with_parents_replaced(replacements))
    return replace(
        node,
        parents=tuple(new_names.get(parent, parent) for parent in node.parents),
        definition=node.definition.with_parents_renamed(
            {parent: new_names[parent] for parent in node.parents if parent in new_names}
        ),
        arc_notes={new_names.get(parent, parent): note for parent, note in node.arc_notes.items()},
    )


def get_child_variants(network: Network, parent: str, child: str) -> list[Node]:
    """Return the variants of `child` that hold an arc from `parent`, which may have a lag."""
    node = network[network.resolve_name(child).name]
    if network.resolve_name(parent).lag:
        return [network.get_transition_variant(node)]
    return [node, network.get_transition_variant(node)] if node.transition else [node]


def check_arc(network: Network, parent: str, child: str) -> None:
    """Raise the error that adding the arc parent -> child would raise, if there is one."""
    parent_node = network[parent]
    parent_ref = parent_node.ref
    child = network[child].ref.name
    if not parent_ref.lag and (path := network.find_directed_path(child, parent_ref.name)):
        raise CycleError([parent_ref.name, *path])
    check_arc_node_types(network[parent_ref.name], network[child])
    for variant in get_child_variants(network, parent, child):
        if parent_ref in variant.parent_refs:
            raise ModelError(f"There is already an arc from {parent!r} to {child!r}.")
        shape = (len(parent_node.states), *network.get_cpt_shape(variant))
        variant.definition.check_size(child, shape)


def can_be_parent(network: Network, parent: str, child: str) -> bool:
    """Return whether `parent` is discrete, and an arc from it to `child` would close no cycle."""
    child = network.resolve_name(child).name
    return bool(network[parent].states) and not network.find_directed_path(child, parent)


def add_arc(network: Network, parent: str, child: str, lag: int = 0) -> Network:
    """Add an arc that has no effect yet, so that no posterior changes.

    Parameters
    ----------
    network
        The network to edit.
    parent, child
        The names of the nodes at the two ends.
    lag
        The number of time slices by which `parent` precedes `child`. With a lag above 0, the two
        can be the same node, and `child` gets a separate definition for the later slices.

    Returns
    -------
    Network
        The edited network, in which the child's rows are marked as unreviewed.

    Raises
    ------
    CycleError
        If the arc would close a directed cycle.
    ModelError
        If the arc exists, `lag` is out of range, or the kinds of the nodes allow no such arc.
    """
    if lag not in range(MAX_LAG + 1):
        raise ModelError(f"An arc can reach back from 0 to {MAX_LAG} slices.")
    parent_node = network[VariableRef(parent, int(lag)) if lag else parent]
    check_arc(network, parent_node.name, child)
    variants = get_child_variants(network, parent_node.name, child)
    return network.with_nodes(*(with_parent(variant, parent_node) for variant in variants))


def set_arc_lag(network: Network, parent: str, child: str, lag: int) -> Network:
    """Change the lag of the arc from `parent`, which is a lagged name such as 'Rain(t-1)'."""
    if not 1 <= lag <= MAX_LAG:
        raise ModelError(f"The lag of a temporal arc must be from 1 to {MAX_LAG}.")
    node = network[network.resolve_name(child).name]
    old_ref = network.resolve_name(parent)
    if not (old_ref.lag and node.transition and old_ref in node.transition.parents):
        raise ModelError(f"There is no arc with a lag from {parent!r} to {child!r}.")
    transition = node.transition.with_parents_replaced({old_ref: old_ref._replace(lag=lag)})
    return network.with_nodes(replace(node, transition=transition))


def with_parent(node: Node, parent: Node) -> Node:
    """Return `node` with one more parent, the last, which has no effect on it."""
    return replace(
        node,
        parents=(*node.parents, parent.name),
        temporal_refs={**node.temporal_refs, **parent.temporal_refs},
        definition=node.definition.with_parent_added(len(parent.states)),
        unreviewed_mask=_get_full_unreviewed_mask(node),
    )


def with_parents_appended(node: Node, parents: Sequence[Node]) -> Node:
    """Return `node` with more `parents`. The caller must give it a definition over all of them."""
    return replace(
        node,
        parents=(*node.parents, *(parent.name for parent in parents)),
        temporal_refs={**member.temporal_refs for member in (node, *parents)},
    )


def remove_arc_by_conditioning(network: Network, parent: str, child: str, state: str) -> Network:
    """Remove parent -> child, keeping the child's rows for one `state` of the parent."""
    state_index = network[parent].get_state_index(state)
    variants = []
    for variant in get_child_variants(network, parent, child):
        family = network.get_family_domains(variant)
        axis = get_parent_axis(variant, parent)
        definition = variant.definition.with_parent_fixed(family, axis, state_index)
        variants.append(without_parent(variant, parent, definition))
    return network.with_nodes(*variants)


def get_parent_axis(node: Node, parent: str) -> int:
    """Return the index of `parent` in `node.parents`. Raise `ModelError` if it is absent."""
    if parent not in node.parents:
        raise ModelError(f"There is no arc from {parent!r} to {node.name!r}.")
    return node.parents.index(parent)


def without_parent(node: Node, parent: str, definition: Definition) -> Node:
    """Return `node` without `parent`, and with a `definition` over the remaining parents."""
    return replace(
        node,
        parents=tuple(other for other in node.parents if other != parent),
        definition=definition,
        unreviewed_mask=_get_full_unreviewed_mask(node),
        arc_notes={other: note for other, note in node.arc_notes.items() if other != parent},
    )


def get_arc_note(network: Network, parent: str, child: str) -> str:
    """Return the note on the arc parent -> child, or an empty string."""
    return get_child_variants(network, parent, child)[0].arc_notes.get(parent, "")


def set_arc_note(network: Network, parent: str, child: str, note: str) -> Network:
    """Set the note on the arc parent -> child. An empty `note` removes it."""
    node = get_child_variants(network, parent, child)[0]
    get_parent_axis(node, parent)  # Raises if there is no such arc.
    notes = {**node.arc_notes, parent: note}
    non_empty_notes = {name: text for name, text in notes.items() if text}
    return network.with_nodes(replace(node, arc_notes=non_empty_notes))


def reorder_parents(network: Network, name: str, parents: Sequence[str]) -> Network:
    """Reorder a node's parents, without changing its distribution.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    parents
        The current parents, in the new order.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `parents` does not list each parent once.
    """
    node = network[name]
    if sorted(parents) != sorted(node.parents):
        raise ModelError(f"List each parent of {name!r} once: {', '.join(node.parents)}.")
    axes = [node.parents.index(parent) for parent in parents]
    definition = node.definition.with_parents_reordered(axes)
    mask = unreviewed_rows.transpose_mask(
        node.unreviewed_mask, network.get_cpt_shape(node)[:-1], axes
    )
    return network.with_nodes(
        replace(node, parents=tuple(parents), definition=definition, unreviewed_mask=mask)
    )


def apply_state_change(
    network: Network, name: str, change: StateChange, parent_weights: Mapping[str, FloatArray]
) -> Network:
    """Change a node's states, and update its definition and those of its children.

    Where states merge, a child's rows are averaged by `parent_weights[child]`, or else equally.
    """
    node = network.get_node(name)
    if change.before != node.states:
        raise ModelError(f"The change starts from other states than those that {name!r} has now.")
    if not node.states:
        raise ModelError(f"{name!r} has no states.")
    if not change.after:
        raise ModelError(f"{name!r} needs at least one state.")
    affected_variants = [
        variant
        for variant in network.node_variants
        if any(ref.name == name for ref in (variant.ref, *variant.parent_refs))
    ]

    # State names such as 'yes' and 'no' imply a scale. If a definition uses that scale and the new
    # names imply none, it is made explicit first.
    loses_implied_scale = (
        not node.scale
        and change.is_permutation
        and not Scale.from_state_names(change.after)
        and node.domain.effective_scale is not None
    )
    if loses_implied_scale and any(
        variant.definition.uses_scale(network.get_family_domains(variant), name)
        for variant in affected_variants
    ):
        network = set_scale(network, name, node.domain.effective_scale)
        return apply_state_change(network, name, change, parent_weights)

    new_variants = [
        _apply_state_change_to_node(
            network, variant, name, change, parent_weights.get(variant.name)
        )
        for variant in affected_variants
    ]
    return network.with_nodes(*new_variants)


def _apply_state_change_to_node(
    network: Network, node: Node, name: str, change: StateChange, weights: FloatArray | None
) -> Node:
    """Return `node` after a change to the states of the node `name`.

    In a transition variant, `name` can be both the node itself and several lagged parents.
    """
    family = network.get_family_domains(node)
    shape = list(family.shape)
    definition = node.definition
    mask = node.unreviewed_mask
    preserves_meaning = _preserves_meaning(node, change)

    axes = [axis for axis, parent in enumerate(node.parent_refs) if parent.name == name]
    for axis in axes:
        if definition.has_row_per_configuration:
            mask = unreviewed_rows.remap_mask(mask, shape[:-1], axis, change)
        elif not preserves_meaning:
            mask = _get_full_unreviewed_mask(node)
        shape[axis] = len(change.after)
        definition.check_size(node.name, shape)
        definition = definition.with_parent_state_change(family, axis, change, weights)
    if node.ref.name != name:
        return replace(node, definition=definition, unreviewed_mask=mask)

    definition.check_size(name, (*shape[:-1], len(change.after)))
    return replace(
        node,
        states=change.after,
        fault_states=frozenset(change.map_states(node.fault_states)),
        scale=node.scale.with_state_change(change) if node.scale else None,
        definition=definition.with_state_change(family, change),
        unreviewed_mask=mask if preserves_meaning else _get_full_unreviewed_mask(node),
    )


def _preserves_meaning(node: Node, change: StateChange) -> bool:
    """Return whether `change` only renames states, or reorders them where order is irrelevant."""
    keeps_order = list(change.source_indices) == sorted(change.source_indices)
    return change.is_permutation and (keeps_order or not node.definition.depends_on_state_order)


def _get_full_unreviewed_mask(node: Node) -> bytes:
    """Return the mask that flags every row of `node`. A decision has no rows."""
    return unreviewed_rows.NONE if node.kind == "decision" else unreviewed_rows.ALL
