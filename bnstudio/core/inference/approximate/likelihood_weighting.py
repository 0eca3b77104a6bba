"""Likelihood weighting, with an importance proposal that adapts to improbable evidence."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from bnstudio.core.errors import EvidenceError
from bnstudio.core.inference.approximate.confidence_intervals import (
    NORMAL_QUANTILE_95,
    compute_effective_sample_sizes,
    compute_wilson_interval,
)
from bnstudio.core.inference.approximate.forward_sampling import (
    BATCH_SIZE,
    ProposalDistribution,
    WeightSums,
)
from bnstudio.core.inference.approximate.loopy_bp import LoopyMessages
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.results import InferenceResult, SamplingReport
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import FloatArray, OffsetArray
from bnstudio.core.utils.parallel import map_parallel
from bnstudio.core.utils.tasks import Progress, Task

DEFAULT_SAMPLE_COUNT = 200_000

# The initial proposal.
_LOOPY_DAMPING_SCHEDULE = (0.0, 0.0, 0.3, 0.3, 0.3, 0.3)  # One entry for each sweep.
_PRIOR_FRACTION = 0.03  # The weight of the network's CPT in a guided CPT.
_UNIFORM_FRACTION = 0.15  # The weight of the uniform distribution in an exploratory CPT.

# Its refinement.
_PILOT_SAMPLE_COUNT = 4096
_TARGET_EFFICIENCY = 0.25
_MAX_REFINEMENTS = 4
_REFINEMENT_PSEUDO_COUNT = 50  # The weight of a previous CPT row, in effective samples.

# The samples are split into chunks, and each round draws several chunks in parallel.
_CHUNKS_PER_ROUND = 4
_MIN_CHUNK_COUNT = 16  # Unless a chunk would then be smaller than a batch.
_MAX_STATES_PER_CHUNK = 4_000_000  # Samples times variables.
_TARGET_CHECKPOINT_COUNT = 200

type _ProposalCPTs = dict[int, FloatArray]


class LikelihoodWeightingSampler:
    """An importance sampler for one query.

    Run `adapt_proposal_task` and then `estimate_marginals_task`. Without the first, `proposal`
    samples from the network's CPTs.
    """

    def __init__(
        self, flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
    ) -> None:
        self._flat_network = flat_network
        self._evidence = evidence
        self._settings = settings
        self._rng = np.random.default_rng(settings.seed)
        self.proposal = ProposalDistribution(flat_network, evidence)

    def adapt_proposal_task(self) -> Task[float]:
        """Fit `proposal` to the evidence, and return its effective sample size per sample.

        Loopy belief propagation estimates each state's likelihood, but can be overconfident. So the
        proposal is a mixture of four components:

        - prior: the network's CPTs, without the states that the evidence rules out;
        - guided: those CPTs multiplied by the estimated likelihoods;
        - exploratory: the guided CPTs mixed with a uniform distribution, to visit rare states;
        - refined: the guided CPTs, moved towards the weighted frequencies of pilot runs until the
          efficiency reaches `_TARGET_EFFICIENCY`.

        The most efficient mixture is kept. No pilot sample contributes to the estimate.
        """
        flat_network = self._flat_network
        evidence = self._evidence
        is_relevant = evidence.compute_ancestral_mask(flat_network.graph)
        variables = np.flatnonzero(is_relevant & (evidence.states < 0)).tolist()
        if not variables:
            return 1.0

        messages = LoopyMessages(flat_network, evidence)
        for damping in _LOOPY_DAMPING_SCHEDULE:
            messages.run_sweep(damping)
            yield Progress(0)
        likelihoods = messages.compute_likelihoods()
        prior, guided, exploratory = self._build_components(variables, likelihoods)

        refined = guided
        best_efficiency = -1.0
        for _ in range(_MAX_REFINEMENTS + 1):
            components = [prior, exploratory, guided, refined]
            proposal = ProposalDistribution(flat_network, evidence, components)
            states, log_weights = proposal.draw_samples(_PILOT_SAMPLE_COUNT, self._draw_seed())
            weights = _scale_to_effective_size(log_weights)
            efficiency = float(weights.mean())
            if efficiency > best_efficiency:
                self.proposal = proposal
                best_efficiency = efficiency
            if not 0 < best_efficiency < _TARGET_EFFICIENCY:
                break
            refined = self._refine_component(refined, states, weights)
            yield Progress(0)
        return best_efficiency

    def estimate_marginals_task(self) -> Task[InferenceResult]:
        """Estimate the posterior marginals from `proposal`, yielding partial results.

        Raises `EvidenceError` if every sample has weight 0.
        """
        requested_count = self._settings.samples or DEFAULT_SAMPLE_COUNT
        state_count = self._flat_network.graph.state_offsets[-1]
        sums = WeightSums(np.zeros(state_count), np.zeros(state_count), -np.inf)
        sample_count = 0
        checkpoints: list[int] = []
        trace: list[FloatArray] = []

        chunks = self._iterate_chunks(requested_count)
        for round_chunks in itertools.batched(chunks, _CHUNKS_PER_ROUND, strict=False):
            round_sums = map_parallel(
                lambda chunk: self.proposal.accumulate_weights(*chunk), round_chunks
            )
            for (chunk_size, _), chunk_sums in zip(round_chunks, round_sums, strict=True):
                sums = sums.merge(chunk_sums)
                sample_count += chunk_size
                is_due = _is_checkpoint_due(checkpoints, sample_count, requested_count)
                if is_due and sums.log_scale > -np.inf:
                    checkpoints.append(sample_count)
                    trace.append(self._compute_marginals(sums))

            if sample_count < requested_count:
                partial_result = None
                if trace:
                    partial_result = self._build_result(sums, sample_count, checkpoints, trace)
                yield Progress(sample_count / requested_count, partial_result)

        if not trace:
            raise EvidenceError(
                f"The evidence is possible, but none of {requested_count:,} samples was consistent "
                "with it. Draw more samples, or use another method."
            )
        return self._build_result(sums, sample_count, checkpoints, trace)

    def _build_components(
        self, variables: list[int], likelihoods: FloatArray
    ) -> tuple[_ProposalCPTs, _ProposalCPTs, _ProposalCPTs]:
        """Return the prior, guided and exploratory CPTs of `variables`."""
        prior = {}
        guided = {}
        exploratory = {}
        for variable in variables:
            cpt = self._flat_network.get_cpt(variable)
            likelihood = likelihoods[self._flat_network.graph.get_state_slice(variable)]
            is_possible = (cpt > 0) & (likelihood > 0)
            posterior_cpt = normalise_rows(cpt * likelihood)
            uniform_cpt = normalise_rows(is_possible.astype(float))

            prior[variable] = normalise_rows(cpt * is_possible)
            guided[variable] = _mix_cpts(posterior_cpt, prior[variable], _PRIOR_FRACTION)
            exploratory[variable] = _mix_cpts(guided[variable], uniform_cpt, _UNIFORM_FRACTION)
        return prior, guided, exploratory

    def _refine_component(
        self, component: _ProposalCPTs, states: OffsetArray, weights: FloatArray
    ) -> _ProposalCPTs:
        """Re-estimate each CPT from weighted samples, with its current rows as pseudo-counts."""
        refined = {}
        for variable, cpt in component.items():
            family_states = states[self._flat_network.graph.get_family(variable)]
            entries = np.ravel_multi_index(tuple(family_states), cpt.shape)
            counts = np.bincount(entries, weights, cpt.size).reshape(cpt.shape)
            refined[variable] = normalise_rows(counts + _REFINEMENT_PSEUDO_COUNT * cpt)
        return refined

    def _iterate_chunks(self, sample_count: int) -> Iterator[tuple[int, int]]:
        """Yield each chunk's size and seed, which depend on neither the core count nor timing."""
        variable_count = len(self._evidence.states)
        max_size = min(_MAX_STATES_PER_CHUNK // variable_count, sample_count // _MIN_CHUNK_COUNT)
        chunk_size = max(1, max_size // BATCH_SIZE) * BATCH_SIZE
        for start in range(0, sample_count, chunk_size):
            yield min(chunk_size, sample_count - start), self._draw_seed()

    def _draw_seed(self) -> int:
        return int(self._rng.integers(2**63))

    def _compute_marginals(self, sums: WeightSums) -> FloatArray:
        graph = self._flat_network.graph
        totals: FloatArray = np.add.reduceat(sums.weights, graph.state_offsets[:-1])
        return sums.weights / totals.repeat(graph.cardinalities)

    def _build_result(
        self, sums: WeightSums, sample_count: int, checkpoints: list[int], trace: list[FloatArray]
    ) -> InferenceResult:
        """Return the self-normalised estimates, with their intervals and Kish's effective size."""
        marginals = self._compute_marginals(sums)
        # The states of any one variable partition the samples.
        state_slice = self._flat_network.graph.get_state_slice(0)
        total_weight = float(sums.weights[state_slice].sum())
        total_squared_weight = float(sums.squared_weights[state_slice].sum())
        effective_size = total_weight**2 / total_squared_weight

        # By the delta method, an estimate p has the variance Σ w² (indicator - p)² / (Σ w)².
        squared_errors = (
            sums.squared_weights * (1 - 2 * marginals) + marginals**2 * total_squared_weight
        )
        variances = squared_errors / total_weight**2
        sample_sizes = compute_effective_sample_sizes(marginals, variances, effective_size)
        lower_bounds, upper_bounds = compute_wilson_interval(
            marginals, sample_sizes, NORMAL_QUANTILE_95
        )

        report = SamplingReport(
            samples=sample_count,
            effective_samples=effective_size,
            r_hat=None,
            lower_bounds=lower_bounds,
            upper_bounds=upper_bounds,
            checkpoints=np.array(checkpoints, float),
            trace=np.array([trace]),
        )
        log_evidence = sums.log_scale + math.log(total_weight / sample_count)
        return InferenceResult("likelihood-weighting", marginals, log_evidence, report)


def _is_checkpoint_due(checkpoints: list[int], sample_count: int, requested_count: int) -> bool:
    """Return whether to record the running estimate, which is done more often early in a run."""
    if not checkpoints:
        return True
    interval = min(requested_count / _TARGET_CHECKPOINT_COUNT, sample_count / 10)
    return sample_count >= min(requested_count, checkpoints[-1] + interval)


def _mix_cpts(cpt: FloatArray, other_cpt: FloatArray, other_fraction: float) -> FloatArray:
    return (1 - other_fraction) * cpt + other_fraction * other_cpt


def _scale_to_effective_size(log_weights: FloatArray) -> FloatArray:
    """Return the weights w, scaled to sum to the effective sample size (Σ w)² / Σ w²."""
    max_log_weight = log_weights.max()
    if max_log_weight == -np.inf:
        return np.zeros_like(log_weights)
    weights: FloatArray = np.exp(log_weights - max_log_weight)
    return weights * float(weights.sum() / (weights @ weights))
