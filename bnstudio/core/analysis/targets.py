"""The target of an analysis: a state's probability, a node's mean or the expected utility."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bnstudio.core.analysis.options import Bound, Check, Trend
from bnstudio.core.errors import ModelError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.model.definitions.noisy_max import compute_strength_order
from bnstudio.core.model.edits.annotations import get_healthy_state_index
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.variable_ref import format_slice_name
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_percent


@dataclass(frozen=True)
class Target:
    """The scalar posterior quantity that an analysis examines.

    Attributes
    ----------
    node
        The node's name, with its slice in a dynamic Bayesian network.
    state
        The state whose probability is the target. Empty unless `kind` is "chance".
    kind
        "chance" for a probability, "mean" for the node's mean, or "utility" for the expected
        utility of the whole network.
    label
        The quantity as it is displayed, such as "P(Rain = yes)".
    """

    node: str
    state: str
    kind: Literal["chance", "mean", "utility"]
    label: str

    @classmethod
    def from_node(cls, network: Network, name: str, state: str | None = None) -> Target:
        """Return the probability of `state`, or without one the node's default target.

        The default is the expected utility for a decision or a utility node, and the mean for a
        numeric node. For any other it is the probability of the most severe fault state or, if
        there is none, of the state farthest from the healthy one.
        """
        node = network.get_keyed_node(name)
        if not state and node.kind != "chance":
            return cls(name, "", "utility", "Expected utility")
        if not state and (node.scale or node.is_continuous):
            return cls(name, "", "mean", f"Mean of {node.label}")
        if not node.states:
            raise ModelError(f"{name!r} has no states, so leave out {state!r}.")

        state = node.parse_state(state) if state else _choose_default_state(node)
        node.get_state_index(state)  # Raises if the state is unknown.
        return cls(name, state, "chance", f"P({node.label} = {state})")

    def compute_state_weights(self, network: Network) -> FloatArray:
        """Return the vector whose dot product with the node's marginal is the target."""
        node = network[self.node]
        if node.scale and self.kind == "mean":
            return np.array(node.scale.finite_bounds.mean(axis=1))
        return np.array([state == self.state for state in node.states], np.float64)

    def get_node_names(self, network: Network) -> list[str]:
        """Return the nodes whose posteriors determine the target."""
        if self.kind == "utility":
            return [node.name for node in network.nodes if node.kind == "utility"]
        return [self.node]

    def get_value(self, beliefs: Beliefs) -> float:
        """Return the target's value in `beliefs`, or raise `ModelError` if it is withheld."""
        if self.kind == "utility" and beliefs.decisions:
            return beliefs.decisions.expected_utility
        if self.kind == "utility" or self.node in beliefs.withheld_nodes:
            raise ModelError(build_definition_warnings(beliefs.network)[0])
        if self.kind == "mean":
            return beliefs.moments(self.node)[0]
        return beliefs[self.node][self.state]

    def format_value(self, value: float) -> str:
        """Format a value of the target, as a percentage if it is a probability."""
        return format_percent(value) if self.kind == "chance" else f"{value:,.6g}"

    def format_change(self, change: float) -> str:
        """Format a signed change of the target, in percentage points if it is a probability."""
        return f"{100 * change:+.3g} points" if self.kind == "chance" else f"{change:+,.4g}"


def resolve_check_target(check: Check, network: Network) -> Target:
    """Validate `check` against `network`, and return its target.

    Raises
    ------
    BnError
        If the check names an unknown node or state, omits a slice, or has invalid bounds or an
        invalid cause.
    """
    target = Target.from_node(network, check.node, check.state)
    _require_slice_index(network, check.node)
    if isinstance(check, Bound):
        _validate_bound(check, target)
    else:
        _validate_trend(check, network)
    return target


def choose_default_target(network: Network) -> str:
    """Return the first utility node, or else the first fault node, or else the deepest node."""
    for node in network.nodes:
        if node.kind == "utility":
            return node.name
    for node in network.nodes:
        if node.fault_states:
            return node.name

    depths: dict[str, int] = {}
    for name in network.topological_order:
        depths[name] = 1 + max((depths[parent] for parent in network[name].parents), default=0)
    return max(network, key=depths.__getitem__)


def _choose_default_state(node: Node) -> str:
    strength_order = compute_strength_order(get_healthy_state_index(node), len(node.states))
    strongest_first = [node.states[index] for index in reversed(strength_order)]
    fault_states = [state for state in strongest_first if state in node.fault_states]
    return (fault_states or strongest_first)[0]


def _require_slice_index(network: Network, name: str) -> None:
    if network.is_temporal and name in network and network.resolve_key(name).slice_index is None:
        raise ModelError(f"Say which slice, as in {format_slice_name(name, 0)}.")


def _validate_bound(check: Bound, target: Target) -> None:
    bounds = [bound for bound in (check.above, check.below) if bound is not None]
    if not bounds:
        raise ModelError("A bound needs a value for 'above', for 'below', or for both.")
    if len(bounds) == 2 and bounds[0] >= bounds[1]:
        raise ModelError(
            f"A bound needs 'above' ({bounds[0]:g}) to be less than 'below' ({bounds[1]:g})."
        )
    if target.kind == "chance" and not all(0 <= bound <= 1 for bound in bounds):
        raise ModelError("A bound on a probability must be from 0 to 1.")


def _validate_trend(check: Trend, network: Network) -> None:
    _require_slice_index(network, check.cause)
    if check.cause == check.node or len(network.get_keyed_node(check.cause).states) < 2:
        raise ModelError("A trend needs another node as its cause, with two or more states.")
