"""A temporal query that is solved by filtering and smoothing the network's state-space model."""

import bisect
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from bnstudio.core.errors import ImpossibleEvidenceError, LimitError
from bnstudio.core.inference.temporal.posterior import TemporalPosterior
from bnstudio.core.inference.temporal.smoother import (
    MixtureSequence,
    SequenceSmoother,
    SliceLikelihoods,
)
from bnstudio.core.inference.temporal.state_space import StateSpace
from bnstudio.core.inference.temporal.timeline_evidence import TimelineEvidence
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.utils.array_types import FloatArray, IntArray

# A query includes the stationary distributions only up to this many discrete states.
_MAX_STATIONARY_STATE_COUNT = 128
_SLICES_PER_BLOCK = 2048
# A floor that keeps an impossible state from causing a division by zero.
_MIN_PROBABILITY = 1e-300
# A mean or a covariance beyond this is taken as divergence.
_MAX_MAGNITUDE = 1e200
_DIVERGENCE_MESSAGE = (
    "The values grow too large to compute. Use fewer slices, or smaller weights on temporal arcs."
)


def query_state_space(
    space: StateSpace, evidence: TimelineEvidence, component_count: int
) -> TemporalPosterior:
    """Compute the posterior given `evidence`, which has no interventions or soft findings.

    Raises
    ------
    ImpossibleEvidenceError
        If the evidence has probability zero.
    LimitError
        If the continuous state diverges, or the query exceeds the memory limit.
    """
    likelihoods = {
        (name, t): finding.to_state_weights(evidence.network[name])
        for (name, t), finding in evidence.other_findings.items()
    }

    def smooth_prefix(length: int) -> SequenceSmoother:
        dataset = evidence.dataset
        if length < evidence.slice_count:
            dataset = dataset.select_rows(np.arange(length))
        prefix_likelihoods = {
            (name, t): likelihood for (name, t), likelihood in likelihoods.items() if t < length
        }
        return SequenceSmoother(space, dataset, prefix_likelihoods, component_count=component_count)

    smoother = smooth_prefix(evidence.slice_count)
    if smoother.log_likelihoods[0] == -np.inf:
        _raise_zero_likelihood(space, smooth_prefix, evidence.slice_count)
    if space.continuous_axes:
        _check_divergence(smoother)

    filtered = _compute_marginals(smoother, smoother.filtered, likelihoods)
    smoothed = _compute_marginals(smoother, smoother.smoothed, likelihoods)
    path_codes, log_path = _decode_path(smoother)
    known_count = evidence.count_known_slices()
    stationary_distributions = {}
    if smoother.discrete_codes and space.discrete_state_count <= _MAX_STATIONARY_STATE_COUNT:
        stationary_distributions = space.compute_stationary_distributions()

    return TemporalPosterior(
        network=evidence.network,
        slices=evidence.slice_count,
        known=known_count,
        method="exact" if _is_exact(smoother, known_count) else "gaussian-sum",
        log_evidence=float(smoother.log_likelihoods[0]) if known_count else 0.0,
        filtered=filtered,
        smoothed=smoothed,
        path_codes=path_codes,
        log_path=log_path,
        observations=evidence.build_observations(),
        warnings=evidence.dataset.warnings,
        stationary_distributions=stationary_distributions,
    )


def _raise_zero_likelihood(
    space: StateSpace, smooth_prefix: Callable[[int], SequenceSmoother], slice_count: int
) -> NoReturn:
    """Find the first slice at which the likelihood is zero, and raise an error for its cause."""

    def is_impossible_by(t: int) -> bool:
        return bool(smooth_prefix(t + 1).log_likelihoods[0] == -np.inf)

    first_impossible = bisect.bisect_left(range(slice_count), True, key=is_impossible_by)
    if space.continuous_axes and first_impossible:
        covariances = smooth_prefix(first_impossible).filtered.covariances
        if np.abs(covariances).max() > _MAX_MAGNITUDE:
            raise LimitError(_DIVERGENCE_MESSAGE)
    raise ImpossibleEvidenceError(
        f"The findings up to slice {first_impossible:,} cannot all hold. Retract one of them.", ()
    )


def _check_divergence(smoother: SequenceSmoother) -> None:
    """Raise `LimitError` if the continuous state's moments are too large, or NaN."""
    for array in (smoother.filtered.means, smoother.filtered.covariances, smoother.smoothed.means):
        if not -_MAX_MAGNITUDE < array.min() <= array.max() < _MAX_MAGNITUDE:
            raise LimitError(_DIVERGENCE_MESSAGE)


def _is_exact(smoother: SequenceSmoother, known_count: int) -> bool:
    """Return whether merging mixture components has lost nothing.

    The history of the discrete state matters only through a continuous state that is unobserved.
    """
    space = smoother.state_space
    if space.discrete_state_count == 1:
        return True
    is_in_state = [not space.is_leaf(node.name) for node in space.continuous_nodes]
    return not np.isnan(smoother.continuous_values[:known_count, is_in_state]).any()


def _decode_path(smoother: SequenceSmoother) -> tuple[dict[str, IntArray], float | None]:
    """Return each discrete node's most probable states, and the Viterbi path's log probability.

    A model with a continuous state has no Viterbi path, so each slice is maximised separately.
    """
    space = smoother.state_space
    log_probability = None
    if space.continuous_axes:
        states = smoother.smoothed.weights.argmax(axis=1)
    else:
        states = smoother.chain.find_viterbi_paths(smoother.state_scores, smoother.sequence_starts)
        state_score = smoother.state_scores[np.arange(len(states)), states].sum()
        transition_score = space.chain_log_probabilities.transitions[states[:-1], states[1:]].sum()
        log_probability = float(state_score + transition_score)

    path_codes = {}
    for name, codes in smoother.discrete_codes.items():
        modes = space.compute_emission_probabilities(space.network[name]).argmax(axis=1)
        path_codes[name] = np.where(codes >= 0, codes, modes[states])
    return path_codes, log_probability


def _compute_marginals(
    smoother: SequenceSmoother, mixture: MixtureSequence, likelihoods: SliceLikelihoods
) -> dict[str, FloatArray]:
    """Convert a posterior over the state to one for each node, in the network's order."""
    space = smoother.state_space
    marginals = _compute_discrete_marginals(smoother, mixture.weights, likelihoods)
    if space.continuous_nodes:
        moments = _compute_continuous_moments(smoother, mixture)
        for node, node_moments in zip(space.continuous_nodes, moments, strict=True):
            marginals[node.name] = node_moments
    return {name: marginals[name] for name in space.network}


def _compute_discrete_marginals(
    smoother: SequenceSmoother, weights: FloatArray, likelihoods: SliceLikelihoods
) -> dict[str, FloatArray]:
    """Return (slices, states) marginals from mixture `weights` of shape (slices, components)."""
    space = smoother.state_space
    components_per_state = weights.shape[1] // space.discrete_state_count

    def compute_emissions(name: str) -> FloatArray:
        emissions = space.compute_emission_probabilities(space.network[name])
        return emissions.repeat(components_per_state, axis=0)

    marginals = {}
    for name, codes in smoother.discrete_codes.items():
        emissions = compute_emissions(name)
        marginals[name] = normalise_rows(weights @ emissions)
        observed_slices = np.flatnonzero(codes >= 0)
        marginals[name][observed_slices] = np.eye(emissions.shape[1])[codes[observed_slices]]

    # A likelihood also changes its node's distribution given the state.
    for (name, t), likelihood in likelihoods.items():
        joint = compute_emissions(name) * likelihood
        totals = np.maximum(joint.sum(axis=1, keepdims=True), _MIN_PROBABILITY)
        marginals[name][t] = weights[t] @ (joint / totals)
    return marginals


def _compute_continuous_moments(smoother: SequenceSmoother, mixture: MixtureSequence) -> FloatArray:
    """Return the means and standard deviations, of shape (continuous nodes, slices, 2)."""
    space = smoother.state_space
    slice_count, component_count = mixture.weights.shape
    components_per_state = component_count // space.discrete_state_count
    loadings, offsets, noise_variances = (
        array.repeat(components_per_state, axis=0) for array in space.emission_model
    )
    # With h hᵀ and P flattened, hᵀ P h is a matrix product over all slices.
    loading_products = (loadings[..., None] * loadings[..., None, :]).reshape(*offsets.shape, -1)

    values = smoother.continuous_values.T
    moments = np.zeros((2, *values.shape))
    means, variances = moments
    for start in range(0, slice_count, _SLICES_PER_BLOCK):
        block = slice(start, start + _SLICES_PER_BLOCK)
        weights, state_means, covariances = (np.moveaxis(array[block], 0, -1) for array in mixture)
        flat_covariances = covariances.reshape(component_count, -1, weights.shape[1])

        # These have shape (components, continuous nodes, slices).
        component_means = loadings @ state_means + offsets[..., None]
        component_variances = loading_products @ flat_covariances + noise_variances[..., None]

        mixture_means = (weights[:, None] * component_means).sum(axis=0)
        mean_squares = component_variances + (component_means - mixture_means) ** 2
        mixture_variances = (weights[:, None] * mean_squares).sum(axis=0)
        is_missing = np.isnan(values[:, block])
        means[:, block] = np.where(is_missing, mixture_means, values[:, block])
        variances[:, block] = mixture_variances * is_missing

    # Convert the variances to standard deviations in place.
    np.maximum(variances, 0, out=variances)
    np.sqrt(variances, out=variances)
    return np.moveaxis(moments, 0, -1)
