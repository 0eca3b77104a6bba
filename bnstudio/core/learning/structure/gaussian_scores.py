"""Penalised likelihood scores for conditional linear Gaussian networks.

A continuous child has a linear regression on its continuous parents for each configuration of its
discrete parents.
"""

import math
from typing import NamedTuple, override

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import SearchOptions
from bnstudio.core.learning.structure.scores import (
    BAYESIAN_SCORES,
    ParentIndices,
    ScoreParameters,
    StructureConstraints,
    StructureScorer,
)
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray

# These three are variances of standardised columns.
_MIN_RESIDUAL_VARIANCE = 1e-6
_MIN_REGRESSOR_VARIANCE = 1e-10
_RIDGE = 1e-12

_BASE_PARAMETER_COUNT = 2  # A regression's intercept and variance.
_MIN_FAMILY_SCORE = -1e15  # Finite, so that the gains relative to it are not NaN.
_MAX_CACHED_COVARIANCE_CELLS = 20_000_000


class _GroupMoments(NamedTuple):
    """The cases' total weight, shape (groups,), and covariances, (groups, columns, columns)."""

    weights: FloatArray
    covariances: FloatArray


class HybridStructureScorer(StructureScorer):
    """A scorer for a complete dataset that has continuous variables.

    Those must have the cardinality 1, so that the discrete scores are not affected by them.
    """

    def __init__(
        self,
        dataset: EncodedDataset,
        cardinalities: IntArray,
        options: SearchOptions,
        constraints: StructureConstraints,
        is_continuous: BoolArray,
    ) -> None:
        if options.score in BAYESIAN_SCORES:
            raise BnError(
                f"The score {options.score} is for discrete nodes. With continuous ones, use bic "
                "or aic."
            )
        super().__init__(dataset, cardinalities, options, constraints)
        self._is_continuous = is_continuous
        self._codes = dataset.codes
        self._weights = np.ones(len(dataset)) if dataset.weights is None else dataset.weights
        self._moments_cache: dict[ParentIndices, _GroupMoments] = {}

        assert dataset.continuous_values is not None
        values = dataset.continuous_values[is_continuous].T
        standard_deviations = values.std(axis=0)
        self._column_indices = is_continuous.cumsum() - 1
        self._column_scales = np.where(standard_deviations > 0, standard_deviations, 1)
        self._standardised_values = (values - values.mean(axis=0)) / self._column_scales

    @override
    def count_degrees_of_freedom(self, child: int, parents: ParentIndices) -> FloatArray:
        continuous_parent_count = self._is_continuous[list(parents)].sum()
        if not self._is_continuous[child]:
            is_impossible = self._is_continuous | (continuous_parent_count > 0)
            return np.where(is_impossible, np.inf, super().count_degrees_of_freedom(child, parents))

        # A continuous parent adds a weight to each regression. A discrete one adds regressions.
        regression_size = _BASE_PARAMETER_COUNT + continuous_parent_count
        added_counts = np.where(
            self._is_continuous, 1.0, (self.cardinalities - 1) * regression_size
        )
        return added_counts * self._count_configurations(parents)

    @override
    def _score_neighbouring_families(
        self,
        child: int,
        parents: ParentIndices,
        candidate_mask: BoolArray,
        score_parameters: ScoreParameters,
    ) -> FloatArray:
        discrete_candidate_mask = candidate_mask & ~self._is_continuous
        if not self._is_continuous[child]:
            scores = super()._score_neighbouring_families(
                child, parents, discrete_candidate_mask, score_parameters
            )
            return np.where(self._is_continuous, -np.inf, scores)

        penalty = score_parameters.hyperparameter
        family_score, extended_scores = self._score_gaussian_family(child, parents, penalty)
        scores = np.full(len(self.cardinalities), -np.inf)
        scores[self._is_continuous] = extended_scores
        scores[~candidate_mask] = -np.inf

        for variable in {*parents, *np.flatnonzero(discrete_candidate_mask).tolist()}:
            changed_parents = tuple(sorted({*parents} ^ {variable}))
            scores[variable], _ = self._score_gaussian_family(child, changed_parents, penalty)
        scores[child] = max(family_score, _MIN_FAMILY_SCORE)
        return scores

    def _score_gaussian_family(
        self, child: int, parents: ParentIndices, parameter_penalty: float
    ) -> tuple[float, FloatArray | float]:
        """Return the family's score, and its score with each continuous variable added.

        A score is -inf unless each regression that has cases has more of them than parameters,
        since it would otherwise fit them perfectly.
        """
        regressors = [
            self._column_indices[parent] for parent in parents if self._is_continuous[parent]
        ]
        discrete_parents = tuple(parent for parent in parents if not self._is_continuous[parent])
        moments = self._get_group_moments(discrete_parents)
        if moments is None:
            return -np.inf, -np.inf

        group_weights = moments.weights
        min_group_weight = group_weights[group_weights > 0].min()
        regression_size = len(regressors) + _BASE_PARAMETER_COUNT
        if min_group_weight < regression_size + 1:
            return -np.inf, -np.inf

        target = self._column_indices[child]
        variances = _compute_residual_variances(moments.covariances, target, regressors)
        variances = np.maximum(variances, _MIN_RESIDUAL_VARIANCE) * self._column_scales[target] ** 2
        log_likelihoods = -group_weights @ (np.log(2 * math.pi * variances) + 1) / 2
        regressor_penalty = parameter_penalty * len(group_weights)
        scores = log_likelihoods - regressor_penalty * regression_size

        if min_group_weight < regression_size + 2:
            return float(scores[-1]), -np.inf
        return float(scores[-1]), scores[:-1] - regressor_penalty

    def _get_group_moments(self, discrete_parents: ParentIndices) -> _GroupMoments | None:
        """Return the moments for each configuration, or None if there are too few cases."""
        if discrete_parents not in self._moments_cache:
            case_count, column_count = self._standardised_values.shape
            group_count = self._count_configurations(discrete_parents)
            if (_BASE_PARAMETER_COUNT + 1) * group_count > case_count:
                return None

            cell_count = column_count**2 * group_count
            if len(self._moments_cache) * cell_count > _MAX_CACHED_COVARIANCE_CELLS:
                self._moments_cache.clear()
            moments = self._compute_group_moments(list(discrete_parents), group_count)
            self._moments_cache[discrete_parents] = moments
        return self._moments_cache[discrete_parents]

    def _compute_group_moments(self, variables: list[int], group_count: int) -> _GroupMoments:
        case_count, column_count = self._standardised_values.shape
        if variables:
            codes = tuple(self._codes[variables])
            group_indices = np.ravel_multi_index(codes, self.cardinalities[variables])
        else:
            group_indices = np.zeros(case_count, np.int64)

        group_weights = np.bincount(group_indices, self._weights, group_count).astype(np.float64)
        group_ends = np.bincount(group_indices, minlength=group_count).cumsum()
        cases_by_group = np.split(group_indices.argsort(kind="stable"), group_ends[:-1])

        covariances = np.zeros((group_count, column_count, column_count))
        for group, case_indices in enumerate(cases_by_group):
            if group_weights[group]:
                values = self._standardised_values[case_indices]
                weights = self._weights[case_indices]
                deviations = values - np.average(values, axis=0, weights=weights)
                covariances[group] = (deviations.T * weights) @ deviations / group_weights[group]
        return _GroupMoments(group_weights, covariances)


def _compute_residual_variances(
    covariances: FloatArray, target: int, regressors: list[int]
) -> FloatArray:
    """Return the residual variances of the column `target`, with the shape (groups, columns + 1).

    Entry [g, j] is for the regression on `regressors` and column j. The last entry of each group
    is for `regressors` alone.
    """
    # The covariances with the target and the variances, both conditional on the regressors.
    target_covariances = covariances[:, target]
    variances = covariances.diagonal(0, 1, 2)
    if regressors:
        regressor_rows = covariances[:, regressors]
        gram_matrices = regressor_rows[..., regressors] + _RIDGE * np.eye(len(regressors))
        coefficients = np.linalg.solve(gram_matrices, regressor_rows)
        target_covariances = target_covariances - np.einsum(
            "gi,gij->gj", covariances[:, target, regressors], coefficients
        )
        variances = variances - (regressor_rows * coefficients).sum(axis=1)

    target_variances = variances[:, target, None]
    explained_variances = np.where(
        variances > _MIN_REGRESSOR_VARIANCE,
        target_covariances**2 / np.maximum(variances, _MIN_REGRESSOR_VARIANCE),
        0,
    )
    return np.append(target_variances - explained_variances, target_variances, axis=1)
