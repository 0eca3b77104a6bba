"""The base class of the definitions that store one value for each parent configuration."""

from collections.abc import Sequence
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnstudio.core.model.definitions.base import Definition, FamilyDomains, check_shapes_match
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.array_types import FloatArray, make_read_only


class ConfigurationTable(Definition):
    """A definition whose `values` array has one axis for each parent."""

    has_row_per_configuration = True
    needs_parent_joint = True

    def __init__(self, values: ArrayLike) -> None:
        self.values: NDArray[Any] = make_read_only(np.array(values, order="C"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and np.array_equal(self.values, other.values)

    def __hash__(self) -> int:
        return hash(self.values.shape)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.values!r})"

    @property
    @override
    def stored_cell_count(self) -> int:
        return self.values.size

    @override
    def check_shape(self, name: str, shape: Sequence[int]) -> None:
        check_shapes_match(name, self.values.shape, shape[:-1])

    @override
    def depends_on_parent(self, family: FamilyDomains, axis: int) -> bool:
        return bool((self.values != self.values.take([0], axis)).any())

    @override
    def with_parent_added(self, state_count: int) -> Self:
        return type(self)(np.repeat(self.values[..., None], state_count, axis=-1))

    @override
    def with_parents_reordered(self, axes: Sequence[int]) -> Self:
        return type(self)(self.values.transpose(axes))

    @override
    def with_parent_fixed(self, family: FamilyDomains, axis: int, state: int) -> Self:
        return type(self)(self.values.take(state, axis))

    @override
    def with_parent_marginalised(
        self, family: FamilyDomains, axis: int, weights: FloatArray | None
    ) -> Self:
        return type(self)(self._merge_states(axis, range(self.values.shape[axis]), weights))

    @override
    def with_parent_state_change(
        self, family: FamilyDomains, axis: int, change: StateChange, weights: FloatArray | None
    ) -> Self:
        # A new state starts as the average of all the old ones, so a new option is not optimal
        # merely by default.
        all_states = range(len(change.before))
        slices = [
            self._merge_states(axis, sources or all_states, weights)
            for sources in change.source_indices
        ]
        return type(self)(np.stack(slices, axis))

    def _merge_states(
        self, axis: int, state_indices: Sequence[int], weights: FloatArray | None
    ) -> NDArray[Any]:
        """Return the values averaged over some states of one parent, without that parent's axis."""
        if weights is None:
            weights = np.ones(self.values.shape)
        values = np.moveaxis(self.values.take(list(state_indices), axis), axis, -1)
        if (values == values[..., :1]).all():
            return values[..., 0]

        state_weights = np.moveaxis(weights.take(list(state_indices), axis), axis, -1)
        return self._compute_average(values, normalise_rows(state_weights))

    def _compute_average(self, values: NDArray[Any], fractions: FloatArray) -> NDArray[Any]:
        """Reduce the last axis of `values`, weighted by `fractions`, which sum to 1 along it."""
        raise NotImplementedError
