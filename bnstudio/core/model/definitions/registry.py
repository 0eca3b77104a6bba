"""The definition types that a user can choose among."""

from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.definitions.ranked import Ranked
from bnstudio.core.model.definitions.utility import UtilityTable

SELECTABLE_DEFINITION_TYPES: tuple[type[Definition], ...] = (
    CPT,
    UtilityTable,
    LinearGaussian,
    NoisyMax,
    Deterministic,
    Ranked,
    Formula,
)
"""In the order of the menus, which offer those that fit a node's kind and domain."""


def create_default_definition(family: FamilyDomains) -> Definition:
    """Return a uniform CPT, a standard normal or zero utilities, as the child's domain requires."""
    if family.child.is_continuous:
        return LinearGaussian.create_default(family)
    if family.child.states:
        return CPT.create_default(family)
    return UtilityTable.create_default(family)
