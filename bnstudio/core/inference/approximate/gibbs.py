"""Blocked Gibbs sampling with several chains, and its convergence diagnostics."""

import math
from functools import partial

import numpy as np

from bnstudio.core.inference.approximate.confidence_intervals import (
    NORMAL_QUANTILE_95,
    compute_effective_sample_sizes,
    compute_wilson_interval,
)
from bnstudio.core.inference.approximate.constraint_search import find_feasible_assignment
from bnstudio.core.inference.approximate.gibbs_blocks import GibbsBlocks
from bnstudio.core.inference.approximate.gibbs_kernels import run_gibbs_sweeps
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.results import InferenceResult, SamplingReport
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.parallel import map_parallel
from bnstudio.core.utils.tasks import Progress, Task

DEFAULT_SWEEP_COUNT = 10_000

# Costs are in cells propagated. A round is the sweeps of all chains between two progress reports.
_MAX_ROUND_COST = 20_000_000
_COST_PER_VARIABLE = 40

_MAX_BATCH_COUNT = 20  # For each chain.
_MAX_R_HAT = 1.05
_SLOW_MIXING_VARIANCE_RATIO = 2.5
_STUDENT_T_CORRECTION = 2.5  # The 95% quantile is about 1.96 + this / degrees of freedom.
_MIN_DEGREES_OF_FREEDOM = 0.25


class _Chain:
    """One Markov chain. It runs in linear space until that underflows, and then in log space."""

    def __init__(
        self,
        flat_network: FlatNetwork,
        evidence: EvidenceArrays,
        blocks: GibbsBlocks,
        rng: np.random.Generator,
    ) -> None:
        self._flat_network = flat_network
        self._blocks = blocks
        self._rng = rng
        self._cpt_minima = flat_network.min_positive_entries[blocks.cpt_indices]

        # R-hat detects poor mixing only if the chains start far apart, which prior samples do not.
        states = find_feasible_assignment(
            flat_network, evidence, rng, overdispersed=not blocks.has_independent_draws
        )
        assert states is not None
        self._states = states
        self._reset_workspace(use_log_space=False)

    def run_sweeps(self, sweep_count: int) -> IntArray:
        """Advance the chain. Return its states after each sweep, of shape (sweeps, variables)."""
        samples = np.empty((sweep_count, len(self._states)), np.int64)
        initial_states = self._states.copy()
        while not self._try_sweeps(samples):
            self._states = initial_states
            self._reset_workspace(use_log_space=True)
        return samples

    def _try_sweeps(self, samples: IntArray) -> bool:
        """Run one sweep for each row of `samples`. Return False on underflow."""
        blocks = self._blocks
        plan = blocks.plan
        if self._use_log_space:
            cpts = self._flat_network.log_cpts
            semiring = len(plan.buckets)
        else:
            cpts = self._flat_network.cpts
            semiring = None

        uniforms = self._rng.random((len(samples), blocks.sampled_variable_count))
        return run_gibbs_sweeps(
            plan.buckets,
            plan.links,
            self._offset_maps,
            cpts,
            self._cpt_minima,
            blocks.graph.state_offsets,
            blocks.evidence_arrays.states,
            blocks.evidence_arrays.likelihoods,
            blocks.bucket_tree.get_kernel_arrays(),
            blocks.block_starts,
            blocks.conditioning_links,
            self._workspace,
            self._states,
            uniforms,
            samples,
            semiring,
        )

    def _reset_workspace(self, *, use_log_space: bool) -> None:
        """Allocate the arrays that `run_gibbs_sweeps` keeps between calls."""
        blocks = self._blocks
        upward = np.empty(blocks.plan.buffer_size)
        input_minima = np.empty(2 * len(blocks.plan.buckets))
        conditioned_states = np.zeros(len(blocks.conditioning_links), np.int64)
        is_stale = np.ones(len(blocks.block_starts), np.bool_)

        self._use_log_space = use_log_space
        self._offset_maps = blocks.plan.offset_maps.copy()
        self._workspace = (upward, input_minima, conditioned_states, is_stale)


def run_gibbs_sampling_task(
    flat_network: FlatNetwork,
    evidence: EvidenceArrays,
    blocks: GibbsBlocks,
    settings: InferenceSettings,
) -> Task[InferenceResult]:
    """Estimate the posterior marginals by Gibbs sampling. The evidence must be possible.

    After burn-in, each chain runs `settings.samples` sweeps and keeps sweeps 0, k, 2k and so on,
    where k is `settings.thinning`. The kept sweeps are counted in consecutive batches, and each
    finished batch updates the partial result.
    """
    graph = flat_network.graph
    sweep_count = settings.samples or DEFAULT_SWEEP_COUNT
    thinning = settings.thinning
    chains = []
    for rng in np.random.default_rng(settings.seed).spawn(settings.chains):
        chains.append(_Chain(flat_network, evidence, blocks, rng))
        yield Progress(0)

    sweep_cost = blocks.cells_per_sweep + _COST_PER_VARIABLE * len(graph.cardinalities)
    sweeps_per_round = max(1, int(_MAX_ROUND_COST / sweep_cost / settings.chains))
    kept_count = math.ceil(sweep_count / thinning)
    batch_count = min(_MAX_BATCH_COUNT, kept_count)
    batch_ends = np.arange(1, batch_count + 1) * kept_count // batch_count
    state_count = graph.state_offsets[-1]
    counts = np.zeros((settings.chains, batch_count, state_count))

    def advance_chain(start: int, end: int, batch: int, chain_index: int) -> None:
        samples = chains[chain_index].run_sweeps(end - start)
        if start >= 0:
            first_kept = -start % thinning
            state_indices = samples[first_kept::thinning] + graph.state_offsets[:-1]
            counts[chain_index, batch] += np.bincount(state_indices.ravel(), minlength=state_count)

    # Burn-in sweeps have negative indices. No round crosses the end of the burn-in or of a batch.
    sweep = -settings.burn_in
    batch = 0
    result = None
    while batch < batch_count:
        batch_end = min(batch_ends[batch] * thinning, sweep_count)
        boundary = batch_end if sweep >= 0 else 0
        round_end = min(sweep + sweeps_per_round, boundary)
        map_parallel(partial(advance_chain, sweep, round_end, batch), range(settings.chains))
        sweep = round_end

        if sweep == batch_end:
            batch += 1
            result = _build_result(counts[:, :batch], batch_ends[:batch])
        yield Progress((settings.burn_in + sweep) / (settings.burn_in + sweep_count), result)
    assert result is not None
    return result


def _build_result(counts: FloatArray, batch_ends: IntArray) -> InferenceResult:
    """Summarise state counts of shape (chains, batches, states).

    `batch_ends` has the number of samples that each chain had kept at the end of each batch.
    """
    chain_count, batch_count, _ = counts.shape
    sample_count = chain_count * int(batch_ends[-1])
    marginals = counts.sum(axis=(0, 1)) / sample_count
    batch_means = counts / np.diff(batch_ends, prepend=0)[:, None]
    variances, r_hat = _estimate_variances_and_r_hat(batch_means, sample_count)
    sample_sizes = compute_effective_sample_sizes(marginals, variances, sample_count)

    # The variances come from few batches, so the quantile approximates that of Student's t.
    degrees_of_freedom = max(chain_count * batch_count - 1, _MIN_DEGREES_OF_FREEDOM)
    quantile = NORMAL_QUANTILE_95 + _STUDENT_T_CORRECTION / degrees_of_freedom
    lower_bounds, upper_bounds = compute_wilson_interval(marginals, sample_sizes, quantile)

    report = SamplingReport(
        samples=sample_count,
        effective_samples=min(float(sample_sizes.min()), sample_count),
        r_hat=r_hat,
        lower_bounds=lower_bounds,
        upper_bounds=upper_bounds,
        checkpoints=batch_ends.astype(float),
        trace=counts.cumsum(axis=1) / batch_ends[:, None],
    )
    warnings: tuple[str, ...] = ()
    if r_hat is not None and r_hat > _MAX_R_HAT:
        warnings = (f"The chains disagree (R-hat {r_hat:.2f}). Draw more samples.",)
    return InferenceResult("gibbs", marginals, None, report, warnings)


def _estimate_variances_and_r_hat(
    batch_means: FloatArray, sample_count: int
) -> tuple[FloatArray, float | None]:
    """Return the variance of each state's estimate, and the largest split R-hat of any state.

    `batch_means` has shape (chains, batches, states). The method of batch means assumes that the
    batches are long enough to be independent. R-hat is None if each chain has only one batch.
    """
    chain_count, batch_count, state_count = batch_means.shape
    total_batch_count = chain_count * batch_count
    if total_batch_count == 1:
        return np.zeros(state_count), None
    variances = batch_means.var(axis=(0, 1), ddof=1) / total_batch_count
    if batch_count == 1:
        return variances, None

    half_chains = np.array_split(batch_means, 2, axis=1)
    half_means = np.concatenate([half.mean(axis=1) for half in half_chains])
    between_variances = half_means.var(axis=0, ddof=1)
    within_variances = (half_means * (1 - half_means)).mean(axis=0)
    variance_ratios = between_variances / np.maximum(within_variances, 1 / sample_count)
    r_hat = math.sqrt(1 + variance_ratios.max())

    # Where half chains differ by more than their batches explain, the batches are correlated.
    half_chain_variances = between_variances / len(half_means)
    mixes_slowly = half_chain_variances > _SLOW_MIXING_VARIANCE_RATIO * variances
    return np.where(mixes_slowly, half_chain_variances, variances), r_hat
