"""Masks of the parameter rows that the user has not reviewed since a structural edit.

`Node.unreviewed_mask` is `NONE`, `ALL`, or one byte for each row. It is stored as bytes so that
nodes compare by value.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.array_types import BoolArray

NONE = b""
ALL = b"\1"


def encode_mask(is_unreviewed: BoolArray) -> bytes:
    """Return the shortest encoding of one flag for each row."""
    if is_unreviewed.all():
        return ALL
    if not is_unreviewed.any():
        return NONE
    return is_unreviewed.tobytes()


def decode_mask(mask: bytes, row_count: int) -> BoolArray:
    """Return a read-only array with one flag for each row."""
    flags = np.frombuffer(mask or b"\0", np.bool_)
    return np.broadcast_to(flags, row_count)


def transpose_mask(mask: bytes, shape: Sequence[int], axes: Sequence[int]) -> bytes:
    """Return `mask` after the parents, whose state counts are `shape`, are reordered by `axes`."""
    if len(mask) <= 1:
        return mask
    flags = np.frombuffer(mask, np.bool_).reshape(shape)
    return encode_mask(flags.transpose(axes))


def remap_mask(mask: bytes, shape: Sequence[int], axis: int, change: StateChange) -> bytes:
    """Return `mask` after a change to the states of the parent at `axis`.

    The rows of new, merged and split states become unreviewed. The others keep their flags.
    """
    old_flags = decode_mask(mask, math.prod(shape)).reshape(shape)
    slices: list[ArrayLike] = []
    for sources in change.source_indices:
        if change.is_one_to_one(sources):
            slices.append(old_flags.take(sources[0], axis))
        else:
            slices.append(np.ones_like(old_flags.take(0, axis)))
    return encode_mask(np.stack(slices, axis))
