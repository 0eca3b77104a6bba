"""The schema of a `.bnproj` document. Field names are the JSON keys of `docs/file-formats.md`."""

from typing import Annotated

from msgspec import Meta, Struct, field

from bnstudio.core.analysis.options import AnalysisConfig
from bnstudio.core.data.settings import SamplingOptions
from bnstudio.core.diagram.diagram import MAX_COORDINATE, NAMED_COLOURS
from bnstudio.core.formats.bnproj_definitions import AnyDefinitionRecord
from bnstudio.core.formats.bnproj_records import ArrayReference, BlockRecord, Record
from bnstudio.core.inference.settings import EngineOptions
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.model.definitions.base import NodeKind
from bnstudio.core.project.project import TimelineOptions
from bnstudio.core.tagging.options import TaggingConfig

FORMAT_VERSION = 2

type Coordinate = Annotated[float, Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
type Colour = Annotated[str, Meta(pattern=f"^(|#[0-9a-fA-F]{{6}}|{'|'.join(NAMED_COLOURS)})$")]


class VersionHeader(Struct):
    """The format version, which is checked before the rest of a document is validated."""

    format: int


class TransitionRecord(Record, kw_only=True):
    """A temporal node's parents and definition in the time slices after the first."""

    parents: list[str]
    arc_notes: dict[str, str] = {}
    definition: AnyDefinitionRecord
    unreviewed: bool | list[int] | ArrayReference = False


class NodeRecord(Record, kw_only=True):
    """A node. `later` is its transition model, if it has one."""

    name: str
    id: str = ""
    kind: NodeKind = "chance"
    title: str = ""
    notes: str = ""
    locked: bool = False
    searched_rows: int = 0
    cost: float | None = None
    states: list[str] = []
    faults: list[str] = []
    values: list[float] = []
    intervals: list[Annotated[list[float | None], Meta(min_length=2, max_length=2)]] = []
    unit: str = ""
    weight: float | None = None
    parents: list[str] = []
    arc_notes: dict[str, str] = {}
    definition: AnyDefinitionRecord
    unreviewed: bool | list[int] | ArrayReference = False
    later: TransitionRecord | None = None


class PlacementRecord(Record, kw_only=True):
    """A node's position and appearance in the diagram."""

    x: Coordinate
    y: Coordinate
    colour: Colour = ""
    compact: bool = False
    submodel: str = ""


class SubmodelRecord(Record, kw_only=True):
    """A submodel. `parent` names the submodel that contains it."""

    parent: str = ""
    collapsed: bool = False


class NoteRecord(Record, kw_only=True):
    """A text note in the diagram."""

    text: str
    x: Coordinate
    y: Coordinate
    width: Annotated[float, Meta(gt=0, le=MAX_COORDINATE)]


class ArcRecord(Record, kw_only=True):
    """What structure learning found about an arc."""

    parent: str
    child: str
    confidence: Annotated[float, Meta(ge=0, le=1)] | None = None
    undirected: bool = False


class DiagramRecord(Record, kw_only=True):
    """The diagram. `nodes` is keyed by node name."""

    nodes: dict[str, PlacementRecord] = {}
    notes: list[NoteRecord] = []
    arcs: list[ArcRecord] = []
    submodels: dict[str, SubmodelRecord] = {}


class FindingRecord(Record, kw_only=True):
    """A finding other than an observed state. Exactly one field is set."""

    ruled_out: list[str] | None = field(default=None, name="not")
    likelihood: list[float] | None = None
    soft: list[float] | None = None
    do: str | None = None


type EvidenceRecord = dict[str, str | FindingRecord]


class ProjectRecord(Record, kw_only=True):
    """The whole document."""

    format: int
    name: str = ""
    notes: str = ""
    nodes: list[NodeRecord]
    diagram: DiagramRecord = field(default_factory=DiagramRecord)
    evidence: EvidenceRecord = {}
    scenarios: dict[str, EvidenceRecord] = {}
    data: LearningConfig = LearningConfig()
    tagging: TaggingConfig = TaggingConfig()
    timeline: TimelineOptions = TimelineOptions()
    analysis: AnalysisConfig = AnalysisConfig()
    engine: EngineOptions = EngineOptions()
    sampling: SamplingOptions = SamplingOptions()
    blocks: list[BlockRecord] = []
