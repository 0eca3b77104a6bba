"""The marginal likelihood of a discrete network, with its CPTs integrated out; Bayes factors."""

import math
from typing import NamedTuple

lazy from scipy.special import gammaln

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import FitOptions
from bnstudio.core.learning.parameters.discrete_em import CPTEstimator, sum_weighted_logs
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_probability_from_log
from bnstudio.core.utils.options import replace_options
from bnstudio.core.utils.tasks import Task


class MarginalLikelihood(NamedTuple):
    """The probability of the data given a network's structure and prior.

    Attributes
    ----------
    log
        The natural logarithm of the marginal likelihood.
    exact
        False if the value is the Cheeseman-Stutz approximation for incomplete data.
    """

    log: float
    exact: bool


class BayesFactor(NamedTuple):
    """The ratio of two networks' marginal likelihoods on the same data.

    Attributes
    ----------
    first, second
        The numerator and the denominator.
    warnings
        Assumptions made in reading the data.
    """

    first: MarginalLikelihood
    second: MarginalLikelihood
    warnings: tuple[str, ...] = ()

    @property
    def log(self) -> float:
        """The natural logarithm of the ratio, which is positive if the data favour `first`."""
        return self.first.log - self.second.log

    @property
    def exact(self) -> bool:
        """Whether both marginal likelihoods are exact."""
        return self.first.exact and self.second.exact

    def describe(self, first: str, second: str) -> str:
        """Return a summary in which the two networks have the names `first` and `second`."""
        comparison = f"{first} over {second}" if self.log >= 0 else f"{second} over {first}"
        factor = "infinity"
        if math.isfinite(self.log):
            factor = format_probability_from_log(abs(self.log))

        summary = (
            f"The data favour {comparison} by a Bayes factor of {factor}. "
            f"The log marginal likelihoods are {self.first.log:,.7g} for {first} "
            f"and {self.second.log:,.7g} for {second}."
        )
        if not self.exact:
            summary += " These are approximate, since the data are incomplete."
        return summary


def compute_marginal_likelihood_task(
    network: Network, dataset: EncodedDataset, options: FitOptions
) -> Task[MarginalLikelihood]:
    """Compute the marginal likelihood: exactly for complete data, else by Cheeseman-Stutz.

    A locked CPT is treated as known. If `options` sets no prior, every other row has a uniform
    Dirichlet prior.
    """
    if network.has_continuous_nodes or network.is_temporal:
        raise BnError("A marginal likelihood needs discrete nodes, and no temporal arcs.")
    if options.smoothing is None:
        options = replace_options(options, smoothing=0.0 if options.prior_weight else 1.0)

    estimator = CPTEstimator(network, dataset, options)
    estimate, _ = yield from estimator.estimate_parameters_task(restrict_to_prior_support=True)
    counts = estimate.counts * estimator.free_mask
    pseudo_counts = estimator.pseudo_counts
    row_counts = estimator.sum_rows(counts)
    row_pseudo_counts = estimator.sum_rows(pseudo_counts)
    if (row_pseudo_counts[row_counts > 0] == 0).any():
        raise BnError("A marginal likelihood needs a prior: some smoothing, or a prior weight.")
    if estimate.impossible_weight or (pseudo_counts[counts > 0] == 0).any():
        return MarginalLikelihood(-math.inf, exact=True)

    # With D' the expected counts, log P(D) = log P(D') + log P(D | cpts) - log P(D' | cpts).
    # For complete data, the last two terms leave only the likelihood of the locked CPTs.
    cell_terms = _sum_log_rising_factorials(pseudo_counts, counts)
    row_terms = _sum_log_rising_factorials(row_pseudo_counts, row_counts)
    completed_log_likelihood = sum_weighted_logs(counts, estimate.cpts)
    log_marginal = cell_terms - row_terms + estimate.log_likelihood - completed_log_likelihood
    return MarginalLikelihood(log_marginal, exact=dataset.is_complete)


def _sum_log_rising_factorials(pseudo_counts: FloatArray, counts: FloatArray) -> float:
    """Return the sum of lgamma(pseudo_count + count) - lgamma(pseudo_count) where count > 0."""
    is_counted = counts > 0
    terms = gammaln((pseudo_counts + counts)[is_counted]) - gammaln(pseudo_counts[is_counted])
    return float(terms.sum())
