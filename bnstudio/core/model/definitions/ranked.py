"""Ranked nodes: ordered states that follow a weighted mean, minimum or maximum of the parents."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Literal, Self, get_args, override

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.model.definitions.base import (
    Definition,
    FamilyDomains,
    ParameterGrid,
    check_shapes_match,
)
from bnstudio.core.model.definitions.cpt import normalise_rows
from bnstudio.core.model.state_change import StateChange
from bnstudio.core.utils.array_types import FloatArray, compute_normal_mass

Aggregation = Literal["mean", "minimum", "maximum"]

_CELLS_PER_CHUNK = 500_000
_MAX_SPREAD = 100
_MIN_SPREAD = 1e-100


@dataclass(frozen=True)
class Ranked(Definition):
    """A normal distribution about an aggregate of the parents' levels, truncated to [0, 1].

    By default the states of each variable divide [0, 1] equally, and a parent's level is the
    midpoint of its state. Adding or splitting a state must not change any posterior, so it stores
    the previous spacing explicitly.

    Attributes
    ----------
    weights
        A weight for each parent. A negative one reverses the parent's order.
    aggregation
        How the parents' levels are combined.
    spread
        The standard deviation before truncation.
    parent_levels
        For each parent, the level of each state. Empty means even spacing.
    state_widths
        The width of each of the node's states. Empty means equal widths.
    """

    TITLE = "Ranked"
    depends_on_state_order = True

    weights: tuple[float, ...]
    aggregation: Aggregation = "mean"
    spread: float = 0.15
    parent_levels: tuple[tuple[float, ...], ...] = ()
    state_widths: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.aggregation not in get_args(Aggregation):
            raise ModelError(
                f"A ranked node takes the mean, minimum or maximum, not {self.aggregation!r}."
            )
        if not (0 <= self.spread <= _MAX_SPREAD and all(map(math.isfinite, self.weights))):
            raise ModelError(
                f"A ranked node needs finite weights, and a spread from 0 to {_MAX_SPREAD}."
            )
        for spacing in (*self.parent_levels, self.state_widths):
            if not all(0 <= value <= 1 for value in spacing):
                raise ModelError("The levels and widths of a ranked node run from 0 to 1.")
        if not any(self.parent_levels):
            object.__setattr__(self, "parent_levels", ((),) * len(self.weights))

    @classmethod
    @override
    def create_default(cls, family: FamilyDomains) -> Self:
        return cls((1.0,) * len(family.parents))

    @property
    def is_evenly_spaced(self) -> bool:
        """Whether no levels or widths are stored explicitly."""
        return not (any(self.parent_levels) or self.state_widths)

    def with_even_spacing(self) -> Self:
        """Return a copy without explicit levels and widths."""
        return replace(self, parent_levels=(), state_widths=())

    @override
    def check_shape(self, name: str, shape: Sequence[int]) -> None:
        check_shapes_match(name, [len(self.weights)], [len(shape) - 1])
        spacings = (*self.parent_levels, self.state_widths)
        # An empty spacing fits any number of states.
        stored_shape = [
            len(spacing) or size for spacing, size in zip(spacings, shape, strict=False)
        ]
        check_shapes_match(name, stored_shape, shape)

    @override
    def compute_probabilities(self, family: FamilyDomains) -> FloatArray:
        widths = self._get_state_widths(family.shape[-1])
        edges = np.append(0, widths[family.child.state_ranks.argsort()].cumsum())
        centres = np.broadcast_to(self._compute_centres(family), family.shape[:-1]).ravel()

        rows = np.empty((len(centres), len(widths)))
        chunk_size = _CELLS_PER_CHUNK // len(widths) + 1
        for start in range(0, len(centres), chunk_size):
            chunk = slice(start, start + chunk_size)
            distinct, inverse = np.unique(centres[chunk], return_inverse=True)
            # With no spread, a centre on an edge is shared by the two states.
            z_scores = np.round(edges - distinct[:, None], 12) / max(self.spread, _MIN_SPREAD)
            masses = compute_normal_mass(z_scores[:, :-1], z_scores[:, 1:])
            rows[chunk] = normalise_rows(masses[:, family.child.state_ranks])[inverse]
        return rows.reshape(family.shape)

    @override
    def describe_settings(self) -> str:
        return f"Weighted {self.aggregation}, with spread {self.spread:g}"

    @override
    def get_parameter_grid(
        self, family: FamilyDomains, parent_labels: Sequence[str]
    ) -> ParameterGrid | None:
        if not self.weights:
            return None
        rows = np.array(self.weights).reshape(-1, 1)
        return ParameterGrid(rows, ("Weight",), row_header=("Parent", tuple(parent_labels)))

    @override
    def with_parameter_rows(self, family: FamilyDomains, rows: FloatArray) -> Self:
        return replace(self, weights=tuple(rows.ravel().tolist()))

    @override
    def uses_scale(self, family: FamilyDomains, name: str) -> bool:
        return any(
            domain.name == name and (np.diff(domain.state_ranks) < 0).any()
            for domain in (*family.parents, family.child)
        )

    @override
    def with_parent_added(self, state_count: int) -> Self:
        return replace(self, weights=(*self.weights, 0.0), parent_levels=(*self.parent_levels, ()))

    @override
    def with_parents_reordered(self, axes: Sequence[int]) -> Self:
        return replace(
            self,
            weights=tuple(self.weights[axis] for axis in axes),
            parent_levels=tuple(self.parent_levels[axis] for axis in axes),
        )

    @override
    def with_parent_marginalised(
        self, family: FamilyDomains, axis: int, weights: FloatArray | None
    ) -> Self:
        other_axes = [index for index in range(len(self.weights)) if index != axis]
        return self.with_parents_reordered(other_axes)

    @override
    def with_parent_state_change(
        self, family: FamilyDomains, axis: int, change: StateChange, weights: FloatArray | None
    ) -> Self:
        """Give a new state the level of the preceding one, and merged states their mean level."""
        levels = []
        if self._needs_explicit_spacing(self.parent_levels[axis], change):
            old_levels = self._get_parent_levels(family, axis)
            level = float(old_levels[0])
            for sources in change.source_indices:
                if sources:
                    level = float(old_levels[list(sources)].mean())
                levels.append(level)

        parent_levels = list(self.parent_levels)
        parent_levels[axis] = tuple(levels)
        return replace(self, parent_levels=tuple(parent_levels))

    @override
    def with_state_change(self, family: FamilyDomains, change: StateChange) -> Self:
        if not self._needs_explicit_spacing(self.state_widths, change):
            return replace(self, state_widths=())
        widths = change.map_probabilities(self._get_state_widths(len(change.before)))
        return replace(self, state_widths=tuple(widths.tolist()))

    @staticmethod
    def _needs_explicit_spacing(spacing: tuple[float, ...], change: StateChange) -> bool:
        """Return whether the levels or widths in `spacing` are stored after `change`."""
        if change.has_only_additions:
            return True
        return bool(spacing) and (change.has_merges or change.is_permutation)

    def _get_state_widths(self, state_count: int) -> FloatArray:
        return normalise_rows(np.array(self.state_widths or [1.0] * state_count))

    def _get_parent_levels(self, family: FamilyDomains, axis: int) -> FloatArray:
        ranks = family.parents[axis].state_ranks
        return np.array(self.parent_levels[axis] or (ranks + 0.5) / len(ranks))

    def _compute_centres(self, family: FamilyDomains) -> FloatArray:
        """Return the aggregate of the parents' levels, broadcastable to the parent axes.

        The minimum and maximum are Dubois and Prade's: with levels x and weights w scaled to a
        maximum of 1, they are min_i max(x_i, 1 - w_i) and max_i min(x_i, w_i).
        """
        if not any(self.weights):
            return np.array(0.5)

        parent_levels = [self._get_parent_levels(family, axis) for axis in range(len(self.weights))]
        level_grids = np.meshgrid(*parent_levels, indexing="ij", sparse=True)
        terms = [
            (abs(weight), levels if weight > 0 else 1 - levels)
            for weight, levels in zip(self.weights, level_grids, strict=True)
        ]
        max_weight = max(weight for weight, _ in terms)
        total_weight = sum(weight for weight, _ in terms)

        if self.aggregation == "mean":
            centres = reduce(np.add, (levels * weight / total_weight for weight, levels in terms))
        elif self.aggregation == "minimum":
            clipped = (np.maximum(levels, 1 - weight / max_weight) for weight, levels in terms)
            centres = reduce(np.minimum, clipped)
        else:
            clipped = (np.minimum(levels, weight / max_weight) for weight, levels in terms)
            centres = reduce(np.maximum, clipped)
        return np.array(centres)
