"""Broadcasting arrays whose axes are named by variables."""

import numpy as np

from bnstudio.core.utils.array_types import FloatArray


def align_axes(
    values: FloatArray, scope: tuple[str, ...], target_scope: tuple[str, ...]
) -> FloatArray:
    """Return a view of `values`, whose axes are `scope`, that broadcasts over `target_scope`."""
    transposed = values.transpose([scope.index(name) for name in target_scope if name in scope])
    new_axes = tuple(axis for axis, name in enumerate(target_scope) if name not in scope)
    return np.expand_dims(transposed, new_axes)
