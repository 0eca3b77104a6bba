"""Expected sufficient statistics: the result of EM's E-step."""

from typing import NamedTuple

import numpy as np

from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, IntArray


class GaussianMoments(NamedTuple):
    """The sufficient statistics of a linear Gaussian node.

    Attributes
    ----------
    outer_product_sums
        Σ E[z zᵀ] over the cases, for z = (1, *continuous parents, node) - `centre`. The shape is
        (configurations of the discrete parents, len(z), len(z)).
    centre
        The shift that limits cancellation in the sums. Its first entry is 0.
    """

    outer_product_sums: FloatArray
    centre: FloatArray


class SufficientStatistics:
    """An accumulator of expected statistics, keyed by the names of `network.node_variants`.

    Attributes
    ----------
    log_likelihood
        The weighted log-likelihood of the possible cases.
    impossible_weight
        The total weight of the cases with zero likelihood, which contribute no statistics.
    counts
        Each discrete node's expected counts, of shape (parent configurations, states).
    moments
        Each continuous node's expected moments.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self.log_likelihood = 0.0
        self.impossible_weight = 0.0
        self.counts = {
            node.name: np.zeros(node.cpt.rows.shape)
            for node in network.node_variants
            if node.states
        }
        self.moments: dict[str, GaussianMoments] = {}

    def add_log_likelihoods(self, log_likelihoods: FloatArray, weights: FloatArray) -> None:
        """Accumulate the log-likelihoods of weighted cases, where -inf marks an impossible case."""
        is_possible = log_likelihoods > -np.inf
        self.log_likelihood += float((weights[is_possible] * log_likelihoods[is_possible]).sum())
        self.impossible_weight += float(weights[~is_possible].sum())

    def add_moments(self, name: str, row_indices: IntArray, moments: GaussianMoments) -> None:
        """Add `moments.outer_product_sums[i]` to the node's configuration `row_indices[i]`.

        `moments.centre` must be the same in every call for one node.
        """
        sums = moments.outer_product_sums
        if name not in self.moments:
            row_count = len(self._network[name].gaussian.rows)
            zeros = np.zeros((row_count, *sums.shape[1:]))
            self.moments[name] = GaussianMoments(zeros, moments.centre)
        np.add.at(self.moments[name].outer_product_sums, row_indices, sums)
