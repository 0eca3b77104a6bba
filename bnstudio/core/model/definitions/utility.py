"""A utility node's table of values."""

from collections.abc import Sequence
from typing import Any, Self, override

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bnstudio.core.errors import ModelError
from bnstudio.core.model.definitions.base import FamilyDomains, ParameterGrid
from bnstudio.core.model.definitions.configuration_table import ConfigurationTable
from bnstudio.core.utils.array_types import FloatArray

_MAX_MAGNITUDE = 1e100


class UtilityTable(ConfigurationTable):
    """The utility of each parent configuration."""

    TITLE = "Table"
    NODE_KINDS = ("utility",)
    is_plain_table = True

    def __init__(self, values: ArrayLike) -> None:
        try:
            # Adding 0 turns -0.0 into 0.0.
            super().__init__(np.array(values, np.float64) + 0.0)
        except (TypeError, ValueError) as error:
            raise ModelError("Utilities must be numbers, one for each row.") from error
        if not (np.abs(self.values) < _MAX_MAGNITUDE).all():
            raise ModelError("Utilities must be finite numbers.")

    @classmethod
    @override
    def create_default(cls, family: FamilyDomains) -> Self:
        return cls(np.zeros(family.shape[:-1]))

    @override
    def compute_utilities(self, family: FamilyDomains) -> FloatArray:
        return self.values

    @override
    def get_parameter_grid(
        self, family: FamilyDomains, parent_labels: Sequence[str]
    ) -> ParameterGrid:
        return ParameterGrid(self.values.reshape(-1, 1), ("Utility",))

    @override
    def with_parameter_rows(self, family: FamilyDomains, rows: FloatArray) -> Self:
        return type(self)(rows.reshape(self.values.shape))

    @override
    def _compute_average(self, values: NDArray[Any], fractions: FloatArray) -> NDArray[Any]:
        return np.array((values * fractions).sum(axis=-1))
