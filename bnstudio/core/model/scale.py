"""The numeric values or intervals that a discrete node's states represent."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.array_types import FloatArray, IntArray

_MAX_MAGNITUDE = 1e100
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_BOOLEAN_STATE_VALUES = (
    {"no": 0, "yes": 1},
    {"false": 0, "true": 1},
    {"absent": 0, "present": 1},
    {"off": 0, "on": 1},
)


def _format_interval(low: float, high: float) -> str:
    if low == high:
        return f"{low:.12g}"
    if high == math.inf:
        return f"≥ {low:.12g}"
    if low == -math.inf:
        return f"< {high:.12g}"
    return f"{low:.12g} to {high:.12g}"


@dataclass(frozen=True)
class Scale:
    """The value or interval that each state of a node represents.

    An interval contains its lower bound, and also its upper bound unless another state does.

    Parameters
    ----------
    bounds
        The (lower, upper) bounds of each state, which are equal for a single value.
    unit
        The unit of measurement.

    Raises
    ------
    ModelError
        If a pair of bounds is out of order, or two intervals overlap.
    """

    bounds: tuple[tuple[float, float], ...]
    unit: str = ""

    def __post_init__(self) -> None:
        bounds = tuple((float(low), float(high)) for low, high in self.bounds)
        object.__setattr__(self, "bounds", bounds)
        for low, high in bounds:
            if not (low <= high and low < _MAX_MAGNITUDE and high > -_MAX_MAGNITUDE):
                raise ModelError("The bounds of the intervals must be numbers in ascending order.")
        for (_, high), (next_low, _) in itertools.pairwise(sorted(bounds)):
            if high > next_low:
                raise ModelError(
                    "The states' intervals cannot overlap, so only neighbours can merge."
                )

    @classmethod
    def from_values(cls, values: Iterable[float], unit: str = "") -> Scale:
        """Return a scale in which each state represents one of `values`."""
        return cls(tuple((value, value) for value in values), unit)

    @classmethod
    def of_edges(cls, edges: Sequence[float], unit: str = "") -> Scale:
        """Return a scale of adjacent intervals.

        Parameters
        ----------
        edges
            Two or more strictly increasing bounds. The first and last can be infinite.
        unit
            The unit of measurement.

        Returns
        -------
        Scale
            A scale with ``len(edges) - 1`` states.

        Raises
        ------
        ModelError
            If there are fewer than two `edges`, or they do not increase.
        """
        if len(edges) < 2 or len(set(edges)) < len(edges):
            raise ModelError("Intervals need two or more ends, each above the last.")
        return cls(tuple(itertools.pairwise(edges)), unit)

    @classmethod
    def from_state_names(cls, states: Sequence[str]) -> Scale | None:
        """Return the scale implied by numeric or Boolean state names, or else None."""
        if all(map(_NUMBER_PATTERN.fullmatch, states)):
            return cls.from_values(map(float, states))

        names = [state.lower() for state in states]
        for values_by_name in _BOOLEAN_STATE_VALUES:
            if values_by_name.keys() == set(names):
                return cls.from_values(values_by_name[name] for name in names)
        return None

    @property
    def has_intervals(self) -> bool:
        """Whether any state represents more than a single value."""
        return any(low < high for low, high in self.bounds)

    @property
    def is_boolean(self) -> bool:
        """Whether the states represent exactly 0 and 1."""
        return sorted(self.bounds) == [(0, 0), (1, 1)]

    @cached_property
    def finite_bounds(self) -> FloatArray:
        """The bounds, of shape (states, 2).

        An unbounded interval gets the width of the nearest bounded one, or else a width of 1.
        """
        widths = [high - low for low, high in sorted(self.bounds) if 0 < high - low < math.inf]
        if not widths:
            widths = [1.0]

        bounds = np.array(self.bounds)
        bounds[np.isinf(bounds).all(axis=1)] = 0
        lows, highs = bounds.T
        lows = np.where(np.isinf(lows), highs - widths[0], lows)
        highs = np.where(np.isinf(highs), lows + widths[-1], highs)
        return np.stack([lows, highs], axis=1)

    def format_state_names(self) -> tuple[str, ...]:
        """Return a name for each state, such as '3', '< 10', '10 to 20' or '≥ 20'."""
        return tuple(_format_interval(low, high) for low, high in self.bounds)

    def find_state_indices(self, values: FloatArray) -> IntArray:
        """Return the index of the state that contains each of `values`, or -1 if none does."""
        # A later state overwrites an earlier one. So a shared bound goes to the upper interval,
        # and a single value takes precedence over any interval.
        sort_keys = [(low == high, low, high) for low, high in self.bounds]
        state_indices = np.full(len(values), -1)
        for index in sorted(range(len(sort_keys)), key=sort_keys.__getitem__):
            low, high = self.bounds[index]
            state_indices[(low <= values) & (values <= high)] = index
        return state_indices

    def compute_mean_and_sd(self, probabilities: FloatArray) -> tuple[float, float]:
        """Return the mean and standard deviation, with a uniform density in each interval."""
        midpoints = self.finite_bounds.mean(axis=1)
        widths = np.ptp(self.finite_bounds, axis=1)
        mean = float(probabilities @ midpoints)
        return mean, math.sqrt(probabilities @ ((midpoints - mean) ** 2 + widths**2 / 12))

    def with_state_change(self, change: StateChange) -> Scale:
        """Return the scale after `change`.

        A new state lies one step above the others. Merged states span their intervals, and the
        parts of a split state divide its interval equally.
        """
        sorted_bounds = sorted(self.finite_bounds.tolist())
        maximum = sorted_bounds[-1][1]
        step = maximum - sorted_bounds[-2][1] if len(sorted_bounds) > 1 else 0
        if step == 0:
            step = 1

        bounds: list[tuple[float, float]] = []
        for index, sources in enumerate(change.source_indices):
            if sources:
                edges = self._divide_interval(sources, change.source_indices.count(sources))
                part_index = change.source_indices[:index].count(sources)
                bounds.append((edges[part_index], edges[part_index + 1]))
            elif max(self.bounds)[1] == math.inf:
                raise ModelError("The last interval has no end, so split it to add a state.")
            else:
                low = maximum if self.has_intervals else maximum + step
                maximum += step
                bounds.append((low, maximum))
        return replace(self, bounds=tuple(bounds))

    def build_rebinning_change(
        self, before: tuple[str, ...], scale: Scale, after: tuple[str, ...]
    ) -> StateChange:
        """Return the change from the states `before` to the states `after` of another `scale`.

        An old state is divided among the new ones in proportion to their overlap. Values outside
        the range of `scale` go to the nearest new state.
        """
        old_lows, old_highs = self.finite_bounds.T
        minimum, _ = min(scale.bounds)
        _, maximum = max(scale.bounds)
        overlaps = []
        for low, high in scale.bounds:
            extended_low = low if low > minimum else -math.inf
            extended_high = high if high < maximum else math.inf
            overlaps.append(
                np.minimum(extended_high, old_highs) - np.maximum(extended_low, old_lows)
            )

        # A single value has no width, so it goes entirely to the state that contains it.
        containing_indices = scale.find_state_indices(old_lows.clip(minimum, maximum))
        contains_value = containing_indices == np.arange(len(after))[:, None]
        weights = np.where(old_lows < old_highs, np.maximum(overlaps, 0), contains_value)

        source_indices = tuple(tuple(np.flatnonzero(row).tolist()) for row in weights)
        source_fractions = tuple(tuple(row[row > 0].tolist()) for row in weights)
        return StateChange(before, after, source_indices, source_fractions)

    def _divide_interval(self, state_indices: Sequence[int], part_count: int) -> list[float]:
        """Return the edges that divide the span of some states into `part_count` parts."""
        low = min(self.bounds[index][0] for index in state_indices)
        high = max(self.bounds[index][1] for index in state_indices)
        start, stop = self.finite_bounds[state_indices[0]]
        inner_edges = np.linspace(start, stop, part_count + 1)[1:-1]
        return [low, *inner_edges.tolist(), high]
