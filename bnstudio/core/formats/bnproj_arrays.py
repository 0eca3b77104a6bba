"""Packed arrays: the compact encoding of a project's large tables.

An array's bytes are one Zstandard frame, split into base64 blocks. Each block has its own line in
the file, so neither saving nor loading holds the text of the blocks in memory.
"""

import io
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
lazy from compression import zstd

import numpy as np
from numpy.typing import NDArray

from bnstudio.core.errors import LimitError, ModelError
from bnstudio.core.formats.bnproj_records import ArrayReference, BlockRecord
from bnstudio.core.utils import limits

FLOAT_DTYPE = "<f8"
INDEX_DTYPE = "<i8"
FLAG_DTYPE = "u1"

_CHUNK_BYTES = 2**19
# A row has at least one cell, and can have a count, an experience and an unreviewed flag.
_MAX_BYTES_PER_CELL = 8 + 8 + 8 + 1


class ArrayWriter:
    """Collects the arrays that a document refers to, and then encodes them."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []

    def add_array(self, values: NDArray[Any], dtype: str) -> ArrayReference:
        """Queue `values` for packing as `dtype`, and return the document's reference to them."""
        self.arrays.append(np.ascontiguousarray(values, dtype))
        return ArrayReference(array=len(self.arrays) - 1)

    def iter_blocks(self) -> Iterator[BlockRecord]:
        """Yield the compressed blocks of each array, in order."""
        options: dict[int, int] = {
            zstd.CompressionParameter.compression_level: 1,
            zstd.CompressionParameter.checksum_flag: 1,
        }
        compressor = zstd.ZstdCompressor(options=options)
        for index, array in enumerate(self.arrays):
            content = array.data.cast("B")
            for start in range(0, len(content), _CHUNK_BYTES):
                end = start + _CHUNK_BYTES
                data = compressor.compress(content[start:end], compressor.FLUSH_BLOCK)
                if end >= len(content):
                    data += compressor.flush(compressor.FLUSH_FRAME)
                yield BlockRecord(array=index, data=data)


class ArrayReader:
    """Collects blocks, and decompresses each array once its shape is known."""

    def __init__(self) -> None:
        self._frames: defaultdict[int, io.BytesIO] = defaultdict(io.BytesIO)
        self.byte_count = 0

    def add_block(self, block: BlockRecord) -> None:
        """Append `block` to its array's frame. Raise `LimitError` past the size limit."""
        self.byte_count += len(block.data)
        if self.byte_count > _MAX_BYTES_PER_CELL * limits.MAX_NETWORK_CELLS:
            raise LimitError(
                f"The packed arrays exceed the limit of {limits.MAX_NETWORK_CELLS:,} cells."
            )
        self._frames[block.array].write(block.data)

    def pop_array(
        self, reference: ArrayReference, shape: Sequence[int], dtype: str, node_name: str
    ) -> NDArray[Any]:
        """Decompress an array and free its blocks. The caller has checked the size of `shape`."""
        array = np.empty(math.prod(shape), dtype)
        content = array.data.cast("B")
        frame = self._frames.pop(reference.array, io.BytesIO())
        frame.seek(0)
        try:
            with frame, zstd.ZstdFile(frame) as file:
                read_count = sum(
                    file.readinto(content[start : start + _CHUNK_BYTES])
                    for start in range(0, len(content), _CHUNK_BYTES)
                )
                # Reading to the end of the frame also verifies its checksum.
                is_complete = read_count == len(content) and not file.read(1)
        except zstd.ZstdError, EOFError:
            is_complete = False
        if not is_complete:
            raise ModelError(
                f"Packed array {reference.array}, of {node_name!r}, is missing, is damaged or does "
                f"not have {array.size:,} values."
            )
        return array.reshape(shape)
