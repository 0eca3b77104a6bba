"""The linear-chain CRF, and the penalised negative log-likelihood that training minimises."""

from functools import partial

import numpy as np

from bnstudio.core.inference.temporal.forward_backward import LinearChain
from bnstudio.core.tagging.feature_kernels import accumulate_feature_counts, compute_emission_scores
from bnstudio.core.tagging.features import FeatureIndex, SentenceBlock
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.parallel import map_parallel

# Not the core count, so that the order of summation, and hence the model, does not depend on it.
_SHARD_COUNT = 2

# Frequent features have more curvature. Of the exponents from 0 to -1, this took fewest iterations.
_PRECONDITIONER_EXPONENT = -0.25


class LinearChainCRF:
    """A linear-chain conditional random field with fixed weights.

    Attributes
    ----------
    weights
        One weight for each feature of `feature_index`.
    transition_scores
        Entry [i, j] is the score of tag j after tag i, or -inf if that is forbidden. The shape is
        (tags + 1, tags + 1): the last row is the start of a sentence, and the last column its end.
    chain
        Forward-backward and Viterbi inference with the tag-to-tag scores.
    """

    def __init__(
        self, feature_index: FeatureIndex, weights: FloatArray, transition_scores: FloatArray
    ) -> None:
        self.feature_index = feature_index
        self.weights = weights
        self.transition_scores = transition_scores
        self.chain = LinearChain(transition_scores[:-1, :-1])
        self._dense_weights = feature_index.build_dense_rows(weights)

        # The rows are added at every token, at a sentence's first token, and at its last.
        tag_count = self.chain.state_count
        self._base_scores = np.full((3, feature_index.padded_tag_count), -np.inf)
        self._base_scores[0, :tag_count] = 0
        self._base_scores[1, :tag_count] = transition_scores[-1, :-1]
        self._base_scores[2, :tag_count] = transition_scores[:-1, -1]

    def compute_emission_scores(self, block: SentenceBlock) -> FloatArray:
        """Return the score of each tag at each token, with shape (tokens, padded tags).

        The scores include the start and end transitions, and are -inf in the padding.
        """
        return compute_emission_scores(
            *block.index_arrays,
            self._dense_weights,
            self.weights,
            block.sentence_offsets,
            self._base_scores,
        )


class CRFObjective:
    """The training loss of a linear-chain CRF, as a function of its parameter vector w.

        loss(w) = Σ log Z(sentence) − observed_counts · w + Σ penalties * w²
        gradient(w) = expected counts − observed_counts + 2 * penalties * w

    w holds the feature weights, and then the flattened transition scores. No sentence may be empty.
    """

    def __init__(
        self,
        feature_index: FeatureIndex,
        blocks: list[SentenceBlock],
        observed_counts: FloatArray,
        transition_mask: BoolArray,
        penalties: FloatArray,
    ) -> None:
        self.observed_counts = observed_counts
        self.penalties = penalties
        self._feature_index = feature_index
        self._transition_mask = transition_mask
        shard_count = min(_SHARD_COUNT, len(blocks))
        self._shards = [blocks[index::_SHARD_COUNT] for index in range(shard_count)]

    def __call__(self, parameters: FloatArray) -> tuple[float, FloatArray]:
        """Return the loss and its gradient."""
        # (penalties * w − observed_counts) · w is the part of the loss that needs no inference.
        half_penalty_gradient = self.penalties * parameters
        gradient = half_penalty_gradient - self.observed_counts
        loss = float(np.einsum("i,i", gradient, parameters))
        gradient += half_penalty_gradient

        process_shard = partial(self._compute_expected_counts, self.build_model(parameters))
        for log_partition, expected_counts in map_parallel(process_shard, self._shards):
            loss += log_partition
            gradient += expected_counts
        return loss, gradient

    def build_model(self, parameters: FloatArray) -> LinearChainCRF:
        """Return the CRF with these parameters, and with -inf for each forbidden transition."""
        weights, transition_scores = self._split_parameters(parameters)
        transition_scores = np.where(self._transition_mask, transition_scores, -np.inf)
        return LinearChainCRF(self._feature_index, weights, transition_scores)

    def _split_parameters(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return views of the feature weights and of the transition matrix."""
        feature_count = len(self._feature_index.weight_tags)
        transition_matrix = parameters[feature_count:].reshape(self._transition_mask.shape)
        return parameters[:feature_count], transition_matrix

    def _compute_expected_counts(
        self, model: LinearChainCRF, blocks: list[SentenceBlock]
    ) -> tuple[float, FloatArray]:
        """Return Σ log Z over the sentences of `blocks`, and each parameter's expected count."""
        tag_count = model.chain.state_count
        log_partition = 0.0
        expected_counts = np.zeros(len(self.observed_counts))
        feature_counts, transition_counts = self._split_parameters(expected_counts)
        dense_counts = self._feature_index.allocate_dense_rows()

        for block in blocks:
            scores = model.compute_emission_scores(block)
            posterior = model.chain.compute_marginals(scores, block.sentence_offsets)
            marginals = posterior.marginals
            accumulate_feature_counts(*block.index_arrays, dense_counts, feature_counts, marginals)

            first_tokens = block.sentence_offsets[:-1]
            last_tokens = block.sentence_offsets[1:] - 1
            transition_counts[:-1, :-1] += posterior.transition_counts
            transition_counts[-1, :-1] += marginals[first_tokens, :tag_count].sum(axis=0)
            transition_counts[:-1, -1] += marginals[last_tokens, :tag_count].sum(axis=0)
            log_partition += float(posterior.log_normalisers.sum())

        self._feature_index.copy_from_dense_rows(dense_counts, feature_counts)
        return log_partition, expected_counts


def compute_preconditioner(observed_counts: FloatArray) -> FloatArray:
    """Estimate the inverse curvature of a CRF's loss along each parameter, for the optimiser."""
    preconditioner: FloatArray = (np.abs(observed_counts) + 1) ** _PRECONDITIONER_EXPONENT
    return preconditioner


def count_tag_transitions(
    tag_codes: IntArray, sentence_offsets: IntArray, tag_count: int
) -> IntArray:
    """Return the flattened (tags + 1, tags + 1) matrix of transition counts.

    The sentence boundary counts as one more tag, with the code `tag_count`.
    """
    path = np.insert(tag_codes, sentence_offsets, tag_count)
    side = tag_count + 1
    return np.bincount(path[:-1] * side + path[1:], minlength=side**2)
