"""The Rasch model of test responses, fitted by marginal maximum likelihood.

    P(correct) = logistic(slope * (ability − difficulty)),  ability ~ Normal(0, 1)

The optimiser's parameter vector holds each item's intercept, −slope * difficulty, then the slope.
"""

from dataclasses import dataclass

import numpy as np

from bnstudio.core.data.encoding import ColumnSettingsMap
from bnstudio.core.data.settings import DEFAULT_NA_VALUES
from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import DataError
from bnstudio.core.ratings.item_responses import RESPONSE_BY_LABEL, read_item_responses
from bnstudio.core.utils.array_types import FloatArray, compute_sigmoid
from bnstudio.core.utils.tasks import Progress, Task

_MIN_SLOPE = 0.05
_MAX_SLOPE = 10.0
_LABELS_FOR_DETECTION = 20

# The quadrature grid has a base size, and more points per square root of the test length.
_MAX_ABILITY = 6
_BASE_GRID_SIZE = 61
_GRID_POINTS_PER_ROOT_ITEM = 12
_MIN_POSTERIOR_MASS = 1e-12  # Less than this is left out of the information matrix.

_MAX_ITERATIONS = 100
_TYPICAL_ITERATIONS = 8  # Only for reporting progress.
_STEP_TOLERANCE = 1e-7
_RELATIVE_ROUNDING_ERROR = 1e-9  # Of the log-likelihood.
_MIN_CURVATURE = 1e-9
# With slope 1, an intercept is about this multiple of the logit of the item's proportion correct.
_INITIAL_LOGIT_SCALE = 1.2


@dataclass(frozen=True, eq=False)
class RaschResult:
    """A fitted Rasch model.

    Attributes
    ----------
    log_likelihood
        The marginal log-likelihood, with the abilities integrated out.
    slope, slope_se
        The discrimination that all items share, and its standard error.
    difficulty, difficulty_se
        By item, the ability at which P(correct) is 1/2, and its standard error.
    person_names
        A name for each row of the table.
    ability, ability_se
        For each row, the mean and standard deviation of the posterior ability.
    """

    log_likelihood: float
    slope: float
    slope_se: float
    difficulty: dict[str, float]
    difficulty_se: dict[str, float]
    person_names: list[str]
    ability: FloatArray
    ability_se: FloatArray
    warnings: tuple[str, ...]

    def compute_characteristic_curve(self, item: str, abilities: FloatArray) -> FloatArray:
        """Return the probability of a correct response to `item` at each of `abilities`."""
        return compute_sigmoid(self.slope * (np.asarray(abilities) - self.difficulty[item]))


class _MarginalLikelihood:
    """The marginal likelihood and its derivatives, by quadrature over a grid of abilities.

    A form is the set of items that a person was asked. The form and the raw score are sufficient
    for the ability, so the people who share both are treated as one group.

    Attributes
    ----------
    grid
        The abilities at the quadrature points.
    group_indices
        The group of each person.
    """

    def __init__(self, responses: FloatArray, weights: FloatArray) -> None:
        is_asked = ~np.isnan(responses)
        raw_scores = np.nansum(responses, axis=1)

        # Viewing each packed row as one value lets `unique` compare whole rows quickly.
        packed_rows = np.packbits(is_asked, axis=1)
        form_keys = packed_rows.view(f"V{packed_rows.shape[1]}").ravel()
        _, form_rows, form_indices = np.unique(form_keys, return_index=True, return_inverse=True)
        group_keys = form_indices * (responses.shape[1] + 1) + raw_scores
        _, group_rows, self.group_indices = np.unique(
            group_keys, return_index=True, return_inverse=True
        )

        self._form_masks = is_asked[form_rows].astype(np.float64)  # Shape (forms, items).
        self._group_forms = form_indices[group_rows]
        self._group_scores = raw_scores[group_rows]
        self._group_weights = np.bincount(self.group_indices, weights)
        self._correct_counts = weights @ np.nan_to_num(responses)

        # A longer test gives a narrower posterior, which needs a finer grid.
        max_test_length = is_asked.sum(axis=1).max()
        grid_size = _BASE_GRID_SIZE + _GRID_POINTS_PER_ROOT_ITEM * int(np.sqrt(max_test_length))
        self.grid = np.linspace(-_MAX_ABILITY, _MAX_ABILITY, grid_size)
        log_densities = -(self.grid**2) / 2
        self._log_prior = log_densities - np.log(np.exp(log_densities).sum())

    def compute_posteriors(self, parameters: FloatArray) -> tuple[float, FloatArray]:
        """Return the log-likelihood, and the ability posteriors with shape (groups, grid)."""
        intercepts = parameters[:-1]
        slope = parameters[-1]
        log_normalisers = self._form_masks @ np.logaddexp(0, self._compute_logits(parameters))
        # This omits the intercepts of the correct responses, which do not depend on the ability.
        log_joint = (
            np.outer(self._group_scores, slope * self.grid)
            - log_normalisers[self._group_forms]
            + self._log_prior
        )

        maxima = log_joint.max(axis=1, keepdims=True)
        scaled_joint = np.exp(log_joint - maxima)
        totals = scaled_joint.sum(axis=1, keepdims=True)
        log_marginals = (np.log(totals) + maxima)[:, 0]
        log_likelihood = self._group_weights @ log_marginals + self._correct_counts @ intercepts
        return float(log_likelihood), scaled_joint / totals

    def compute_derivatives(self, parameters: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the gradient of the log-likelihood, and the observed information matrix.

        Let g and I be a person's gradient and information if the ability were known. With
        expectations over its posterior, Louis's identity gives

            gradient = Σ E[g],  information = Σ (E[I] − E[g gᵀ] + E[g] E[g]ᵀ)

        Here g omits the responses themselves, which are constant and so cancel in the information.
        """
        _, posteriors = self.compute_posteriors(parameters)
        masses = posteriors * self._group_weights[:, None]  # Shape (groups, grid).
        group_masks = self._form_masks[self._group_forms]  # Shape (groups, items).
        probabilities = compute_sigmoid(self._compute_logits(parameters))  # Shape (items, grid).

        slope_gradients = self.grid * (self._group_scores[:, None] - group_masks @ probabilities)
        mean_intercept_gradients = -group_masks * (posteriors @ probabilities.T)
        mean_slope_gradients = (posteriors * slope_gradients).sum(axis=1)
        mean_gradients = np.column_stack([mean_intercept_gradients, mean_slope_gradients])
        gradient = self._group_weights @ mean_gradients + np.append(self._correct_counts, 0)

        # Σ (E[I] − E[g gᵀ]), in its slope, intercept-slope and intercept blocks.
        variances = probabilities * (1 - probabilities) * (group_masks.T @ masses)
        slope_term = (variances @ self.grid**2).sum() - (masses * slope_gradients**2).sum()
        information = np.diag(np.append(variances.sum(axis=1), slope_term))
        cross_products = probabilities * (group_masks.T @ (masses * slope_gradients))
        cross_terms = variances @ self.grid + cross_products.sum(axis=1)
        information[-1, :-1] = cross_terms
        information[:-1, -1] = cross_terms
        self._subtract_intercept_moments(information[:-1, :-1], probabilities, masses)

        return gradient, information + (mean_gradients.T * self._group_weights) @ mean_gradients

    def _compute_logits(self, parameters: FloatArray) -> FloatArray:
        """Return the log odds of a correct response, with shape (items, grid)."""
        logits: FloatArray = parameters[:-1, None] + parameters[-1] * self.grid
        return logits

    def _subtract_intercept_moments(
        self, information: FloatArray, probabilities: FloatArray, masses: FloatArray
    ) -> None:
        """Subtract Σ E[g gᵀ] from the intercepts' block. There, g depends only on the form."""
        form_masses = np.zeros((len(self._form_masks), len(self.grid)))
        np.add.at(form_masses, self._group_forms, masses)
        for point_probabilities, point_masses in zip(probabilities.T, form_masses.T, strict=True):
            has_mass = point_masses > _MIN_POSTERIOR_MASS
            gradients = self._form_masks[has_mass] * point_probabilities
            information -= (gradients.T * point_masses[has_mass]) @ gradients


def has_binary_responses(table: DataTable) -> bool:
    """Return whether most columns hold only labels for correct, incorrect or missing responses."""
    valid_labels = {*RESPONSE_BY_LABEL, *map(str.casefold, DEFAULT_NA_VALUES)}
    item_count = 0
    for column in table.columns.values():
        labels = {label.casefold() for label in column.labels[:_LABELS_FOR_DETECTION]}
        if column.numbers is None and labels <= valid_labels:
            item_count += 1
    return item_count > len(table.columns) / 2


def fit_rasch_task(table: DataTable, settings: ColumnSettingsMap) -> Task[RaschResult]:
    """Fit the Rasch model to a table with a row per person and a column per item.

    A missing value means that the item was not asked.
    """
    data = read_item_responses(table, settings)
    likelihood = _MarginalLikelihood(data.responses, data.weights)
    initial_parameters = _initialise_parameters(data.responses, data.weights)
    parameters, log_likelihood = yield from _maximise_task(likelihood, initial_parameters)

    # The ability prior is symmetric, so the sign of the slope is not identified.
    slope = abs(parameters[-1])
    parameters[-1] = slope
    _check_slope(slope)

    _, information = likelihood.compute_derivatives(parameters)
    covariance = np.linalg.pinv(information)
    difficulties = -parameters[:-1] / slope
    # The delta method, for difficulty = −intercept / slope.
    difficulty_variances = (
        covariance.diagonal()[:-1]
        + 2 * difficulties * covariance[-1, :-1]
        + difficulties**2 * covariance[-1, -1]
    ) / slope**2
    difficulty_errors = np.sqrt(np.abs(difficulty_variances))

    _, posteriors = likelihood.compute_posteriors(parameters)
    ability_means = posteriors @ likelihood.grid
    ability_errors = np.sqrt(posteriors @ likelihood.grid**2 - ability_means**2)

    return RaschResult(
        log_likelihood=log_likelihood,
        slope=float(slope),
        slope_se=float(np.sqrt(abs(covariance[-1, -1]))),
        difficulty=dict(zip(data.item_names, difficulties.tolist(), strict=True)),
        difficulty_se=dict(zip(data.item_names, difficulty_errors.tolist(), strict=True)),
        person_names=data.person_names,
        ability=ability_means[likelihood.group_indices],
        ability_se=ability_errors[likelihood.group_indices],
        warnings=data.warnings,
    )


def _initialise_parameters(responses: FloatArray, weights: FloatArray) -> FloatArray:
    """Return intercepts that roughly match each item's proportion correct, and a slope of 1."""
    proportions = weights @ np.nan_to_num(responses) / (weights @ ~np.isnan(responses))
    logits = np.log(proportions / (1 - proportions))
    return np.append(_INITIAL_LOGIT_SCALE * logits, 1.0)


def _maximise_task(
    likelihood: _MarginalLikelihood, parameters: FloatArray
) -> Task[tuple[FloatArray, float]]:
    """Return the best parameters and their log-likelihood, by Newton's method with step halving."""
    log_likelihood, _ = likelihood.compute_posteriors(parameters)
    for iteration in range(_MAX_ITERATIONS):
        yield Progress(min(iteration / _TYPICAL_ITERATIONS, 1))
        gradient, information = likelihood.compute_derivatives(parameters)
        # Far from the maximum the information may be indefinite, so use absolute eigenvalues.
        eigenvalues, eigenvectors = np.linalg.eigh(information)
        curvatures = np.maximum(np.abs(eigenvalues), _MIN_CURVATURE)
        step = eigenvectors @ (gradient @ eigenvectors / curvatures)

        tolerance = _RELATIVE_ROUNDING_ERROR * abs(log_likelihood)
        trial_value, _ = likelihood.compute_posteriors(parameters + step)
        while trial_value - log_likelihood < -tolerance:
            step /= 2
            trial_value, _ = likelihood.compute_posteriors(parameters + step)
        parameters = parameters + step
        log_likelihood = trial_value

        if np.abs(step).max() < _STEP_TOLERANCE or abs(parameters[-1]) > _MAX_SLOPE:
            break
    return parameters, log_likelihood


def _check_slope(slope: float) -> None:
    """Refuse a slope that tends to 0 or to infinity."""
    if _MIN_SLOPE < slope < _MAX_SLOPE:
        return
    if slope <= _MIN_SLOPE:
        raise DataError(
            "The items measure no common ability (the slope is about 0), so their difficulties "
            "are undefined."
        )
    raise DataError(
        "The answers are so perfectly ordered by ability that the slope is unbounded. Add the "
        "answers of more people."
    )
