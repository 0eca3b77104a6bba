"""The noisy-MAX: each cause has an independent effect, and the node takes the strongest."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self, override

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.model.definitions.base import Definition, FamilyDomains, check_shapes_match
from bnstudio.core.model.definitions.cpt import (
    ROW_SUM_TOLERANCE,
    find_probabilities,
    normalise_rows,
)
from bnstudio.core.model.state_change import StateChange, get_off_state_index
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray

_DEFAULT_CAUSE_STRENGTH = 0.5
_DEFAULT_LEAK = 0.01


def compute_strength_order(off_index: int, state_count: int) -> tuple[int, ...]:
    """Return the state indices from weakest to strongest, by their distance from `off_index`."""
    return tuple(sorted(range(state_count), key=lambda index: abs(index - off_index)))


def _infer_strength_order(states: Sequence[str]) -> tuple[int, ...]:
    """Return the strength order, with the off state inferred from the names of the `states`."""
    return compute_strength_order(get_off_state_index(states), len(states))


def _build_effect_row(probability: float, strength_order: Sequence[int]) -> FloatArray:
    """Return a distribution that divides `probability` equally among the states other than off."""
    active_count = len(strength_order) - 1
    active_probabilities = np.full(active_count, probability / max(active_count, 1))
    weakest_first = normalise_rows(np.append(1 - probability, active_probabilities))
    return weakest_first[np.argsort(strength_order)]


@dataclass(frozen=True)
class NoisyMax(Definition):
    """A noisy-MAX in net parameters, which exclude the leak from each cause's effect.

    Attributes
    ----------
    rows
        Distributions over the node's states: one for each state of each parent acting alone, and
        then one for the leak.
    parent_cardinalities
        The state count of each parent.
    strength_order
        The indices of the node's states, from the off state to the strongest.
    experience
        The equivalent sample size of each row, or empty if none is set.
    """

    TITLE = "Noisy-MAX"
    is_decomposable = True
    has_probability_rows = True

    rows: tuple[tuple[float, ...], ...]
    parent_cardinalities: tuple[int, ...]
    strength_order: tuple[int, ...]
    experience: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if (
            sorted(self.strength_order) != list(range(len(self.strength_order)))
            or len(self.rows) != sum(self.parent_cardinalities) + 1
            or len(self.experience) not in (0, len(self.rows))
        ):
            raise ModelError(
                "A noisy-MAX needs a row for each parent's states, and one for the leak."
            )
        for row in self.rows:
            if (
                len(row) != len(self.strength_order)
                or min(row) < 0
                or not abs(sum(row) - 1) <= ROW_SUM_TOLERANCE
            ):
                raise ModelError(
                    "Each row of a noisy-MAX needs a probability for each state, and these "
                    "cannot add up to more than 1."
                )

    @classmethod
    def from_net_parameters(
        cls, causes: Sequence[FloatArray], leak: FloatArray, order: Sequence[int]
    ) -> Self:
        """Return a noisy-MAX from an array of shape (parent states, node states) for each cause."""
        rows = (*itertools.chain.from_iterable(causes), leak)
        return cls(
            tuple(tuple(row.tolist()) for row in rows), tuple(map(len, causes)), tuple(order)
        )

    @classmethod
    def from_compound_parameters(
        cls, rows: Sequence[FloatArray], leak: FloatArray, order: Sequence[int]
    ) -> Self:
        """Return a noisy-MAX from each cause's CPT `rows`, in which only it and the leak act.

        The CDF of a maximum is the product of the CDFs, so this divides by the CDF of the leak.
        """
        leak_cdf = leak[list(order)].cumsum()
        causes = []
        for compound_rows in rows:
            compound_cdf = compound_rows[:, list(order)].cumsum(axis=1)
            net_cdf = np.ones_like(compound_cdf)
            np.divide(compound_cdf, leak_cdf, out=net_cdf, where=leak_cdf > 0)

            # Unless the rows are exactly a noisy-MAX, the quotient may exceed 1 or decrease.
            net_cdf = np.minimum(net_cdf, 1)
            net_cdf = np.minimum.accumulate(net_cdf[:, ::-1], axis=1)[:, ::-1]
            causes.append(np.diff(net_cdf, prepend=0)[:, np.argsort(order)].round(12))
        return cls.from_net_parameters(causes, leak, order)

    @classmethod
    @override
    def create_default(cls, family: FamilyDomains) -> Self:
        order = _infer_strength_order(family.child.states)
        active_row = _build_effect_row(_DEFAULT_CAUSE_STRENGTH, order)
        causes = []
        for parent in family.parents:
            cause = np.tile(active_row, (len(parent.states), 1))
            cause[get_off_state_index(parent.states)] = _build_effect_row(0.0, order)
            causes.append(cause)
        return cls.from_net_parameters(causes, _build_effect_row(_DEFAULT_LEAK, order), order)

    @classmethod
    @override
    def convert_from(cls, source: Definition, family: FamilyDomains) -> Self:
        # Use the rows in which at most one parent is active. That is exact for a noisy-MAX.
        table = find_probabilities(source, family)
        if table is None or not np.ptp(table):
            return cls.create_default(family)

        order = _infer_strength_order(family.child.states)
        leak_row_index = table[..., order[0]].argmax()
        inactive_states = np.unravel_index(leak_row_index, table.shape[:-1])
        single_cause_rows = []
        for axis in range(len(family.parents)):
            other_states = (*inactive_states[:axis], *inactive_states[axis + 1 :])
            single_cause_rows.append(np.moveaxis(table, axis, -2)[other_states])
        return cls.from_compound_parameters(single_cause_rows, table[inactive_states], order)

    @property
    @override
    def off_state_index(self) -> int:
        return self.strength_order[0]

    @cached_property
    def cause_tables(self) -> list[FloatArray]:
        """For each parent, its normalised rows, of shape (parent states, node states)."""
        return self._split_by_parent(normalise_rows(np.array(self.rows)))

    @property
    def leak(self) -> FloatArray:
        """The node's distribution when no parent has an effect."""
        return normalise_rows(np.array(self.rows[-1]))

    @property
    def no_effect_row(self) -> FloatArray:
        """The distribution in which the off state has probability 1."""
        row = np.zeros(len(self.strength_order))
        row[self.off_state_index] = 1
        return row

    def compute_max_distribution(self, first: FloatArray, second: FloatArray) -> FloatArray:
        """Return the distribution of the stronger of two independent effects, on the last axis.

        P(max(A, B) = k) = P(A = k) P(B <= k) + P(A < k) P(B = k). This has no subtraction, so
        small probabilities keep their precision.
        """
        a = first[..., list(self.strength_order)]
        b = second[..., list(self.strength_order)]
        a_below = np.concatenate([np.zeros_like(a[..., :1]), a.cumsum(axis=-1)[..., :-1]], axis=-1)
        weakest_first: FloatArray = a * b.cumsum(axis=-1) + a_below * b
        return weakest_first[..., np.argsort(self.strength_order)]

    def combine_cause(self, partial_cpt: FloatArray, cause: FloatArray) -> FloatArray:
        """Return `partial_cpt` with one more parent, the last, whose effects are `cause`."""
        return self.compute_max_distribution(partial_cpt[..., None, :], cause)

    def with_off_state(self, off_index: int) -> Self:
        """Return a copy with another off state, in which each effect keeps its strength."""
        order = compute_strength_order(off_index, len(self.strength_order))
        rows = np.array(self.rows)[:, list(self.strength_order)][:, np.argsort(order)]
        return replace(self, rows=tuple(map(tuple, rows.tolist())), strength_order=order)

    @override
    def check_shape(self, name: str, shape: Sequence[int]) -> None:
        check_shapes_match(name, (*self.parent_cardinalities, len(self.strength_order)), shape)

    @override
    def check_size(self, name: str, shape: Sequence[int]) -> None:
        limits.check_noisy_max_parent_count(name, len(shape) - 1)
        limits.check_cpt_shape(name, (sum(shape[:-1]), shape[-1], shape[-1]))

    @override
    def compute_probabilities(self, family: FamilyDomains) -> FloatArray:
        return reduce(self.combine_cause, self.cause_tables, self.leak)

    @override
    def build_chain_cpts(self) -> list[FloatArray]:
        # Each link is the strongest effect so far. The leak enters at the first link.
        first_cause, *other_causes = self.cause_tables
        previous_link = np.eye(len(self.strength_order))
        return [
            self.combine_cause(self.leak, first_cause),
            *(self.combine_cause(previous_link, cause) for cause in other_causes),
        ]

    @override
    def compute_parent_effect(self, axis: int, other_marginals: Sequence[FloatArray]) -> FloatArray:
        other_causes = [*self.cause_tables[:axis], *self.cause_tables[axis + 1 :]]
        other_effects = map(np.matmul, other_marginals, other_causes, strict=True)
        background = reduce(self.compute_max_distribution, other_effects, self.leak)
        return self.combine_cause(background, self.cause_tables[axis])

    @override
    def get_experience(self) -> FloatArray:
        return np.array(self.experience or [0] * len(self.rows), np.float64)

    @override
    def with_experience(self, experience: FloatArray) -> Self:
        return replace(self, experience=tuple(experience.tolist()) if experience.any() else ())

    @override
    def depends_on_parent(self, family: FamilyDomains, axis: int) -> bool:
        return bool(np.ptp(self.cause_tables[axis], axis=0).any())

    @override
    def with_parent_added(self, state_count: int) -> Self:
        causes = [*self.cause_tables, np.tile(self.no_effect_row, (state_count, 1))]
        experience = [*self._get_cause_experience(), np.zeros(state_count)]
        return self._with_causes(causes, self.leak, experience)

    @override
    def with_parents_reordered(self, axes: Sequence[int]) -> Self:
        causes = [self.cause_tables[axis] for axis in axes]
        experience = self._get_cause_experience()
        return self._with_causes(causes, self.leak, [experience[axis] for axis in axes])

    @override
    def with_parent_marginalised(
        self, family: FamilyDomains, axis: int, weights: FloatArray | None
    ) -> Self:
        """Remove a parent, and combine its average effect with the leak."""
        causes = list(self.cause_tables)
        average_effect = np.average(causes.pop(axis), axis=0, weights=weights)
        leak = self.compute_max_distribution(self.leak, average_effect)

        experience = self._get_cause_experience()
        del experience[axis]
        return self._with_causes(causes, leak, experience)

    @override
    def with_parent_state_change(
        self, family: FamilyDomains, axis: int, change: StateChange, weights: FloatArray | None
    ) -> Self:
        """Give a new state no effect, and merged states their weighted average effect."""
        if weights is None:
            weights = np.ones(len(change.before))
        causes = list(self.cause_tables)
        experience = self._get_cause_experience()

        rows = []
        row_experience = []
        for sources in change.source_indices:
            if sources:
                rows.append(normalise_rows(weights[list(sources)]) @ causes[axis][list(sources)])
            else:
                rows.append(self.no_effect_row)
            row_experience.append(
                experience[axis][sources[0]] if change.is_one_to_one(sources) else 0
            )

        causes[axis] = np.array(rows)
        experience[axis] = np.array(row_experience)
        return self._with_causes(causes, self.leak, experience)

    @override
    def with_state_change(self, family: FamilyDomains, change: StateChange) -> Self:
        """Rank new states by their index, and move a removed state's mass to the next weaker."""
        old_order = self.strength_order
        # A merged state has the strength of its weakest source. A new state sorts last.
        strengths = [
            min(map(old_order.index, sources), default=len(old_order))
            for sources in change.source_indices
        ]
        order = np.argsort(strengths, kind="stable").tolist()

        # The order by distance from the off state is used if it agrees with the old strengths.
        distance_order = compute_strength_order(order[0], len(order))
        kept_strengths = [
            strengths[state] for state in distance_order if change.source_indices[state]
        ]
        if kept_strengths == sorted(kept_strengths):
            order = list(distance_order)

        # Entry [i, j] is the fraction of old state i that goes to new state j.
        transfer_matrix = change.map_probabilities(np.eye(len(old_order)))
        for removed_state in np.flatnonzero(~transfer_matrix.any(axis=1)):
            removed_strength = old_order.index(removed_state)
            weaker_states = [state for state in order if strengths[state] < removed_strength]
            target_state = weaker_states[-1] if weaker_states else order[0]
            transfer_matrix[removed_state, target_state] = 1
        # The old off state maps entirely to the new one, even if it is split.
        transfer_matrix[self.off_state_index] = np.arange(len(order)) == order[0]

        rows = np.array(self.rows) @ transfer_matrix
        return replace(self, rows=tuple(map(tuple, rows.tolist())), strength_order=tuple(order))

    def _split_by_parent(self, array: FloatArray) -> list[FloatArray]:
        """Split `array`, which is indexed like `rows`, by parent. The leak is dropped."""
        offsets = np.cumsum(self.parent_cardinalities, dtype=np.int64)
        return np.split(array, offsets)[:-1]

    def _get_cause_experience(self) -> list[FloatArray]:
        return self._split_by_parent(self.get_experience())

    def _with_causes(
        self, causes: Sequence[FloatArray], leak: FloatArray, cause_experience: Sequence[FloatArray]
    ) -> Self:
        """Return a copy with other `causes` and `leak`. The leak keeps its experience."""
        definition = self.from_net_parameters(causes, leak, self.strength_order)
        if not self.experience:
            return definition
        experience = [float(size) for sizes in cause_experience for size in sizes]
        return replace(definition, experience=(*experience, self.experience[-1]))
