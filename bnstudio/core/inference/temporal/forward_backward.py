"""Exact inference in a linear chain: marginals, the Viterbi path and the k best paths."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.temporal import chain_kernels
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.simd import allocate_aligned, pad_to_lanes


class ForwardBackwardResult(NamedTuple):
    """The posterior of a batch of sequences.

    Attributes
    ----------
    marginals
        State probabilities, of shape (positions, padded states).
    transition_counts
        The expected number of transitions from state i to state j, of shape (states, states).
    log_normalisers
        Each sequence's log Z, the logarithm of the total weight of its paths.
    """

    marginals: FloatArray
    transition_counts: FloatArray
    log_normalisers: FloatArray


class _PathSuffix(NamedTuple):
    """A candidate of the k-best search: the best path that ends with `states`."""

    negative_path_score: float
    score: float
    states: list[int]


class LinearChain:
    """A chain in which a path's log weight is the sum of its state and transition scores.

    The methods take state `scores` of shape (positions, `padded_state_count`), with -inf in the
    padding. Sequence s occupies the rows `starts[s]:starts[s + 1]`. A score of -inf forbids a state
    or a transition.

    Parameters
    ----------
    transition_scores
        The score of the transition from state i to state j, of shape (states, states).
    """

    def __init__(self, transition_scores: FloatArray) -> None:
        self.state_count = len(transition_scores)
        self.padded_state_count = pad_to_lanes(self.state_count)

        padded_shape = (self.padded_state_count, self.padded_state_count)
        self._log_transitions = np.full(padded_shape, -np.inf)
        self._log_transitions[: self.state_count, : self.state_count] = transition_scores
        self._transition_shift = max(float(transition_scores.max()), chain_kernels.MIN_LOG_SHIFT)
        self._transitions = np.exp(
            self._log_transitions - self._transition_shift, out=allocate_aligned(*padded_shape)
        )

    def compute_marginals(
        self, scores: FloatArray, starts: IntArray, filtered: FloatArray | None = None
    ) -> ForwardBackwardResult:
        """Run the forward-backward algorithm on each sequence.

        A sequence with no possible path has log Z = -inf and NaN marginals. If given, `filtered`
        has the shape of `scores` and receives each position's marginals given the scores up to it.
        """
        state_count = self.state_count
        lengths = starts[1:] - starts[:-1]
        forward = filtered
        if forward is None:
            forward = allocate_aligned(int(lengths.max(initial=0)), self.padded_state_count)

        # `beliefs` holds the potentials until the kernel replaces them with the marginals.
        beliefs = allocate_aligned(*scores.shape)
        row_shifts = np.empty(len(scores))
        chain_kernels.subtract_row_maxima(scores, beliefs, row_shifts)
        beliefs[:, state_count:] = 0  # np.exp is slow on -inf.
        np.exp(beliefs, out=beliefs)
        beliefs[:, state_count:] = 0

        pair_sums = np.zeros_like(self._transitions)
        log_normalisers = np.empty(len(lengths))
        chain_kernels.run_forward_backward(
            beliefs, starts, self._transitions, state_count, pair_sums, log_normalisers, forward
        )
        transition_counts = pair_sums * self._transitions

        # Add back the shifts that kept the exponentials in range.
        non_empty = np.flatnonzero(lengths)
        state_shifts = np.add.reduceat(row_shifts, starts[non_empty])
        transition_shifts = (lengths[non_empty] - 1) * self._transition_shift
        log_normalisers[non_empty] += state_shifts + transition_shifts

        # The kernel marks with NaN the sequences that might have underflowed.
        for sequence in np.flatnonzero(np.isnan(log_normalisers)):
            rows = slice(starts[sequence], starts[sequence + 1])
            filtered_rows = None if filtered is None else filtered[rows]
            log_normalisers[sequence] = self._smooth_in_log_space(
                scores[rows], beliefs[rows], transition_counts, filtered_rows
            )
        return ForwardBackwardResult(
            beliefs, transition_counts[:state_count, :state_count], log_normalisers
        )

    def find_viterbi_paths(self, scores: FloatArray, starts: IntArray) -> IntArray:
        """Return the state at each position on the highest-scoring path of its sequence."""
        return chain_kernels.run_viterbi(scores, starts, self._log_transitions, self.state_count)

    def iter_k_best_paths(
        self, scores: FloatArray, count: int
    ) -> Iterator[tuple[float, list[int]]]:
        """Yield (score, path) for up to `count` possible paths of one sequence, the best first.

        Each path shares a suffix with an earlier one, deviates at the position before that suffix,
        and has the best prefix from there. The Viterbi messages give that prefix's exact score.
        """
        prefix_scores = chain_kernels.compute_log_forward_messages(
            scores, self._log_transitions, self.state_count, True
        )
        candidates = [_PathSuffix(0.0, 0.0, [])]
        while candidates and count:
            _, score, suffix = heapq.heappop(candidates)
            count -= 1
            prefix_length = len(scores) - len(suffix)
            path = [0] * prefix_length + suffix

            # Backtrack. suffix_scores[t, s] scores the suffix that deviates to state s at t.
            suffix_scores = np.empty((prefix_length, self.padded_state_count))
            for t in reversed(range(prefix_length)):
                suffix_scores[t] = score + scores[t]
                if t + 1 < len(path):
                    suffix_scores[t] += self._log_transitions[:, path[t + 1]]
                path[t] = int((suffix_scores[t] + prefix_scores[t]).argmax())
                score = float(suffix_scores[t, path[t]])
                suffix_scores[t, path[t]] = -np.inf
            if score == -np.inf:
                return
            yield score, path

            path_scores = (suffix_scores + prefix_scores[:prefix_length]).ravel()
            for index in np.argsort(-path_scores, kind="stable")[:count].tolist():
                if path_scores[index] > -np.inf:
                    t, state = divmod(index, self.padded_state_count)
                    states = [state, *path[t + 1 :]]
                    candidate = _PathSuffix(-path_scores[index], suffix_scores[t, state], states)
                    heapq.heappush(candidates, candidate)

    def _smooth_in_log_space(
        self,
        scores: FloatArray,
        marginals: FloatArray,
        transition_counts: FloatArray,
        filtered: FloatArray | None,
    ) -> float:
        """Run forward-backward on one sequence without underflow, and return its log Z.

        Fills `marginals` and `filtered`, and adds to `transition_counts`.
        """
        log_forward = self._compute_log_messages(scores, self._log_transitions) + scores
        log_normaliser = float(np.logaddexp.reduce(log_forward[-1]))
        if log_normaliser == -np.inf:
            marginals[:] = np.nan
            return log_normaliser
        if filtered is not None:
            log_row_sums = np.logaddexp.reduce(log_forward, axis=1, keepdims=True)
            filtered[:] = np.exp(log_forward - log_row_sums)

        # The backward messages are the forward messages of the reversed chain.
        reversed_messages = self._compute_log_messages(
            scores[::-1].copy(), self._log_transitions.T.copy()
        )
        log_backward = reversed_messages[::-1] - log_normaliser
        marginals[:] = np.exp(log_forward + log_backward)

        log_suffixes = (log_backward + scores)[1:]
        for state in range(self.state_count):
            log_pairs = log_forward[:-1, state, None] + self._log_transitions[state] + log_suffixes
            transition_counts[state] += np.exp(log_pairs).sum(axis=0)
        return log_normaliser

    def _compute_log_messages(self, scores: FloatArray, log_transitions: FloatArray) -> FloatArray:
        """Return the sum-product forward messages of one sequence in log space."""
        return chain_kernels.compute_log_forward_messages(
            scores, log_transitions, self.state_count, False
        )
