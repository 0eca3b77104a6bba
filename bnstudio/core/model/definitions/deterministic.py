"""A deterministic node, whose state is a function of its parents' states."""

from collections.abc import Sequence
from typing import Any, Self, override

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.errors import ModelError
from bnstudio.core.model.definitions.base import Definition, FamilyDomains, ParameterGrid
from bnstudio.core.model.definitions.configuration_table import ConfigurationTable
from bnstudio.core.model.definitions.cpt import find_probabilities, tabulate
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray


class Deterministic(ConfigurationTable):
    """The index of the node's state for each parent configuration."""

    TITLE = "Deterministic"
    has_numeric_parameters = False

    @classmethod
    @override
    def create_default(cls, family: FamilyDomains) -> Self:
        limits.check_cpt_shape(family.child.name, family.shape)
        return cls(np.zeros(family.shape[:-1], np.int64))

    @classmethod
    @override
    def convert_from(cls, source: Definition, family: FamilyDomains) -> Self:
        probabilities = find_probabilities(source, family)
        if probabilities is None:
            return cls.create_default(family)
        return cls(probabilities.argmax(axis=-1))

    @override
    def check_shape(self, name: str, shape: Sequence[int]) -> None:
        super().check_shape(name, shape)
        if not 0 <= self.values.min() <= self.values.max() < shape[-1]:
            raise ModelError(f"An outcome of {name!r} is not one of its states.")

    @override
    def compute_probabilities(self, family: FamilyDomains) -> FloatArray:
        return np.array(self.values[..., None] == np.arange(family.shape[-1]), np.float64)

    @override
    def get_parameter_grid(
        self, family: FamilyDomains, parent_labels: Sequence[str]
    ) -> ParameterGrid:
        rows = tabulate(self, family).rows
        return ParameterGrid(rows, family.child.states, has_probabilities=True, is_one_hot=True)

    @override
    def with_parameter_rows(self, family: FamilyDomains, rows: FloatArray) -> Self:
        # In an edited row, the outcome is the state that has gained most.
        old_rows = tabulate(self, family).rows
        is_edited = (rows != old_rows).any(axis=1, keepdims=True)
        outcomes = (2 * rows - old_rows * is_edited).argmax(axis=1)
        return type(self)(outcomes.reshape(self.values.shape))

    @override
    def with_state_change(self, family: FamilyDomains, change: StateChange) -> Self:
        # A row whose outcome is removed gets the first state.
        new_indices = change.map_probabilities(np.eye(len(change.before))).argmax(axis=1)
        return type(self)(new_indices[self.values])

    @override
    def _compute_average(self, values: NDArray[Any], fractions: FloatArray) -> NDArray[Any]:
        # The weighted mode.
        votes = [(fractions * (values == state)).sum(axis=-1) for state in range(values.max() + 1)]
        return np.array(np.argmax(votes, axis=0))
