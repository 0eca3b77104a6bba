"""The mutable, unvalidated description of a network that every reader produces."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from bnstudio.core.diagram.diagram import TextNote
from bnstudio.core.errors import LimitError, ModelError, ParseError
from bnstudio.core.model.definitions.base import Definition, FamilyDomains
from bnstudio.core.model.definitions.conversion import NodeType
from bnstudio.core.model.evidence import Finding
from bnstudio.core.model.scale import Scale
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import make_unique_name

type DefinitionBuilder = Callable[[FamilyDomains], Definition | FloatArray]
"""A function that builds a node's definition, called after the size limits are checked.

It may instead return CPT rows of shape (parent configurations, states), with NaN in each missing
row. It raises `DefinitionError` for a definition that bnstudio cannot represent.
"""

type ParsedNodeKind = NodeType | Literal["equation", "sum"]
"""A node type, or one of two kinds that the importer converts.

An 'equation' is not yet known to be discrete or continuous. A 'sum' is a weighted sum of utilities.
"""

type TemporalType = Literal["each", "before", "after", "outside"]
"""Whether a node is in each time slice, before the first, after the last, or outside time."""

type Point = tuple[float, float]

PLACEHOLDER_STATES = ("unknown",)
"""The states of a node whose definition is unsupported and whose file gives it none."""


class ParsedFamily(NamedTuple):
    """A node's parents and its definition given them.

    Attributes
    ----------
    parents
        Parent names in axis order. In a transition family they may be lagged, as in 'Rain(t-1)'.
    definition_builder
        None if the file has no definition.
    source_position
        Where the definition is in the file. See `ParsedNetwork.get_line_number`.
    is_compact
        Whether the definition is never expanded to a CPT, so that the size limits do not apply.
    """

    parents: Sequence[str] = ()
    definition_builder: DefinitionBuilder | None = None
    source_position: int | None = None
    is_compact: bool = False


class ParsedSubmodel(NamedTuple):
    """The name of a submodel's enclosing submodel ('' at the top level), and its position."""

    parent: str
    centre: Point


@dataclass
class ParsedNode:
    """A node as its file describes it.

    Attributes
    ----------
    source_position
        Where the node is declared. See `ParsedNetwork.get_line_number`.
    family
        The only family of a static node, or the family in the first time slice.
    transition_families
        The families of later slices, keyed by the index of the first slice in which each applies.
    sum_weights
        For a 'sum', the weight of each parent. Key 0 belongs to `family`, and the other keys to
        `transition_families`.
    arc_notes
        Notes on the incoming arcs, keyed by parent.
    name_mapping
        The original node and state names, which an export from bnstudio stores in a property.
        See `identifiers.decode_name_mapping`.
    """

    name: str
    source_position: int
    kind: ParsedNodeKind = "chance"
    states: Sequence[str] = ()
    scale: Scale | None = None
    family: ParsedFamily = field(default_factory=ParsedFamily)
    transition_families: dict[int, ParsedFamily] = field(default_factory=dict)
    temporal_type: TemporalType = "each"
    sum_weights: dict[int, Sequence[float]] = field(default_factory=dict)
    utility_weight: float = 1.0
    fault_states: frozenset[str] = frozenset()
    observation_cost: float | None = None
    title: str = ""
    notes: str = ""
    arc_notes: dict[str, str] = field(default_factory=dict)
    centre: Point | None = None
    colour: str = ""
    submodel: str = ""
    name_mapping: str = ""

    @property
    def families(self) -> list[ParsedFamily]:
        """`family`, followed by the transition families."""
        return [self.family, *self.transition_families.values()]

    def get_family_position(self, family: ParsedFamily) -> int:
        """Return the source position of `family`, or of the node if the family has none."""
        return family.source_position or self.source_position

    def add_note(self, text: str) -> None:
        """Append `text` to the notes, on a new line."""
        self.notes = f"{self.notes}\n{text}".strip()


@dataclass
class ParsedNetwork:
    """Everything that a reader has parsed from one file.

    Attributes
    ----------
    get_line_number
        Converts a source position, whose unit the reader chooses, to a line number. It is called
        only to report an error. By default, source positions are line numbers.
    warnings
        Each warning's message, without a full stop, and the nodes to which it applies.
    """

    get_line_number: Callable[[int], int] = int
    name: str = ""
    notes: str = ""
    slice_count: int | None = None
    nodes: dict[str, ParsedNode] = field(default_factory=dict)
    text_notes: list[TextNote] = field(default_factory=list)
    submodels: dict[str, ParsedSubmodel] = field(default_factory=dict)
    evidence: dict[str, Finding] = field(default_factory=dict)
    scenarios: dict[str, dict[str, Finding]] = field(default_factory=dict)
    warnings: dict[str, list[str]] = field(default_factory=dict)

    def add_node(self, node: ParsedNode) -> ParsedNode:
        """Add and return `node`. Raise `ParseError` for a duplicate name or too many nodes."""
        with self.locate_errors(node.source_position):
            limits.check_node_count(len(self.nodes) + 1)
            if node.name in self.nodes:
                raise ModelError(f"The variable {node.name!r} is declared twice.")
        self.nodes[node.name] = node
        return node

    def get_node(self, name: str, source_position: int) -> ParsedNode:
        """Return the node `name`, or raise `ParseError` at the reference's `source_position`."""
        if name not in self.nodes:
            raise ParseError(f"{name!r} is not declared.", self.get_line_number(source_position))
        return self.nodes[name]

    def add_submodel(self, title: str, parent: str, centre: Point | None) -> str:
        """Add a submodel inside `parent`, and return the unique name derived from `title`."""
        base_name = " ".join(title.split()) or "Submodel"
        name = make_unique_name(base_name, self.submodels)
        self.submodels[name] = ParsedSubmodel(parent, centre or (0, 0))
        return name

    def add_note(self, text: str) -> None:
        """Append `text` to the network's notes, on a new line."""
        self.notes = f"{self.notes}\n{text}".strip()

    def add_warning(self, message: str, node_name: str = "") -> None:
        """Record a warning. Equal messages are reported once, with a list of their nodes."""
        node_names = self.warnings.setdefault(message, [])
        if node_name:
            node_names.append(node_name)

    def add_omission_warning(self, description: str, node_name: str = "") -> None:
        """Record that the content that `description` names was not imported."""
        self.add_warning(f"Left out {description}", node_name)

    @contextmanager
    def locate_errors(self, source_position: int) -> Iterator[None]:
        """Re-raise model, limit and parse errors as a `ParseError` at `source_position`.

        An error that already has a line number keeps it.
        """
        try:
            yield
        except (ModelError, LimitError, ParseError) as error:
            line_number = getattr(error, "line", None) or self.get_line_number(source_position)
            raise ParseError(str(error), line_number) from None
