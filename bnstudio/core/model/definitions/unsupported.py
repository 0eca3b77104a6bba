"""The placeholder for an imported definition that bnstudio cannot represent."""

from dataclasses import dataclass
from typing import NoReturn, Self, override

from bnstudio.core.errors import DefinitionError
from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.state_change import StateChange


@dataclass(frozen=True)
class UnsupportedDefinition(Definition):
    """A definition that could not be imported, for the given `reason`.

    The posteriors that depend on it are withheld until the node is redefined.
    """

    TITLE = "Not read"
    NODE_KINDS = ("chance", "utility")
    has_numeric_parameters = False

    reason: str

    @override
    def check_evaluation(self, family: FamilyDomains) -> NoReturn:
        raise DefinitionError(
            f"The definition of {family.child.name!r} could not be imported. {self.reason}"
        )

    compute_probabilities = check_evaluation
    compute_utilities = check_evaluation

    @override
    def with_state_change(self, family: FamilyDomains, change: StateChange) -> Self:
        return self
