"""Conversion between nodes and their `.bnproj` records. See also `bnproj_definitions`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from bnstudio.core.errors import ModelError
from bnstudio.core.formats import bnproj_schema as schema
from bnstudio.core.formats.bnproj_arrays import (
    FLAG_DTYPE,
    ArrayReader,
    ArrayWriter,
)
from bnstudio.core.formats.bnproj_definitions import (
    RECORD_TYPES,
    DefinitionDecoder,
    DefinitionEncoder,
)
from bnstudio.core.formats.bnproj_records import ArrayReference
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node, TransitionModel
from bnstudio.core.model.scale import Scale
from bnstudio.core.model.variable_ref import parse_variable_name
from bnstudio.core.utils import limits

_MAX_TEXT_BYTES = 48 * 2**20


def check_packed_cells(
    records: Sequence[schema.NodeRecord], state_counts: Mapping[str, int], arrays: ArrayReader
) -> None:
    """Raise `LimitError` if the packed tables exceed the limit, before any is decompressed."""
    cell_count = 0
    for record in records:
        for family in (record, record.later) if record.later else (record,):
            fields = structs.astuple(family.definition)
            if any(isinstance(value, ArrayReference) for value in fields):
                # An unknown parent counts as 1 here, and `build_node` reports it.
                parents = [parse_variable_name(name, state_counts) for name in family.parents]
                parent_counts = [state_counts.get(parent.name, 1) for parent in parents]
                decoder = DefinitionDecoder(record.name, record.states, parent_counts, arrays)
                cell_count += decoder.row_count * family.definition.get_row_width(decoder)
    limits.check_network_cells(cell_count)


def build_node(
    record: schema.NodeRecord, state_counts: Mapping[str, int], arrays: ArrayReader
) -> Node:
    """Return the node that `record` stores. `state_counts` covers every node of the file."""
    node = _build_variant(record, state_counts, arrays)
    if record.later is None:
        return node

    later_record = structs.replace(record, later=None, **structs.asdict(record.later))
    variant = _build_variant(later_record, state_counts, arrays)
    refs = {name: parse_variable_name(name, state_counts) for name in variant.parents}
    transition = TransitionModel.from_variant(replace(variant, temporal_refs=refs))
    return replace(node, transition=transition)


def _build_variant(
    record: schema.NodeRecord, state_counts: Mapping[str, int], arrays: ArrayReader
) -> Node:
    """Return the node that `record` stores, without its transition model."""
    parent_counts = []
    for name in record.parents:
        parent = parse_variable_name(name, state_counts)
        if parent.name not in state_counts:
            raise ModelError(f"{record.name!r} has the parent {name!r}, which is not a node.")
        parent_counts.append(state_counts[parent.name])

    decoder = DefinitionDecoder(record.name, record.states, parent_counts, arrays)
    definition = record.definition.decode(decoder)
    definition.check_size(record.name, decoder.shape)
    row_count = decoder.row_count if definition.has_row_per_configuration else 0
    node = Node(
        record.name,
        tuple(record.states),
        tuple(record.parents),
        definition,
        scale=_decode_scale(record),
        utility_weight=1.0 if record.weight is None else record.weight,
        unreviewed_mask=_decode_unreviewed_mask(record, row_count, arrays),
        is_locked=record.locked,
        search_row_count=record.searched_rows,
        fault_states=frozenset(record.faults),
        observation_cost=record.cost,
        title=record.title,
        notes=record.notes,
        arc_notes=record.arc_notes,
        id=record.id or record.name,
    )
    if unknown_states := set(record.faults) - node.fault_states:
        raise ModelError(f"{node.name!r} has no state {min(unknown_states)!r}.")
    if node.kind != record.kind:
        raise ModelError(
            f"{node.name!r} has the states and the definition of a {node.kind} node, not a "
            f"{record.kind} one."
        )
    return node


def build_node_records(network: Network, arrays: ArrayWriter) -> list[schema.NodeRecord]:
    """Return each node's record. The largest tables go to `arrays` until the rest fit as text."""
    sizes = np.sort([_estimate_text_bytes(node) for node in network.node_variants])
    excess_sizes = sizes[np.cumsum(sizes) > _MAX_TEXT_BYTES]
    min_packed_bytes = float(excess_sizes[0]) if excess_sizes.size else math.inf

    records = []
    for node in network.nodes:
        transition_record = None
        if node.transition:
            variant = network.get_transition_variant(node)
            transition_record = _build_transition_record(variant, arrays, min_packed_bytes)
        record = _build_record(node, arrays, min_packed_bytes)
        record.later = transition_record
        records.append(record)
    return records


def _estimate_text_bytes(node: Node) -> int:
    return RECORD_TYPES[type(node.definition)].estimate_text_bytes(node.definition, node.states)


def _build_transition_record(
    variant: Node, arrays: ArrayWriter, min_packed_bytes: float
) -> schema.TransitionRecord:
    record = _build_record(variant, arrays, min_packed_bytes)
    return schema.TransitionRecord(
        parents=record.parents,
        arc_notes=record.arc_notes,
        definition=record.definition,
        unreviewed=record.unreviewed,
    )


def _build_record(node: Node, arrays: ArrayWriter, min_packed_bytes: float) -> schema.NodeRecord:
    is_packed = _estimate_text_bytes(node) >= min_packed_bytes
    array_writer = arrays if is_packed else None
    encoder = DefinitionEncoder(node.states, array_writer)
    record_type: Any = RECORD_TYPES[type(node.definition)]
    values, intervals = _encode_scale(node.scale)
    return schema.NodeRecord(
        name=node.name,
        id=node.id,
        kind=node.kind,
        title=node.title,
        notes=node.notes,
        locked=node.is_locked,
        searched_rows=node.search_row_count,
        faults=[state for state in node.states if state in node.fault_states],
        cost=node.observation_cost,
        states=list(node.states),
        values=values,
        intervals=intervals,
        unit=node.scale.unit if node.scale else "",
        weight=None if node.utility_weight == 1 else node.utility_weight,
        parents=list(node.parents),
        arc_notes={name: node.arc_notes[name] for name in node.parents if name in node.arc_notes},
        definition=record_type.encode(node.definition, encoder),
        unreviewed=_encode_unreviewed_mask(node.unreviewed_mask, array_writer),
    )


def _encode_scale(scale: Scale | None) -> tuple[list[float], list[list[float | None]]]:
    """Return the `values` and `intervals` fields. JSON has no infinity, so it is stored as None."""
    if not scale:
        return [], []
    if not scale.has_intervals:
        return [value for value, _ in scale.bounds], []
    return [], [
        [bound if math.isfinite(bound) else None for bound in interval] for interval in scale.bounds
    ]


def _decode_scale(record: schema.NodeRecord) -> Scale | None:
    has_both = record.values and record.intervals
    has_unit_only = record.unit and not (record.values or record.intervals)
    if has_both or has_unit_only:
        raise ModelError(f"{record.name!r} needs either values or intervals.")
    if record.values:
        return Scale.from_values(record.values, record.unit)
    bounds = tuple(
        (-math.inf if lower is None else lower, math.inf if upper is None else upper)
        for lower, upper in record.intervals
    )
    return Scale(bounds, record.unit) if bounds else None


def _encode_unreviewed_mask(
    mask: bytes, arrays: ArrayWriter | None
) -> bool | list[int] | ArrayReference:
    if len(mask) <= 1:
        return bool(mask)
    flags = np.frombuffer(mask, FLAG_DTYPE)
    return arrays.add_array(flags, FLAG_DTYPE) if arrays else np.flatnonzero(flags).tolist()


def _decode_unreviewed_mask(
    record: schema.NodeRecord, row_count: int, arrays: ArrayReader
) -> bytes:
    if isinstance(record.unreviewed, ArrayReference):
        flags = arrays.pop_array(record.unreviewed, [row_count], FLAG_DTYPE, record.name)
        return unreviewed_rows.encode_mask(flags != 0)
    if isinstance(record.unreviewed, bool):
        return unreviewed_rows.ALL if record.unreviewed else unreviewed_rows.NONE
    if not all(0 <= row < row_count for row in record.unreviewed):
        raise ModelError(f"An unreviewed row of {record.name!r} is not in its table.")
    if not row_count:
        return unreviewed_rows.NONE
    return unreviewed_rows.encode_mask(np.isin(np.arange(row_count), record.unreviewed))
