"""Filling a CPT by interpolating between anchor rows. All states are taken to be ordinal."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bnstudio.core.errors import LimitError, ModelError
from bnstudio.core.model.definitions.cpt import is_invalid_row_sum, normalise_rows
from bnstudio.core.model.edits.structure import set_table
from bnstudio.core.model.network import Network
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import BoolArray, FloatArray

_QUANTILE_COUNT = 1000
_MAX_ROW_COUNT = 100_000
_MAX_ANCHOR_COUNT = 1000
_ROWS_PER_CHUNK = 1000


def interpolate(
    network: Network, name: str, anchors: Mapping[tuple[str, ...], Sequence[float]]
) -> Network:
    """Fill a node's CPT by interpolating between a few rows.

    Parameters
    ----------
    network
        The network.
    name
        A node whose states, like those of its parents, are in ascending or descending order.
    anchors
        Two or more rows of probabilities, each keyed by a state of every parent.

    Returns
    -------
    Network
        A copy in which the node has the interpolated CPT. The anchor rows are kept exactly.
    """
    node = network[name]
    shape = network.get_cpt_shape(node)
    limits.check_cpt_shape(name, shape)
    *parent_shape, state_count = shape
    values = np.zeros(shape)
    is_anchor = np.zeros(parent_shape, np.bool_)
    for states, row in anchors.items():
        if len(states) != len(parent_shape) or len(row) != state_count:
            raise ModelError(
                f"An anchor of {name!r} needs a state of each parent, and {state_count} numbers."
            )
        configuration = tuple(
            network[parent].get_state_index(state)
            for parent, state in zip(node.parents, states, strict=True)
        )
        values[configuration] = row
        is_anchor[configuration] = True
    rows = interpolate_rows(values.reshape(-1, state_count), is_anchor.ravel(), parent_shape)
    return set_table(network, name, rows)


def interpolate_rows(
    rows: FloatArray, is_anchor: BoolArray, parent_shape: Sequence[int]
) -> FloatArray:
    """Replace the rows that are not anchors by weighted blends of the anchors.

    With more than two states, quantile functions are blended instead of probabilities, so that
    between a low anchor and a high one the middle states become likely.
    """
    anchors = rows[is_anchor]
    row_sums = anchors.sum(axis=1)
    if len(anchors) < 2 or is_invalid_row_sum(row_sums).any() or not anchors.any(axis=1).all():
        raise ModelError("Choose two or more anchor rows, each of which sums to 1.")
    if len(rows) > _MAX_ROW_COUNT or len(anchors) > _MAX_ANCHOR_COUNT:
        raise LimitError(
            f"Interpolation takes {_MAX_ROW_COUNT:,} rows and {_MAX_ANCHOR_COUNT:,} anchors at "
            "most."
        )

    # Each parent configuration is a point in the unit hypercube.
    configurations = np.indices(parent_shape).reshape(len(parent_shape), -1).T
    points = configurations / np.maximum(np.array(parent_shape) - 1, 1)
    anchors = normalise_rows(anchors)
    blend = _create_quantile_blend(anchors) if rows.shape[1] > 2 else None
    blended = np.empty_like(rows)
    for start in range(0, len(rows), _ROWS_PER_CHUNK):
        chunk = slice(start, start + _ROWS_PER_CHUNK)
        weights = _compute_anchor_weights(points[chunk], points[is_anchor])
        blended[chunk] = blend(weights) if blend else weights @ anchors
    blended = normalise_rows(np.maximum(blended, anchors.min(axis=0)))
    return np.where(is_anchor[:, None], rows, blended)


def _create_quantile_blend(anchors: FloatArray) -> Callable[[FloatArray], FloatArray]:
    """Return a function from anchor weights, of shape (rows, anchors), to blended rows.

    The probability mass that all anchors share is not moved, so that small probabilities are
    interpolated as precisely as large ones.
    """
    shared_mass = anchors.min(axis=0)
    state_count = anchors.shape[1]
    levels = (np.arange(_QUANTILE_COUNT) + 0.5) / _QUANTILE_COUNT
    quantiles = np.array(
        [
            np.interp(levels, np.append(0, row.cumsum()), np.arange(state_count + 1))
            for row in normalise_rows(anchors - shared_mass)
        ]
    )

    def blend(weights: FloatArray) -> FloatArray:
        states = np.clip(weights @ quantiles, 0, state_count - 1).astype(np.int64)
        state_counts = np.array(
            [np.bincount(row, minlength=state_count) for row in states], np.float64
        )
        return np.array(
            shared_mass + state_counts * (anchors[0] - shared_mass).sum() / _QUANTILE_COUNT
        )

    return blend


def _compute_anchor_weights(points: FloatArray, anchor_points: FloatArray) -> FloatArray:
    """Return interpolation weights of shape (points, anchors).

    They give the minimum-norm least-squares plane through the anchors, plus its residuals
    interpolated by inverse squared distance, so that each anchor is reproduced exactly.
    """
    anchor_count = len(anchor_points)
    centre = anchor_points.mean(axis=0)
    slopes = np.linalg.pinv(anchor_points - centre)
    plane_weights = (points - centre) @ slopes + 1 / anchor_count
    fitted_anchor_weights = (anchor_points - centre) @ slopes + 1 / anchor_count
    squared_distances = ((points[:, None] - anchor_points) ** 2).sum(axis=2)
    proximity = normalise_rows(1 / (squared_distances + 1e-12))
    weights: FloatArray = plane_weights + proximity @ (np.eye(anchor_count) - fitted_anchor_weights)
    return weights
