"""The conditional probability table (CPT), and the handling of rows that do not sum to 1."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import override

import numpy as np
from numpy.typing import ArrayLike

from bnstudio.core.errors import DefinitionError, LimitError, ModelError
from bnstudio.core.model.definitions.base import Definition, FamilyDomains, check_shapes_match
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray, make_read_only

ROW_SUM_TOLERANCE = 0.002 + 1e-12
_FLOAT_TOLERANCE = 1e-14
_MAX_ENTRY = 1e300
_MIN_PROBABILITY = 1e-300


def is_invalid_row_sum(row_sums: FloatArray) -> BoolArray:
    """Return where a sum is neither 1 within the tolerance, nor 0 (a row that cannot occur)."""
    is_invalid: BoolArray = (np.abs(row_sums - 1) > ROW_SUM_TOLERANCE) & (row_sums != 0)
    return is_invalid


def normalise_rows(weights: FloatArray) -> FloatArray:
    """Scale each row to sum to 1. A row of zeros becomes uniform."""
    sums = weights.sum(axis=-1, keepdims=True)
    scaled = np.full(weights.shape, 1 / weights.shape[-1])
    np.divide(weights, sums, out=scaled, where=sums > 0)
    return scaled


class CPT(Definition):
    """An immutable table of P(node | parents), as it was entered.

    Parameters
    ----------
    values
        Non-negative array with the axes (*parents, node). Its rows need not sum to 1.
    counts
        The number of cases that each row was fitted to. An edit that changes the meaning of the
        rows discards them.
    experience
        The equivalent sample size of each row, with 0 where it is unspecified.
    """

    TITLE = "Table"
    is_plain_table = True
    is_learnable = True
    has_probability_rows = True
    has_row_per_configuration = True
    needs_parent_joint = True

    log_probabilities: FloatArray | None = None
    """The exact logarithms of the flattened values, if those may underflow."""

    def __init__(
        self,
        values: ArrayLike,
        counts: ArrayLike | None = None,
        experience: ArrayLike | None = None,
    ) -> None:
        try:
            # Adding 0 turns -0.0 into 0.0.
            array = np.array(values, np.float64, order="C", ndmin=1) + 0.0
        except (TypeError, ValueError) as error:
            raise ModelError("A table needs rows of numbers, all of one length.") from error
        if array.size == 0 or not 0 <= array.min() <= array.max() < _MAX_ENTRY:
            raise ModelError("A table needs finite numbers, none of them negative.")

        self.values: FloatArray = make_read_only(array)
        self.counts = self._validate_row_counts(counts)
        self.experience = self._validate_row_counts(experience)

    @classmethod
    @override
    def create_default(cls, family: FamilyDomains) -> CPT:
        return cls.create_uniform(family.shape)

    @classmethod
    def create_uniform(cls, shape: Sequence[int]) -> CPT:
        """Return a CPT of `shape` in which every row is uniform."""
        return cls(np.full(shape, 1 / shape[-1]))

    @classmethod
    def create_invalid(cls, shape: Sequence[int]) -> CPT:
        """Return a CPT of invalid rows, so that the posteriors that depend on it are withheld."""
        return cls(np.full(shape, 2.0))

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, CPT)
            and np.array_equal(self.values, other.values)
            and np.array_equal(np.array(self.counts), np.array(other.counts))
            and np.array_equal(np.array(self.experience), np.array(other.experience))
        )

    def __hash__(self) -> int:
        return hash(self.values.shape)

    def __repr__(self) -> str:
        return f"CPT({self.values!r})"

    @property
    def rows(self) -> FloatArray:
        """A row for each parent configuration, with the last parent changing fastest."""
        return self.values.reshape(-1, self.values.shape[-1])

    @cached_property
    def row_sums(self) -> FloatArray:
        """The sum of each of `rows`."""
        sums: FloatArray = self.rows.sum(axis=1)
        return make_read_only(sums)

    @property
    @override
    def stored_cell_count(self) -> int:
        return self.values.size

    @cached_property
    @override
    def invalid_row_indices(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(is_invalid_row_sum(self.row_sums)).tolist())

    @cached_property
    def probabilities(self) -> FloatArray:
        """The normalised `values`, for inference. Invalid rows and rows of zeros are uniform."""
        if np.abs(self.row_sums - 1).max() <= _FLOAT_TOLERANCE:
            return self.values
        valid_rows = np.where(is_invalid_row_sum(self.row_sums)[:, None], 0.0, self.rows)
        return make_read_only(normalise_rows(valid_rows).reshape(self.values.shape))

    def with_rows(self, rows: FloatArray) -> CPT:
        """Return a copy with other `rows`, and the same `counts` and `experience`."""
        return CPT(rows.reshape(self.values.shape), self.counts, self.experience)

    def with_rounding_removed(self) -> CPT:
        """Normalise only the rows whose sums are within `ROW_SUM_TOLERANCE` of 1."""
        deviations = np.abs(self.row_sums - 1)
        is_rounded = (deviations > _FLOAT_TOLERANCE) & (deviations <= ROW_SUM_TOLERANCE)
        if not is_rounded.any():
            return self
        return self.with_rows(np.where(is_rounded[:, None], normalise_rows(self.rows), self.rows))

    @override
    def check_shape(self, name: str, shape: Sequence[int]) -> None:
        check_shapes_match(name, self.values.shape, shape)

    @override
    def get_experience(self) -> FloatArray:
        return np.zeros(len(self.rows)) if self.experience is None else self.experience.copy()

    @override
    def with_experience(self, experience: FloatArray) -> CPT:
        return CPT(self.values, self.counts, experience if experience.any() else None)

    @override
    def depends_on_parent(self, family: FamilyDomains, axis: int) -> bool:
        return bool((self.values != self.values.take([0], axis)).any())

    @override
    def with_parent_added(self, state_count: int) -> CPT:
        return self._transform_rows(
            lambda array: np.repeat(array[..., None, :], state_count, axis=-2)
        )

    @override
    def with_parents_reordered(self, axes: Sequence[int]) -> CPT:
        return self._permute_rows(lambda array: array.transpose(*axes, len(axes)))

    @override
    def with_parent_fixed(self, family: FamilyDomains, axis: int, state: int) -> CPT:
        return self._transform_rows(lambda array: np.array(array.take(state, axis)))

    @override
    def with_parent_marginalised(
        self, family: FamilyDomains, axis: int, weights: FloatArray | None
    ) -> CPT:
        values = self._average_slices(axis, range(self.values.shape[axis]), weights)
        return self._transform_rows(lambda array: np.array(array.mean(axis)), values)

    @override
    def with_parent_state_change(
        self, family: FamilyDomains, axis: int, change: StateChange, weights: FloatArray | None
    ) -> CPT:
        """Give new states uniform rows, and merged states the weighted average of their rows."""
        if change.is_permutation:
            return self._permute_rows(lambda array: array.take(change.permutation, axis))

        uniform_slice = np.full_like(self.values.take(0, axis), 1 / self.values.shape[-1])
        slices = [
            self._average_slices(axis, sources, weights) if sources else uniform_slice
            for sources in change.source_indices
        ]

        def average_experience(experience: FloatArray) -> FloatArray:
            means = [
                experience.take(list(sources), axis).sum(axis) / max(len(sources), 1)
                for sources in change.source_indices
            ]
            return np.stack(means, axis)

        return self._transform_rows(average_experience, np.stack(slices, axis))

    @override
    def with_state_change(self, family: FamilyDomains, change: StateChange) -> CPT:
        """Give a new state probability 0, and renormalise the rows if a state is removed."""
        rows = change.map_probabilities(self.rows)
        if change.has_removals:
            was_normalised = np.abs(self.row_sums - 1) <= ROW_SUM_TOLERANCE
            rows[was_normalised] = normalise_rows(rows[was_normalised])
        return CPT(rows.reshape(*self.values.shape[:-1], -1), self.counts, self.experience)

    def _validate_row_counts(self, counts: ArrayLike | None) -> FloatArray | None:
        """Return `counts` as a read-only array with one entry for each row."""
        if counts is None:
            return None
        array: FloatArray = np.array(counts, np.float64)
        if array.shape != (len(self.rows),):
            raise ModelError("A table needs one count for each row.")
        return make_read_only(array)

    def _transform_row_counts(
        self, counts: FloatArray | None, transform: Callable[[FloatArray], FloatArray]
    ) -> FloatArray | None:
        """Apply a `transform` of the parent axes to `counts`, which has an entry for each row."""
        if counts is None:
            return None
        return transform(counts.reshape(*self.values.shape[:-1], 1)).ravel()

    def _transform_rows(
        self, transform: Callable[[FloatArray], FloatArray], values: FloatArray | None = None
    ) -> CPT:
        """Apply `transform` to the experience and, unless `values` replaces them, to the values.

        The counts are discarded, because the new rows were not fitted.
        """
        if values is None:
            values = transform(self.values)
        return CPT(values, experience=self._transform_row_counts(self.experience, transform))

    def _permute_rows(self, permute: Callable[[FloatArray], FloatArray]) -> CPT:
        """Reorder the rows, together with their counts and experience."""
        counts = self._transform_row_counts(self.counts, permute)
        experience = self._transform_row_counts(self.experience, permute)
        return CPT(permute(self.values), counts, experience)

    def _average_slices(
        self, axis: int, state_indices: Sequence[int], weights: FloatArray | None
    ) -> FloatArray:
        """Return the weighted average of the rows for some states of the parent at `axis`."""

        def select_states(array: FloatArray) -> FloatArray:
            # The result has the axes (*other parents, selected states, node).
            return np.moveaxis(array.take(list(state_indices), axis), axis, -2)

        rows = select_states(self.values)
        if (rows == rows[..., :1, :]).all():
            return rows[..., 0, :]

        if weights is None:
            row_weights = np.ones(rows.shape[:-1])
        else:
            row_weights = select_states(weights[..., None])[..., 0]
        fractions = normalise_rows(row_weights)[..., None]
        average: FloatArray = (select_states(self.probabilities) * fractions).sum(axis=-2)
        row_sums = rows.sum(axis=-1)
        average[~row_sums.any(axis=-1)] = 0

        # An average would hide an invalid row, so the first invalid row is kept instead.
        is_invalid = is_invalid_row_sum(row_sums)
        first_invalid_indices = is_invalid.argmax(axis=-1)[..., None, None]
        first_invalid_rows = np.take_along_axis(rows, first_invalid_indices, -2)[..., 0, :]
        return np.where(is_invalid.any(axis=-1, keepdims=True), first_invalid_rows, average)


class LogCPT(CPT):
    """The CPT of a binary node, given as log P(second state | parents), which may underflow."""

    def __init__(self, log_probabilities: FloatArray) -> None:
        # An entry as small as this floor makes inference switch to log space.
        probabilities = np.maximum(np.exp(log_probabilities), _MIN_PROBABILITY)
        super().__init__(np.stack([1 - probabilities, probabilities], axis=-1))
        with np.errstate(divide="ignore"):
            log_complements = np.log1p(-probabilities)
        self.log_probabilities = np.stack([log_complements, log_probabilities], axis=-1).ravel()


def tabulate(definition: Definition, family: FamilyDomains) -> CPT:
    """Return the CPT of a discrete chance node's definition. A computed CPT is cached."""
    if isinstance(definition, CPT):
        return definition
    limits.check_cpt_shape(family.child.name, family.shape, "")
    return definition.get_or_compute(family, lambda: CPT(definition.compute_probabilities(family)))


def find_probabilities(definition: Definition, family: FamilyDomains) -> FloatArray | None:
    """Return the probabilities of `definition`, or None if it is invalid or too large."""
    try:
        return tabulate(definition, family).probabilities
    except DefinitionError, LimitError:
        return None
