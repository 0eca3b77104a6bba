"""Discretising numbers into intervals, whose labels contain their bounds and can be parsed."""

import itertools
import math
import re
from collections.abc import Sequence

import numpy as np

from bnstudio.core.data.settings import DiscretisationOptions
from bnstudio.core.data.table import format_cell_number
from bnstudio.core.errors import DataError
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray

UNBOUNDED_INTERVAL_LABEL = "any"
"""The label of the only interval when there are no edges."""

_MAX_SIGNIFICANT_DIGITS = 15
_EQUAL_WIDTH_EXTRA_DIGITS = 4  # The digits of an edge after the leading digit of the data's range.
_MIN_COUNT = 1e-300  # Keeps the logarithm finite, so that 0 log 0 is 0.

_BOUND = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_ONE_SIDED_LABEL = re.compile(rf"(?P<operator><=|>=|[<>≤≥]) ?(?P<bound>{_BOUND})")
_TWO_SIDED_LABEL = re.compile(rf"(?P<lower>{_BOUND})(?: to | ?[-–] ?)(?P<upper>{_BOUND})")


def format_interval_labels(edges: Sequence[float]) -> tuple[str, ...]:
    """Return the labels of the left-closed intervals between sorted `edges`.

    The edges 3 and 9 give "< 3", "3 to 9" and "≥ 9".
    """
    edge_texts = [format_cell_number(edge) for edge in edges]
    if not edge_texts:
        return (UNBOUNDED_INTERVAL_LABEL,)
    inner_labels = [f"{lower} to {upper}" for lower, upper in itertools.pairwise(edge_texts)]
    return (f"< {edge_texts[0]}", *inner_labels, f"≥ {edge_texts[-1]}")


def parse_interval_label(label: str) -> tuple[float, float] | None:
    """Return the inclusive bounds of a label such as "<18", "18-64" or "65+", or else None.

    A strict inequality is bounded by the adjacent float.
    """
    if interval := _TWO_SIDED_LABEL.fullmatch(label):
        return float(interval["lower"]), float(interval["upper"])

    if label.endswith("+"):
        label = f"≥{label[:-1]}"
    inequality = _ONE_SIDED_LABEL.fullmatch(label)
    if inequality is None:
        return None

    bound = float(inequality["bound"])
    match inequality["operator"]:
        case "<":
            return -math.inf, math.nextafter(bound, -math.inf)
        case "<=" | "≤":
            return -math.inf, bound
        case ">":
            return math.nextafter(bound, math.inf), math.inf
        case _:
            return bound, math.inf


def compute_bin_edges(
    values: FloatArray, options: DiscretisationOptions, classes: IntArray | None = None
) -> list[float]:
    """Return the sorted inner edges of the bins for `values`.

    Parameters
    ----------
    values
        One number for each row, with NaN for a missing value.
    options
        The method and the number of bins. Tied values can result in fewer bins.
    classes
        For supervised discretisation, the class index of each row, with -1 for a missing value.
        None for the other methods.
    """
    if options.method == "edges":
        finite_edges = filter(math.isfinite, options.edges)
        return sorted({float(format_cell_number(edge)) for edge in finite_edges})

    is_observed = ~np.isnan(values)
    if classes is not None:
        is_observed &= classes >= 0
    unique_values, counts = np.unique(values[is_observed], return_counts=True)
    if len(unique_values) < 2:
        return []

    # A cut at index i separates unique_values[:i] from unique_values[i:].
    fractions = np.arange(1, options.count) / options.count
    if classes is not None:
        value_indices = np.searchsorted(unique_values, values[is_observed])
        class_counts = np.zeros((len(unique_values), classes.max() + 1))
        np.add.at(class_counts, (value_indices, classes[is_observed]), 1)
        cuts = _find_mdl_cuts(class_counts)
    elif options.method == "width":
        return _compute_equal_width_edges(unique_values, fractions)
    else:
        cuts = _find_quantile_cuts(counts, fractions)
    return [_round_edge(unique_values[cut - 1], unique_values[cut]) for cut in sorted(set(cuts))]


def _compute_equal_width_edges(sorted_values: FloatArray, fractions: FloatArray) -> list[float]:
    """Return the rounded edges at `fractions` of the range of `sorted_values`."""
    magnitude = np.abs(sorted_values).max()
    if magnitude > limits.MAX_CONTINUOUS_MAGNITUDE:
        raise DataError(
            "Bins of equal width need numbers of magnitude at most "
            f"{limits.MAX_CONTINUOUS_MAGNITUDE:g}, but the column has {magnitude:g}."
        )
    value_range = np.ptp(sorted_values)
    decimal_count = _EQUAL_WIDTH_EXTRA_DIGITS - math.floor(math.log10(value_range))
    edges = sorted_values[0] + fractions * value_range
    return sorted({round(edge, decimal_count) for edge in edges.tolist()})


def _find_quantile_cuts(counts: IntArray, fractions: FloatArray) -> list[int]:
    """Return, for each of `fractions`, the cut at which the empirical CDF is nearest to it."""
    cumulative_fractions = counts.cumsum()[:-1] / counts.sum()
    return [int(np.abs(cumulative_fractions - fraction).argmin()) + 1 for fraction in fractions]


def _round_edge(lower: float, upper: float) -> float:
    """Return a number with few significant digits in (`lower`, `upper`]: 2500 for (2401, 2500]."""
    midpoint = lower / 2 + upper / 2  # Halved first so that the sum cannot overflow.
    for digit_count in range(1, _MAX_SIGNIFICANT_DIGITS + 1):
        for candidate in (upper, midpoint):
            edge = float(f"{candidate:.{digit_count}g}")
            if lower < edge <= upper:
                return edge
    return float(format_cell_number(upper))


def _find_mdl_cuts(class_counts: FloatArray, offset: int = 0) -> list[int]:
    """Return the cuts of Fayyad and Irani's recursive minimum-description-length discretisation.

    `class_counts` has the shape (sorted distinct values, classes), and `offset` is added to each
    cut. A set of N cases, with k classes and class entropy H, is split where N1 H1 + N2 H2 is
    least. The split is accepted, and both parts are split in turn, if

        N H - N1 H1 - N2 H2 > log(N - 1) + log(3^k - 2) - k H + k1 H1 + k2 H2.
    """
    if len(class_counts) < 2:
        return []
    total_counts = class_counts.sum(axis=0)
    left_counts = class_counts.cumsum(axis=0)[:-1]
    right_counts = total_counts - left_counts
    split_entropies = _compute_total_entropy(left_counts) + _compute_total_entropy(right_counts)
    best_index = int(split_entropies.argmin())

    # The three rows are the whole set, the left part and the right part.
    part_counts = np.array([total_counts, left_counts[best_index], right_counts[best_index]])
    total_entropies = _compute_total_entropy(part_counts)
    gain = total_entropies[0] - total_entropies[1] - total_entropies[2]

    present_class_counts = (part_counts > 0).sum(axis=1)
    code_lengths = present_class_counts * total_entropies / part_counts.sum(axis=1)  # k H
    cut_cost = math.log(total_counts.sum() - 1) + math.log(3 ** int(present_class_counts[0]) - 2)
    if gain <= cut_cost - code_lengths[0] + code_lengths[1] + code_lengths[2]:
        return []

    cut = best_index + 1
    left_cuts = _find_mdl_cuts(class_counts[:cut], offset)
    right_cuts = _find_mdl_cuts(class_counts[cut:], offset + cut)
    return [*left_cuts, offset + cut, *right_cuts]


def _compute_total_entropy(class_counts: FloatArray) -> FloatArray:
    """Return N H for each row of `class_counts`: its sum times its entropy in nats."""
    probabilities = np.maximum(class_counts, _MIN_COUNT) / class_counts.sum(axis=1, keepdims=True)
    total_entropies: FloatArray = -(class_counts * np.log(probabilities)).sum(axis=1)
    return total_entropies
