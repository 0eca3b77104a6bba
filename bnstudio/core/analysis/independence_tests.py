"""Statistical tests of the conditional independences that a graph implies."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
lazy from scipy.special import chdtrc

from bnstudio.core.analysis.independence import (
    IndependenceStatement,
    list_implied_independences_task,
)
from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

SIGNIFICANCE_LEVEL = 0.05

# These floors keep ratios and logarithms finite.
_MIN_COUNT = 1e-300
_MIN_SQUARED_RESIDUAL = 1e-20


class IndependenceTest(NamedTuple):
    """An independence statement, and its test against data.

    Attributes
    ----------
    statement : IndependenceStatement
        The null hypothesis.
    sample_size : float
        The total weight of the rows in which all of the statement's nodes are observed.
    p_value : float or None
        None if there are no data, or the test has no degrees of freedom.
    adjusted_p_value : float or None
        The p-value after Holm's correction for all the tests.
    """

    statement: IndependenceStatement
    sample_size: float = 0
    p_value: float | None = None
    adjusted_p_value: float | None = None

    @property
    def is_rejected(self) -> bool:
        """Whether the adjusted p-value is below `SIGNIFICANCE_LEVEL`."""
        return self.adjusted_p_value is not None and self.adjusted_p_value < SIGNIFICANCE_LEVEL


@dataclass(frozen=True)
class ImpliedIndependences:
    """The result of `independences`.

    Attributes
    ----------
    tests : list of IndependenceTest
        An entry for each statement. With data, the smallest p-values come first and the untestable
        statements last.
    has_data : bool
        Whether the statements were tested.
    warnings : tuple of str
        Warnings from encoding the data.
    """

    tests: list[IndependenceTest]
    has_data: bool
    warnings: tuple[str, ...] = ()

    @property
    def rejected(self) -> list[IndependenceTest]:
        """The statements that the data reject at the 5% level, after Holm's correction."""
        return [test for test in self.tests if test.is_rejected]


class _ChiSquaredStatistic(NamedTuple):
    value: float
    degrees_of_freedom: int


class _UnadjustedTest(NamedTuple):
    """A test that sorts by p-value, and then by the largest statistic per degree of freedom."""

    p_value: float
    tie_breaker: float
    statement: IndependenceStatement
    sample_size: float


def run_independence_tests_task(
    network: Network, dataset: EncodedDataset | None, about: Iterable[str] = ()
) -> Task[ImpliedIndependences]:
    """List the implied independences, and test them against `dataset` unless that is None.

    If `about` names any nodes, only the pairs that include one of them are listed.
    """
    step_count = 1 if dataset is None else 2
    statements = yield from scale_progress(
        list_implied_independences_task(network, about), 0, step_count
    )
    if dataset is None:
        return ImpliedIndependences(list(map(IndependenceTest, statements)), has_data=False)

    tester = _IndependenceTester(network, dataset)
    tested = []
    untested = []
    for index, statement in enumerate(statements):
        yield Progress((1 + index / len(statements)) / 2)
        sample_size, (statistic, degrees_of_freedom) = tester.compute_statistic(statement)
        if degrees_of_freedom:
            p_value = float(chdtrc(degrees_of_freedom, statistic))
            tie_breaker = -statistic / degrees_of_freedom
            tested.append(_UnadjustedTest(p_value, tie_breaker, statement, sample_size))
        else:
            untested.append(IndependenceTest(statement, sample_size))

    tests = [*_apply_holm_correction(tested), *untested]
    return ImpliedIndependences(tests, has_data=True, warnings=dataset.warnings)


def _apply_holm_correction(tests: list[_UnadjustedTest]) -> list[IndependenceTest]:
    """Return `tests` in ascending order of p-value, with Holm's step-down adjusted p-values."""
    adjusted_tests = []
    adjusted_p_value = 0.0
    for rank, test in enumerate(sorted(tests)):
        adjusted_p_value = max(adjusted_p_value, min(1.0, test.p_value * (len(tests) - rank)))
        adjusted_tests.append(
            IndependenceTest(test.statement, test.sample_size, test.p_value, adjusted_p_value)
        )
    return adjusted_tests


class _IndependenceTester:
    """Tests on one dataset, each using the rows in which all of its nodes are observed."""

    def __init__(self, network: Network, dataset: EncodedDataset) -> None:
        self._network = network
        self._dataset = dataset.deduplicate_rows()[0]
        self._node_indices = {name: index for index, name in enumerate(network)}

    def compute_statistic(
        self, statement: IndependenceStatement
    ) -> tuple[float, _ChiSquaredStatistic]:
        """Return the sample size and the test statistic.

        Two discrete nodes are tested by contingency table, and any other pair by regression.
        """
        first, second, given = statement
        network = self._network
        assert self._dataset.weights is not None
        observed_masks = [self._get_codes(name) >= 0 for name in (first, second, *given)]
        weights = self._dataset.weights * np.logical_and.reduce(observed_masks)
        sample_size = float(weights.sum())
        if not sample_size:
            return 0.0, _ChiSquaredStatistic(0.0, 0)

        strata = self._assign_strata(given, len(weights))
        if network[first].states and network[second].states:
            counts = self._count_pairs(first, second, strata, weights)
            return sample_size, _compute_contingency_statistic(counts)

        if network[second].states:
            response_name, predictor_name = statement[:2]
        else:
            predictor_name, response_name = statement[:2]
        covariates = [
            self._build_design_columns(name) for name in given if not network[name].states
        ]
        return sample_size, _compute_regression_statistic(
            response=self._build_design_columns(response_name)[:, 0],
            null_design=np.hstack([np.ones((len(weights), 1)), *covariates]),
            tested_columns=self._build_design_columns(predictor_name),
            strata=strata,
            weights=weights,
        )

    def _get_codes(self, name: str) -> IntArray:
        """Return the node's state index in each row, which is negative for a missing value."""
        return np.asarray(self._dataset.codes[self._node_indices[name]])

    def _assign_strata(self, names: tuple[str, ...], row_count: int) -> IntArray:
        """Return an index for each row's configuration of the discrete nodes among `names`."""
        strata = np.zeros(row_count, np.int64)
        for name in names:
            state_count = len(self._network[name].states)
            if not state_count:
                continue
            strata = strata * state_count + self._get_codes(name).clip(0)
            if strata.max() > row_count:  # Renumber, so that the indices stay small.
                _, strata = np.unique(strata, return_inverse=True)
        return strata

    def _count_pairs(
        self, first: str, second: str, strata: IntArray, weights: FloatArray
    ) -> FloatArray:
        """Return weighted counts of shape (strata, states of `first`, states of `second`)."""
        first_size = len(self._network[first].states)
        second_size = len(self._network[second].states)
        shape = (int(strata.max()) + 1, first_size, second_size)
        cell_indices = strata * first_size + self._get_codes(first).clip(0)
        cell_indices = cell_indices * second_size + self._get_codes(second).clip(0)
        counts = np.bincount(cell_indices, weights, math.prod(shape))
        return counts.reshape(shape).astype(np.float64)

    def _build_design_columns(self, name: str) -> FloatArray:
        """Return one-hot columns for a discrete node, or a standardised one for a continuous."""
        states = self._network[name].states
        if states:
            return np.array(self._get_codes(name)[:, None] == np.arange(len(states)), np.float64)

        assert self._dataset.continuous_values is not None
        values = self._dataset.continuous_values[self._node_indices[name], :, None]
        return np.array((values - np.nanmean(values)) / (np.nanstd(values) or 1))


def _compute_contingency_statistic(counts: FloatArray) -> _ChiSquaredStatistic:
    """Return the lesser of G and Pearson's statistic for `counts` of shape (strata, rows, columns).

    With sparse counts, each statistic alone gives false positives. Empty rows and columns add no
    degrees of freedom.
    """
    row_totals = counts.sum(axis=2, keepdims=True)
    column_totals = counts.sum(axis=1, keepdims=True)
    stratum_totals = np.maximum(row_totals.sum(axis=1, keepdims=True), _MIN_COUNT)
    expected = np.maximum(row_totals * column_totals / stratum_totals, _MIN_COUNT)

    g_statistic = 2 * (counts * np.log(np.maximum(counts, _MIN_COUNT) / expected)).sum()
    pearson_statistic = ((counts - expected) ** 2 / expected).sum()
    statistic = float(min(g_statistic, pearson_statistic))

    row_degrees = np.maximum((row_totals > 0).sum(axis=(1, 2)) - 1, 0)
    column_degrees = np.maximum((column_totals > 0).sum(axis=(1, 2)) - 1, 0)
    return _ChiSquaredStatistic(max(statistic, 0.0), int(row_degrees @ column_degrees))


def _compute_regression_statistic(
    response: FloatArray,
    null_design: FloatArray,
    tested_columns: FloatArray,
    strata: IntArray,
    weights: FloatArray,
) -> _ChiSquaredStatistic:
    """Return the likelihood-ratio statistic for adding `tested_columns` to a linear regression.

    It has Bartlett's correction, and is summed over the strata that have enough rows.
    """
    statistic = 0.0
    degrees_of_freedom = 0
    for stratum in np.unique(strata[weights > 0]):
        rows = (strata == stratum) & (weights > 0)
        full_design = np.hstack([null_design[rows], tested_columns[rows]])
        null_rss, null_rank = _fit_least_squares(null_design[rows], response[rows], weights[rows])
        full_rss, full_rank = _fit_least_squares(full_design, response[rows], weights[rows])

        total_weight = weights[rows].sum()
        if min(rows.sum(), total_weight) > full_rank + 1:
            corrected_size = total_weight - (null_rank + full_rank) / 2 - 1
            statistic += corrected_size * np.log(null_rss / full_rss)
            degrees_of_freedom += full_rank - null_rank
    return _ChiSquaredStatistic(max(float(statistic), 0.0), degrees_of_freedom)


def _fit_least_squares(
    design: FloatArray, response: FloatArray, weights: FloatArray
) -> tuple[float, int]:
    """Return the weighted residual sum of squares, and the rank of `design`."""
    root_weights = np.sqrt(weights)
    coefficients, _, rank, _ = np.linalg.lstsq(
        design * root_weights[:, None], response * root_weights
    )
    residuals = (response - design @ coefficients) * root_weights
    return (residuals**2).sum() + _MIN_SQUARED_RESIDUAL * len(response), int(rank)
