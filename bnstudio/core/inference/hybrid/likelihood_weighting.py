"""Likelihood weighting for a hybrid network, the fallback when exact inference is too large."""

from collections.abc import Mapping

import numpy as np

from bnstudio.core.errors import EvidenceError, ModelError
from bnstudio.core.inference.approximate import confidence_intervals
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.hybrid.densities import Density
from bnstudio.core.inference.hybrid.forward_sampling import HybridForwardSampler
from bnstudio.core.inference.results import InferenceResult, SamplingReport
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.evidence import Do, Evidence, Observed, Soft
from bnstudio.core.model.lowering import lower_network
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.tasks import Progress, Task

_DEFAULT_SAMPLE_COUNT = 200_000
_PILOT_SAMPLE_COUNT = 1000
_CELLS_PER_BATCH = 500_000
# A continuous node's bins together span this many standard deviations of the pilot sample.
_BIN_COUNT = 64
_HISTOGRAM_SD_COUNT = 10
# Floors that avoid -inf - (-inf), and a division by the weight of an empty bin.
_MIN_LOG_WEIGHT = -1e300
_MIN_BIN_WEIGHT = 1e-300


class _WeightedHistograms:
    """Running histograms of weighted samples, relative to the largest weight so far.

    Each bin holds Σ w, Σ w x and Σ w x², for weights w and centred values x. A discrete node has
    one bin for each state.

    Parameters
    ----------
    nodes
        The nodes to record, keyed by their column in the samples.
    pilot_samples
        Unweighted samples of shape (samples, columns), which set the bins' location and scale.
    """

    def __init__(self, nodes: Mapping[int, Node], pilot_samples: FloatArray) -> None:
        self.nodes = nodes
        self.max_log_weight = _MIN_LOG_WEIGHT
        self.weight_sum = 0.0
        self.squared_weight_sum = 0.0

        sds = pilot_samples.std(axis=0)
        self._centres = pilot_samples.mean(axis=0)
        self._scales = np.where(sds > 0, sds, 1)
        self._sums = {
            column: np.zeros((3, len(node.states) or _BIN_COUNT)) for column, node in nodes.items()
        }

    def add_samples(self, samples: FloatArray, log_weights: FloatArray) -> None:
        """Accumulate `samples`, of shape (samples, columns)."""
        max_log_weight = max(self.max_log_weight, log_weights.max())
        rescaling = np.exp(self.max_log_weight - max_log_weight)
        weights = np.exp(log_weights - max_log_weight)
        self.max_log_weight = max_log_weight
        self.weight_sum = self.weight_sum * rescaling + weights.sum()
        self.squared_weight_sum = self.squared_weight_sum * rescaling**2 + (weights**2).sum()

        for column, node in self.nodes.items():
            centred = samples[:, column] - self._centres[column]
            if node.states:
                bins = samples[:, column].astype(np.int64)
            else:
                fractions = 0.5 + centred / self._scales[column] / _HISTOGRAM_SD_COUNT
                bins = np.clip(_BIN_COUNT * fractions, 0, _BIN_COUNT - 1).astype(np.int64)

            sums = self._sums[column]
            sums *= rescaling
            for power, power_sums in enumerate(sums):
                power_sums += np.bincount(bins, weights * centred**power, len(power_sums))

    def compute_probabilities(self, column: int) -> FloatArray:
        """Return the posterior of a discrete node."""
        state_weights: FloatArray = self._sums[column][0]
        return state_weights / self.weight_sum

    def build_density(self, column: int) -> Density:
        """Return the posterior of a continuous node, with one normal component for each bin."""
        bin_weights, value_sums, square_sums = self._sums[column]
        divisors = np.maximum(bin_weights, _MIN_BIN_WEIGHT)
        means = value_sums / divisors
        variances = np.maximum(square_sums / divisors - means**2, 0)
        return Density.from_components(bin_weights, means + self._centres[column], variances)


def run_hybrid_likelihood_weighting_task(
    compiled: CompiledNetwork, evidence: Evidence, settings: InferenceSettings
) -> Task[Beliefs]:
    """Estimate the posterior of every node by likelihood weighting.

    Raises
    ------
    ModelError
        If a node's definition is invalid.
    EvidenceError
        If there are decisions or soft findings, or if every sample has weight zero.
    """
    network = compiled.network
    lowered = lower_network(network, keep_continuous=True)
    _validate_query(network, evidence)
    fixed_values, log_likelihoods = _encode_evidence(lowered, evidence)
    intervened = tuple(name for name in fixed_values if isinstance(evidence[name], Do))

    sampler = HybridForwardSampler(lowered, settings.seed)
    pilot_samples, _ = sampler.draw_samples(_PILOT_SAMPLE_COUNT, fixed_values, intervened)
    # The auxiliary nodes that lowering adds are not recorded.
    nodes = {column: node for column, node in enumerate(lowered.nodes) if node.name in network}
    histograms = _WeightedHistograms(nodes, pilot_samples)

    sample_count = settings.samples or _DEFAULT_SAMPLE_COUNT
    batch_size = _CELLS_PER_BATCH // len(lowered) + 1
    for start in range(0, sample_count, batch_size):
        count = min(batch_size, sample_count - start)
        samples, log_weights = sampler.draw_samples(count, fixed_values, intervened)
        for column, log_likelihood in log_likelihoods.items():
            log_weights += log_likelihood[samples[:, column].astype(np.int64)]
        log_weights[np.isnan(log_weights)] = -np.inf
        histograms.add_samples(samples, log_weights)
        yield Progress(start / sample_count)

    if not histograms.weight_sum:
        raise EvidenceError(
            f"None of {sample_count:,} samples was consistent with the evidence. Draw more "
            "samples, or retract a finding."
        )
    return _build_beliefs(compiled, histograms, sample_count)


def _validate_query(network: Network, evidence: Evidence) -> None:
    if definition_warnings := build_definition_warnings(network):
        raise ModelError(definition_warnings[0])
    has_soft_evidence = any(isinstance(finding, Soft) for finding in evidence.values())
    if network.is_influence_diagram or has_soft_evidence:
        raise EvidenceError(
            "With continuous nodes, decisions and target distributions need exact inference."
        )


def _encode_evidence(
    network: Network, evidence: Evidence
) -> tuple[dict[str, float], dict[int, FloatArray]]:
    """Return hard findings' values by node name, and the others' log-likelihoods by column."""
    columns = {name: column for column, name in enumerate(network)}
    fixed_values: dict[str, float] = {}
    log_likelihoods = {}
    for name, finding in evidence.items():
        node = network[name]
        if not isinstance(finding, Observed | Do):
            with np.errstate(divide="ignore"):
                log_likelihoods[columns[name]] = np.log(finding.to_state_weights(node))
        elif node.states:
            fixed_values[name] = node.get_state_index(finding.state)
        else:
            fixed_values[name] = float(finding.state)
    return fixed_values, log_likelihoods


def _build_beliefs(
    compiled: CompiledNetwork, histograms: _WeightedHistograms, sample_count: int
) -> Beliefs:
    marginals = np.zeros(compiled.flat_network.graph.state_offsets[-1])
    densities = {}
    for column, node in histograms.nodes.items():
        if node.states:
            marginals[compiled.state_slices[node.name]] = histograms.compute_probabilities(column)
        else:
            densities[node.name] = histograms.build_density(column)

    effective_size = histograms.weight_sum**2 / histograms.squared_weight_sum
    lower_bounds, upper_bounds = confidence_intervals.compute_wilson_interval(
        marginals, np.full(len(marginals), effective_size), confidence_intervals.NORMAL_QUANTILE_95
    )
    report = SamplingReport(
        samples=sample_count,
        effective_samples=effective_size,
        r_hat=None,
        lower_bounds=lower_bounds,
        upper_bounds=upper_bounds,
        checkpoints=np.array([sample_count], np.float64),
        trace=marginals[None, None],
    )
    log_evidence = float(histograms.max_log_weight + np.log(histograms.weight_sum / sample_count))
    warnings = confidence_intervals.build_sample_size_warnings(effective_size)
    result = InferenceResult("likelihood-weighting", marginals, log_evidence, report, warnings)
    return Beliefs(compiled.network, compiled.state_slices, result, densities=densities)
