"""The conditional linear Gaussian distribution of a continuous node."""

import itertools
from collections.abc import Sequence
from typing import Literal, Self, override

import numpy as np
from numpy.typing import ArrayLike

from bnstudio.core.errors import ModelError
from bnstudio.core.model.definitions.base import (
    Definition,
    FamilyDomains,
    ParameterGrid,
    check_shapes_match,
)
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.array_types import FloatArray, make_read_only

LearnableParameters = Literal["all", "variance", "nothing"]

INTERCEPT_COLUMN = 0
VARIANCE_COLUMN = 1
FIRST_WEIGHT_COLUMN = 2

_MAX_MAGNITUDE = 1e200


class LinearGaussian(Definition):
    """A normal distribution whose mean is linear in the continuous parents.

    Parameters
    ----------
    values
        Array with the axes (*parents, parameters). A continuous parent's axis has length 1. The
        parameters are the intercept, the variance and a weight for each continuous parent.
    is_parent_continuous
        A flag for each parent.
    learnable_parameters
        The parameters that learning may change.
    """

    TITLE = "Gaussian"
    is_continuous = True
    is_learnable = True
    has_row_per_configuration = True

    def __init__(
        self,
        values: ArrayLike,
        is_parent_continuous: Sequence[bool] = (),
        learnable_parameters: LearnableParameters = "all",
    ) -> None:
        # Adding 0.0 converts -0.0 to 0.0.
        self.values: FloatArray = make_read_only(np.array(values, np.float64, order="C") + 0.0)
        self.is_parent_continuous = tuple(is_parent_continuous)
        self.learnable_parameters = learnable_parameters

        column_count = FIRST_WEIGHT_COLUMN + sum(is_parent_continuous)
        is_finite = (np.abs(self.values) < _MAX_MAGNITUDE).all()
        if self.values.shape[-1] != column_count or not is_finite:
            raise ModelError(
                "A Gaussian needs a mean, a variance and a weight for each continuous parent, "
                "all finite."
            )
        if self.values[..., VARIANCE_COLUMN].min() < 0:
            raise ModelError("A variance cannot be negative.")

    @classmethod
    @override
    def create_default(cls, family: FamilyDomains) -> Self:
        definition = cls([0, 1])  # The standard normal.
        for parent in family.parents:
            definition = definition.with_parent_added(len(parent.states))
        return definition

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LinearGaussian)
            and self.is_parent_continuous == other.is_parent_continuous
            and self.learnable_parameters == other.learnable_parameters
            and np.array_equal(self.values, other.values)
        )

    def __hash__(self) -> int:
        return hash(self.values.shape)

    def __repr__(self) -> str:
        return f"LinearGaussian({self.rows!r})"

    def get_parent_weights(self, axis: int) -> FloatArray:
        """Return the weights of the continuous parent at `axis`, with an axis for each parent."""
        return self.values[..., self._get_weight_column(axis)]

    @property
    def rows(self) -> FloatArray:
        """A row for each configuration of the discrete parents, the last changing fastest."""
        return self.values.reshape(-1, self.values.shape[-1])

    def with_rows(self, rows: FloatArray) -> Self:
        """Return a copy with other `rows`."""
        return type(self)(
            rows.reshape(self.values.shape), self.is_parent_continuous, self.learnable_parameters
        )

    def with_learnable_parameters(self, learnable_parameters: LearnableParameters) -> Self:
        """Return a copy in which learning may change `learnable_parameters`."""
        return type(self)(self.values, self.is_parent_continuous, learnable_parameters)

    @override
    def check_shape(self, name: str, shape: Sequence[int]) -> None:
        check_shapes_match(name, self.values.shape[:-1], shape[:-1])

    @override
    def check_continuous_parents(self, name: str, is_parent_continuous: tuple[bool, ...]) -> None:
        if self.is_parent_continuous != is_parent_continuous:
            raise ModelError(
                f"{name!r} needs a weight for each continuous parent, and for no other."
            )

    @property
    @override
    def stored_cell_count(self) -> int:
        return self.values.size

    @override
    def get_parameter_grid(
        self, family: FamilyDomains, parent_labels: Sequence[str]
    ) -> ParameterGrid:
        weight_labels = [
            f"× {label}" for label in itertools.compress(parent_labels, self.is_parent_continuous)
        ]
        intercept_label = "Intercept" if weight_labels else "Mean"
        return ParameterGrid(
            self._compute_sd_rows(), (intercept_label, "Std. dev.", *weight_labels)
        )

    @override
    def with_parameter_rows(self, family: FamilyDomains, rows: FloatArray) -> Self:
        if rows[:, VARIANCE_COLUMN].min() < 0:
            raise ModelError("A standard deviation cannot be negative.")
        variance_rows = rows.copy()
        variance_rows[:, VARIANCE_COLUMN] **= 2
        # Squaring a square root is inexact, so unedited cells keep their stored values.
        is_unedited = rows == self._compute_sd_rows()
        return self.with_rows(np.where(is_unedited, self.rows, variance_rows))

    @override
    def depends_on_parent(self, family: FamilyDomains, axis: int) -> bool:
        if self.is_parent_continuous[axis]:
            return bool(self.values[..., self._get_weight_column(axis)].any())
        return bool(np.ptp(self.values, axis=axis).any())

    @override
    def with_parent_added(self, state_count: int) -> Self:
        is_continuous = state_count == 0
        values = np.repeat(self.values[..., None, :], max(state_count, 1), axis=-2)
        if is_continuous:
            values = np.insert(values, values.shape[-1], 0, axis=-1)
        is_parent_continuous = (*self.is_parent_continuous, is_continuous)
        return type(self)(values, is_parent_continuous, self.learnable_parameters)

    @override
    def with_parents_reordered(self, axes: Sequence[int]) -> Self:
        columns = [
            INTERCEPT_COLUMN,
            VARIANCE_COLUMN,
            *(self._get_weight_column(axis) for axis in axes if self.is_parent_continuous[axis]),
        ]
        values = self.values.transpose(*axes, len(axes))[..., columns]
        return type(self)(
            values, [self.is_parent_continuous[axis] for axis in axes], self.learnable_parameters
        )

    @override
    def with_parent_marginalised(
        self, family: FamilyDomains, axis: int, weights: FloatArray | None
    ) -> Self:
        """Remove a parent by moment matching. A continuous one has `weights` (mean, variance)."""
        if self.is_parent_continuous[axis]:
            mean, variance = (0, 0) if weights is None else weights
            values = self._marginalise_continuous_parent(axis, mean, variance)
        else:
            values = self._merge_states(axis, range(self.values.shape[axis]), weights)

        is_parent_continuous = list(self.is_parent_continuous)
        del is_parent_continuous[axis]
        return type(self)(values, is_parent_continuous, self.learnable_parameters)

    @override
    def with_parent_state_change(
        self, family: FamilyDomains, axis: int, change: StateChange, weights: FloatArray | None
    ) -> Self:
        all_states = range(len(change.before))
        slices = [
            self._merge_states(axis, sources or all_states, weights)
            for sources in change.source_indices
        ]
        return type(self)(
            np.stack(slices, axis), self.is_parent_continuous, self.learnable_parameters
        )

    def with_parent_discretised(self, axis: int, means: FloatArray, variances: FloatArray) -> Self:
        """Replace a continuous parent by a discrete one, given its moments within each bin."""
        slices = [
            self._marginalise_continuous_parent(axis, mean, variance)
            for mean, variance in zip(means, variances, strict=True)
        ]
        is_parent_continuous = list(self.is_parent_continuous)
        is_parent_continuous[axis] = False
        return type(self)(np.stack(slices, axis), is_parent_continuous, self.learnable_parameters)

    def _compute_sd_rows(self) -> FloatArray:
        """Return `rows` with standard deviations in place of the variances."""
        rows = self.rows.copy()
        rows[:, VARIANCE_COLUMN] **= 0.5
        return rows

    def _marginalise_continuous_parent(self, axis: int, mean: float, variance: float) -> FloatArray:
        """Return `values` with a parent's `mean` and `variance` absorbed into those of the node."""
        values = np.array(self.values.take(0, axis))
        weight = values[..., self._get_weight_column(axis)]
        values[..., INTERCEPT_COLUMN] += weight * mean
        values[..., VARIANCE_COLUMN] += weight**2 * variance
        return np.delete(values, self._get_weight_column(axis), axis=-1)

    def _get_weight_column(self, axis: int) -> int:
        return FIRST_WEIGHT_COLUMN + sum(self.is_parent_continuous[:axis])

    def _merge_states(
        self, axis: int, state_indices: Sequence[int], weights: FloatArray | None
    ) -> FloatArray:
        """Return `values` for the mixture over some states of a parent, without its axis."""
        components = np.moveaxis(self.values.take(list(state_indices), axis), axis, -1)
        if not np.ptp(components, axis=-1).any():
            return components[..., 0]

        if weights is None:
            state_weights = np.ones(len(state_indices))
        else:
            state_weights = weights[list(state_indices)]
        fractions = normalise_rows(state_weights)
        mixture: FloatArray = components @ fractions
        # By the law of total variance, the variance of the intercepts is added.
        deviations = components[..., INTERCEPT_COLUMN, :] - mixture[..., INTERCEPT_COLUMN, None]
        mixture[..., VARIANCE_COLUMN] += deviations**2 @ fractions
        return mixture
