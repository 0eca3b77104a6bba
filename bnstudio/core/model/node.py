"""A node: one variable, with its states, its parents and its definition."""

import math
import uuid
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property

import numpy as np

from bnstudio.core.errors import EvidenceError, ModelError, ParseError
from bnstudio.core.model.definitions.base import Definition, Domain, NodeKind
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.definitions.linear_gaussian import LinearGaussian
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.variable_ref import VariableRef
from bnstudio.core.utils.formatting import format_list
from bnstudio.core.utils.number_parsing import format_exact_number, parse_number


def generate_id() -> str:
    """Return a random identifier of 12 hexadecimal digits."""
    return uuid.uuid4().hex[:12]


@dataclass(frozen=True)
class TransitionModel:
    """A node's family in the later slices of a dynamic Bayesian network.

    Attributes
    ----------
    parents
        The node's parents in its own slice, and at least one with a lag.
    definition
        The definition over `parents`. A formula refers to them by `parent_names`.
    arc_notes
        The notes on arcs, by parent.
    unreviewed_mask
        The rows that need review, as in `unreviewed_rows`.
    """

    parents: tuple[VariableRef, ...]
    definition: Definition
    arc_notes: Mapping[VariableRef, str] = field(default_factory=dict)
    unreviewed_mask: bytes = b""

    @classmethod
    def from_variant(cls, variant: Node) -> TransitionModel:
        """Return the model in `variant`. This inverts `Node.create_transition_variant`."""
        parents = variant.parent_refs
        definition = _rename_parents(
            variant.definition, variant.parents, _format_parent_names(parents)
        )
        arc_notes = {variant.get_ref(name): note for name, note in variant.arc_notes.items()}
        return cls(parents, definition, arc_notes, variant.unreviewed_mask)

    @property
    def parent_names(self) -> tuple[str, ...]:
        """Distinct names for `parents`, which do not depend on the rest of the network."""
        return _format_parent_names(self.parents)

    def with_parents_replaced(
        self, replacements: Mapping[VariableRef, VariableRef]
    ) -> TransitionModel:
        """Return a copy in which some parents have other names or lags, and the same parameters."""
        parents = tuple(replacements.get(parent, parent) for parent in self.parents)
        definition = _rename_parents(
            self.definition, self.parent_names, _format_parent_names(parents)
        )
        arc_notes = {
            replacements.get(parent, parent): note for parent, note in self.arc_notes.items()
        }
        return TransitionModel(parents, definition, arc_notes, self.unreviewed_mask)


def _format_parent_names(parents: Sequence[VariableRef]) -> tuple[str, ...]:
    same_slice_names = {parent.name for parent in parents if not parent.lag}
    return tuple(parent.format_name(same_slice_names) for parent in parents)


def _rename_parents(
    definition: Definition, old_names: tuple[str, ...], new_names: tuple[str, ...]
) -> Definition:
    if old_names == new_names:
        return definition
    pairs = zip(old_names, new_names, strict=True)
    return definition.with_parents_renamed({old: new for old, new in pairs if old != new})


@dataclass(frozen=True)
class Node:
    """An immutable variable, with its states, parents and definition.

    Parameters
    ----------
    name
        The key in the network. It can be any text that is not blank.
    states
        The state names. Empty for a continuous node or a utility.
    parents
        The parents' names, in the order of the definition's axes.
    definition
        The distribution, utilities or decision rule, given `parents`.
    scale
        The value or interval that each state represents.
    utility_weight
        The factor of a utility node in the total utility.
    unreviewed_mask
        The rows that need review, as in `unreviewed_rows`.
    title
        Text that the diagram shows instead of `name`.
    notes
        Free text about the node.
    is_locked
        Whether learning keeps the parents and parameters fixed.
    search_row_count
        The number of data rows from which structure learning chose the parents, or 0.
    fault_states
        The states that diagnosis treats as faults.
    observation_cost
        The cost of observing the node in diagnosis, or None if it is not a test.
    transition
        The family in the later slices of a dynamic Bayesian network.
    arc_notes
        The notes on incoming arcs, by parent.
    temporal_refs
        Empty for the nodes that a network holds. In the views that it derives from them, it maps
        each name with a suffix, the node's own or a parent's, to what that denotes.
    id
        An identifier that survives renaming.

    Raises
    ------
    ModelError
        If a name is blank or repeated, or the fields are inconsistent.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    definition: Definition
    _: KW_ONLY
    scale: Scale | None = None
    utility_weight: float = 1.0
    unreviewed_mask: bytes = b""
    title: str = ""
    notes: str = ""
    is_locked: bool = False
    search_row_count: int = 0
    fault_states: frozenset[str] = frozenset()
    observation_cost: float | None = None
    transition: TransitionModel | None = None
    arc_notes: Mapping[str, str] = field(default_factory=dict)
    temporal_refs: Mapping[str, VariableRef] = field(
        default=frozendict(), compare=False, repr=False
    )
    id: str = field(default_factory=generate_id, compare=False)

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ModelError("A node needs a name.")
        if (self.states and self.is_continuous) or self.kind not in self.definition.NODE_KINDS:
            if self.states:
                raise ModelError(
                    f"{self.name!r} cannot have states, being continuous or a utility."
                )
            raise ModelError(f"{self.name!r} needs at least one state.")
        if self.scale and len(self.scale.bounds) != len(self.states):
            raise ModelError(f"{self.name!r} needs a number or an interval for each of its states.")
        if not math.isfinite(self.utility_weight):
            raise ModelError(f"The weight of {self.name!r} must be a number.")

        if not all(isinstance(state, str) and state.strip() for state in self.states):
            raise ModelError(f"Every state of {self.name!r} needs a name, given as text.")
        for role, names in (("state", self.states), ("parent", self.parents)):
            if len(set(names)) < len(names):
                [(duplicate, _)] = Counter(names).most_common(1)
                raise ModelError(f"{self.name!r} cannot have the {role} {duplicate!r} twice.")

        if non_parents := set(self.arc_notes) - set(self.parents):
            raise ModelError(f"{self.name!r} has a note on {min(non_parents)!r}, not a parent.")
        if self.observation_cost is not None and not 0 < self.observation_cost < math.inf:
            raise ModelError(f"The cost of {self.name!r} must be a number above 0.")
        if self.fault_states:
            # A removed state is no longer a fault.
            object.__setattr__(self, "fault_states", self.fault_states.intersection(self.states))

    @property
    def kind(self) -> NodeKind:
        """The node's role in an influence diagram. A continuous node is a chance node."""
        if self.states:
            return "decision" if "decision" in self.definition.NODE_KINDS else "chance"
        return "chance" if self.definition.is_continuous else "utility"

    @cached_property
    def domain(self) -> Domain:
        """The values that the node can take."""
        return Domain(self.name, self.states, self.scale, self.is_continuous)

    @property
    def is_continuous(self) -> bool:
        """Whether the domain is continuous, whatever the distribution."""
        return self.definition.is_continuous

    @property
    def has_cpt(self) -> bool:
        """Whether the definition is a CPT, so that `cpt` is available."""
        return isinstance(self.definition, CPT)

    @property
    def cpt(self) -> CPT:
        """The definition, which must be a CPT. `Network.table` tabulates other definitions."""
        if not isinstance(self.definition, CPT):
            raise ModelError(f"{self.name!r} is not defined by a plain table of probabilities.")
        return self.definition

    @property
    def is_linear_gaussian(self) -> bool:
        """Whether the definition is linear Gaussian, so that `gaussian` is available."""
        return isinstance(self.definition, LinearGaussian)

    @property
    def gaussian(self) -> LinearGaussian:
        """The definition, which must be linear Gaussian."""
        if not isinstance(self.definition, LinearGaussian):
            requirement = "linear Gaussian" if self.is_continuous else "continuous"
            raise ModelError(f"{self.name!r} is not {requirement}.")
        return self.definition

    @property
    def decision_rank(self) -> int:
        """A decision's sort key. A lower rank is decided earlier."""
        if not isinstance(self.definition, DecisionDefinition):
            raise ModelError(f"{self.name!r} is not a decision.")
        return self.definition.rank

    @property
    def ref(self) -> VariableRef:
        """What `name` denotes. `ref.name` is always the name of a node of the network."""
        return self.get_ref(self.name)

    @property
    def parent_refs(self) -> tuple[VariableRef, ...]:
        """What each of `parents` denotes."""
        return tuple(map(self.get_ref, self.parents))

    @property
    def variant_id(self) -> tuple[str, bool]:
        """A key that survives renaming, and that tells a node from its transition variant."""
        return self.id, self.ref.is_transition

    @property
    def max_lag(self) -> int:
        """The longest lag in `transition`, or 0. It is the first slice that `transition` is for."""
        if self.transition is None:
            return 0
        return max(parent.lag for parent in self.transition.parents)

    def get_ref(self, name: str) -> VariableRef:
        """Return what `name`, the node's own or a parent's, denotes."""
        return self.temporal_refs.get(name) or VariableRef(name)

    def create_transition_variant(self, node_names: Container[str]) -> Node:
        """Return the node as it is defined in the later slices, under a name such as 'Rain(t)'.

        The variant can be edited like any node, and `Network.with_nodes` stores it back. Its name
        and those of its lagged parents are distinct from `node_names`, the network's own.
        """
        transition = self.transition or TransitionModel.from_variant(self)
        ref = VariableRef(self.name, is_transition=True)
        names = {other: other.format_name(node_names) for other in (ref, *transition.parents)}
        parents = tuple(names[parent] for parent in transition.parents)
        return replace(
            self,
            name=names[ref],
            title=self._format_title(ref),
            parents=parents,
            definition=_rename_parents(transition.definition, transition.parent_names, parents),
            arc_notes={names[parent]: note for parent, note in transition.arc_notes.items()},
            unreviewed_mask=transition.unreviewed_mask,
            transition=None,
            temporal_refs={name: other for other, name in names.items() if name != other.name},
        )

    def create_placeholder(self, ref: VariableRef, node_names: Container[str]) -> Node:
        """Return a parentless view with this node's domain, for the lag or the slice in `ref`."""
        definition = self.definition
        if self.is_continuous:
            definition = LinearGaussian([0, 1])
        elif self.kind == "chance":
            definition = CPT.create_uniform([len(self.states)])

        name = ref.format_name(node_names)
        return replace(
            self,
            name=name,
            title=self._format_title(ref),
            parents=(),
            definition=definition,
            arc_notes={},
            unreviewed_mask=b"",
            transition=None,
            temporal_refs={name: ref},
        )

    def _format_title(self, ref: VariableRef) -> str:
        return self.title + ref.suffix if self.title else ""

    @property
    def label(self) -> str:
        """The text that the diagram shows: the title, or else the name."""
        return self.title or self.name

    def parse_state(self, text: str) -> str:
        """Return the state that `text` denotes, or the canonical number for a continuous node.

        `text` is a state's name or, if the node has a scale, a number with an optional unit.
        Without a scale, it is returned unchecked.
        """
        if self.is_continuous:
            try:
                return format_exact_number(parse_number(text))
            except ParseError as error:
                raise EvidenceError(
                    f"{self.name!r} is continuous, and needs a number. {error}"
                ) from None
        if text in self.states or self.scale is None:
            return text

        number_text = text.strip().removesuffix(self.scale.unit).strip()
        try:
            value = parse_number(number_text)
        except ParseError as error:
            raise EvidenceError(
                f"{self.name!r} needs a number, or one of its states: "
                f"{format_list(map(repr, self.states))}. {error}"
            ) from None

        [state_index] = self.scale.find_state_indices(np.array([value]))
        if state_index < 0:
            raise EvidenceError(
                f"No state of {self.name!r} holds {number_text}. They cover "
                f"{format_list(self.scale.format_state_names())}."
            )
        return self.states[int(state_index)]

    def get_state_index(self, state: str) -> int:
        """Return the index of `state`. Raise `EvidenceError` if the node has no such state."""
        if state not in self.states:
            raise EvidenceError(
                f"{self.name!r} has no state {state!r}. "
                f"Its states are {format_list(map(repr, self.states), max_items=40)}."
            )
        return self.states.index(state)
