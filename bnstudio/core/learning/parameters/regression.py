"""The M-step of a linear Gaussian node: least squares from expected sufficient statistics."""

import numpy as np

from bnstudio.core.inference.sufficient_statistics import GaussianMoments
from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    INTERCEPT_COLUMN,
    LinearGaussian,
)
from bnstudio.core.utils.array_types import FloatArray

_MIN_ROW_COUNT = 1e-10
_SINGULAR_VALUE_CUTOFF = 1e-12


def get_row_counts(moments: GaussianMoments) -> FloatArray:
    """Return the expected number of cases for each configuration of the discrete parents."""
    return moments.outer_product_sums[:, 0, 0]


def fit_linear_gaussian(
    gaussian: LinearGaussian, moments: GaussianMoments, variance_floor: float
) -> LinearGaussian:
    """Return `gaussian` with maximum likelihood estimates in each row that has cases.

    The intercepts and weights are estimated only if `gaussian.learnable_parameters` is "all".
    """
    has_cases = get_row_counts(moments) > _MIN_ROW_COUNT
    rows = gaussian.rows.copy()
    learns_coefficients = gaussian.learnable_parameters == "all"

    # The moments are those of the vector (1, *continuous parents, child), less `moments.centre`.
    sums = moments.outer_product_sums[has_cases]
    second_moments = sums / sums[:, :1, :1]
    centred_means = second_moments[:, 0, 1:]
    covariances = second_moments[:, 1:, 1:] - centred_means[:, None] * centred_means[..., None]
    means = centred_means + moments.centre[1:]

    weights = rows[has_cases, FIRST_WEIGHT_COLUMN:]
    if learns_coefficients and weights.size:
        weights = _solve_normal_equations(covariances[:, :-1, :-1], covariances[:, :-1, -1])

    # The residual, child - weights @ parents, is a linear form in (*parents, child).
    coefficients = np.append(-weights, np.ones((len(weights), 1)), axis=1)
    residual_means = (means * coefficients).sum(axis=1)
    residual_variances = np.einsum("ri,rij,rj->r", coefficients, covariances, coefficients)
    intercepts = residual_means if learns_coefficients else rows[has_cases, INTERCEPT_COLUMN]
    variances = residual_variances + (residual_means - intercepts) ** 2

    rows[has_cases] = np.column_stack([intercepts, np.maximum(variances, variance_floor), weights])
    return gaussian.with_rows(rows)


def _solve_normal_equations(covariances: FloatArray, cross_covariances: FloatArray) -> FloatArray:
    """Solve covariances[r] @ w = cross_covariances[r] for each row r, by pseudo-inverse.

    The parents are standardised first, so that one in small units is not treated as a constant.
    """
    scales = np.sqrt(np.maximum(covariances.diagonal(0, 1, 2), 0))
    scales = np.where(scales > 0, scales, np.inf)
    correlations = covariances / scales[:, None] / scales[..., None]
    inverses = np.linalg.pinv(correlations, _SINGULAR_VALUE_CUTOFF, hermitian=True)
    weights: FloatArray = (inverses @ (cross_covariances / scales)[..., None])[..., 0] / scales
    return weights
