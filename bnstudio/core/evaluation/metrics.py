"""Classification metrics for predicted probabilities: accuracy, log loss, ROC and calibration."""

from dataclasses import dataclass

import numpy as np

from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray

_CALIBRATION_BIN_COUNT = 10
_EPSILON = 1e-15
# Probabilities that differ only by rounding error share one ROC threshold.
_ROC_DECIMALS = 12


@dataclass(frozen=True, eq=False)
class ValidationResult:
    """Predictions of a discrete target for rows whose true state is known, and their metrics.

    Every metric is weighted by `weights`.

    Attributes
    ----------
    target
        The name of the predicted node.
    states
        The names of its states.
    true_codes
        The index of each row's true state, of shape (rows,).
    probabilities
        The predicted distributions, of shape (rows, states). A row that is impossible under the
        model has all zeros, and counts as misclassified.
    weights
        The case weights, of shape (rows,).
    warnings
        Messages about the data and the fit.
    """

    target: str
    states: tuple[str, ...]
    true_codes: IntArray
    probabilities: FloatArray
    weights: FloatArray
    warnings: tuple[str, ...] = ()

    @property
    def accuracy(self) -> float:
        """The fraction of cases whose most probable state is the true one."""
        return self.top_k(1)

    @property
    def log_loss(self) -> float:
        """The mean of -ln P(true state), with that probability clipped at 1e-15."""
        losses = -np.log(np.maximum(self._true_state_probabilities, _EPSILON))
        return float(np.average(losses, weights=self.weights))

    @property
    def confusion(self) -> FloatArray:
        """The confusion matrix, with axes (true state, predicted state).

        Rows that are impossible under the model have no predicted state, and are not counted.
        """
        state_count = len(self.states)
        predicted_codes = self.probabilities.argmax(axis=1)
        counts = np.zeros((state_count, state_count))
        np.add.at(counts, (self.true_codes, predicted_codes), self.weights * self._is_possible)
        return counts

    def top_k(self, k: int) -> float:
        """Return the top-k accuracy.

        Parameters
        ----------
        k
            The number of most probable states that count as a hit. Of equally probable states,
            the earlier ranks higher.

        Returns
        -------
        float
            The fraction of cases whose true state is among those `k`.
        """
        true_probabilities = self._true_state_probabilities[:, None]
        is_earlier_state = np.arange(len(self.states)) < self.true_codes[:, None]
        wins_tie = (self.probabilities == true_probabilities) & is_earlier_state

        ranks = np.count_nonzero(self.probabilities > true_probabilities, axis=1)
        ranks += np.count_nonzero(wins_tie, axis=1)
        is_hit = (ranks < k) & self._is_possible
        return float(np.average(is_hit, weights=self.weights))

    def auc(self, state: int) -> float:
        """Return the area under the ROC curve of one state against the rest.

        Parameters
        ----------
        state
            The index in `states` of the positive class.

        Returns
        -------
        float
            The area, or 0.5 if there are no positive cases or no negative ones.
        """
        false_positive_rates, true_positive_rates = self.compute_roc_curve(state)
        if false_positive_rates[-1] == 0 or true_positive_rates[-1] == 0:
            return 0.5
        return float(np.trapezoid(true_positive_rates, false_positive_rates))

    def compute_roc_curve(self, state: int) -> tuple[FloatArray, FloatArray]:
        """Return the false and true positive rates for the state of index `state` against the rest.

        Both start at 0, and have a further value for each distinct predicted probability, in
        descending order.
        """
        scores = self.probabilities[:, state].round(_ROC_DECIMALS)
        _, threshold_indices = np.unique(-scores, return_inverse=True)

        def compute_rates(is_in_class: BoolArray) -> FloatArray:
            weight_per_threshold = np.bincount(threshold_indices, self.weights * is_in_class)
            cumulative_weights = np.append(0, weight_per_threshold.cumsum())
            rates: FloatArray = cumulative_weights / max(cumulative_weights[-1], _EPSILON)
            return rates

        is_positive = self.true_codes == state
        return compute_rates(~is_positive), compute_rates(is_positive)

    def compute_calibration_curve(self, state: int) -> tuple[FloatArray, FloatArray]:
        """Return the mean predicted probability and the observed frequency of a state, by bin.

        `state` is an index. There are ten bins of equal width, and empty ones are omitted.
        """
        probabilities = self.probabilities[:, state]
        bin_indices = (probabilities * _CALIBRATION_BIN_COUNT).astype(np.int64)
        bin_indices = np.minimum(bin_indices, _CALIBRATION_BIN_COUNT - 1)

        bin_weights = np.bincount(bin_indices, self.weights)
        predicted_sums = np.bincount(bin_indices, self.weights * probabilities)
        observed_sums = np.bincount(bin_indices, self.weights * (self.true_codes == state))

        is_occupied = bin_weights > 0
        mean_predictions = predicted_sums[is_occupied] / bin_weights[is_occupied]
        observed_frequencies = observed_sums[is_occupied] / bin_weights[is_occupied]
        return mean_predictions, observed_frequencies

    def describe(self) -> str:
        """Return a one-line summary of the accuracy, top-k accuracy and log loss."""
        parts = [f"Accuracy {self.accuracy:.1%}"]
        for k in (2, 3):
            if k < len(self.states):
                parts.append(f"top {k} {self.top_k(k):.1%}")
        parts.append(f"log loss {self.log_loss:.4g}")
        parts.append(f"on {self.weights.sum():,.0f} cases")
        return ", ".join(parts)

    @property
    def _true_state_probabilities(self) -> FloatArray:
        return self.probabilities[np.arange(len(self.true_codes)), self.true_codes]

    @property
    def _is_possible(self) -> BoolArray:
        return np.asarray(self.probabilities.any(axis=1))
