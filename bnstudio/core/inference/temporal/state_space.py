"""Conversion of a dynamic Bayesian network to a first-order state-space model.

A *leaf* is a node with no children and no temporal arcs into it, so it is an emission of its slice.
The other nodes form the state, with lagged copies wherever an arc spans more than one slice. The
discrete state is the joint configuration of the discrete ones, and the continuous state is the
vector x of the continuous ones.

The *phase* of slice t is min(t, the maximum lag). It determines whether a node has its initial
definition or its transition model, which are the node's two *variants*.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    INTERCEPT_COLUMN,
    VARIANCE_COLUMN,
)
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.variable_ref import VariableRef
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray

# An extra discrete variable that holds the phase, if a discrete node has a lag above 1.
_PHASE_VARIABLE = VariableRef("")
# The stationary distribution is taken after 2 ** _SQUARING_COUNT steps.
_SQUARING_COUNT = 60


class ChainLogProbabilities(NamedTuple):
    """The Markov chain of the S discrete states, in log space.

    Attributes
    ----------
    initial
        log P(s[0]), of shape (S,).
    transitions
        log P(s[t] = j | s[t - 1] = i) at index [i, j], of shape (S, S).
    """

    initial: FloatArray
    transitions: FloatArray


class LinearDynamics(NamedTuple):
    """The parameters of x[t] = A x[t - 1] + b + N(0, Q), for S discrete states and D dimensions.

    Attributes
    ----------
    transition_matrices
        A, of shape (phases, S, D, D).
    offsets
        b, of shape (phases, S, D).
    noise_covariances
        Q, of shape (phases, S, D, D).
    """

    transition_matrices: FloatArray
    offsets: FloatArray
    noise_covariances: FloatArray


class EmissionModel(NamedTuple):
    """The parameters of y = hᵀ x + d + N(0, r), for each of the N continuous nodes y.

    A node that is part of the continuous state is a noiseless emission of its own coordinate.

    Attributes
    ----------
    loadings
        h, of shape (S, N, D) for S discrete states and D dimensions.
    offsets
        d, of shape (S, N).
    noise_variances
        r, of shape (S, N).
    """

    loadings: FloatArray
    offsets: FloatArray
    noise_variances: FloatArray


class CptCellIndices(NamedTuple):
    """The flat indices of the cells of one CPT that the chain of S discrete states uses.

    Attributes
    ----------
    initial_indices
        The cell for each state of the first slice, of shape (S,). None for a transition model.
    transition_indices
        The cell for each transition, broadcastable to (S, S).
    is_active
        Whether the CPT applies to the transitions into each state, of shape (S,).
    """

    initial_indices: IntArray | None
    transition_indices: IntArray
    is_active: BoolArray


class StateSpace:
    """The state-space model of a dynamic Bayesian network of CPTs and linear Gaussian nodes.

    Attributes
    ----------
    discrete_codes
        Each discrete state variable's value in each of the `discrete_state_count` states.
    continuous_axes
        Each continuous state variable's index in x.
    continuous_nodes
        All continuous nodes, including the leaves, in the order of `emission_model`.

    Raises
    ------
    LimitError
        If the state space is too large.
    """

    def __init__(self, network: Network) -> None:
        self.network = network
        self.max_lag = max(node.max_lag for node in network.nodes)
        self.continuous_nodes = [node for node in network.nodes if node.is_continuous]

        cardinalities: dict[VariableRef, int] = {}
        self.continuous_axes: dict[VariableRef, int] = {}
        for variable in _list_state_variables(network):
            if states := network[variable.name].states:
                cardinalities[variable] = len(states)
            else:
                self.continuous_axes[variable] = len(self.continuous_axes)
        discrete_lag = max((node.max_lag for node in network.nodes if node.states), default=0)
        if discrete_lag > 1:
            cardinalities[_PHASE_VARIABLE] = discrete_lag + 1

        self.discrete_state_count = math.prod(cardinalities.values())
        limits.check_state_space_size(
            self.discrete_state_count, len(self.continuous_axes), self.max_lag
        )
        grid = np.indices(list(cardinalities.values()))
        grid = grid.reshape(len(cardinalities), self.discrete_state_count)
        self.discrete_codes: dict[VariableRef, IntArray] = dict(
            zip(cardinalities, grid, strict=True)
        )

    def is_leaf(self, name: str) -> bool:
        """Return whether a node is an emission rather than a part of the state."""
        variable = VariableRef(name)
        return variable not in self.discrete_codes and variable not in self.continuous_axes

    def get_continuous_axis(self, name: str, lag: int = 0) -> int:
        """Return the index in x of a node's value `lag` slices earlier."""
        return self.continuous_axes[VariableRef(name, lag)]

    def compute_row_indices(self, variant: Node) -> IntArray:
        """Return the parameter row of a leaf or a continuous node in each discrete state."""
        rows = np.zeros(self.discrete_state_count, np.int64)
        for parent in variant.parent_refs:
            if parent in self.discrete_codes:
                rows = rows * len(self.network[parent.name].states) + self.discrete_codes[parent]
        return rows

    def compute_emission_probabilities(self, node: Node) -> FloatArray:
        """Return P(node | discrete state), of shape (discrete states, node states)."""
        if self.is_leaf(node.name):
            rows = node.cpt.probabilities.reshape(-1, len(node.states))
            return rows[self.compute_row_indices(node)]
        return np.eye(len(node.states))[self._get_codes(node.name)]

    def compute_parent_columns(self, variant: Node) -> list[int]:
        """Return the indices of a node's continuous parents in the vector (*x[t], *x[t - 1])."""
        columns = []
        for parent in variant.parent_refs:
            if not self.network[parent.name].is_continuous:
                continue
            if parent.lag:
                previous_axis = self.get_continuous_axis(parent.name, parent.lag - 1)
                columns.append(len(self.continuous_axes) + previous_axis)
            else:
                columns.append(self.get_continuous_axis(parent.name))
        return columns

    def compute_stationary_distributions(self) -> dict[str, FloatArray]:
        """Return each discrete node's limiting distribution, starting from the initial one."""
        initial = np.exp(self.chain_log_probabilities.initial)
        transitions = np.exp(self.chain_log_probabilities.transitions)

        # The lazy chain has the same stationary distributions, and is aperiodic.
        transitions = (transitions + np.eye(len(transitions))) / 2
        for _ in range(_SQUARING_COUNT):
            transitions = transitions @ transitions
            transitions /= transitions.sum(axis=1, keepdims=True)

        distribution = initial @ transitions
        return {
            node.name: distribution @ self.compute_emission_probabilities(node)
            for node in self.network.nodes
            if node.states
        }

    @cached_property
    def cpt_cell_indices(self) -> dict[str, CptCellIndices]:
        """The CPT cells of each variant of each node in the discrete state, by variant name."""
        # Without a phase variable, every transition leads into phase 1.
        phases = self.discrete_codes.get(_PHASE_VARIABLE, np.ones(self.discrete_state_count))
        indices_by_name = {}
        for node in self.network.nodes:
            if node.ref not in self.discrete_codes:
                continue
            cells = self._compute_cell_indices(node, node.parent_refs)
            has_history = phases >= node.max_lag
            if node.max_lag:
                indices_by_name[node.name] = CptCellIndices(cells[0], cells, ~has_history)
                variant = self.network.get_variant_for_slice(node, node.max_lag)
                variant_cells = self._compute_cell_indices(node, variant.parent_refs)
                indices_by_name[variant.name] = CptCellIndices(None, variant_cells, has_history)
            else:
                indices_by_name[node.name] = CptCellIndices(cells[0], cells, has_history)
        return indices_by_name

    @cached_property
    def chain_log_probabilities(self) -> ChainLogProbabilities:
        """The initial and transition log probabilities of the discrete state."""
        initial = np.zeros(self.discrete_state_count)
        transitions = np.zeros((self.discrete_state_count, self.discrete_state_count))
        with np.errstate(divide="ignore"):
            for name, cells in self.cpt_cell_indices.items():
                log_cpt = np.log(self.network[name].cpt.probabilities.ravel())
                if cells.initial_indices is not None:
                    initial += log_cpt[cells.initial_indices]
                transitions += np.where(cells.is_active, log_cpt[cells.transition_indices], 0)

            # The phase and the lagged copies start at 0, and then change deterministically.
            for variable, codes in self.discrete_codes.items():
                if variable == _PHASE_VARIABLE:
                    next_codes = np.minimum(codes + 1, codes.max())
                elif variable.lag:
                    next_codes = self._get_codes(variable.name, variable.lag - 1)
                else:
                    continue
                initial += np.log(codes == 0)
                transitions += np.log(codes == next_codes[:, None])
        return ChainLogProbabilities(initial, transitions)

    @cached_property
    def dynamics(self) -> LinearDynamics:
        """The transition model of the continuous state."""
        dimension = len(self.continuous_axes)
        phase_count = self.max_lag + 1
        shape = (phase_count, self.discrete_state_count, dimension)
        weights = np.zeros((*shape, 2 * dimension))
        intercepts = np.zeros(shape)
        variances = np.zeros(shape)

        for variable, axis in self.continuous_axes.items():
            if variable.lag:
                previous_axis = self.get_continuous_axis(variable.name, variable.lag - 1)
                weights[:, :, axis, dimension + previous_axis] = 1
                continue
            for phase in range(phase_count):
                variant = self.network.get_variant_for_slice(self.network[variable.name], phase)
                parameters = variant.gaussian.rows[self.compute_row_indices(variant)]
                columns = self.compute_parent_columns(variant)
                weights[phase][:, axis, columns] = parameters[:, FIRST_WEIGHT_COLUMN:]
                intercepts[phase, :, axis] = parameters[:, INTERCEPT_COLUMN]
                variances[phase, :, axis] = parameters[:, VARIANCE_COLUMN]

        # With x[t] = W x[t] + U x[t - 1] + intercepts + noise, solving for x[t] multiplies the
        # other terms by (I - W)⁻¹.
        total_effects = np.linalg.inv(np.eye(dimension) - weights[..., :dimension])
        return LinearDynamics(
            transition_matrices=total_effects @ weights[..., dimension:],
            offsets=(total_effects @ intercepts[..., None])[..., 0].copy(),
            noise_covariances=(total_effects * variances[..., None, :]) @ total_effects.mT,
        )

    @cached_property
    def emission_model(self) -> EmissionModel:
        """The distribution of each continuous node given the state."""
        shape = (self.discrete_state_count, len(self.continuous_nodes))
        loadings = np.zeros((*shape, len(self.continuous_axes)))
        offsets = np.zeros(shape)
        noise_variances = np.zeros(shape)
        for index, node in enumerate(self.continuous_nodes):
            if self.is_leaf(node.name):
                parameters = node.gaussian.rows[self.compute_row_indices(node)]
                columns = self.compute_parent_columns(node)
                loadings[:, index, columns] = parameters[:, FIRST_WEIGHT_COLUMN:]
                offsets[:, index] = parameters[:, INTERCEPT_COLUMN]
                noise_variances[:, index] = parameters[:, VARIANCE_COLUMN]
            else:
                loadings[:, index, self.get_continuous_axis(node.name)] = 1
        return EmissionModel(loadings, offsets, noise_variances)

    def _get_codes(self, name: str, lag: int = 0) -> IntArray:
        return self.discrete_codes[VariableRef(name, lag)]

    def _compute_cell_indices(self, node: Node, parents: tuple[VariableRef, ...]) -> IntArray:
        """Return the flat CPT index of (*parents, node), by previous state and current state."""
        cells = np.zeros((1, 1), np.int64)
        for member in (*parents, node.ref):
            if member.lag:
                codes = self._get_codes(member.name, member.lag - 1)[:, None]
            else:
                codes = self._get_codes(member.name)
            cells = cells * len(self.network[member.name].states) + codes
        return cells


def _list_state_variables(network: Network) -> list[VariableRef]:
    """Return each node that is not a leaf, followed by the lagged copies that the state needs."""
    max_lags = {
        node.name: 0 for node in network.nodes if node.transition or network.children[node.name]
    }
    for parent, child, lag in network.temporal_arcs:
        # A parent is read from the previous slice's state, where its lag is one less. However, a
        # continuous node's parameters are selected by the current discrete state alone.
        selects_parameters = network[parent].states and network[child].is_continuous
        required_lag = lag if selects_parameters else lag - 1
        max_lags[parent] = max(max_lags.get(parent, 0), required_lag)

    variables = []
    for name in network:
        if name in max_lags:
            variables += [VariableRef(name, lag) for lag in range(max_lags[name] + 1)]
    return variables
