"""Edits that set a node's definition. Any node that the definition refers to becomes a parent."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnstudio.core.errors import ModelError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.decisions import create_last_decision
from bnstudio.core.model.definitions.base import Definition
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.formula.name_resolution import find_state_references
from bnstudio.core.model.definitions.linear_gaussian import (
    INTERCEPT_COLUMN,
    LearnableParameters,
    LinearGaussian,
)
from bnstudio.core.model.definitions.noisy_max import NoisyMax, compute_strength_order
from bnstudio.core.model.definitions.ranked import Aggregation, Ranked
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.model.edits import structure
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import find_off_state_index
from bnstudio.core.model.variable_ref import parse_suffix
from bnstudio.core.utils.array_types import FloatArray

CauseEffect = float | Sequence[float] | Mapping[str, float]
"""The probability of the strongest state, or of each state, or of some states by name."""


def set_definition(
    network: Network, name: str, definition: Definition, parents: Iterable[str] = ()
) -> Network:
    """Give node `name` a `definition` over its parents, followed by the new ones in `parents`.

    A new parent in the node's own slice is also added, without effect, to its other variant.
    """
    old_variant = network[name]
    new_parents = _get_new_parents(network, old_variant, parents)
    variant = structure.with_parents_appended(old_variant, new_parents)
    variant = replace(variant, definition=definition, unreviewed_mask=unreviewed_rows.NONE)
    definition.check_size(name, network.get_cpt_shape(variant))

    node = network[variant.ref.name]
    same_slice_parents = [parent for parent in new_parents if not parent.temporal_refs]
    if variant.ref.is_transition:
        node = reduce(structure.with_parent, same_slice_parents, node)
        return network.with_nodes(node, variant)
    if node.transition:
        transition_variant = network.get_transition_variant(node)
        transition_variant = reduce(structure.with_parent, same_slice_parents, transition_variant)
        return network.with_nodes(variant, transition_variant)
    return network.with_nodes(variant)


def _get_new_parents(network: Network, child: Node, names: Iterable[str]) -> list[Node]:
    """Return the nodes for those `names` that are not yet parents. Raise if one is ambiguous."""
    new_names = [name for name in dict.fromkeys(names) if name not in child.parents]
    if child.ref.is_transition:
        for name in filter(network.__contains__, new_names):
            ref = parse_suffix(name)
            if ref.lag and ref.name in network:
                raise ModelError(
                    f"The parent {name!r} of {child.name!r} is ambiguous: it is a node's name, and "
                    f"also {ref.name!r} with lag {ref.lag}. For the node, add its arc first. For "
                    f"the lag, write {ref.format_name(network)!r}."
                )
    return [network[name] for name in new_names]


def add_continuous(network: Network, name: str, parents: Sequence[str] = ()) -> Network:
    """Add a continuous node, which is standard normal until `set_gaussian` defines it.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    parents
        The names of existing discrete or continuous nodes. They have no effect yet.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `name` is in use, or a parent is a utility.
    """
    node = Node(name, (), (), LinearGaussian([0, 1]), unreviewed_mask=unreviewed_rows.ALL)
    for parent in parents:
        node = structure.with_parent(node, network[parent])
    return network.with_nodes(node)


def set_gaussian(
    network: Network,
    name: str,
    mean: ArrayLike | None = None,
    sd: ArrayLike | None = None,
    weights: Mapping[str, ArrayLike] | None = None,
    *,
    variance: ArrayLike | None = None,
    learnable_parameters: LearnableParameters | None = None,
) -> Network:
    """Set the linear Gaussian distribution of a continuous node.

    Each parameter is one number, or one for each configuration of the discrete parents. An omitted
    one keeps its value, except that a new transition model starts with an intercept of 0.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    mean
        The intercept: the mean when all continuous parents are 0.
    sd
        The standard deviation.
    weights
        The coefficient of each continuous parent, by name. Missing arcs are added.
    variance
        An alternative to `sd`, which takes precedence.
    learnable_parameters
        The parameters that learning may change: 'all', 'variance' or 'nothing'.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the node is not linear Gaussian, `weights` names a discrete node, or a parameter has the
        wrong size or an invalid value.
    """
    weights = weights or {}
    node = network[name]
    new_parents = _get_new_parents(network, node, weights)
    parents = [*(network[parent] for parent in node.parents), *new_parents]
    shape = (*(len(parent.states) or 1 for parent in parents), 1)
    gaussian = node.gaussian
    gaussian.check_size(name, shape)
    for parent in parents:
        if parent.states and parent.name in weights:
            raise ModelError(
                f"{parent.name!r} is discrete, so it has no weight. Give a mean for each of its "
                "states."
            )
    if sd is not None:
        if np.asarray(sd).min() < 0:
            raise ModelError("A standard deviation cannot be negative.")
        variance = np.square(sd)

    for _ in new_parents:
        gaussian = gaussian.with_parent_added(state_count=0)
    values = gaussian.values.copy()
    if node.ref.is_transition and not network[node.ref.name].transition:
        values[..., INTERCEPT_COLUMN] = 0
        learnable_parameters = learnable_parameters or "all"

    parent_weights = [weights.get(parent.name) for parent in parents if not parent.states]
    for column, parameter in enumerate([mean, variance, *parent_weights]):
        if parameter is None:
            continue
        if np.ndim(parameter):
            values[..., column] = _reshape_rows(name, np.ravel(parameter), shape)
        else:
            values[..., column] = parameter

    definition = LinearGaussian(
        values, gaussian.is_parent_continuous, learnable_parameters or gaussian.learnable_parameters
    )
    return set_definition(network, name, definition, weights)


def set_noisy_max(
    network: Network,
    name: str,
    causes: Mapping[str, CauseEffect | Mapping[str, CauseEffect]],
    leak: CauseEffect = 0.0,
    off: str | None = None,
) -> Network:
    """Define a node as a noisy-MAX, which is a noisy-OR if it has two states.

    An effect is the probability of the node's strongest state, a probability for each state, or a
    mapping from some states to probabilities. The off state gets the remainder.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    causes
        For each parent, a mapping from its states to their effects, or one number or list for all
        but its off state. Missing arcs are added, and an omitted parent or state has no effect.
    leak
        The effect of the causes that are not in the network.
    off
        The node's state when no cause is active. The other states are stronger with their distance
        from it. If None, it is inferred from the scale or the state names.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If an off state cannot be inferred, or an effect is not a distribution.
    """
    node = network[name]
    if off is None:
        off_index = _infer_off_state_index(node, "Name it with off=.")
    else:
        off_index = node.get_state_index(off)
    order = compute_strength_order(off_index, len(node.states))

    cause_tables = [
        _build_cause_table(node, order, network[parent], causes.get(parent, {}))
        for parent in _extend_parents(node, causes)
    ]
    leak_row = _build_effect_row(node, order, leak)
    definition = NoisyMax.from_net_parameters(cause_tables, leak_row, order)
    return set_definition(network, name, definition, causes)


def set_deterministic(
    network: Network, name: str, outcomes: Sequence[str] | Callable[..., str]
) -> Network:
    """Define a node's state as a function of its parents' states.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    outcomes
        A state for each parent configuration, with the last parent changing fastest, or a function
        that takes the parents' states and returns one.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the number of `outcomes` is wrong.
    EvidenceError
        If an outcome is not a state of the node.
    """
    node = network[name]
    shape = network.get_cpt_shape(node)
    Deterministic(0).check_size(name, shape)
    if callable(outcomes):
        configurations = itertools.product(*(network[parent].states for parent in node.parents))
        outcomes = list(itertools.starmap(outcomes, configurations))

    state_indices = [node.get_state_index(outcome) for outcome in outcomes]
    definition = Deterministic(_reshape_rows(name, state_indices, shape))
    return set_definition(network, name, definition)


def set_ranked(
    network: Network,
    name: str,
    weights: Mapping[str, float],
    aggregation: Aggregation = "mean",
    spread: float = Ranked.spread,
) -> Network:
    """Define a ranked node, whose ordered states follow a weighted aggregate of its parents.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    weights
        The weight of each parent, by name. A negative weight reverses the parent's order. Missing
        arcs are added, and an omitted parent has the weight 0.
    aggregation
        'mean', 'minimum' or 'maximum'.
    spread
        The standard deviation about the aggregate, where the states span 0 to 1.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `aggregation` is unknown, a weight is not finite, or `spread` is outside 0 to 100.
    """
    parents = _extend_parents(network[name], weights)
    parent_weights = tuple(float(weights.get(parent, 0)) for parent in parents)
    return set_definition(network, name, Ranked(parent_weights, aggregation, spread), weights)


def set_formula_unchecked(network: Network, name: str, text: str) -> Network:
    """Set a formula like `set_formula`, but keep it even if it cannot be evaluated."""
    formula = Formula(text)
    node = network[name]
    candidates = _filter_possible_parents(network, formula.referenced_names, name)
    extended_node = replace(node, parents=_extend_parents(node, candidates))

    # A name that denotes a state does not become a parent, even if a node has that name too.
    state_names: set[object] = set()
    for variant in (node, extended_node):
        references = find_state_references(formula.syntax_tree, network.get_family_domains(variant))
        state_names.update(ast_node.value for ast_node, _ in references)
    parents = [candidate for candidate in candidates if candidate not in state_names]
    return set_definition(network, name, formula, parents)


def set_formula(network: Network, name: str, text: str) -> Network:
    """Define a discrete chance node or a utility by a formula.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    text
        The formula. The discrete nodes that it refers to become parents.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    FormulaError
        If the formula cannot be parsed or evaluated.
    """
    network = set_formula_unchecked(network, name, text)
    # Evaluating the formula raises its errors.
    if network[name].kind == "utility":
        network.compute_utilities(name)
    else:
        network.table(name)
    return network


def add_decision(
    network: Network, name: str, options: Sequence[str] = ("yes", "no"), parents: Sequence[str] = ()
) -> Network:
    """Add a decision node, which is made after all the existing decisions.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    options
        The names of the alternatives.
    parents
        The nodes that are observed when the decision is made.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `name` is in use, or `options` is empty or has duplicates.
    """
    return network.with_nodes(
        Node(name, tuple(options), tuple(parents), create_last_decision(network))
    )


def add_utility(
    network: Network,
    name: str,
    parents: Sequence[str] = (),
    values: ArrayLike | None = None,
    weight: float = 1.0,
) -> Network:
    """Add a utility node.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    parents
        The names of the discrete nodes that the utility depends on.
    values
        A utility for each parent configuration, with the last parent changing fastest. If None,
        they are 0 and marked as unreviewed.
    weight
        The node's factor in the total utility.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `name` is in use, or `values` has the wrong size or a non-finite entry.
    """
    shape = (*(len(network[parent].states) or 1 for parent in parents), 1)
    UtilityTable(0).check_size(name, shape)
    if values is None:
        utilities = np.zeros(shape[:-1])
        mask = unreviewed_rows.ALL
    else:
        utilities = _reshape_rows(name, UtilityTable(values).values, shape)
        mask = unreviewed_rows.NONE

    definition = UtilityTable(utilities)
    node = Node(name, (), tuple(parents), definition, utility_weight=weight, unreviewed_mask=mask)
    return network.with_nodes(node)


def set_weight(network: Network, name: str, weight: float) -> Network:
    """Set the factor of a utility node in the total utility.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.
    weight
        The factor.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If `weight` is not finite.
    """
    return network.with_nodes(replace(network[name], utility_weight=weight))


def to_table(network: Network, name: str) -> Network:
    """Replace a node's definition by the equivalent CPT or table of utilities.

    Parameters
    ----------
    network
        The network to edit.
    name
        The node's name.

    Returns
    -------
    Network
        The edited network.

    Raises
    ------
    ModelError
        If the node is continuous or a decision, or its definition cannot be evaluated.
    LimitError
        If the table would be too large.
    """
    node = network[name]
    table: Definition
    if node.kind == "utility":
        table = UtilityTable(network.compute_utilities(name))
    else:
        table = network.table(name)

    experience = node.definition.get_experience()
    if experience.any() and not node.has_cpt:
        # Each row of the CPT mixes several of the definition's rows, so it gets their minimum.
        row_count = math.prod(network.get_cpt_shape(node)[:-1])
        table = table.with_experience(np.full(row_count, experience[experience > 0].min()))
    return network.with_nodes(replace(node, definition=table))


def _infer_off_state_index(node: Node, advice: str) -> int:
    """Return the lowest state on the node's scale, or else the one whose name means inactive."""
    if node.domain.effective_scale:
        return int(node.domain.state_ranks.argmin())
    off_index = find_off_state_index(node.states)
    if off_index is None:
        raise ModelError(f"The off state of {node.name!r} cannot be inferred. {advice}")
    return off_index


def _extend_parents(node: Node, parents: Iterable[str]) -> tuple[str, ...]:
    """Return the parents of `node`, followed by those of `parents` that are new."""
    return tuple(dict.fromkeys((*node.parents, *parents)))


def _filter_possible_parents(network: Network, names: Iterable[str], child: str) -> list[str]:
    """Return those of `names` that are, or could become, parents of `child`."""
    return [
        name for name in names if name in network and structure.can_be_parent(network, name, child)
    ]


def _reshape_rows(name: str, values: ArrayLike, shape: Sequence[int]) -> NDArray[Any]:
    """Reshape one value for each parent configuration to the parent axes, `shape[:-1]`."""
    parent_shape = tuple(shape[:-1])
    row_count = math.prod(parent_shape)
    if np.size(values) != row_count:
        raise ModelError(
            f"{name!r} needs {row_count:,} entries, one for each row, not {np.size(values):,}."
        )
    if np.ndim(values) > 1 and np.shape(values) not in (parent_shape, (row_count, 1)):
        raise ModelError(f"The entries of {name!r} need the shape {parent_shape}.")
    return np.reshape(values, parent_shape)


def _build_cause_table(node: Node, order: Sequence[int], parent: Node, effects: Any) -> FloatArray:
    """Return an effect row for each state of `parent`, from its entry in `causes`."""
    state_indices = range(len(parent.states))
    if isinstance(effects, Mapping):
        by_index = {parent.get_state_index(state): effect for state, effect in effects.items()}
    else:
        advice = "Give its effect by state, as {state: probability}."
        off_index = _infer_off_state_index(parent, advice)
        by_index = {index: effects for index in state_indices if index != off_index}

    rows = [_build_effect_row(node, order, by_index.get(index, 0.0)) for index in state_indices]
    return np.array(rows)


def _build_effect_row(node: Node, order: Sequence[int], effect: CauseEffect) -> FloatArray:
    """Return `effect` as a distribution over the states of `node`, given their strength `order`."""
    probabilities: dict[int, Any]
    if isinstance(effect, Mapping):
        probabilities = {node.get_state_index(state): value for state, value in effect.items()}
    elif np.ndim(effect):
        return np.array(effect, np.float64)
    else:
        probabilities = {order[-1]: effect}

    row = np.zeros(len(order))
    row[list(probabilities)] = np.array(list(probabilities.values()), np.float64)
    row[order[0]] += round(1 - row.sum(), 15)
    return row
