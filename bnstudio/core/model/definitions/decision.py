"""The definition of a decision node."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, override

from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.state_change import StateChange


@dataclass(frozen=True)
class DecisionDefinition(Definition):
    """A decision, whose parents are observed when it is made. A lower `rank` is made earlier."""

    TITLE = "Decision"
    NODE_KINDS = ("decision",)
    has_numeric_parameters = False

    rank: int = 0

    @override
    def check_size(self, name: str, shape: Sequence[int]) -> None:
        """Accept any shape, since a decision stores no table."""

    @override
    def with_state_change(self, family: FamilyDomains, change: StateChange) -> Self:
        return self
