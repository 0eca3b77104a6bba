"""Weighted forward sampling, from the network's CPTs or from a mixture of importance proposals."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.evidence_arrays import UNOBSERVED, EvidenceArrays
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray, OffsetArray
from bnstudio.core.utils.jit.kernel import inline_kernel, kernel, tiered_kernel

BATCH_SIZE = 256
"""The number of samples that are drawn together, so that each step is a short vectorised loop."""

_PERMUTATION_MULTIPLIER = 157  # Coprime with `BATCH_SIZE`, so multiplying by it permutes a batch.
_MAX_VECTORISED_CARDINALITY = 8
_MAX_THRESHOLD = 2**32 - 1  # Represents a cumulative probability of 1.
_SPLITMIX_INCREMENT = 0x9E3779B97F4A7C15


class WeightSums(NamedTuple):
    """For each state, the sums of w and of w² over the samples in that state.

    w is a sample's importance weight divided by `exp(log_scale)`. If no sample has a positive
    weight, `log_scale` is -inf.
    """

    weights: FloatArray
    squared_weights: FloatArray
    log_scale: float

    def merge(self, other: WeightSums) -> WeightSums:
        """Return the sums over both sets of samples, on the larger of the two scales."""
        if self.log_scale < other.log_scale:
            return other.merge(self)
        if other.log_scale == -np.inf:
            return self
        ratio = np.exp(other.log_scale - self.log_scale)
        return WeightSums(
            self.weights + ratio * other.weights,
            self.squared_weights + ratio**2 * other.squared_weights,
            self.log_scale,
        )


class ProposalDistribution:
    """An equally weighted mixture of K proposals q_k, which fix the observed variables.

    A sample x is weighted against the whole mixture, whichever component drew it:

        w(x) = P(x, evidence) / mean over k of q_k(x)

    So it suffices that one component covers an important region, and w(x) is at most K times the
    weight under any single component.

    Parameters
    ----------
    components
        For each component, a mapping from variables to the CPTs that it samples them from. Other
        variables use the network's CPTs, so the default is standard likelihood weighting. A sample
        that any component cannot draw gets weight 0, so a component may exclude only states that
        are impossible given the evidence.
    """

    def __init__(
        self,
        flat_network: FlatNetwork,
        evidence: EvidenceArrays,
        components: Sequence[Mapping[int, FloatArray]] = ({},),
    ) -> None:
        graph = flat_network.graph
        self._graph = graph
        self._observed_states = evidence.states
        self._is_weighted = evidence.states != UNOBSERVED
        self._is_weighted[[*component for component in components]] = True

        likelihoods = evidence.to_dense_likelihoods(graph)
        shape = (len(components), len(flat_network.cpts))
        self._thresholds = np.empty(shape, np.uint32)
        self._log_ratios = np.zeros(shape)
        for index, component in enumerate(components):
            proposal_cpts = flat_network.cpts.copy()
            for variable in np.flatnonzero(self._is_weighted).tolist():
                cpt = flat_network.get_cpt(variable)
                cpt_slice = graph.get_cpt_slice(variable)
                proposal_cpt = component.get(variable, cpt)
                proposal_cpts[cpt_slice] = proposal_cpt.ravel()
                if evidence.states[variable] >= 0:  # An observed state is fixed, not sampled.
                    proposal_cpt = np.ones(1)
                likelihood = likelihoods[graph.get_state_slice(variable)]
                log_ratios = _compute_log_ratios(cpt, likelihood, proposal_cpt)
                self._log_ratios[index, cpt_slice] = log_ratios.ravel()
            self._thresholds[index] = _compute_thresholds(
                graph.cardinalities, graph.cpt_offsets, proposal_cpts
            )

    def draw_samples(self, count: int, seed: int) -> tuple[OffsetArray, FloatArray]:
        """Return state indices of shape (variables, count), and each sample's log weight."""
        states = np.empty((len(self._observed_states), count), np.uint32)
        log_weights = np.empty(count)
        _draw_weighted_samples(*self._get_kernel_arguments(), np.uint64(seed), states, log_weights)
        return states, log_weights

    def accumulate_weights(self, count: int, seed: int) -> WeightSums:
        """Draw `count` samples without storing them, and return each state's sums of weights."""
        weight_sums, squared_weight_sums = np.zeros((2, self._graph.state_offsets[-1]))
        log_scale = _accumulate_sample_weights(
            *self._get_kernel_arguments(), np.uint64(seed), count, weight_sums, squared_weight_sums
        )
        return WeightSums(weight_sums, squared_weight_sums, log_scale)

    def _get_kernel_arguments(
        self,
    ) -> tuple[tuple[IntArray, ...], IntArray, BoolArray, OffsetArray, FloatArray]:
        return (
            tuple(self._graph),
            self._observed_states,
            self._is_weighted,
            self._thresholds,
            self._log_ratios,
        )


def _compute_log_ratios(
    cpt: FloatArray, likelihood: FloatArray, proposal_cpt: FloatArray
) -> FloatArray:
    """Return log(cpt * likelihood / proposal_cpt), or -inf where `proposal_cpt` is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        log_ratios = np.log(cpt) + np.log(likelihood) - np.log(proposal_cpt)
    return np.where(proposal_cpt > 0, log_ratios, -np.inf)


@tiered_kernel(lambda cpts: 2 * len(cpts))
def _compute_thresholds(
    cardinalities: IntArray, cpt_offsets: IntArray, cpts: FloatArray
) -> OffsetArray:
    """Return the CDF of each CPT row, scaled to `_MAX_THRESHOLD`, in the layout of `cpts`.

    A uniform integer below `_MAX_THRESHOLD` selects the first state whose threshold exceeds it.
    The CDF is 1 minus the tail mass, so rounding never selects a trailing state of probability 0.
    """
    thresholds = np.empty(len(cpts), np.uint32)
    for variable, cardinality in enumerate(cardinalities):
        for row_start in range(cpt_offsets[variable], cpt_offsets[variable + 1], cardinality):
            tail_mass = 0.0
            for entry in range(row_start + cardinality - 1, row_start - 1, -1):
                thresholds[entry] = round(max(1 - tail_mass, 0.0) * _MAX_THRESHOLD)
                tail_mass += cpts[entry]
    return thresholds


@tiered_kernel(lambda states: 10 * states.size)
def _draw_weighted_samples(
    graph: tuple[IntArray, ...],
    observed_states: IntArray,
    is_weighted: BoolArray,
    thresholds: OffsetArray,
    log_ratios: FloatArray,
    seed: np.uint64,
    states: OffsetArray,
    log_weights: FloatArray,
) -> None:
    """Fill `states`, of shape (variables, samples), and `log_weights`, of shape (samples,).

    `graph` has the fields of a `FlatGraph`. `thresholds` and `log_ratios` have shape (components,
    CPT entries), and component k draws the k-th of equal ranges of samples. A sample's log weight
    under one component is the sum of its `log_ratios` over the variables in `is_weighted`. Its
    weight under the mixture is the harmonic mean of its weights under the components.
    """
    cardinalities, family_members, family_offsets, cpt_offsets, _, topological_order = graph
    sample_count = len(log_weights)
    row_offsets = np.empty(sample_count, np.uint32)
    uniforms = np.empty(sample_count, np.uint32)
    component_count = len(thresholds)
    component_log_weights = np.zeros((component_count, sample_count))
    for variable in topological_order:
        cardinality = np.uint32(cardinalities[variable])
        variable_states = states[variable]

        # Find each sample's CPT row from the states of the parents.
        for i in range(sample_count):
            row_offsets[i] = cpt_offsets[variable]
        stride = cardinality
        for member in range(family_offsets[variable + 1] - 2, family_offsets[variable] - 1, -1):
            parent_states = states[family_members[member]]
            for i in range(sample_count):
                row_offsets[i] += np.uint32(stride) * parent_states[i]
            stride = np.uint32(stride * cardinalities[family_members[member]])

        for i in range(sample_count):
            variable_states[i] = max(observed_states[variable], 0)
        if observed_states[variable] < 0:
            stream = _hash_counter(seed + np.uint64(variable))
            for i in range(sample_count):
                bits = _hash_counter(stream + np.uint64(i) * np.uint64(_SPLITMIX_INCREMENT))
                uniforms[i] = min(bits >> np.uint64(32), np.uint64(_MAX_THRESHOLD - 1))
            for component in range(component_count):
                start = component * sample_count // component_count
                end = (component + 1) * sample_count // component_count
                _select_states(
                    variable_states[start:end],
                    cardinality,
                    row_offsets[start:end],
                    uniforms[start:end],
                    thresholds[component],
                )

        if is_weighted[variable]:
            for component in range(component_count):
                for i in range(sample_count):
                    entry = row_offsets[i] + variable_states[i]
                    component_log_weights[component, i] += log_ratios[component, entry]

    # Compute the harmonic mean relative to the smallest weight, so that no term overflows.
    for i in range(sample_count):
        min_log_weight = component_log_weights[0, i]
        reciprocal_sum = 0.0
        for component in range(1, component_count):
            min_log_weight = min(min_log_weight, component_log_weights[component, i])
        log_weights[i] = min_log_weight
        if component_count > 1 and min_log_weight > -np.inf:
            for component in range(component_count):
                reciprocal_sum += np.exp(min_log_weight - component_log_weights[component, i])
            log_weights[i] -= np.log(reciprocal_sum / component_count)


@inline_kernel
def _select_states(
    states: OffsetArray,
    cardinality: np.uint32,
    row_offsets: OffsetArray,
    uniforms: OffsetArray,
    thresholds: OffsetArray,
) -> None:
    """Set states[i] to the first x for which thresholds[row_offsets[i] + x] > uniforms[i].

    `states` must be all 0 on entry. This is a branchless binary search that advances all samples
    in lockstep.
    """
    remaining = np.uint64(cardinality)
    uint_one = np.uint64(1)
    while remaining > uint_one:
        half = remaining >> uint_one
        for i in range(len(states)):
            is_above = thresholds[row_offsets[i] + states[i] + half - uint_one] <= uniforms[i]
            states[i] += half * np.uint64(is_above)
        remaining -= half


@kernel
def _accumulate_sample_weights(
    graph: tuple[IntArray, ...],
    observed_states: IntArray,
    is_weighted: BoolArray,
    thresholds: OffsetArray,
    log_ratios: FloatArray,
    seed: np.uint64,
    sample_count: int,
    weight_sums: FloatArray,
    squared_weight_sums: FloatArray,
) -> float:
    """Compute the fields of the `WeightSums` of `sample_count` samples, and return `log_scale`.

    The first six arguments are as in `_draw_weighted_samples`. The two sums have shape (states,),
    and must be all 0 on entry. The scale is the largest weight of any sample.
    """
    cardinalities = graph[0]
    state_offsets = graph[4]
    states = np.empty((len(cardinalities), BATCH_SIZE), np.uint32)
    weights = np.empty(BATCH_SIZE)  # Logarithms, until the batch's scale is known.
    log_scale = -np.inf
    for batch_start in range(0, sample_count, BATCH_SIZE):
        batch_seed = _hash_counter(seed + np.uint64(batch_start))
        _draw_weighted_samples(
            graph, observed_states, is_weighted, thresholds, log_ratios, batch_seed, states, weights
        )

        # A partial last batch keeps a scattered subset, so that every component is represented.
        max_log_weight = -np.inf
        for i in range(BATCH_SIZE):
            is_kept = batch_start + i * _PERMUTATION_MULTIPLIER % BATCH_SIZE < sample_count
            weights[i] = weights[i] if is_kept else -np.inf
            max_log_weight = max(max_log_weight, weights[i])
        if max_log_weight == -np.inf:
            continue

        if max_log_weight > log_scale:
            ratio = np.exp(log_scale - max_log_weight)
            log_scale = max_log_weight
            for i in range(len(weight_sums)):
                weight_sums[i] *= ratio
                squared_weight_sums[i] *= ratio * ratio
        for i in range(BATCH_SIZE):
            weights[i] = np.exp(weights[i] - log_scale)

        for variable, cardinality in enumerate(cardinalities):
            start = state_offsets[variable]
            variable_states = states[variable]
            if cardinality > _MAX_VECTORISED_CARDINALITY:
                for i in range(BATCH_SIZE):
                    weight_sums[start + variable_states[i]] += weights[i]
                    squared_weight_sums[start + variable_states[i]] += weights[i] * weights[i]
                continue
            for state in range(cardinality):  # More operations than above, but they vectorise.
                weight_sum = 0.0
                squared_weight_sum = 0.0
                for i in range(BATCH_SIZE):
                    weight = weights[i] if variable_states[i] == state else 0.0
                    weight_sum += weight
                    squared_weight_sum += weight * weight
                weight_sums[start + state] += weight_sum
                squared_weight_sums[start + state] += squared_weight_sum
    return log_scale


@inline_kernel
def _hash_counter(bits: np.uint64) -> np.uint64:
    """Map a counter to 64 pseudorandom bits, with the output function of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
