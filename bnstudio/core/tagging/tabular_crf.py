"""A conditional random field that predicts several columns of a table from a design matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from bnstudio.core.tagging.general_crf import GeneralCRF, OutputLink
from bnstudio.core.tagging.objective import compute_preconditioner
from bnstudio.core.tagging.options import TrainingOptions
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray
from bnstudio.core.utils.optimisers import minimise_objective_task
from bnstudio.core.utils.parallel import map_parallel
from bnstudio.core.utils.tasks import Task, scale_progress

type SparseMatrix = Any
"""A `scipy.sparse.csr_array`. SciPy has no type annotations."""

MISSING_OUTPUT = -1

_MARGINALS_PER_BATCH = 200_000


@dataclass(frozen=True)
class TabularSamples:
    """Weighted rows of inputs and outputs.

    Attributes
    ----------
    inputs
        The design matrix, with shape (rows, features).
    outputs
        State indices or `MISSING_OUTPUT`, with shape (rows, outputs).
    weights
        The case weight of each row.
    """

    inputs: SparseMatrix
    outputs: IntArray
    weights: FloatArray

    def __len__(self) -> int:
        return len(self.outputs)

    @property
    def is_complete(self) -> BoolArray:
        """For each row, whether none of its outputs is missing."""
        return np.asarray(self.outputs.min(axis=1) >= 0)

    def select_rows(self, rows: IntArray | slice) -> TabularSamples:
        """Return the samples at `rows`."""
        return TabularSamples(self.inputs[rows], self.outputs[rows], self.weights[rows])


class TabularCRF:
    """A pairwise CRF whose unary scores are linear in the inputs.

    Parameters
    ----------
    state_counts
        The number of states of each output.
    links
        The pairs of outputs that have a pairwise potential.
    training_samples
        The rows that define the loss. None of their outputs may be missing.
    penalty
        The coefficient of the sum of the squared weights in the loss.

    Attributes
    ----------
    weights
        The flattened (features, total states) matrix of coefficients, and then the pair scores.
        They are 0 until they are fitted.
    """

    def __init__(
        self,
        state_counts: Sequence[int],
        links: Sequence[OutputLink],
        training_samples: TabularSamples,
        penalty: float,
    ) -> None:
        self.state_counts = state_counts
        self.links = links
        self._crf = GeneralCRF(state_counts, links)
        self._penalty = penalty
        self._training_batches = self._split_into_batches(training_samples)
        self._observed_counts = self._count_features(training_samples)
        self.weights = np.zeros(len(self._observed_counts))

    def compute_loss_and_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        """Return the penalised negative log-likelihood at `weights`, and its gradient."""
        coefficients, pair_scores = self._split_weights(weights)

        def compute_expected_counts(batch: TabularSamples) -> tuple[float, FloatArray]:
            unary_scores = batch.inputs @ coefficients
            expectations = self._crf.compute_expectations(unary_scores, pair_scores, batch.weights)
            log_partition = (expectations.log_partitions * batch.weights).sum()
            unary_counts = batch.inputs.T @ expectations.marginals
            return log_partition, np.append(unary_counts, expectations.pair_marginals)

        batch_results = map_parallel(compute_expected_counts, self._training_batches)
        log_partitions, expected_counts = zip(*batch_results, strict=True)
        penalty_minus_score = ((self._penalty * weights - self._observed_counts) * weights).sum()
        loss = sum(log_partitions) + penalty_minus_score
        gradient = sum(expected_counts) - self._observed_counts + 2 * self._penalty * weights
        return float(loss), gradient

    def fit_weights_task(self) -> Task[None]:
        """Minimise the loss by L-BFGS, starting from the current `weights`."""
        preconditioner = compute_preconditioner(self._observed_counts)
        task = minimise_objective_task(
            self.compute_loss_and_gradient, self.weights, TrainingOptions(), preconditioner
        )
        result = yield from scale_progress(task)  # Drops the partial results.
        self.weights = result.weights

    def predict(self, samples: TabularSamples) -> tuple[IntArray, list[FloatArray]]:
        """Predict the missing outputs of each row, given its inputs and its other outputs.

        Returns
        -------
        map_states
            The most probable joint state of each row, with shape (rows, outputs).
        marginals
            For each output, its probabilities, with shape (rows, states).
        """
        coefficients, pair_scores = self._split_weights(self.weights)
        map_states = []
        marginals = []
        for batch in self._split_into_batches(samples):
            is_missing = np.repeat(batch.outputs < 0, self.state_counts, axis=1)
            is_possible = is_missing | self._encode_one_hot(batch.outputs)
            unary_scores = np.where(is_possible, batch.inputs @ coefficients, -np.inf)

            map_states.append(self._crf.find_map_states(unary_scores, pair_scores))
            unit_weights = np.ones(len(batch))
            expectations = self._crf.compute_expectations(unary_scores, pair_scores, unit_weights)
            marginals.append(expectations.marginals)

        output_boundaries = self._crf.state_offsets[1:-1]
        marginals_by_output = np.split(np.concatenate(marginals), output_boundaries, axis=1)
        return np.concatenate(map_states), marginals_by_output

    def learn_link_tree(self, samples: TabularSamples) -> list[OutputLink]:
        """Return the spanning tree of the outputs with the most residual dependence.

        The dependence of a pair is Σ observed * log(observed / expected) over its joint states. The
        expected counts assume that the two are independent given the inputs, with this model's
        marginals. No output of `samples` may be missing.
        """
        missing_outputs = np.full_like(samples.outputs, MISSING_OUTPUT)
        _, marginals = self.predict(replace(samples, outputs=missing_outputs))

        output_count = len(self.state_counts)
        edge_weights = np.zeros((output_count, output_count))
        for i, j in combinations(range(output_count), 2):
            observed = self._count_state_pairs(samples, (i, j))
            expected = (marginals[i].T * samples.weights) @ marginals[j]
            is_observed = observed > 0
            log_ratios = np.log(observed[is_observed] / expected[is_observed])
            # SciPy reads a weight of 0 as no edge. Adding a constant does not change the tree.
            edge_weights[i, j] = (observed[is_observed] * log_ratios).sum() + 1

        edges = zip(*minimum_spanning_tree(-edge_weights).nonzero(), strict=True)
        return sorted((int(min(edge)), int(max(edge))) for edge in edges)

    def _count_features(self, samples: TabularSamples) -> FloatArray:
        """Return the sufficient statistics of complete samples, laid out as `weights`."""
        weighted_indicators = self._encode_one_hot(samples.outputs) * samples.weights[:, None]
        unary_counts = samples.inputs.T @ weighted_indicators
        pair_counts = [self._count_state_pairs(samples, link).ravel() for link in self.links]
        return np.concatenate([unary_counts.ravel(), *pair_counts])

    def _count_state_pairs(self, samples: TabularSamples, link: OutputLink) -> FloatArray:
        """Return the weighted contingency table of two outputs."""
        i, j = link
        counts = np.zeros((self.state_counts[i], self.state_counts[j]))
        np.add.at(counts, (samples.outputs[:, i], samples.outputs[:, j]), samples.weights)
        return counts

    def _encode_one_hot(self, outputs: IntArray) -> BoolArray:
        """Return state indicators with shape (rows, total states), all False where missing."""
        states = np.concatenate([np.arange(count) for count in self.state_counts])
        indicators: BoolArray = np.repeat(outputs, self.state_counts, axis=1) == states
        return indicators

    def _split_weights(self, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return views of the coefficient matrix and of the pair scores."""
        coefficient_count = len(weights) - self._crf.pair_offsets[-1]
        coefficients = weights[:coefficient_count].reshape(-1, self._crf.state_offsets[-1])
        return coefficients, weights[coefficient_count:]

    def _split_into_batches(self, samples: TabularSamples) -> list[TabularSamples]:
        marginals_per_row = int(self._crf.state_offsets[-1] + self._crf.pair_offsets[-1])
        batch_size = max(_MARGINALS_PER_BATCH // marginals_per_row, 1)
        return [
            samples.select_rows(slice(start, start + batch_size))
            for start in range(0, len(samples), batch_size)
        ]


def build_design_matrix(
    code_columns: Sequence[IntArray],
    state_counts: Sequence[int],
    numeric_columns: Sequence[FloatArray],
    row_count: int,
) -> SparseMatrix:
    """Return a matrix of an intercept, the one-hot `code_columns`, and `numeric_columns`.

    Each column of codes has an indicator for a missing value (code -1), then one for each state.
    """
    blocks = [sparse.csr_array(np.ones((row_count, 1)))]
    for codes, state_count in zip(code_columns, state_counts, strict=True):
        values = np.ones(row_count)
        row_offsets = np.arange(row_count + 1)
        shape = (row_count, state_count + 1)
        blocks.append(sparse.csr_array((values, codes + 1, row_offsets), shape))
    blocks += [sparse.csr_array(column[:, None]) for column in numeric_columns]
    return sparse.hstack(blocks, format="csr")
