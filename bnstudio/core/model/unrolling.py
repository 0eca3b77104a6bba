"""The expansion of a dynamic Bayesian network into a static one."""

from dataclasses import replace

from bnstudio.core.errors import ModelError
from bnstudio.core.model.decisions import decision_order
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.edits.structure import with_parents_renamed
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.variable_ref import format_slice_name
from bnstudio.core.utils import limits


def unroll(network: Network, slices: int) -> Network:
    """Expand a dynamic Bayesian network into a static one, with nodes named as in 'Rain[3]'.

    A node has its first definition until all of its lagged parents exist, and then its transition
    model. The decisions of each slice come after those of the previous slice.

    Parameters
    ----------
    network
        The network to expand.
    slices
        The number of time slices.

    Returns
    -------
    Network
        A copy of each node for each slice, in the order of the slices.

    Raises
    ------
    ModelError
        If `slices` is less than 1.
    LimitError
        If the result would have too many nodes.
    """
    if slices < 1:
        raise ModelError("There must be at least one slice.")
    limits.check_node_count(slices * len(network))

    decision_indices = {name: index for index, name in enumerate(decision_order(network))}
    nodes = []
    for slice_index in range(slices):
        for node in network.nodes:
            copy = _copy_into_slice(network, node, slice_index)
            if node.name in decision_indices:
                rank = slice_index * len(decision_indices) + decision_indices[node.name]
                copy = replace(copy, definition=DecisionDefinition(rank))
            nodes.append(copy)
    return Network(nodes, network.name, network.notes)


def _copy_into_slice(network: Network, node: Node, slice_index: int) -> Node:
    variant = network.get_variant_for_slice(node, slice_index)
    parent_names = {
        name: format_slice_name(ref.name, slice_index - ref.lag)
        for name, ref in zip(variant.parents, variant.parent_refs, strict=True)
    }
    copy = replace(
        variant,
        name=format_slice_name(node.name, slice_index),
        id=format_slice_name(node.id, slice_index),
        title=format_slice_name(node.title, slice_index) if node.title else "",
        transition=None,
        temporal_refs=frozendict(),
    )
    return with_parents_renamed(copy, parent_names)
