"""Arc reversal and node absorption."""

from dataclasses import replace

from bnstudio.core.errors import CycleError, ModelError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT, normalise_rows
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.model.edits import structure
from bnstudio.core.model.edits.cpt_rows import find_definition_error
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.transforms.axes import align_axes
from bnstudio.core.transforms.marginalisation import marginalise_parents, remove_nodes
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray


def reverse_arc(network: Network, parent: str, child: str) -> Network:
    """Reverse an arc by Bayes' rule, keeping the joint distribution.

    Each of the two nodes gains the other's parents, and is then defined by a CPT.

    Parameters
    ----------
    network
        The network to edit.
    parent, child
        The names of two discrete chance nodes, with an arc from `parent` to `child`.

    Returns
    -------
    Network
        The edited network, with an arc from `child` to `parent`.

    Raises
    ------
    CycleError
        If another directed path leads from `parent` to `child`.
    ModelError
        If there is no such arc, or either node is not a discrete chance node, has a temporal
        parent or has an invalid definition.
    LimitError
        If the new CPT would be too large.
    """
    _check_arc_is_reversible(network, parent, child)
    parent_node = network[parent]
    child_node = network[child]
    _check_bayes_rule_applies(network, parent_node)
    _check_bayes_rule_applies(network, child_node)

    shared_parents = _merge_parents(parent_node, child_node, excluded=parent)
    scope = (*shared_parents, child, parent)
    limits.check_cpt_shape(parent, (len(network[name].states) for name in scope))
    joint = _align_cpt(network, parent_node, scope) * _align_cpt(network, child_node, scope)

    child_notes = dict(child_node.arc_notes)
    parent_notes = dict(parent_node.arc_notes)
    if parent in child_notes:
        parent_notes[child] = child_notes.pop(parent)

    unreviewed_mask = _merge_unreviewed_masks(parent_node, child_node)
    new_parent = replace(
        child_node,
        parents=shared_parents,
        definition=CPT(joint.sum(axis=-1)),
        arc_notes=child_notes,
        unreviewed_mask=unreviewed_mask,
    )
    new_child = replace(
        parent_node,
        parents=(*shared_parents, child),
        definition=CPT(normalise_rows(joint)),
        arc_notes=parent_notes,
        unreviewed_mask=unreviewed_mask,
    )
    return network.with_nodes(new_parent, new_child)


def flip_arc(network: Network, parent: str, child: str) -> Network:
    """Reverse an arc without adding any other, which in general changes the joint distribution.

    `parent` is marginalised out of the definition of `child`, and the opposite arc is added. The
    arc keeps its note.

    Parameters
    ----------
    network
        The network to edit.
    parent, child
        The names of two nodes, with an arc from `parent` to `child`.

    Returns
    -------
    Network
        The edited network, with an arc from `child` to `parent`.

    Raises
    ------
    CycleError
        If another directed path leads from `parent` to `child`.
    ModelError
        If there is no such arc, it is temporal, or the opposite arc is not allowed.
    """
    _check_arc_is_reversible(network, parent, child)
    note = network[child].arc_notes.get(parent, "")
    network = marginalise_parents(network, [(parent, child)])
    network = structure.add_arc(network, child, parent)
    return structure.set_arc_note(network, child, parent, note)


def absorb_node(network: Network, *names: str) -> Network:
    """Remove chance nodes, keeping the joint distribution of the other nodes.

    The arcs to a node's chance children are reversed, so that those gain its parents, and the node
    is marginalised out of its utility children.

    Parameters
    ----------
    network
        The network to edit.
    *names
        The names of discrete chance nodes, which are absorbed in this order.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If a node is not a discrete chance node, has temporal arcs or is a parent of a decision,
        or if `reverse_arc` rejects one of its arcs.
    LimitError
        If a new CPT would be too large.
    """
    for name in names:
        _check_node_is_absorbable(network, name)

        # In topological order, no other path leads to the child, so no reversal creates a cycle.
        for child in sorted(network.children[name], key=network.topological_order.index):
            if network[child].kind == "chance":
                network = reverse_arc(network, name, child)

        utility_nodes = [
            _marginalise_utility_parent(network, network[child], name)
            for child in network.children[name]
        ]
        network = remove_nodes(network.with_nodes(*utility_nodes), [name])
    return network


def _check_arc_is_reversible(network: Network, parent: str, child: str) -> None:
    if network.resolve_name(parent).lag:
        raise ModelError("A temporal arc cannot be reversed.")
    structure.get_parent_axis(network[child], parent)  # Raises if there is no such arc.

    for other_parent in network[child].parents:
        if other_parent == parent:
            continue
        if path := network.find_directed_path(parent, other_parent):
            raise CycleError([*path, child, parent])


def _check_bayes_rule_applies(network: Network, node: Node) -> None:
    if node.kind != "chance":
        raise ModelError(f"Bayes' rule needs two chance nodes, and {node.name!r} is a {node.kind}.")
    if node.is_continuous or node.transition:
        raise ModelError(
            "Bayes' rule is applied only to discrete nodes without temporal parents, "
            f"unlike {node.name!r}."
        )
    _check_definition(network, node.name)


def _check_node_is_absorbable(network: Network, name: str) -> None:
    node = network[name]
    if node.kind != "chance":
        raise ModelError(f"Only a chance node can be absorbed, and {name!r} is a {node.kind}.")

    has_temporal_arcs = any(name in (parent, child) for parent, child, _ in network.temporal_arcs)
    if node.is_continuous or has_temporal_arcs:
        raise ModelError(f"{name!r} cannot be absorbed: it is continuous or has temporal arcs.")

    for child in network.children[name]:
        if network[child].kind == "decision":
            raise ModelError(f"{name!r} cannot be absorbed: the decision {child!r} observes it.")


def _check_definition(network: Network, name: str) -> None:
    if error_message := find_definition_error(network, name):
        raise ModelError(f"Fix {name!r} first. {error_message}")


def _marginalise_utility_parent(network: Network, utility_node: Node, parent: str) -> Node:
    """Replace `parent` by its own parents, with the utilities' expectation over its states.

    This is exact only if all the children of `parent` are utility nodes.
    """
    _check_definition(network, parent)
    parent_node = network[parent]
    new_parents = _merge_parents(utility_node, parent_node, excluded=parent)
    scope = (*new_parents, parent)
    limits.check_cpt_shape(utility_node.name, (len(network[name].states) for name in scope))

    utilities = network.compute_utilities(utility_node.name)
    utilities = align_axes(utilities, utility_node.parents, scope)
    expected_utilities = (utilities * _align_cpt(network, parent_node, scope)).sum(axis=-1)
    return replace(
        structure.without_parent(utility_node, parent, UtilityTable(expected_utilities)),
        parents=new_parents,
        unreviewed_mask=_merge_unreviewed_masks(utility_node, parent_node),
    )


def _merge_parents(first: Node, second: Node, excluded: str) -> tuple[str, ...]:
    """Return the union of two nodes' parents, in order, without `excluded`."""
    unique_parents = dict.fromkeys((*first.parents, *second.parents))
    return tuple(name for name in unique_parents if name != excluded)


def _merge_unreviewed_masks(first: Node, second: Node) -> bytes:
    """Return the mask of a definition that is computed from those of two nodes."""
    if first.unreviewed_mask or second.unreviewed_mask:
        return unreviewed_rows.ALL
    return unreviewed_rows.NONE


def _align_cpt(network: Network, node: Node, scope: tuple[str, ...]) -> FloatArray:
    """Return P(node | parents) as an array that broadcasts over `scope`."""
    return align_axes(network.table(node.name).probabilities, (*node.parents, node.name), scope)
