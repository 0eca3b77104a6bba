"""Reading and writing `.bnproj` files: JSON with one CPT row per line, for readable diffs."""

import re
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from bnstudio.core.diagram.diagram import ArcAnnotation, Diagram, Placement, Submodel, TextNote
from bnstudio.core.errors import LimitError, ModelError, ParseError
from bnstudio.core.formats import bnproj_schema as schema
from bnstudio.core.formats.bnproj_arrays import ArrayReader, ArrayWriter
from bnstudio.core.formats.bnproj_json import format_indented, format_inline, parse_json
from bnstudio.core.formats.bnproj_migrations import migrate_document
from bnstudio.core.formats.bnproj_nodes import build_node, build_node_records, check_packed_cells
from bnstudio.core.formats.bnproj_records import BlockRecord
from bnstudio.core.model.evidence import (
    Do,
    Evidence,
    Finding,
    Likelihood,
    Observed,
    RuledOut,
    Soft,
    as_evidence,
)
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.project.project import Project
from bnstudio.core.utils import limits
from bnstudio.core.utils.file_io import open_input
from bnstudio.core.utils.formatting import format_byte_size

_FILE_START = re.compile(rb'(?:\xef\xbb\xbf)?\{\s*"format": (\d{1,9}),')
_BLOCK_LINE_START = re.compile(rb'\s*\{"array":\d+,"data":"')
_FIRST_FORMAT_WITH_BLOCKS = 2
_MAX_LINE_BYTES = 2**21  # A block's line is shorter. A longer line is read in parts.


def read_packed_project(path: Path) -> Project | None:
    """Read a project with packed arrays line by line. Return None if `path` is any other file."""
    if not path.is_file():  # A pipe cannot be read a second time.
        return None
    arrays = ArrayReader()
    document = bytearray()
    with open_input(path) as file:
        match = _FILE_START.match(file.read(64))
        if not match or int(match[1]) < _FIRST_FORMAT_WITH_BLOCKS:
            return None
        _check_version(int(match[1]), match[0].count(b"\n") + 1)
        file.seek(0)
        for line in iter(partial(file.readline, _MAX_LINE_BYTES), b""):
            if _BLOCK_LINE_START.match(line):
                arrays.add_block(_decode_block(line))
            else:
                document += line
                _check_document_size(len(document))
    if not arrays.byte_count:
        return None
    try:
        text = document.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ParseError("A project with packed arrays must be in UTF-8.") from None
    return parse_project(text, path, arrays)


def parse_project(
    text: str, path: Path | None = None, arrays: ArrayReader | None = None
) -> Project:
    """Parse the `text` of the file at `path`. `arrays` has any blocks removed from `text`."""
    record = _parse_record(text, path)
    arrays = arrays or ArrayReader()
    for block in record.blocks:
        arrays.add_block(block)

    limits.check_node_count(len(record.nodes))
    state_counts = {node.name: len(node.states) for node in record.nodes}
    if arrays.byte_count:
        check_packed_cells(record.nodes, state_counts, arrays)
    nodes = [_build_node_with_line(node, state_counts, arrays, text) for node in record.nodes]
    network = Network(nodes, record.name, record.notes)

    diagram = _decode_diagram(network, record.diagram)
    scenarios = {
        name: _decode_evidence(network, evidence) for name, evidence in record.scenarios.items()
    }
    project = Project(
        network=network,
        diagram=diagram,
        evidence=_decode_evidence(network, record.evidence),
        scenarios=scenarios,
        learning_config=record.data,
        tagging=record.tagging,
        timeline=record.timeline,
        analysis=record.analysis,
        engine=record.engine,
        sampling=record.sampling,
    )
    return project.with_tagging()


def serialise_project(project: Project) -> str:
    """Return the whole text of the file that stores `project`."""
    return b"".join(iter_chunks(project)).decode()


def iter_chunks(project: Project) -> Iterator[bytes]:
    """Yield the file's content: the document, and then each block of its packed arrays."""
    arrays = ArrayWriter()
    document = format_indented(_build_document(project, arrays)).encode()
    _check_document_size(len(document) + 64)  # With the lines around the blocks.
    if not arrays.arrays:
        yield document + b"\n"
        return
    yield document.removesuffix(b"\n}") + b',\n  "blocks": ['
    for index, block in enumerate(arrays.iter_blocks()):
        yield (b",\n    " if index else b"\n    ") + msgspec.json.encode(block)
    yield b"\n  ]\n}\n"


def _build_document(project: Project, arrays: ArrayWriter) -> dict[str, Any]:
    network = project.network
    record = schema.ProjectRecord(
        format=schema.FORMAT_VERSION,
        name=network.name,
        notes=network.notes,
        nodes=build_node_records(network, arrays),
        diagram=_encode_diagram(network, project.diagram),
        evidence=_encode_evidence(network, project.evidence),
        scenarios={
            name: _encode_evidence(network, evidence)
            for name, evidence in project.scenarios.items()
        },
        data=project.learning_config,
        tagging=project.tagging,
        timeline=project.timeline,
        analysis=project.analysis,
        engine=project.engine,
        sampling=project.sampling,
    )
    document = msgspec.to_builtins(record)
    # Omit the groups of options that have only default values.
    for key in document.keys() & {"data", "tagging", "analysis"}:
        document[key] = {name: value for name, value in document[key].items() if value != {}}
    return {key: value for key, value in document.items() if value != {}}


def _encode_diagram(network: Network, diagram: Diagram) -> schema.DiagramRecord:
    placements = {
        node.name: schema.PlacementRecord(**asdict(diagram.placements[node.id]))
        for node in network.nodes
        if node.id in diagram.placements
    }
    notes = [schema.NoteRecord(**asdict(note)) for note in diagram.notes]
    submodels = {
        name: schema.SubmodelRecord(**asdict(submodel))
        for name, submodel in diagram.submodels.items()
    }
    arcs = []
    for parent, child in network.arcs:
        annotation = diagram.arc_annotations.get((network[parent].id, network[child].id))
        if annotation:
            arcs.append(schema.ArcRecord(parent=parent, child=child, **asdict(annotation)))
    return schema.DiagramRecord(nodes=placements, notes=notes, submodels=submodels, arcs=arcs)


def _decode_diagram(network: Network, record: schema.DiagramRecord) -> Diagram:
    placements = {
        network[name].id: Placement(**msgspec.structs.asdict(placement))
        for name, placement in record.nodes.items()
    }
    notes = tuple(TextNote(**msgspec.structs.asdict(note)) for note in record.notes)
    annotations = {}
    for arc in record.arcs:
        key = (network[arc.parent].id, network[arc.child].id)
        annotations[key] = ArcAnnotation(arc.confidence, arc.undirected)
    submodels = {
        name: Submodel(**msgspec.structs.asdict(submodel))
        for name, submodel in record.submodels.items()
    }
    return Diagram(placements, notes, annotations, submodels).without_empty_submodels()


def _parse_record(text: str, path: Path | None) -> schema.ProjectRecord:
    document = parse_json(text)
    header = _convert_document(document, schema.VersionHeader)
    _check_version(header.format, _find_line_number(text, r'"format"'))
    migrate_document(document, path)
    return _convert_document(document, schema.ProjectRecord)


def _convert_document[RecordT](document: object, record_type: type[RecordT]) -> RecordT:
    try:
        return msgspec.convert(document, record_type)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise ParseError(f"This is not a valid bnstudio project: {error}.") from None


def _decode_block(line: bytes) -> BlockRecord:
    try:
        return msgspec.json.decode(line.rstrip(b", \r\n"), type=BlockRecord)
    except msgspec.DecodeError, UnicodeDecodeError:
        raise ParseError("A block of a packed array is damaged or truncated.") from None


def _check_version(version: int, line_number: int | None) -> None:
    if not 1 <= version <= schema.FORMAT_VERSION:
        is_newer = version > schema.FORMAT_VERSION
        advice = "Update bnstudio to open it." if is_newer else "It may be damaged."
        raise ParseError(
            f"This project has format {version}, and this bnstudio reads formats 1 to "
            f"{schema.FORMAT_VERSION}. {advice}",
            line_number,
        )


def _check_document_size(byte_count: int) -> None:
    if byte_count > limits.MAX_FILE_BYTES:
        max_size = format_byte_size(limits.MAX_FILE_BYTES)
        raise LimitError(
            f"Apart from its large tables, the project exceeds {max_size}, so it cannot be opened "
            "again. Shorten its notes or labels."
        )


def _find_line_number(text: str, pattern: str) -> int | None:
    match = re.search(pattern, text)
    return text.count("\n", 0, match.start()) + 1 if match else None


def _build_node_with_line(
    record: schema.NodeRecord, state_counts: dict[str, int], arrays: ArrayReader, text: str
) -> Node:
    """Build a node, reporting an invalid one with the line of its name in `text`."""
    try:
        return build_node(record, state_counts, arrays)
    except ModelError as error:
        line_number = _find_line_number(text, rf'"name":\s*{re.escape(format_inline(record.name))}')
        raise ParseError(str(error), line_number) from None


def _decode_evidence(network: Network, record: schema.EvidenceRecord) -> Evidence:
    return as_evidence(
        network, {name: _decode_finding(name, entry) for name, entry in record.items()}
    )


def _decode_finding(name: str, record: str | schema.FindingRecord) -> Finding:
    match record if isinstance(record, str) else msgspec.structs.astuple(record):
        case str(state):
            return Observed(state)
        case (list(states), None, None, None):
            return RuledOut(*states)
        case (None, list(weights), None, None):
            return Likelihood(weights)
        case (None, None, list(weights), None):
            return Soft(weights)
        case (None, None, None, str(state)):
            return Do(state)
    raise ParseError(f"The finding on {name!r} needs exactly one of not, likelihood, soft and do.")


def _encode_evidence(network: Network, evidence: Evidence) -> schema.EvidenceRecord:
    checked = as_evidence(network, evidence)
    return {name: _encode_finding(finding) for name, finding in checked.items()}


def _encode_finding(finding: Finding) -> str | schema.FindingRecord:
    match finding:
        case Observed():
            return finding.state
        case Do():
            return schema.FindingRecord(do=finding.state)
        case RuledOut():
            return schema.FindingRecord(ruled_out=sorted(finding.states))
        case Likelihood():
            return schema.FindingRecord(likelihood=list(finding.weights))
        case Soft():
            return schema.FindingRecord(soft=list(finding.weights))
