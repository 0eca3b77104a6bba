"""A table's cells as the user supplied them, so that they can be written back unchanged.

A `Column` holds normalised labels and parsed numbers, from which `02134` or `1.50` cannot be
recovered. So a table also keeps a `CellSource`, which is parsed again only when it is written.
"""

import csv
import io
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, override
lazy from compression import zstd
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np
lazy import pandas as pd

from bnstudio.core.data.cell_formats import format_typed_cell
from bnstudio.core.data.text_filters import (
    WHITESPACE_SEPARATOR,
    FilteredText,
    QuoteEscaper,
    protect_padding,
    remove_comments,
    restore_padding,
)
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import IntArray

_BLOCK_CHARACTERS = 2**20
_COMPRESSION_THREADS = 4
_CELLS_PER_CHUNK = 500_000


class CellSource(ABC):
    """The original cells of a table. `first_row_number` is the 1-based number of its first row."""

    first_row_number: int

    @property
    @abstractmethod
    def is_ascii(self) -> bool:
        """Whether all text in the source is ASCII."""

    @abstractmethod
    def read_chunks(self) -> Iterator[pd.DataFrame]:
        """Yield chunks of consecutive rows, starting at `first_row_number`."""

    @abstractmethod
    def format_cells(self, cells: pd.Series[Any]) -> list[str]:
        """Return the text to write for `cells`, which come from one column of a chunk."""

    def select_rows(self, row_numbers: IntArray) -> Iterator[pd.DataFrame]:
        """Yield the rows with `row_numbers`, in that order, in chunks."""
        indices = self._find_indices(row_numbers)
        is_sorted = (np.diff(indices) >= 0).all()
        if not is_sorted:
            yield pd.concat(self.read_chunks()).iloc[indices]
            return

        offset = 0
        for chunk in self.read_chunks():
            start, stop = np.searchsorted(indices, [offset, offset + len(chunk)])
            if stop > start:
                yield chunk.iloc[indices[start:stop] - offset]
            offset += len(chunk)

    def find_empty_records(self, row_numbers: Sequence[int]) -> list[int]:
        """Return those of the empty rows `row_numbers` that are explicit records, such as `,,`."""
        return []

    def _find_indices(self, row_numbers: IntArray) -> IntArray:
        """Convert row numbers to 0-based indices among the rows of `read_chunks`."""
        return row_numbers - self.first_row_number


# A dataclass evaluates its annotations, which would import pandas. An alias stays unevaluated.
type _DataFrame = pd.DataFrame


@dataclass(frozen=True, eq=False)
class TypedSource(CellSource):
    """The values of a workbook, a DataFrame or an ARFF file, in which a string is never a formula.

    Delimited text has no types, so a string that looks like a formula is written escaped.
    `row_numbers` has each row's number, if they are not consecutive.
    """

    frame: _DataFrame
    first_row_number: int
    row_numbers: IntArray | None = None

    @property
    @override
    def is_ascii(self) -> bool:
        text_columns = (cells for _, cells in self.frame.items() if cells.dtype.kind in "OU")
        return all(
            cell.isascii() for cells in text_columns for cell in cells if isinstance(cell, str)
        )

    @override
    def read_chunks(self) -> Iterator[pd.DataFrame]:
        row_count, column_count = self.frame.shape
        rows_per_chunk = max(_CELLS_PER_CHUNK // column_count, 1)
        for start in range(0, row_count, rows_per_chunk):
            yield self.frame.iloc[start : start + rows_per_chunk]

    @override
    def format_cells(self, cells: pd.Series[Any]) -> list[str]:
        values = cells.astype(object).tolist()
        missing_flags = cells.isna().tolist()
        return [
            "" if is_missing else format_typed_cell(value)
            for value, is_missing in zip(values, missing_flags, strict=True)
        ]

    @override
    def _find_indices(self, row_numbers: IntArray) -> IntArray:
        if self.row_numbers is None:
            return super()._find_indices(row_numbers)
        return np.searchsorted(self.row_numbers, row_numbers)


@dataclass(frozen=True, eq=False)
class TextSnapshot:
    """A compressed copy of a file's text, which later changes to the file cannot affect."""

    compressed: bytes
    is_ascii: bool

    @classmethod
    def from_stream(cls, stream: io.TextIOBase) -> TextSnapshot:
        """Read `stream` to its end, compressing its blocks in parallel as Zstandard frames."""
        is_ascii = True

        def read_blocks() -> Iterator[bytes]:
            nonlocal is_ascii
            character_count = 0
            while block := stream.read(_BLOCK_CHARACTERS):
                character_count += len(block)
                limits.check_data_bytes(character_count)
                is_ascii &= block.isascii()
                yield block.encode()

        buffer = io.BytesIO()
        with ThreadPoolExecutor(_COMPRESSION_THREADS) as executor:
            frames = executor.map(
                _compress_block, read_blocks(), buffersize=2 * _COMPRESSION_THREADS
            )
            buffer.writelines(frames)
        return cls(buffer.getvalue(), is_ascii)

    def open_text(self, newline: str | None = None) -> io.TextIOWrapper:
        """Open the text as a stream. `newline` is as in the built-in `open`."""
        return zstd.open(io.BytesIO(self.compressed), "rt", encoding="utf-8", newline=newline)


def _compress_block(block: bytes) -> bytes:
    """Compress `block` with a minimal match search.

    That halves the time, and entropy coding alone still halves the size of numeric text.
    """
    options: dict[int, int] = {
        zstd.CompressionParameter.compression_level: 1,
        zstd.CompressionParameter.min_match: 7,
        zstd.CompressionParameter.hash_log: 6,
    }
    return zstd.compress(block, options=options)


@dataclass(frozen=True, eq=False)
class DelimitedSource(CellSource):
    """The cells of a delimited text file. They are written back verbatim, never escaped.

    `column_count` includes at least one column beyond the header, to detect overlong rows.
    """

    snapshot: TextSnapshot
    separator: str
    has_comments: bool
    column_count: int
    first_row_number: int

    @property
    @override
    def is_ascii(self) -> bool:
        return self.snapshot.is_ascii

    def parse_chunks(
        self, rows_per_chunk: int, *, verbatim: bool = False, **read_csv_options: Any
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows from `first_row_number` on, as parsed by `pandas.read_csv`.

        With `verbatim`, cells keep their literal quotation marks, and their leading spaces in the
        form that `format_cells` restores.
        """
        newline = "" if self._is_standard_csv else None  # "" keeps a cell's own line endings.
        with self.snapshot.open_text(newline) as text:
            records = csv.reader(text, delimiter=self.separator)
            for _ in itertools.islice(records, self.first_row_number - 1):
                pass  # Advances `text` past the titles and the header.

            stream: io.TextIOBase = text
            if self.has_comments:
                stream = FilteredText(stream, remove_comments)
            if verbatim:
                stream = FilteredText(stream, QuoteEscaper(self.separator).escape_cells)
                stream = FilteredText(stream, partial(protect_padding, separator=self.separator))

            yield from pd.read_csv(
                stream,
                sep=r"\s+" if self.separator == WHITESPACE_SEPARATOR else self.separator,
                names=range(self.column_count),
                index_col=False,
                skipinitialspace=self.separator != "\t",
                skip_blank_lines=False,
                low_memory=False,
                chunksize=max(rows_per_chunk, 1),
                **read_csv_options,
            )

    @override
    def read_chunks(self) -> Iterator[pd.DataFrame]:
        rows_per_chunk = _CELLS_PER_CHUNK // self.column_count
        return self.parse_chunks(rows_per_chunk, verbatim=True, dtype=object, na_filter=False)

    @override
    def format_cells(self, cells: pd.Series[Any]) -> list[str]:
        return restore_padding(cells.tolist())

    @override
    def find_empty_records(self, row_numbers: Sequence[int]) -> list[int]:
        if not row_numbers or not self._is_standard_csv:
            return []

        # A record has a separator, except in a single-column file, where it is `""`.
        is_single_column = self.column_count == 2
        min_cell_count = 1 if is_single_column else 2
        candidates = set(row_numbers)
        with self.snapshot.open_text("") as text:
            rows = csv.reader(
                text, delimiter=self.separator, skipinitialspace=self.separator != "\t"
            )
            numbered_rows = enumerate(itertools.islice(rows, max(row_numbers)), 1)
            try:
                return [
                    row_number
                    for row_number, row in numbered_rows
                    if row_number in candidates and len(row) >= min_cell_count
                ]
            except csv.Error:  # A cell exceeds `csv.field_size_limit`: the rows are only copied.
                return []

    @property
    def _is_standard_csv(self) -> bool:
        """Whether the file has a single-character separator and no comments."""
        return not self.has_comments and self.separator != WHITESPACE_SEPARATOR
