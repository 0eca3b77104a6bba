"""The diagram. It is separate from the network, so that moving a node never triggers inference."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bnstudio.core.errors import ModelError

# Beyond this, screen coordinates overflow.
MAX_COORDINATE = 1e7
NAMED_COLOURS = {
    "blue": "cfe5fa",
    "green": "c9eddf",
    "yellow": "f8f0b8",
    "orange": "fcdfb4",
    "red": "f9cfc2",
    "purple": "efd5e9",
    "grey": "d8dce2",
}
"""The RGB values that are exported for each name. On the canvas, the theme supplies them."""

_MAX_SUBMODEL_DEPTH = 200


def colour_to_hex(colour: str) -> str:
    """Return the six hexadecimal digits of a `Placement.colour`."""
    return NAMED_COLOURS.get(colour, colour.removeprefix("#"))


def hex_to_colour(rgb: str) -> str:
    """Return the `Placement.colour` for six hexadecimal digits: its name, if it has one."""
    for name, named_rgb in NAMED_COLOURS.items():
        if named_rgb == rgb:
            return name
    return f"#{rgb}"


def _clamp_coordinates(item: object, *field_names: str) -> None:
    for name in field_names:
        clamped = min(max(getattr(item, name), -MAX_COORDINATE), MAX_COORDINATE)
        object.__setattr__(item, name, float(clamped))


@dataclass(frozen=True)
class Placement:
    """A node's centre and style. `colour` is a key of `NAMED_COLOURS`, "#rrggbb" or ""."""

    x: float
    y: float
    colour: str = ""
    compact: bool = False
    submodel: str = ""

    def __post_init__(self) -> None:
        _clamp_coordinates(self, "x", "y")


@dataclass(frozen=True)
class TextNote:
    """Free text on the canvas, placed by its top left corner."""

    text: str
    x: float
    y: float
    width: float = 240.0

    def __post_init__(self) -> None:
        _clamp_coordinates(self, "x", "y", "width")


@dataclass(frozen=True)
class ArcAnnotation:
    """Structure learning's bootstrap confidence in an arc, and whether it is reversible."""

    confidence: float | None = None
    undirected: bool = False


@dataclass(frozen=True)
class Submodel:
    """A group of nodes. `parent` names the enclosing submodel, or is "" at the top level."""

    parent: str = ""
    collapsed: bool = False


@dataclass(frozen=True)
class Diagram:
    """Positions, notes and submodels. A node without a placement is laid out when first drawn.

    `placements` and `arc_annotations` are keyed by node id.
    """

    placements: Mapping[str, Placement] = field(default_factory=dict)
    notes: tuple[TextNote, ...] = ()
    arc_annotations: Mapping[tuple[str, str], ArcAnnotation] = field(default_factory=dict)
    submodels: Mapping[str, Submodel] = field(default_factory=dict)

    @cached_property
    def submodel_members(self) -> Mapping[str, list[str]]:
        """The ids of each submodel's nodes, including those of nested submodels."""
        members: dict[str, list[str]] = {name: [] for name in self.submodels}
        for node_id, placement in self.placements.items():
            for name in self.get_enclosing_submodels(placement.submodel):
                members[name].append(node_id)
        return members

    def get_enclosing_submodels(self, submodel: str) -> list[str]:
        """Return `submodel` and its ancestors, the innermost first."""
        names: list[str] = []
        while submodel:
            if submodel not in self.submodels or len(names) > _MAX_SUBMODEL_DEPTH:
                raise ModelError(
                    f"The submodel {submodel!r} is not declared, or is nested too deeply."
                )
            names.append(submodel)
            submodel = self.submodels[submodel].parent
        return names

    def get_submodels_innermost_first(self) -> list[str]:
        """Return all submodel names, each before its ancestors."""
        return sorted(self.submodels, key=lambda name: -len(self.get_enclosing_submodels(name)))

    def find_collapsed_submodel(self, submodel: str) -> str:
        """Return the outermost collapsed submodel among `submodel` and its ancestors, or ""."""
        for name in reversed(self.get_enclosing_submodels(submodel)):
            if self.submodels[name].collapsed:
                return name
        return ""

    def without_empty_submodels(self) -> Diagram:
        """Return a copy without the submodels that have no nodes."""
        submodels = {
            name: self.submodels[name]
            for name, node_ids in self.submodel_members.items()
            if node_ids
        }
        return self if len(submodels) == len(self.submodels) else replace(self, submodels=submodels)

    def with_placements(self, placements: Mapping[str, Placement]) -> Diagram:
        """Return a copy with `placements` added or replaced."""
        return replace(self, placements={**self.placements, **placements})

    def with_node_positions(self, centres: Mapping[str, tuple[float, float]]) -> Diagram:
        """Return a copy with new centres for some nodes, given by id."""
        origin = Placement(0, 0)
        return self.with_placements(
            {
                node_id: replace(self.placements.get(node_id, origin), x=x, y=y)
                for node_id, (x, y) in centres.items()
            }
        )

    def with_placement_fields(self, node_ids: Iterable[str], **fields: Any) -> Diagram:
        """Return a copy in which some nodes' placements have the given field values."""
        return self.with_placements(
            {node_id: replace(self.placements[node_id], **fields) for node_id in node_ids}
        )

    def with_items_translated(
        self, node_ids: Iterable[str], note_indices: Iterable[int], dx: float, dy: float
    ) -> Diagram:
        """Return a copy with some nodes and notes moved by (`dx`, `dy`)."""
        notes = list(self.notes)
        for index in note_indices:
            note = notes[index]
            notes[index] = replace(note, x=note.x + dx, y=note.y + dy)
        centres = {}
        for node_id in node_ids:
            placement = self.placements[node_id]
            centres[node_id] = (placement.x + dx, placement.y + dy)
        return replace(self.with_node_positions(centres), notes=tuple(notes))

    def with_note(self, index: int, note: TextNote) -> Diagram:
        """Replace the note at `index`, or append one. A note without text is removed."""
        replacement = [note] if note.text.strip() else []
        return replace(self, notes=(*self.notes[:index], *replacement, *self.notes[index + 1 :]))

    def without_notes(self, removed_notes: Iterable[TextNote]) -> Diagram:
        """Return a copy without one occurrence of each of `removed_notes`."""
        notes = list(self.notes)
        for note in filter(notes.__contains__, removed_notes):
            notes.remove(note)
        return replace(self, notes=tuple(notes))

    def compute_centre(self) -> tuple[float, float]:
        """Return the centre of the bounding box of all positions, or (0, 0) if there are none."""
        items: list[Placement | TextNote] = [*self.placements.values(), *self.notes]
        if not items:
            return 0.0, 0.0
        xs = [item.x for item in items]
        ys = [item.y for item in items]
        return (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
