"""Removing parents and merging states, with the affected rows averaged by prior probability."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.model.edits import structure
from bnstudio.core.model.edits.cpt_rows import find_definition_error
from bnstudio.core.model.lowering import lower_network, with_locked_cpt
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.model.variable_ref import VariableRef, parse_suffix
from bnstudio.core.utils.array_types import FloatArray
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.inference.hybrid.densities import Density
lazy from bnstudio.core.inference.priors import infer_joint_prior


def compute_joint_prior(network: Network, names: Sequence[str]) -> FloatArray:
    """Return P(names) without evidence, with an axis for each name. Decisions are uniformly random.

    Raises
    ------
    ModelError
        If one of the nodes or their ancestors has an invalid definition.
    """
    if invalid_names := _find_invalid_ancestors(network, names):
        raise ModelError(
            f"This edit needs a prior probability that depends on {invalid_names[0]!r}. Fix that "
            f"node first. {find_definition_error(network, invalid_names[0])}"
        )

    network = lower_network(network.extract_ancestral_subnetwork(names))
    if any(network[name].parents for name in names):
        return infer_joint_prior(network, names)

    # Root nodes are independent, so this common case does not import the inference modules.
    joint = np.ones(())
    for name in names:
        joint = np.multiply.outer(joint, network[name].cpt.probabilities)
    return joint


def compute_prior_density(network: Network, name: str) -> Density:
    """Return the marginal density of a continuous node without evidence."""
    subnetwork = network.extract_ancestral_subnetwork([name])
    engine = Engine(lower_network(subnetwork, keep_continuous=True))
    return engine.query().density(name)


def marginalise_parents(network: Network, arcs: Iterable[tuple[str, str]]) -> Network:
    """Remove `arcs`, averaging each child's rows by P(removed parents | remaining parents)."""
    removed_parents: dict[str, list[str]] = {}
    for parent, child in dict.fromkeys(arcs):
        for variant in structure.get_child_variants(network, parent, child):
            removed_parents.setdefault(variant.name, []).append(parent)

    # A first slice's node must be replaced before its transition variant.
    child_names = sorted(removed_parents, key=lambda name: network[name].ref.is_transition)
    children = [
        _without_parents(network, network[name], removed_parents[name]) for name in child_names
    ]
    return network.with_nodes(*children)


def remove_arc(network: Network, parent: str, child: str, keep: str | None = None) -> Network:
    """Remove the arc parent -> child.

    Parameters
    ----------
    network
        The network to edit.
    parent
        The parent's name, or a name such as 'Rain(t-1)' for an arc with a lag.
    child
        The child's name.
    keep
        The state of `parent` whose rows the child keeps. If None, the child's rows are averaged
        over the parent's states, weighted by their probability.

    Returns
    -------
    Network
        The edited network, in which the child's rows are marked as unreviewed.

    Raises
    ------
    ModelError
        If there is no such arc.
    """
    # A node can be named like a lagged parent. The text means the lag if only that arc exists.
    child_variant = network.get_last_variant(network[network[child].ref.name])
    parent_ref = parse_suffix(parent)
    if (
        parent not in child_variant.parents
        and parent_ref.lag
        and parent_ref in child_variant.parent_refs
    ):
        parent = parent_ref.format_name(network)

    if keep is None:
        return marginalise_parents(network, [(parent, child)])
    return structure.remove_arc_by_conditioning(network, parent, child, keep)


def remove_nodes(network: Network, names: Collection[str]) -> Network:
    """Remove nodes, and marginalise each out of its remaining children.

    Parameters
    ----------
    network
        The network to edit.
    names
        The names of the nodes to remove.

    Returns
    -------
    Network
        The edited network. Each child's rows are averaged by the probability of the removed
        parents given the remaining ones.

    Raises
    ------
    ModelError
        If there is no such node, or those probabilities depend on an invalid definition.
    """
    removed_names = {network.get_node(name).name for name in names}
    outgoing_arcs = [
        (parent, child)
        for parent, child in network.arcs
        if parent in removed_names and child not in removed_names
    ]
    outgoing_arcs += [
        (VariableRef(parent, lag).format_name(network), child)
        for parent, child, lag in network.temporal_arcs
        if parent in removed_names and child not in removed_names
    ]

    network = marginalise_parents(network, outgoing_arcs)
    remaining_nodes = (node for node in network.nodes if node.name not in removed_names)
    return Network(remaining_nodes, network.name, network.notes)


def build_root_node(network: Network, name: str) -> Node:
    """Return a copy of a node without parents, whose distribution is the node's prior marginal.

    A continuous node keeps its mean and variance. A discrete one is locked, and its CPT is invalid
    if its prior depends on an invalid definition.
    """
    node = replace(network[name], transition=None)
    if node.is_continuous:
        return replace(
            node,
            parents=(),
            arc_notes={},
            definition=LinearGaussian(_compute_prior_moments(network, name)),
            unreviewed_mask=unreviewed_rows.NONE,
        )

    if _find_invalid_ancestors(network, [name]):
        cpt = CPT.create_invalid([len(node.states)])
    else:
        cpt = CPT(compute_joint_prior(network, [name]))
    return with_locked_cpt(node, cpt, ())


def change_node_states(network: Network, name: str, change: StateChange) -> Network:
    """Add, rename, reorder, merge or remove a node's states.

    Each child's rows for merged states are averaged by their prior probability.
    """
    if len(change.after) != len(change.before):
        network = _fill_reachable_zero_rows(network, name)
    if not change.has_merges:
        return structure.apply_state_change(network, name, change, {})

    weights_by_child = {}
    for child_name in network.children[name]:
        child = network[child_name]
        family = network.get_family_domains(child)
        if child.definition.depends_on_parent(family, child.parents.index(name)):
            scope = child.parents if child.definition.needs_parent_joint else (name,)
            weights_by_child[child.name] = compute_joint_prior(network, scope)
    return structure.apply_state_change(network, name, change, weights_by_child)


def _fill_reachable_zero_rows(network: Network, name: str) -> Network:
    """Replace a CPT's rows of zeros by uniform rows, where their parent configuration can occur.

    Inference treats such a row as uniform, so a change in the number of states would otherwise
    change the beliefs.
    """
    node = network[name]
    if not node.has_cpt or node.cpt.row_sums.all():
        return network

    should_fill = node.cpt.row_sums == 0
    if not _find_invalid_ancestors(network, node.parents):
        should_fill &= compute_joint_prior(network, node.parents).ravel() > 0
    rows = np.where(should_fill[:, None], 1 / len(node.states), node.cpt.rows)
    return structure.set_table(network, name, rows)


def _find_invalid_ancestors(network: Network, names: Sequence[str]) -> list[str]:
    """Return those of `names` and their ancestors whose definitions are invalid, sorted."""
    return sorted(
        name for name in network.find_ancestral_set(names) if find_definition_error(network, name)
    )


def _compute_prior_moments(network: Network, name: str) -> FloatArray:
    """Return the prior mean and variance of a continuous node."""
    prior = compute_prior_density(network, name)
    return np.array([prior.mean, prior.sd**2])


def _without_parents(network: Network, node: Node, removed_parents: Sequence[str]) -> Node:
    """Marginalise `removed_parents` out of `node`. Inference runs only if the weights matter."""
    family = network.get_family_domains(node)
    weighted_parents = {
        parent
        for parent in removed_parents
        if node.definition.depends_on_parent(family, structure.get_parent_axis(node, parent))
    }
    if node.ref.is_transition:
        # The parents' distribution differs from slice to slice, so the average is unweighted.
        weighted_parents = set()

    parent_joint = None
    if weighted_parents and node.definition.needs_parent_joint:
        parent_joint = compute_joint_prior(network, node.parents)

    for parent in removed_parents:
        weights = parent_joint
        if parent in weighted_parents and network[parent].is_continuous:
            weights = _compute_prior_moments(network, parent)
        elif parent in weighted_parents and not node.definition.needs_parent_joint:
            weights = compute_joint_prior(network, [parent])

        axis = structure.get_parent_axis(node, parent)
        family = network.get_family_domains(node)
        definition = node.definition.with_parent_marginalised(family, axis, weights)
        node = structure.without_parent(node, parent, definition)
        if parent_joint is not None:
            parent_joint = parent_joint.sum(axis)
    return node
