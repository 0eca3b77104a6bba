"""The project file's record for each definition type, and the conversion to and from it.

A new definition type needs a subclass of `DefinitionRecord`, listed in `AnyDefinitionRecord`.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, get_args, override

import numpy as np
from msgspec import Meta, field
from numpy.typing import ArrayLike, NDArray

from bnstudio.core.errors import ModelError
from bnstudio.core.formats.bnproj_arrays import FLOAT_DTYPE, INDEX_DTYPE, ArrayReader, ArrayWriter
from bnstudio.core.formats.bnproj_records import ArrayReference, Record
from bnstudio.core.model.definitions.base import Definition
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.decision import DecisionDefinition
from bnstudio.core.model.definitions.deterministic import Deterministic
from bnstudio.core.model.definitions.formula.definition import Formula
from bnstudio.core.model.definitions.linear_gaussian import (
    FIRST_WEIGHT_COLUMN,
    LearnableParameters,
    LinearGaussian,
)
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.definitions.ranked import Aggregation, Ranked
from bnstudio.core.model.definitions.unsupported import UnsupportedDefinition
from bnstudio.core.model.definitions.utility import UtilityTable
from bnstudio.core.utils import limits
from bnstudio.core.utils.formatting import format_count

type CaseCount = Annotated[float, Meta(ge=0)]

_BYTES_PER_NUMBER = 24


@dataclass(frozen=True)
class DefinitionEncoder:
    """What encoding needs besides the definition. Values are packed unless `arrays` is None."""

    states: Sequence[str]
    arrays: ArrayWriter | None

    def encode_floats(self, values: NDArray[Any]) -> Any:
        """Return `values` as nested lists, or as a reference to a packed array."""
        return self.arrays.add_array(values, FLOAT_DTYPE) if self.arrays else values.tolist()

    def encode_states(self, state_indices: Sequence[int]) -> list[str]:
        """Return the names of the node's states at `state_indices`."""
        return [self.states[index] for index in state_indices]


@dataclass(frozen=True)
class DefinitionDecoder:
    """What decoding needs besides the record. A continuous parent has a state count of 0."""

    node_name: str
    states: Sequence[str]
    parent_state_counts: Sequence[int]
    arrays: ArrayReader

    @property
    def shape(self) -> tuple[int, ...]:
        """The state counts of (*parents, node), in which a continuous parent counts as 1."""
        return (*(count or 1 for count in self.parent_state_counts), len(self.states))

    @property
    def row_count(self) -> int:
        """The number of parent configurations."""
        return math.prod(self.shape[:-1])

    def decode_states(self, states: Sequence[str]) -> list[int]:
        """Return the index of each of `states` among the node's."""
        indices = {state: index for index, state in enumerate(self.states)}
        if unknown_states := set(states) - indices.keys():
            raise ModelError(f"{self.node_name!r} has no state {min(unknown_states)!r}.")
        return [indices[state] for state in states]

    def decode_rows(self, rows: list[list[float]] | ArrayReference, row_width: int) -> NDArray[Any]:
        """Return an array with an axis for each parent, and a last axis of length `row_width`."""
        description = format_count(row_width, "number")
        return self._decode_array(rows, (row_width,), FLOAT_DTYPE, description)

    def decode_values(
        self,
        values: Sequence[float] | ArrayReference,
        dtype: str = FLOAT_DTYPE,
        description: str = "one number",
    ) -> NDArray[Any]:
        """Return an array with an axis for each parent. `description` is a row's, for errors."""
        return self._decode_array(values, (), dtype, description)

    def decode_case_counts(self, counts: list[float] | ArrayReference | None) -> ArrayLike | None:
        """Return one count for each row. The schema validates a list, but not a packed array."""
        if not isinstance(counts, ArrayReference):
            return counts
        values = self.decode_values(counts).ravel()
        if not values.min() >= 0 or not np.isfinite(values.max()):
            raise ModelError(
                f"The case counts of {self.node_name!r} must be finite and at least 0."
            )
        return values

    def _decode_array(
        self,
        rows: Sequence[Any] | ArrayReference,
        row_shape: tuple[int, ...],
        dtype: str,
        description: str,
    ) -> NDArray[Any]:
        shape = self.shape
        limits.check_cpt_shape(self.node_name, [max(size, 1) for size in shape])
        array_shape = (*shape[:-1], *row_shape)
        if isinstance(rows, ArrayReference):
            return self.arrays.pop_array(rows, array_shape, dtype, self.node_name)

        if len(rows) != self.row_count or (row_shape and set(map(len, rows)) != set(row_shape)):
            raise ModelError(
                f"The table of {self.node_name!r} needs {format_count(self.row_count, 'row')} of "
                f"{description}."
            )
        return np.reshape(rows, array_shape)


class DefinitionRecord(Record, tag_field="type"):
    """The stored form of one `DEFINITION_TYPE`. Its tag and field names are part of the format."""

    DEFINITION_TYPE: ClassVar[type[Definition]]

    @classmethod
    def encode(cls, definition: Any, encoder: DefinitionEncoder) -> Self:
        """Return the record of `definition`, which is a `DEFINITION_TYPE`."""
        raise NotImplementedError

    def decode(self, decoder: DefinitionDecoder) -> Definition:
        """Return the definition that this record stores."""
        raise NotImplementedError

    @classmethod
    def estimate_text_bytes(cls, definition: Definition, states: Sequence[str]) -> int:
        """Return the approximate size, as JSON text, of the values that could be packed."""
        return definition.stored_cell_count * _BYTES_PER_NUMBER

    def get_row_width(self, decoder: DefinitionDecoder) -> int:
        """Return the number of cells in a row, to check a packed table's size before reading it."""
        return 1


class CPTRecord(DefinitionRecord, kw_only=True, tag="table"):
    """A CPT, with the last parent changing fastest along `rows`."""

    DEFINITION_TYPE = CPT

    rows: list[list[float]] | ArrayReference
    counts: list[CaseCount] | ArrayReference | None = None
    experience: list[CaseCount] | ArrayReference | None = None

    @classmethod
    @override
    def encode(cls, definition: CPT, encoder: DefinitionEncoder) -> Self:
        record = cls(rows=encoder.encode_floats(definition.rows))
        if definition.counts is not None:
            record.counts = encoder.encode_floats(definition.counts)
        if definition.experience is not None:
            record.experience = encoder.encode_floats(definition.experience)
        return record

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        return CPT(
            decoder.decode_rows(self.rows, self.get_row_width(decoder)),
            decoder.decode_case_counts(self.counts),
            decoder.decode_case_counts(self.experience),
        )

    @override
    def get_row_width(self, decoder: DefinitionDecoder) -> int:
        return len(decoder.states)


class DeterministicRecord(DefinitionRecord, tag="deterministic"):
    """An outcome for each row: a state's name, or its index in a packed array."""

    DEFINITION_TYPE = Deterministic

    outcomes: list[str] | ArrayReference

    @classmethod
    @override
    def encode(cls, definition: Deterministic, encoder: DefinitionEncoder) -> Self:
        if encoder.arrays:
            return cls(outcomes=encoder.arrays.add_array(definition.values, INDEX_DTYPE))
        return cls(outcomes=encoder.encode_states(definition.values.ravel().tolist()))

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        outcomes = self.outcomes
        indices = decoder.decode_states(outcomes) if isinstance(outcomes, list) else outcomes
        return Deterministic(decoder.decode_values(indices, INDEX_DTYPE, "one state"))

    @classmethod
    @override
    def estimate_text_bytes(cls, definition: Definition, states: Sequence[str]) -> int:
        return definition.stored_cell_count * (_BYTES_PER_NUMBER + max(map(len, states)))


class NoisyMaxRecord(DefinitionRecord, tag="noisy-max"):
    """A noisy-MAX, with `causes` indexed by parent, parent state and the node's state."""

    DEFINITION_TYPE = NoisyMax

    order: list[str]
    causes: list[list[list[float]]]
    leak: list[float]
    experience: list[CaseCount] = field(default_factory=list)

    @classmethod
    @override
    def encode(cls, definition: NoisyMax, encoder: DefinitionEncoder) -> Self:
        rows = list(map(list, definition.rows))
        offsets = itertools.accumulate(definition.parent_cardinalities, initial=0)
        return cls(
            order=encoder.encode_states(definition.strength_order),
            causes=[rows[start:end] for start, end in itertools.pairwise(offsets)],
            leak=rows[-1],
            experience=list(definition.experience),
        )

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        rows = [*itertools.chain.from_iterable(self.causes), self.leak]
        return NoisyMax(
            rows=tuple(map(tuple, rows)),
            parent_cardinalities=tuple(map(len, self.causes)),
            strength_order=tuple(decoder.decode_states(self.order)),
            experience=tuple(self.experience),
        )


class RankedRecord(DefinitionRecord, tag="ranked"):
    """A ranked node. `levels` and `widths` are omitted while the states are evenly spaced."""

    DEFINITION_TYPE = Ranked

    weights: list[float]
    blend: Aggregation
    spread: float
    levels: list[list[float]] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)

    @classmethod
    @override
    def encode(cls, definition: Ranked, encoder: DefinitionEncoder) -> Self:
        levels = definition.parent_levels
        return cls(
            weights=list(definition.weights),
            blend=definition.aggregation,
            spread=definition.spread,
            levels=list(map(list, levels)) if any(levels) else [],
            widths=list(definition.state_widths),
        )

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        return Ranked(
            weights=tuple(self.weights),
            aggregation=self.blend,
            spread=self.spread,
            parent_levels=tuple(map(tuple, self.levels)),
            state_widths=tuple(self.widths),
        )


class FormulaRecord(DefinitionRecord, tag="formula"):
    """A formula's text, which need not be valid."""

    DEFINITION_TYPE = Formula

    text: str

    @classmethod
    @override
    def encode(cls, definition: Formula, encoder: DefinitionEncoder) -> Self:
        return cls(text=definition.text)

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        return Formula(self.text)


class UtilityRecord(DefinitionRecord, tag="utility"):
    """A utility for each row."""

    DEFINITION_TYPE = UtilityTable

    values: list[float] | ArrayReference

    @classmethod
    @override
    def encode(cls, definition: UtilityTable, encoder: DefinitionEncoder) -> Self:
        return cls(values=encoder.encode_floats(definition.values.ravel()))

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        return UtilityTable(decoder.decode_values(self.values))


class GaussianRecord(DefinitionRecord, tag="gaussian"):
    """A linear Gaussian, with rows of (intercept, variance, *weights of the continuous parents)."""

    DEFINITION_TYPE = LinearGaussian

    rows: list[list[float]] | ArrayReference
    learns: LearnableParameters = "all"

    @classmethod
    @override
    def encode(cls, definition: LinearGaussian, encoder: DefinitionEncoder) -> Self:
        rows = encoder.encode_floats(definition.rows)
        return cls(rows=rows, learns=definition.learnable_parameters)

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        values = decoder.decode_rows(self.rows, self.get_row_width(decoder))
        is_parent_continuous = [count == 0 for count in decoder.parent_state_counts]
        return LinearGaussian(values, is_parent_continuous, self.learns)

    @override
    def get_row_width(self, decoder: DefinitionDecoder) -> int:
        return FIRST_WEIGHT_COLUMN + decoder.parent_state_counts.count(0)


class UnsupportedRecord(DefinitionRecord, tag="unread"):
    """The reason why another tool's definition could not be imported."""

    DEFINITION_TYPE = UnsupportedDefinition

    reason: str

    @classmethod
    @override
    def encode(cls, definition: UnsupportedDefinition, encoder: DefinitionEncoder) -> Self:
        return cls(reason=definition.reason)

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        return UnsupportedDefinition(self.reason)


class DecisionRecord(DefinitionRecord, tag="decision"):
    """A decision's rank in the order of decisions."""

    DEFINITION_TYPE = DecisionDefinition

    rank: int

    @classmethod
    @override
    def encode(cls, definition: DecisionDefinition, encoder: DefinitionEncoder) -> Self:
        return cls(rank=definition.rank)

    @override
    def decode(self, decoder: DefinitionDecoder) -> Definition:
        return DecisionDefinition(self.rank)


# Not a `type` statement, because `get_args` of such an alias is empty.
AnyDefinitionRecord = (
    CPTRecord
    | DeterministicRecord
    | NoisyMaxRecord
    | RankedRecord
    | FormulaRecord
    | UtilityRecord
    | GaussianRecord
    | UnsupportedRecord
    | DecisionRecord
)

RECORD_TYPES: dict[type[Definition], type[AnyDefinitionRecord]] = {
    record_type.DEFINITION_TYPE: record_type for record_type in get_args(AnyDefinitionRecord)
}
"""The record type of each definition type."""
