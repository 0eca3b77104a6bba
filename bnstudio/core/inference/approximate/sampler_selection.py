"""Running the requested sampler, or selecting one for the query."""

from bnstudio.core.errors import EvidenceError, LimitError
from bnstudio.core.inference.approximate.confidence_intervals import build_sample_size_warnings
from bnstudio.core.inference.approximate.gibbs import run_gibbs_sampling_task
from bnstudio.core.inference.approximate.gibbs_blocks import build_gibbs_blocks
from bnstudio.core.inference.approximate.likelihood_weighting import LikelihoodWeightingSampler
from bnstudio.core.inference.evidence_arrays import UNOBSERVED, EvidenceArrays
from bnstudio.core.inference.results import InferenceResult, SamplingReport
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.tasks import Task

# A Gibbs sweep costs as much as tens of weighted samples. So Gibbs sampling is selected only if
# the effective sample size of likelihood weighting, per sample, is below this.
_MIN_WEIGHTING_EFFICIENCY = 0.01


def run_sampler_task(
    flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
) -> Task[InferenceResult]:
    """Estimate the posterior marginals by sampling. The evidence must be possible."""
    result = yield from _select_and_run_task(flat_network, evidence, settings)
    assert isinstance(result.report, SamplingReport)
    size_warnings = build_sample_size_warnings(result.report.effective_samples)
    return result._replace(warnings=(*result.warnings, *size_warnings))


def _select_and_run_task(
    flat_network: FlatNetwork, evidence: EvidenceArrays, settings: InferenceSettings
) -> Task[InferenceResult]:
    """Run Gibbs sampling or likelihood weighting.

    With evidence, "auto" selects Gibbs sampling if its samples would be independent, or if
    likelihood weighting is inefficient. Likelihood weighting is the fallback for any method if the
    Gibbs blocks are too large.
    """
    is_gibbs_requested = settings.method == "gibbs"
    is_gibbs_candidate = settings.method == "auto" and (evidence.states != UNOBSERVED).any()
    blocks = None
    warnings: tuple[str, ...] = ()
    if is_gibbs_requested or is_gibbs_candidate:
        try:
            blocks = build_gibbs_blocks(flat_network, evidence, settings.memory / settings.chains)
        except LimitError as error:
            if is_gibbs_requested:
                warnings = (f"{error} Likelihood weighting was used instead.",)
    if blocks is not None and (is_gibbs_requested or blocks.has_independent_draws):
        return (yield from run_gibbs_sampling_task(flat_network, evidence, blocks, settings))

    sampler = LikelihoodWeightingSampler(flat_network, evidence, settings)
    efficiency = yield from sampler.adapt_proposal_task()
    if blocks is not None and efficiency < _MIN_WEIGHTING_EFFICIENCY:
        return (yield from run_gibbs_sampling_task(flat_network, evidence, blocks, settings))

    try:
        result = yield from sampler.estimate_marginals_task()
    except EvidenceError as error:
        raise EvidenceError(" ".join([*warnings, str(error)])) from None
    return result._replace(warnings=warnings)
