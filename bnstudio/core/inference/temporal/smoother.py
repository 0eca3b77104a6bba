"""Filtering and smoothing of sequences under a state-space model."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import EvidenceError
from bnstudio.core.inference.sufficient_statistics import GaussianMoments, SufficientStatistics
from bnstudio.core.inference.temporal import kalman_kernels
from bnstudio.core.inference.temporal.chain_kernels import add_rows_by_code, sum_rows_by_code
from bnstudio.core.inference.temporal.forward_backward import LinearChain
from bnstudio.core.inference.temporal.state_space import StateSpace
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.simd import allocate_aligned

DEFAULT_COMPONENT_COUNT = 4

type SliceLikelihoods = Mapping[tuple[str, int], FloatArray]
"""Likelihoods of a discrete node's states, keyed by (node name, slice index)."""


class MixtureSequence(NamedTuple):
    """A Gaussian mixture over the continuous state in each slice.

    Components are ordered by discrete state, and every discrete state has the same number.

    Attributes
    ----------
    weights
        Shape (slices, components).
    means
        Shape (slices, components, dimension).
    covariances
        Shape (slices, components, dimension, dimension).
    """

    weights: FloatArray
    means: FloatArray
    covariances: FloatArray

    @classmethod
    def create_empty(
        cls, slice_count: int, component_count: int, dimension: int
    ) -> MixtureSequence:
        """Create mixtures that are filled with zeros."""
        shape = (slice_count, component_count)
        return cls(
            np.zeros(shape), np.zeros((*shape, dimension)), np.zeros((*shape, dimension, dimension))
        )

    @classmethod
    def from_discrete_weights(cls, weights: FloatArray) -> MixtureSequence:
        """Create mixtures of dimension 0, for a model with no continuous state."""
        return cls(weights, np.zeros((*weights.shape, 0)), np.zeros((*weights.shape, 0, 0)))

    def flatten_slices(self, rows: slice) -> kalman_kernels.ArrayTriple:
        """Return views of the given slices, with the slice and component axes merged."""
        weights, means, covariances = (array[rows].reshape(-1, *array.shape[2:]) for array in self)
        return weights, means, covariances


def count_result_values_per_slice(network: Network) -> int:
    """Return the peak number of 8-byte values that a `TemporalPosterior` needs for each slice.

    Each node has filtered and smoothed marginals, an observation and a path. The widest node also
    needs two temporary arrays.
    """
    widths = [len(node.states) or 2 for node in network.nodes]  # Continuous: mean and sd.
    return 2 * sum(widths) + 3 * len(widths) + 2 * max(widths)


class SequenceSmoother:
    """The posterior of a state-space model given some sequences, computed on construction.

    A model with a continuous state uses the Gaussian-sum filter and the expectation-correction
    smoother. Any other uses the forward-backward algorithm.

    Parameters
    ----------
    state_space
        The model.
    dataset
        The observations, with one case for each slice.
    likelihoods
        Evidence in addition to the observations.
    component_count
        The number of Gaussian components that the filter keeps for each discrete state.
    for_learning
        Whether to prepare for `compute_statistics` rather than for a query. If so, `filtered` is
        not meaningful.

    Attributes
    ----------
    filtered, smoothed
        The posterior of each slice's state, given the evidence up to that slice and given all of
        its sequence's evidence.
    log_likelihoods
        The log-likelihood of each sequence, or -inf if it is impossible.
    state_scores
        The log weight of each discrete state, of shape (slices, padded states), from the initial
        distribution and all evidence that does not involve the continuous state.
    discrete_codes
        Each discrete node's observed state in each slice, or -1.
    continuous_values
        The observed values, of shape (slices, continuous nodes), with NaN for a missing value.
    """

    filtered: MixtureSequence
    smoothed: MixtureSequence
    log_likelihoods: FloatArray
    _transition_counts: FloatArray
    _padded_marginals: FloatArray

    def __init__(
        self,
        state_space: StateSpace,
        dataset: EncodedDataset,
        likelihoods: SliceLikelihoods = frozendict(),
        *,
        component_count: int = DEFAULT_COMPONENT_COUNT,
        for_learning: bool = False,
    ) -> None:
        self.state_space = state_space
        self.sequence_starts = dataset.sequence_bounds
        self._slice_count = len(dataset)

        nodes = state_space.network.nodes
        self.discrete_codes = {
            node.name: codes
            for node, codes in zip(nodes, dataset.codes, strict=True)
            if node.states
        }
        if dataset.continuous_values is None:
            self.continuous_values = np.empty((len(dataset), 0))
        else:
            indices = [index for index, node in enumerate(nodes) if node.is_continuous]
            self.continuous_values = np.ascontiguousarray(dataset.continuous_values[indices].T)

        if state_space.discrete_state_count == 1:
            component_count = 1  # The posterior is a single Gaussian.
        self.chain = LinearChain(state_space.chain_log_probabilities.transitions)
        self._check_memory(component_count, for_learning)

        self.state_scores = self._compute_state_scores(likelihoods)
        if state_space.continuous_axes:
            self._run_gaussian_filter(component_count)
            self._run_gaussian_smoother(for_learning)
        else:
            self._run_forward_backward(for_learning)

    def compute_statistics(self) -> SufficientStatistics:
        """Return the expected sufficient statistics. Requires `for_learning=True`."""
        statistics = SufficientStatistics(self.state_space.network)
        statistics.add_log_likelihoods(self.log_likelihoods, np.ones(len(self.log_likelihoods)))

        # An impossible sequence contributes nothing, so its NaN marginals are cleared.
        starts = self.sequence_starts
        for sequence in np.flatnonzero(self.log_likelihoods == -np.inf):
            self.smoothed.weights[starts[sequence] : starts[sequence + 1]] = 0

        self._add_state_counts(statistics)
        self._add_leaf_counts(statistics)
        for index, node in enumerate(self.state_space.continuous_nodes):
            if self.state_space.is_leaf(node.name):
                self._add_leaf_moments(statistics, node, self.continuous_values[:, index])
            else:
                self._add_state_moments(statistics, node)
        return statistics

    def _check_memory(self, component_count: int, for_learning: bool) -> None:
        space = self.state_space
        dimension = len(space.continuous_axes)
        if dimension:
            # Padded scores, their copies, and the filtered and smoothed mixtures.
            total_components = space.discrete_state_count * (component_count + 1)
            mixture_size = total_components * (1 + dimension) ** 2
            values_per_slice = 2 * self.chain.padded_state_count + mixture_size
        else:
            # Padded scores, forward messages, marginals and, for a query, Viterbi messages.
            array_count = 3 if for_learning else 4
            values_per_slice = array_count * self.chain.padded_state_count
        if not for_learning:
            values_per_slice += count_result_values_per_slice(space.network)
        limits.check_timeline_memory(self._slice_count * values_per_slice)

    def _compute_state_scores(self, likelihoods: SliceLikelihoods) -> FloatArray:
        space = self.state_space
        state_count = space.discrete_state_count
        width = self.chain.padded_state_count

        scores: FloatArray = allocate_aligned(self._slice_count, width)
        scores[:] = np.where(np.arange(width) < state_count, 0, -np.inf)
        scores[self.sequence_starts[:-1], :state_count] += space.chain_log_probabilities.initial

        with np.errstate(divide="ignore"):
            for name, codes in self.discrete_codes.items():
                if codes.max() >= 0:
                    node = space.network[name]
                    emissions = space.compute_emission_probabilities(node)
                    scores_by_code = np.zeros((len(node.states) + 1, width))
                    scores_by_code[1:, :state_count] = np.log(emissions.T)
                    add_rows_by_code(scores, codes, scores_by_code)
            for (name, t), likelihood in likelihoods.items():
                emissions = space.compute_emission_probabilities(space.network[name])
                scores[t, :state_count] += np.log(emissions @ likelihood)

        # With a continuous state, the filter accounts for the continuous observations instead.
        if not space.continuous_axes:
            self._add_gaussian_scores(scores[:, :state_count])
        return scores

    def _add_gaussian_scores(self, scores: FloatArray) -> None:
        """Add the log densities of the continuous leaves' observations to `scores`."""
        space = self.state_space
        for index, node in enumerate(space.continuous_nodes):
            values = self.continuous_values[:, index, None]
            is_observed = ~np.isnan(values)
            if not is_observed.any():
                continue
            means = space.emission_model.offsets[:, index]
            variances = space.emission_model.noise_variances[:, index]
            if not variances.all():
                raise EvidenceError(f"{node.name!r} cannot be observed, since it has no variance.")
            deviances = (values - means) ** 2 / variances + np.log(2 * math.pi * variances)
            deviances = np.where(is_observed, deviances, 0)
            deviances /= 2
            scores -= deviances

    def _run_forward_backward(self, for_learning: bool) -> None:
        state_count = self.state_space.discrete_state_count
        filtered = None if for_learning else allocate_aligned(*self.state_scores.shape)
        result = self.chain.compute_marginals(self.state_scores, self.sequence_starts, filtered)

        self.log_likelihoods = result.log_normalisers
        self._transition_counts = result.transition_counts
        self._padded_marginals = result.marginals
        self.smoothed = MixtureSequence.from_discrete_weights(result.marginals[:, :state_count])
        if filtered is None:
            self.filtered = self.smoothed
        else:
            self.filtered = MixtureSequence.from_discrete_weights(filtered[:, :state_count])

    def _run_gaussian_filter(self, component_count: int) -> None:
        space = self.state_space
        state_count = space.discrete_state_count
        self.filtered = MixtureSequence.create_empty(
            self._slice_count, state_count * component_count, len(space.continuous_axes)
        )
        dynamics = space.dynamics[:]  # The kernels take plain tuples.
        emissions = space.emission_model[:]
        transitions = np.exp(space.chain_log_probabilities.transitions)
        scores = np.ascontiguousarray(self.state_scores[:, :state_count])

        sequences = self._list_sequence_rows()
        self.log_likelihoods = np.empty(len(sequences))
        for sequence, rows in enumerate(sequences):
            self.log_likelihoods[sequence] = kalman_kernels.run_gaussian_sum_filter(
                dynamics,
                emissions,
                transitions,
                scores[rows],
                self.continuous_values[rows],
                self.filtered.flatten_slices(rows),
            )

    def _run_gaussian_smoother(self, for_learning: bool) -> None:
        space = self.state_space
        state_count = space.discrete_state_count
        dimension = len(space.continuous_axes)
        dynamics = space.dynamics[:]
        transitions = np.exp(space.chain_log_probabilities.transitions)

        if for_learning:
            mean_sum = np.einsum("tc,tcd->d", self.filtered.weights, self.filtered.means)
            self._centre = mean_sum / self._slice_count
            phase_count = space.max_lag + 1
        else:
            self._centre = np.zeros(dimension)
            phase_count = 0  # The kernel skips the moments if their array is empty.
        moment_size = 1 + 2 * dimension
        self._pair_moments = np.zeros((phase_count, state_count, moment_size, moment_size))
        self._transition_counts = np.zeros_like(transitions)
        self.smoothed = MixtureSequence.create_empty(self._slice_count, state_count, dimension)

        sequences = self._list_sequence_rows()
        for rows, log_likelihood in zip(sequences, self.log_likelihoods, strict=True):
            if log_likelihood > -np.inf:
                kalman_kernels.run_expectation_correction_smoother(
                    dynamics,
                    transitions,
                    self.filtered.flatten_slices(rows),
                    self.smoothed.flatten_slices(rows),
                    self._centre,
                    self._transition_counts,
                    self._pair_moments,
                )

        if for_learning:
            # The kernel covers pairs of slices, which leaves phase 0, the first slices.
            initial = self._compute_moments(self.sequence_starts[:-1], list(range(dimension)))
            self._pair_moments[0, :, : 1 + dimension, : 1 + dimension] = initial.outer_product_sums
            self._padded_marginals = np.zeros_like(self.state_scores)
            self._padded_marginals[:, :state_count] = self.smoothed.weights

    def _list_sequence_rows(self) -> list[slice]:
        return [slice(start, stop) for start, stop in pairwise(self.sequence_starts.tolist())]

    def _add_state_counts(self, statistics: SufficientStatistics) -> None:
        """Accumulate the expected counts of the nodes in the discrete state."""
        initial_counts = self.smoothed.weights[self.sequence_starts[:-1]].sum(axis=0)
        for name, cells in self.state_space.cpt_cell_indices.items():
            counts = statistics.counts[name].reshape(-1)
            cell_indices = np.broadcast_to(cells.transition_indices, self._transition_counts.shape)
            active_counts = self._transition_counts * cells.is_active
            counts += np.bincount(cell_indices.ravel(), active_counts.ravel(), len(counts))
            if cells.initial_indices is not None:
                counts += np.bincount(cells.initial_indices, initial_counts, len(counts))

    def _add_leaf_counts(self, statistics: SufficientStatistics) -> None:
        """Accumulate the expected counts of the discrete leaves, over their observed slices."""
        space = self.state_space
        for name, codes in self.discrete_codes.items():
            if space.is_leaf(name):
                node = space.network[name]
                sums = sum_rows_by_code(self._padded_marginals, codes, len(node.states) + 1)
                observed_counts = sums[1:, : space.discrete_state_count].T
                np.add.at(statistics.counts[name], space.compute_row_indices(node), observed_counts)

    def _add_leaf_moments(
        self, statistics: SufficientStatistics, node: Node, values: FloatArray
    ) -> None:
        """Accumulate the expected moments of a continuous leaf, over its observed slices."""
        is_observed = ~np.isnan(values)
        columns = self.state_space.compute_parent_columns(node)
        moments = self._compute_moments(is_observed, columns, values[is_observed])
        statistics.add_moments(node.name, self.state_space.compute_row_indices(node), moments)

    def _add_state_moments(self, statistics: SufficientStatistics, node: Node) -> None:
        """Accumulate the expected moments of each variant of a node in the continuous state."""
        space = self.state_space
        node_column = space.get_continuous_axis(node.name)
        centre = np.concatenate([[0], self._centre, self._centre])
        for phase in range(space.max_lag + 1):
            variant = space.network.get_variant_for_slice(node, phase)
            state_columns = [*space.compute_parent_columns(variant), node_column]
            columns = [0, *(1 + column for column in state_columns)]
            sums = self._pair_moments[phase][:, columns][..., columns]
            moments = GaussianMoments(sums, centre[columns])
            statistics.add_moments(variant.name, space.compute_row_indices(variant), moments)

    def _compute_moments(
        self, slices: IntArray | BoolArray, columns: list[int], values: FloatArray | None = None
    ) -> GaussianMoments:
        """Return the moments of (1, x[t][columns], values[t]) over `slices`, by discrete state."""
        weights, means, covariances = (array[slices] for array in self.smoothed)
        centres = [0, *(self._centre[column] for column in columns)]
        blocks = [np.ones((*weights.shape, 1)), means[..., columns]]
        if values is not None:
            centres.append(values.mean() if len(values) else 0)
            blocks.append(np.broadcast_to(values[:, None, None], (*weights.shape, 1)))
        centre = np.array(centres)

        # E[z zᵀ] = E[z] E[z]ᵀ + Cov(z), where only the continuous state has a covariance.
        expectations = (np.concatenate(blocks, axis=2) - centre).swapaxes(0, 1)
        sums = (expectations * weights.T[..., None]).mT @ expectations
        state_block = slice(1, 1 + len(columns))
        selected_covariances = covariances[..., columns, :][..., columns]
        sums[:, state_block, state_block] += np.einsum(
            "ts,tsij->sij", weights, selected_covariances
        )
        return GaussianMoments(sums, centre)
