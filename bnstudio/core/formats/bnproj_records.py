"""The base class of the project file's records, and the records of packed arrays."""

from msgspec import Struct


class Record(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A JSON object of the file. An unknown key is refused, since the next save would lose it."""


class ArrayReference(Record, kw_only=True):
    """A stand-in for a list whose values are in the `BlockRecord`s with this `array` index."""

    array: int


class BlockRecord(Record, kw_only=True):
    """A consecutive part of the compressed bytes of the array with the index `array`."""

    array: int
    data: bytes
