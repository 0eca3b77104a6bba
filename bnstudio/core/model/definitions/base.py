"""The interface of a node's definition, and the view of the network that a definition has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray

type NodeKind = Literal["chance", "decision", "utility"]
type HeaderLevel = tuple[str, tuple[str, ...]]
"""A heading of a parameter table, and the row labels under it."""

_MAX_CACHED_FAMILIES = 8


@dataclass(frozen=True)
class Domain:
    """The values of a variable: its `states`, or real numbers if it `is_continuous`.

    A utility has no states and is not continuous.
    """

    name: str
    states: tuple[str, ...]
    scale: Scale | None
    is_continuous: bool = False

    @cached_property
    def effective_scale(self) -> Scale | None:
        """The explicit `scale`, or else the one that the state names imply, or None."""
        return self.scale or Scale.from_state_names(self.states)

    @cached_property
    def state_ranks(self) -> IntArray:
        """Each state's rank from low to high: by `effective_scale`, or else by index."""
        if self.effective_scale is None:
            return np.arange(len(self.states))
        sort_keys = self.effective_scale.finite_bounds.sum(axis=1)
        return sort_keys.argsort(kind="stable").argsort()


class FamilyDomains(NamedTuple):
    """The domains of a node and its parents, which is all that a definition can access."""

    parents: tuple[Domain, ...]
    child: Domain

    @property
    def shape(self) -> tuple[int, ...]:
        """The state counts of (*parents, child). A continuous parent counts as 1."""
        return (*(len(parent.states) or 1 for parent in self.parents), len(self.child.states))


class ParameterGrid(NamedTuple):
    """A definition's parameters as the user sees and edits them.

    Attributes
    ----------
    rows
        Array of shape (rows, columns).
    column_labels
        One label for each column.
    row_header
        The labels of the rows. If None, there is one row for each configuration of the discrete
        parents, with the last parent changing fastest.
    has_probabilities
        Whether each row is a distribution over the node's states.
    is_one_hot
        Whether each row selects exactly one column.
    """

    rows: FloatArray
    column_labels: tuple[str, ...]
    row_header: HeaderLevel | None = None
    has_probabilities: bool = False
    is_one_hot: bool = False


class Definition:
    """A node's distribution, utilities or decision rule, given its parents. Immutable.

    A discrete chance definition needs `TITLE`, `create_default`, `compute_probabilities` and
    `with_state_change`. It overrides the other ``with_...`` methods for whatever it stores per
    parent. Their `family` is always that before the edit, and their `axis` is a parent's index.

    A new type is listed in `definitions.registry`, `formats.bnproj_definitions` and
    `gui.editors.settings_bars`.

    Attributes
    ----------
    TITLE
        The name of the type in menus and reports.
    NODE_KINDS
        The kinds of node that it can define.
    is_continuous
        Whether the node's domain is continuous, whatever the distribution.
    is_plain_table
        Whether it is the full table that `to_table` converts to: a CPT or a table of utilities.
    is_learnable
        Whether parameter learning fits it.
    is_decomposable
        Whether it implements `build_chain_cpts` and `compute_parent_effect`. Its full CPT may be
        too large to compute.
    has_numeric_parameters
        Whether it has numbers that could be uncertain.
    has_probability_rows
        Whether its parameters are distributions over the node's states. Such a type implements
        `get_experience` and `with_experience`.
    has_row_per_configuration
        Whether it stores a row for each configuration of its parents' states.
    needs_parent_joint
        Whether the `weights` of an edit are the joint distribution of all the parents. Otherwise
        they are the marginal of the parent at `axis`, or its (mean, variance) if it is continuous.
    depends_on_state_order
        Whether reordering the states of the node or of a parent changes its meaning.
    counts
        The number of cases that each row was fitted to, or None.
    """

    TITLE: ClassVar[str]
    NODE_KINDS: ClassVar[tuple[NodeKind, ...]] = ("chance",)
    is_continuous: ClassVar[bool] = False
    is_plain_table: ClassVar[bool] = False
    is_learnable: ClassVar[bool] = False
    is_decomposable: ClassVar[bool] = False
    has_numeric_parameters: ClassVar[bool] = True
    has_probability_rows: ClassVar[bool] = False
    has_row_per_configuration: ClassVar[bool] = False
    needs_parent_joint: ClassVar[bool] = False
    depends_on_state_order: ClassVar[bool] = False

    counts: FloatArray | None = None

    # Construction

    @classmethod
    def create_default(cls, family: FamilyDomains) -> Self:
        """Return a starting definition for `family`, which the user is yet to review."""
        raise NotImplementedError

    @classmethod
    def convert_from(cls, source: Definition, family: FamilyDomains) -> Self:
        """Return a definition of this type that approximates `source`, or else the default one."""
        return cls.create_default(family)

    # Validation

    @property
    def stored_cell_count(self) -> int:
        """The number of stored values that count towards the limit on a network's size."""
        return 0

    @property
    def invalid_row_indices(self) -> tuple[int, ...]:
        """The stored rows that do not sum to 1."""
        return ()

    def check_shape(self, name: str, shape: Sequence[int]) -> None:
        """Raise `ModelError` unless this fits the state counts `shape`, (*parents, node)."""

    def check_size(self, name: str, shape: Sequence[int]) -> None:
        """Raise `LimitError` if a definition of this type would be too large with `shape`."""
        limits.check_cpt_shape(name, [max(size, 1) for size in shape])

    def check_continuous_parents(self, name: str, is_parent_continuous: tuple[bool, ...]) -> None:
        """Raise `ModelError` unless this continuous definition fits its parents' domains."""

    def check_evaluation(self, family: FamilyDomains) -> None:
        """Raise `DefinitionError` if this cannot be evaluated. The network stays valid if so."""

    # Evaluation and lowering

    def compute_probabilities(self, family: FamilyDomains) -> FloatArray:
        """Return P(node | parents) with the axes (*parents, node). `cpt.tabulate` caches it."""
        raise ModelError(f"{family.child.name!r} has no table of probabilities.")

    def compute_utilities(self, family: FamilyDomains) -> FloatArray:
        """Return the utilities, with an axis for each parent."""
        raise ModelError(f"{family.child.name!r} has no utilities.")

    def build_chain_cpts(self) -> list[FloatArray]:
        """Return the CPTs of an equivalent chain, which has one link for each parent.

        The axes are (previous link, parent, link), or (parent, link) for the first link. Every
        link has the node's states, and the last link is the node.
        """
        raise NotImplementedError

    def compute_parent_effect(self, axis: int, other_marginals: Sequence[FloatArray]) -> FloatArray:
        """Return P(node | one parent), with the other parents drawn from `other_marginals`."""
        raise NotImplementedError

    def get_or_compute[ResultT](
        self, family: FamilyDomains, compute: Callable[[], ResultT]
    ) -> ResultT:
        """Return the cached result of `compute` for `family`.

        Copies of a node share their definition, so the results for several families are kept.
        """
        cache: dict[FamilyDomains, ResultT] = vars(self).setdefault("_cache", {})
        result = cache.get(family)
        if result is None:
            if len(cache) > _MAX_CACHED_FAMILIES:
                cache.clear()
            result = compute()
            cache[family] = result
        return result

    # Description

    @property
    def off_state_index(self) -> int | None:
        """The state that means that no cause is active, if the definition has one."""
        return None

    def describe(self) -> str:
        """Return the text by which two versions of a node's definition are compared."""
        return self.TITLE

    def describe_settings(self) -> str:
        """Return, for reports, the settings that the parameter grid does not show."""
        return ""

    def depends_on_parent(self, family: FamilyDomains, axis: int) -> bool:
        """Return whether removing or merging the parent's states needs their `weights`."""
        return False

    def uses_scale(self, family: FamilyDomains, name: str) -> bool:
        """Return whether this uses the numeric values of the states of the variable `name`."""
        return False

    # Parameter access

    def get_parameter_grid(
        self, family: FamilyDomains, parent_labels: Sequence[str]
    ) -> ParameterGrid | None:
        """Return the parameters that the table editor shows, or None if there are none."""
        return None

    def with_parameter_rows(self, family: FamilyDomains, rows: FloatArray) -> Self:
        """Return a copy with `rows` in place of the rows of `get_parameter_grid`."""
        raise NotImplementedError

    def get_experience(self) -> FloatArray:
        """Return a new array of each row's equivalent sample size, with 0 where none is set."""
        return np.zeros(0)

    def with_experience(self, experience: FloatArray) -> Self:
        """Return a copy with other equivalent sample sizes, as in `get_experience`."""
        raise NotImplementedError

    # Following edits of the network

    def with_parent_added(self, state_count: int) -> Self:
        """Append a parent that has no effect. `state_count` is 0 for a continuous parent."""
        return self

    def with_parents_reordered(self, axes: Sequence[int]) -> Self:
        """Move the parent at `axes[i]` to index i."""
        return self

    def with_parents_renamed(self, names: Mapping[str, str]) -> Self:
        """Rename parents, all at once. `names` maps old names to new."""
        return self

    def with_parent_fixed(self, family: FamilyDomains, axis: int, state: int) -> Self:
        """Remove a parent by conditioning on the state with the index `state`."""
        return self.with_parent_marginalised(family, axis, np.eye(family.shape[axis])[state])

    def with_parent_marginalised(
        self, family: FamilyDomains, axis: int, weights: FloatArray | None
    ) -> Self:
        """Remove a parent by averaging over its states, equally if `weights` is None."""
        return self

    def with_parent_state_change(
        self, family: FamilyDomains, axis: int, change: StateChange, weights: FloatArray | None
    ) -> Self:
        """Follow a change to a parent's states. Merged states are averaged by `weights`."""
        return self

    def with_state_change(self, family: FamilyDomains, change: StateChange) -> Self:
        """Follow a change to the node's own states. A type that can have states must override."""
        if family.child.states:
            raise NotImplementedError
        return self


def check_shapes_match(name: str, shape: Sequence[int], expected_shape: Sequence[int]) -> None:
    """Raise `ModelError` unless the definition of node `name` has the expected shape."""
    if tuple(shape) != tuple(expected_shape):
        raise ModelError(
            f"The definition of {name!r} has the shape {tuple(shape)}, "
            f"but its parents and states call for {tuple(expected_shape)}."
        )
