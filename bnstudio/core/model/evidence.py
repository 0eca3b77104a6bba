"""Findings: observations of and interventions on the nodes in one case."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Self, override

import numpy as np

from bnstudio.core.errors import EvidenceError
from bnstudio.core.model.definitions.cpt import ROW_SUM_TOLERANCE
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.model.variable_ref import format_slice_name, parse_suffix
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count, format_list

_MIN_PRIOR = 1e-100
"""The floor of a state's prior, so that merging impossible states has a defined average."""


@dataclass(frozen=True)
class _SingleStateFinding:
    state: str

    def to_state_weights(self, node: Node) -> FloatArray:
        """Return a weight for each state of `node`. Raise `EvidenceError` on a mismatch."""
        weights = np.zeros(len(node.states))
        weights[node.get_state_index(self.state)] = 1
        return weights

    def with_state_change(self, change: StateChange, prior: FloatArray | None) -> Self | None:
        """Return the finding after `change`, or None if its state was removed or split."""
        state = change.map_state(self.state)
        return None if state is None else replace(self, state=state)


class Observed(_SingleStateFinding):
    """Hard evidence: the node was observed in one state.

    Parameters
    ----------
    state
        A state's name, or a number for a node that is continuous or has a scale.
    """

    def describe(self, name: str) -> str:
        """Return the finding as text, for a node called `name`."""
        return f"{name} = {self.state}"


class Do(_SingleStateFinding):
    """An intervention: the node is set to one state, which says nothing about its causes.

    Parameters
    ----------
    state
        A state's name, or a number for a node that is continuous or has a scale.
    """

    def describe(self, name: str) -> str:
        """Return the finding as text, for a node called `name`."""
        return f"do({name} = {self.state})"


@dataclass(frozen=True, init=False)
class RuledOut:
    """Negative evidence: the node is in none of some states.

    Parameters
    ----------
    *states
        The names of the excluded states. At least one of the node's states must remain.
    """

    states: frozenset[str]

    def __init__(self, *states: str) -> None:
        object.__setattr__(self, "states", frozenset(states))

    def to_state_weights(self, node: Node) -> FloatArray:
        """Return 0 for each excluded state of `node`, and 1 for the others."""
        weights = np.ones(len(node.states))
        weights[[node.get_state_index(state) for state in sorted(self.states)]] = 0
        if not weights.any():
            raise EvidenceError(f"{node.name!r} must be in some state: not all can be ruled out.")
        return weights

    def with_state_change(self, change: StateChange, prior: FloatArray | None) -> RuledOut | None:
        """Return the finding after `change`, or None if it would exclude no state or all."""
        excluded_states = change.map_states(self.states)
        return RuledOut(*excluded_states) if 0 < len(excluded_states) < len(change.after) else None

    def describe(self, name: str) -> str:
        """Return the finding as text, for a node called `name`."""
        return f"{name} ≠ {', '.join(sorted(self.states))}"


@dataclass(frozen=True, init=False)
class _WeightedFinding:
    weights: tuple[float, ...]

    def __init__(self, weights: Iterable[float]) -> None:
        if isinstance(weights, Mapping | str):
            raise EvidenceError("Give the numbers as a list, in the order of the node's states.")
        # Adding 0 turns -0.0 into 0.0, whose bits the kernels compare.
        object.__setattr__(self, "weights", tuple(float(weight) + 0.0 for weight in weights))

    def to_state_weights(self, node: Node) -> FloatArray:
        """Return a weight for each state of `node`. Raise `EvidenceError` on a mismatch."""
        if len(self.weights) != len(node.states):
            raise EvidenceError(
                f"{node.name!r} needs {format_count(len(node.states), 'number')}, one each for "
                f"{format_list(map(repr, node.states))}, but got {len(self.weights)}."
            )
        if not all(0 <= weight < math.inf for weight in self.weights) or not any(self.weights):
            raise EvidenceError(
                f"The numbers for {node.name!r} must be finite, none negative and not all zero."
            )
        return np.array(self.weights)

    def _format_weights(self) -> str:
        return ", ".join(f"{weight:.4g}" for weight in self.weights)


class Likelihood(_WeightedFinding):
    """Virtual evidence: the posterior is multiplied by a likelihood for each state.

    Parameters
    ----------
    weights
        P(observation | state), up to a constant factor, in the order of the node's states. They
        must be finite, non-negative and not all zero.
    """

    def with_state_change(self, change: StateChange, prior: FloatArray | None) -> Likelihood | None:
        """Return the finding after `change`, or None if every remaining weight is 0.

        Merged states get their average under `prior`, and a new state gets the largest weight.
        """
        old_weights = np.array(self.weights)
        prior = np.ones(len(old_weights)) if prior is None else np.maximum(prior, _MIN_PRIOR)
        weights = []
        for sources in map(list, change.source_indices):
            if not sources:
                weights.append(old_weights.max())
            elif len(sources) == 1:
                weights.append(old_weights[sources[0]])
            else:
                weights.append(np.average(old_weights[sources], weights=prior[sources]))
        return Likelihood(weights) if any(weights) else None

    def describe(self, name: str) -> str:
        """Return the finding as text, for a node called `name`."""
        return f"{name} has likelihood ({self._format_weights()})"


class Soft(_WeightedFinding):
    """Soft evidence: the node's posterior is fixed, whatever else is known (Jeffrey's rule).

    Parameters
    ----------
    weights
        The target distribution, in the order of the node's states. It must sum to 1.
    """

    @override
    def to_state_weights(self, node: Node) -> FloatArray:
        target = super().to_state_weights(node)
        if abs(target.sum() - 1) > ROW_SUM_TOLERANCE:
            raise EvidenceError(
                f"The target distribution of {node.name!r} sums to {target.sum():.6g}, not 1. "
                "For weights that need not sum to 1, use a likelihood."
            )
        return target / float(target.sum())

    def with_state_change(self, change: StateChange, prior: FloatArray | None) -> Soft | None:
        """Return the finding after `change`, or None if all its probability was removed."""
        target = change.map_probabilities(np.array(self.weights))
        if not target.any():
            return None
        return Soft(target / target.sum() if change.has_removals else target)

    def describe(self, name: str) -> str:
        """Return the finding as text, for a node called `name`."""
        return f"{name} is held at ({self._format_weights()})"


Finding = Observed | Do | RuledOut | Likelihood | Soft
type Evidence = Mapping[str, Finding]
type EvidenceLike = Mapping[str, Finding | str | float | None]


def as_evidence(network: Network, findings: EvidenceLike) -> dict[str, Finding]:
    """Convert `findings` to `Finding` objects, and validate them against `network`.

    A state's name or a number means `Observed`, and None means no finding.
    """
    evidence = {
        name: finding if isinstance(finding, Finding) else Observed(str(finding))
        for name, finding in findings.items()
        if finding is not None
    }
    for name, finding in evidence.items():
        node = _get_observed_node(network, name)
        if node.kind == "utility":
            raise EvidenceError(f"{name!r} is a utility, which cannot have a finding.")

        if isinstance(finding, Observed | Do):
            state = finding.state
            if node.scale or node.is_continuous:
                state = node.parse_state(str(state))
                evidence[name] = replace(finding, state=state)
            if node.states:
                node.get_state_index(state)  # Raises if the state is unknown.
        elif node.is_continuous:
            raise EvidenceError(f"{name!r} is continuous: give it one number, or leave it open.")
        elif node.kind == "decision":
            raise EvidenceError(f"{name!r} is a decision: choose one option, or leave it open.")
        else:
            finding.to_state_weights(node)  # Raises if the finding does not fit the node.
    return evidence


def _get_observed_node(network: Network, key: str) -> Node:
    """Return the node for a finding's `key`, which has a slice if and only if the network does."""
    if not network.is_temporal:
        node = network[key]
        if node.temporal_refs:
            raise EvidenceError(f"{key!r} cannot have a finding. The network has no time slices.")
        return node

    node = network.get_keyed_node(key)
    if node.ref.slice_index is None:
        example = format_slice_name(node.ref.name, 0)
        raise EvidenceError(f"{key!r} cannot have a finding. Say which slice, as in {example}.")
    return node


def count_required_slices(evidence: Evidence) -> int:
    """Return the number of slices up to the last finding on a dynamic Bayesian network."""
    return 1 + max((parse_suffix(key).slice_index or 0 for key in evidence), default=-1)


def describe_conflict(findings: Iterable[tuple[str, Finding]]) -> str:
    """Return the error message for (node label, finding) pairs of joint probability 0."""
    descriptions = [finding.describe(label) for label, finding in findings]
    if len(descriptions) == 1:
        return f"The finding {descriptions[0]} is impossible. Retract it."
    listing = format_list(descriptions, max_items=40)
    return f"These findings cannot all hold: {listing}. Retract one of them."


def toggle_ruled_out(finding: Finding | None, state: str) -> RuledOut | None:
    """Return `finding` with the exclusion of `state` toggled, or None if nothing is excluded."""
    old_states = finding.states if isinstance(finding, RuledOut) else frozenset()
    states = old_states ^ {state}
    return RuledOut(*states) if states else None
