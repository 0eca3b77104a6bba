"""Lowering: the conversion of any network to one of CPTs, which inference and learning require."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bnstudio.core.errors import DefinitionError, ModelError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.formatting import make_unique_name

_MAX_LEARNING_CPT_CELLS = 2**16
"""A chain's links are latent variables, so learning uses one only for a CPT above this size."""


def lower_network(
    network: Network, max_cells: int = 0, *, keep_continuous: bool = False
) -> Network:
    """Return the first slice of `network`, with a CPT for each discrete node.

    Utilities are dropped, and so are continuous nodes unless `keep_continuous` is set. A decision
    becomes a uniform root. A noisy-MAX becomes a chain if its CPT would exceed both `max_cells`
    and the size of the chain; the auxiliary links follow all other nodes. A definition that cannot
    be evaluated becomes an invalid CPT. Every converted node is locked.
    """
    if network.is_temporal:
        network = network.extract_ancestral_subnetwork(network)
    if all(node.has_cpt for node in network.nodes):
        return network
    unchained_nodes = (node for node in network.nodes if not _is_chained(network, node, max_cells))
    _check_expansion(network, unchained_nodes)

    nodes = []
    auxiliary_links: list[Node] = []
    for node in network.nodes:
        if node.has_cpt or (node.is_continuous and keep_continuous):
            nodes.append(node)
        elif node.kind == "decision":
            nodes.append(with_locked_cpt(node, CPT.create_uniform([len(node.states)]), ()))
        elif _is_chained(network, node, max_cells):
            *earlier_links, last_link = _build_chain(network, node)
            nodes.append(last_link)
            auxiliary_links += earlier_links
        elif node.states:
            try:
                cpt = network.table(node.name)
            except DefinitionError:
                cpt = CPT.create_invalid(network.get_cpt_shape(node))
            nodes.append(with_locked_cpt(node, cpt, node.parents))
    return Network([*nodes, *auxiliary_links], network.name, network.notes)


def lower_for_learning(network: Network) -> Network:
    """Lower `network` for learning, keeping its continuous nodes and transition models.

    A decision is kept only if a chance node depends on it, and then keeps its parents.
    """
    if network.is_temporal:
        return tabulate_definitions(network)
    lowered = lower_network(network, _MAX_LEARNING_CPT_CELLS, keep_continuous=True)
    if lowered is network:
        return network

    chance_names = (node.name for node in network.nodes if node.kind == "chance")
    kept_names = network.find_ancestral_set(chance_names)
    decisions = [
        node for node in network.nodes if node.kind == "decision" and node.name in kept_names
    ]
    for node in decisions:
        limits.check_cpt_shape(node.name, network.get_cpt_shape(node))

    uniform_decisions = []
    for node in decisions:
        cpt = CPT.create_uniform(network.get_cpt_shape(node))
        uniform_decisions.append(with_locked_cpt(node, cpt, node.parents))
    lowered = lowered.with_nodes(*uniform_decisions)
    return lowered.extract_ancestral_subnetwork(
        name for name in lowered if name in kept_names or name not in network
    )


def tabulate_definitions(network: Network) -> Network:
    """Return a dynamic Bayesian network with a locked CPT for every other discrete definition."""
    if network.is_influence_diagram:
        raise ModelError(
            "A dynamic Bayesian network that has decisions or utilities must be unrolled first."
        )
    _check_expansion(network, network.node_variants)

    tabulated_variants = [
        replace(
            variant,
            definition=network.table(variant.name),
            is_locked=True,
            unreviewed_mask=unreviewed_rows.NONE,
        )
        for variant in network.node_variants
        if variant.states and not variant.has_cpt
    ]
    if not tabulated_variants:
        return network

    # A transition model has no lock of its own, so its node is locked.
    nodes = (network[variant.ref.name] for variant in tabulated_variants)
    locked_nodes = [replace(node, is_locked=True) for node in nodes if not node.is_locked]
    return network.with_nodes(*locked_nodes, *tabulated_variants)


def restore_definitions(original: Network, learned: Network) -> Network:
    """Return `original` with its learnable nodes from `learned`, undoing `lower_for_learning`."""
    fixed_names = {
        node.ref.name for node in original.node_variants if not node.definition.is_learnable
    }
    link_names = lower_for_learning(original).keys() - original.keys()
    skipped_names = fixed_names | link_names
    return original.with_nodes(*(node for node in learned.nodes if node.name not in skipped_names))


def with_locked_cpt(node: Node, table: CPT, parents: tuple[str, ...]) -> Node:
    """Return a locked copy of `node` that is defined by `table` over `parents`."""
    return replace(
        node,
        definition=table,
        parents=parents,
        arc_notes={},
        is_locked=True,
        unreviewed_mask=unreviewed_rows.NONE,
    )


def _is_chained(network: Network, node: Node, max_cells: int) -> bool:
    """Return whether `node` is lowered to a chain instead of one CPT."""
    if not node.definition.is_decomposable:
        return False
    shape = network.get_cpt_shape(node)
    return math.prod(shape) > max(max_cells, sum(shape) * shape[-1] ** 2)


def _check_expansion(network: Network, nodes: Iterable[Node]) -> None:
    """Raise `LimitError`, before any table is computed, if those of `nodes` are too large."""
    cell_count = 0
    for node in nodes:
        if node.kind == "chance" and node.states and not node.has_cpt:
            shape = network.get_cpt_shape(node)
            limits.check_cpt_shape(node.name, shape, "")
            cell_count += math.prod(shape)
    limits.check_computed_cpt_cells(cell_count)


def _build_chain(network: Network, node: Node) -> Iterator[Node]:
    """Yield the links of a decomposed node. Each depends on the previous link and one parent."""
    previous_link: tuple[str, ...] = ()
    tables = node.definition.build_chain_cpts()
    for link_number, (parent, table) in enumerate(zip(node.parents, tables, strict=True), 1):
        link = with_locked_cpt(node, CPT(table), (*previous_link, parent))
        if link_number < len(node.parents):
            name = make_unique_name(f"{node.name} (up to cause {link_number})", network)
            link = replace(link, name=name, title="", notes="", id=f"{node.id}/{link_number}")
        yield link
        previous_link = (link.name,)
