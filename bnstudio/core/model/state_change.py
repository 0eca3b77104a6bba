"""Changes to a node's list of states, as mappings that definitions and findings can apply."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.utils.array_types import FloatArray

_OFF_STATE_NAMES = (
    "no", "false", "absent", "none", "off", "never", "normal", "ok", "fine", "working",
    "intact", "healthy", "pass", "good", "negative", "zero", "0", "low",
)  # fmt: skip
"""In order of precedence."""
_NEGATED_NAME_PATTERN = re.compile(r"^(not?|non)[ _-].*")
_LOW_WORDS = frozenset({
    "no", "none", "absent", "never", "false", "off", "low", "lowest", "few", "little", "poor",
    "small", "short", "mild", "weak", "slow", "cold",
})  # fmt: skip
_HIGH_WORDS = frozenset({
    "yes", "present", "always", "true", "on", "high", "highest", "many", "much", "good",
    "large", "long", "severe", "strong", "fast", "hot",
})  # fmt: skip


def find_off_state_index(states: Sequence[str]) -> int | None:
    """Return the index of the state whose name means absent or inactive, or None."""
    names = [_NEGATED_NAME_PATTERN.sub("no", state.lower()) for state in states]
    for off_name in _OFF_STATE_NAMES:
        if off_name in names:
            return names.index(off_name)
    return None


def get_off_state_index(states: Sequence[str]) -> int:
    """Return the index from `find_off_state_index`, or 0 if there is none."""
    return find_off_state_index(states) or 0


def is_descending_order(states: Sequence[str]) -> bool:
    """Return whether the names suggest that `states` are listed from high to low."""
    word_sets = [set(re.split(r"[ _-]", state.lower())) for state in states]
    low_indices = [index for index, words in enumerate(word_sets) if words & _LOW_WORDS]
    high_indices = [index for index, words in enumerate(word_sets) if words & _HIGH_WORDS]
    middle = [(len(states) - 1) / 2]
    return bool(np.mean(low_indices or middle) > np.mean(high_indices or middle))


@dataclass(frozen=True)
class StateChange:
    """A mapping from a node's old states to its new ones, for `Project.with_states`.

    A new state has no source, and a merged one has several. A removed state is the source of none,
    and a split one of several.

    Parameters
    ----------
    before, after
        The state names before and after the change.
    source_indices
        For each state in `after`, the indices in `before` of its sources.
    source_fractions
        For each entry of `source_indices`, the relative part of that source which the state takes.
        If empty, a split state is divided equally.
    """

    before: tuple[str, ...]
    after: tuple[str, ...]
    source_indices: tuple[tuple[int, ...], ...]
    source_fractions: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def arranging(cls, before: tuple[str, ...], after: Sequence[str]) -> StateChange:
        """Return a change that adds, removes and reorders states, matching them by name.

        Parameters
        ----------
        before, after
            The current and the new state names.

        Returns
        -------
        StateChange
        """
        old_indices = {state: index for index, state in enumerate(before)}
        sources = tuple((old_indices[state],) if state in old_indices else () for state in after)
        return cls(before, tuple(after), sources)

    @classmethod
    def renaming(cls, before: tuple[str, ...], old: str, new: str) -> StateChange:
        """Return a change that renames one state.

        Parameters
        ----------
        before
            The current state names.
        old, new
            The state's current and new name.

        Returns
        -------
        StateChange

        Raises
        ------
        ModelError
            If `old` is not in `before`.
        """
        return cls.merging(before, [old], new)

    @classmethod
    def merging(cls, before: tuple[str, ...], merged: Sequence[str], name: str) -> StateChange:
        """Return a change that replaces several states by one, at the index of the first.

        Parameters
        ----------
        before
            The current state names.
        merged
            The states to merge.
        name
            The name of the merged state.

        Returns
        -------
        StateChange

        Raises
        ------
        ModelError
            If `merged` is empty, or has a state that is not in `before`.
        """
        if not merged or not set(merged) <= set(before):
            raise ModelError(f"Choose among the states {', '.join(before)}.")
        sources = tuple(index for index, state in enumerate(before) if state in merged)
        kept_indices = [index for index in range(len(before)) if index not in sources[1:]]
        return cls(
            before,
            tuple(name if index == sources[0] else before[index] for index in kept_indices),
            tuple(sources if index == sources[0] else (index,) for index in kept_indices),
        )

    @classmethod
    def from_split(cls, before: tuple[str, ...], old: str, parts: Sequence[str]) -> StateChange:
        """Return a change that replaces the state `old` by `parts`, which divide it equally."""
        after = []
        source_indices = []
        for index, state in enumerate(before):
            for new_state in parts if state == old else [state]:
                after.append(new_state)
                source_indices.append((index,))
        return cls(before, tuple(after), tuple(source_indices))

    @classmethod
    def from_edited_names(cls, before: tuple[str, ...], after: Sequence[str]) -> StateChange:
        """Infer a change by matching names, then off states such as 'no', then indices."""
        source_indices = list(cls.arranging(before, after).source_indices)
        unmatched_indices = [index for index, state in enumerate(before) if state not in after]

        old_off_index = find_off_state_index(before)
        new_off_index = find_off_state_index(after)
        if (
            old_off_index is not None
            and new_off_index is not None
            and old_off_index != new_off_index
            and old_off_index in unmatched_indices
            and not source_indices[new_off_index]
        ):
            # The off state has moved, so the other unmatched states are paired in order.
            unmatched_indices.remove(old_off_index)
            source_indices[new_off_index] = (old_off_index,)
            for index, sources in enumerate(source_indices):
                if not sources and unmatched_indices:
                    source_indices[index] = (unmatched_indices.pop(0),)

        for index, sources in enumerate(source_indices):
            if not sources and index in unmatched_indices:
                source_indices[index] = (index,)
        return cls(before, tuple(after), tuple(source_indices))

    @cached_property
    def _source_use_counts(self) -> Counter[int]:
        return Counter(source for sources in self.source_indices for source in sources)

    def is_one_to_one(self, sources: tuple[int, ...]) -> bool:
        """Return whether `sources`, an entry of `source_indices`, is one unsplit old state."""
        return len(sources) == 1 == self._source_use_counts[sources[0]]

    @property
    def is_permutation(self) -> bool:
        """Whether the change only reorders and renames states."""
        return not self.has_removals and all(map(self.is_one_to_one, self.source_indices))

    @property
    def has_only_additions(self) -> bool:
        """Whether states are added or split, and the others keep their names."""
        if len(self.after) <= len(self.before) or self.has_removals or self.has_merges:
            return False
        return all(
            new_state == self.before[sources[0]]
            for new_state, sources in zip(self.after, self.source_indices, strict=True)
            if self.is_one_to_one(sources)
        )

    @property
    def has_merges(self) -> bool:
        """Whether any new state has several sources."""
        return any(len(sources) > 1 for sources in self.source_indices)

    @property
    def has_removals(self) -> bool:
        """Whether any old state is the source of no new one."""
        return len(self._source_use_counts) < len(self.before)

    def map_state(self, state: str) -> str | None:
        """Return the new name of `state`, or None if it was removed or split."""
        old_index = self.before.index(state)
        pairs = zip(self.after, self.source_indices, strict=True)
        new_states = [name for name, sources in pairs if old_index in sources]
        return new_states[0] if len(new_states) == 1 else None

    def map_states(self, states: Container[str]) -> list[str]:
        """Return the new states whose sources are all among the old `states`."""
        pairs = zip(self.after, self.source_indices, strict=True)
        return [
            new_state
            for new_state, sources in pairs
            if sources and all(self.before[index] in states for index in sources)
        ]

    @property
    def permutation(self) -> list[int]:
        """The old index of each new state. This requires `is_permutation`."""
        return [index for (index,) in self.source_indices]

    def map_probabilities(self, probabilities: FloatArray) -> FloatArray:
        """Map the last axis of `probabilities` from the old states to the new ones."""
        source_lists = [list(sources) for sources in self.source_indices]
        if self.source_fractions:
            source_weights = [np.array(fractions) for fractions in self.source_fractions]
        else:
            source_weights = [np.ones(len(sources)) for sources in source_lists]

        totals = np.zeros(len(self.before))
        for sources, weights in zip(source_lists, source_weights, strict=True):
            totals[sources] += weights

        columns = []
        for sources, weights in zip(source_lists, source_weights, strict=True):
            contributions = probabilities[..., sources] * (weights / totals[sources])
            columns.append(contributions.sum(axis=-1))
        return np.stack(columns, axis=-1)
