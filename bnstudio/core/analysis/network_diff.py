"""Differences between two versions of a network, and their effect on the posteriors."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bnstudio.core.elicitation.parameter_tables import build_parameter_table
from bnstudio.core.errors import BnError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.comparison import EXPECTED_UTILITY_LABEL, compare_scenarios_task
from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.definitions.conversion import get_node_type
from bnstudio.core.model.definitions.linear_gaussian import FIRST_WEIGHT_COLUMN
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.edits.cpt_rows import find_definition_error
from bnstudio.core.model.evidence import Evidence, Finding
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import StateChange, get_off_state_index
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count, format_list, make_unique_name
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

MAX_REPORTED_ROWS = 20
_MAX_LISTED_VALUES = 8
_MAX_PROPERTY_TEXT_LENGTH = 200
_ROUNDING_TOLERANCE = 1e-12
_OFF_STATE_PENALTY = 1e-9  # Breaks a tie between two states in favour of the one that is not "off".


class NetworkChange(NamedTuple):
    """One difference between two versions.

    Attributes
    ----------
    what : {"node", "arc", "row", "scenario", "check"}
        The kind of item that differs.
    how : {"added", "removed", "changed"}
        How it differs.
    node : str
        The node's name in the new version, or in the old one if it was removed. For an arc, this is
        the child. For a scenario, it is empty.
    detail : str
        A description of the change, or the scenario's title.
    parent : str
        The parent of an arc. Empty for any other item.
    """

    what: Literal["node", "arc", "row", "scenario", "check"]
    how: Literal["added", "removed", "changed"]
    node: str
    detail: str = ""
    parent: str = ""


class PosteriorShift(NamedTuple):
    """The largest change in one node's posterior in one scenario.

    Attributes
    ----------
    scenario : str
        The scenario's title.
    node : str
        The node's name in the new version, or "" for the expected utility.
    state : str
        The state that changed most, "mean" or "sd" for a continuous node, or the label of the
        expected utility.
    before, after : float
        The quantity in the old and in the new version.
    size : float
        The absolute change. For a continuous node it is relative to the larger standard deviation,
        and for the expected utility to the larger absolute value.
    """

    scenario: str
    node: str
    state: str
    before: float
    after: float
    size: float


@dataclass(frozen=True)
class NetworkDiff:
    """The result of `diff`.

    Attributes
    ----------
    changes : list of NetworkChange
        The differences, with the 20 most changed rows of each node.
    shifts : list of PosteriorShift
        The changes in the posteriors, largest first.
    warnings : list of str
        The scenarios that could not be compared exactly, and why.
    """

    changes: list[NetworkChange]
    shifts: list[PosteriorShift]
    warnings: list[str]


class _ScenarioPairs(NamedTuple):
    """The scenarios that both versions can run, in the same order, and the differences found."""

    old_scenarios: dict[str, Evidence]
    new_scenarios: dict[str, Evidence]
    changes: list[NetworkChange]
    warnings: list[str]


class _AlignedRows(NamedTuple):
    """The rows of two versions of a node, each of shape (rows, columns).

    An old row is NaN if its condition has a state that is new. `format_condition` takes a row's
    index.
    """

    old_rows: FloatArray
    new_rows: FloatArray
    format_condition: Callable[[int], str]


class _RemovedParent(NamedTuple):
    """An old parent that was deleted, or that changed between discrete and continuous."""

    old_name: str


type _ParentKey = str | _RemovedParent
"""A parent's name in the new version, or else its name in the old one."""


class NodeMatching:
    """A matching of the nodes of an old and a new version of a network.

    Nodes match by id, or else by name. States match by name or, if their number is unchanged, as
    renamed in the same position.
    """

    def __init__(self, old: Network, new: Network) -> None:
        self.old_network = old
        self.new_network = new
        matches_by_id = {
            node.name: old.nodes_by_id[node.id] for node in new.nodes if node.id in old.nodes_by_id
        }
        matched_old_names = {node.name for node in matches_by_id.values()}
        matches_by_name = {
            name: old[name] for name in new if name in old and name not in matched_old_names
        }
        self.old_node_by_new_name = matches_by_name | matches_by_id
        self.new_name_by_old_name = {
            node.name: name for name, node in self.old_node_by_new_name.items()
        }

    def get_old_state_indices(self, name: str) -> list[int | None]:
        """Return the old index of each state of the new node `name`, or None for an added state."""
        old_states = self.old_node_by_new_name[name].states
        new_states = self.new_network[name].states
        if len(old_states) == len(new_states):
            change = StateChange.from_edited_names(old_states, new_states)
        else:
            change = StateChange.arranging(old_states, new_states)
        return [indices[0] if indices else None for indices in change.source_indices]

    def get_old_parents(self, name: str) -> list[str]:
        """Return the new names of the old parents of the new node `name`, or "" if removed."""
        old_parents = self.old_node_by_new_name[name].parents
        return [self.new_name_by_old_name.get(parent, "") for parent in old_parents]

    def translate_evidence(self, evidence: Evidence) -> Evidence | None:
        """Return old `evidence` in the new names, or None if some finding has no equivalent."""
        new_evidence = {}
        for old_name, finding in evidence.items():
            new_name = self.new_name_by_old_name.get(old_name)
            if new_name is None:
                return None
            new_finding = self._translate_finding(new_name, finding)
            if new_finding is None:
                return None
            new_evidence[new_name] = new_finding
        return new_evidence

    def translate_reference(self, name: str, state: str) -> tuple[str, str]:
        """Return the new names of an old node and state. A name with no match is unchanged."""
        new_name = self.new_name_by_old_name.get(name)
        if new_name is None:
            return name, state

        old_states = self.old_network[name].states
        new_states = self.new_network[new_name].states
        old_indices = self.get_old_state_indices(new_name)
        for new_state, old_index in zip(new_states, old_indices, strict=True):
            if old_index is not None and old_states[old_index] == state:
                return new_name, new_state
        return new_name, state

    def _translate_finding(self, new_name: str, finding: Finding) -> Finding | None:
        old_node = self.old_node_by_new_name[new_name]
        new_node = self.new_network[new_name]
        if get_node_type(old_node) != get_node_type(new_node):
            return None
        if not new_node.states:
            return finding

        old_indices = self.get_old_state_indices(new_name)
        source_indices = tuple(() if index is None else (index,) for index in old_indices)
        change = StateChange(old_node.states, new_node.states, source_indices)
        return finding.with_state_change(change, None)


def diff_networks_task(
    old: Engine, new: Engine, before: Mapping[str, Evidence], after: Mapping[str, Evidence]
) -> Task[NetworkDiff]:
    """Compare the networks of two engines, whose scenarios are `before` and `after`.

    A scenario that only one version has is translated for the other, so that both can run it.
    """
    matching = NodeMatching(old.network, new.network)
    changes = [
        NetworkChange("node", "removed", name)
        for name in old.network
        if name not in matching.new_name_by_old_name
    ]
    for index, node in enumerate(new.network.nodes):
        yield Progress(index / len(new.network) / 3)
        changes += _diff_node(matching, node)

    pairs = _pair_scenarios(matching, before, after)
    old_outcomes = yield from scale_progress(compare_scenarios_task(old, pairs.old_scenarios), 1, 3)
    new_outcomes = yield from scale_progress(compare_scenarios_task(new, pairs.new_scenarios), 2, 3)

    warnings = list(pairs.warnings)
    shifts: list[PosteriorShift] = []
    outcomes = zip(new_outcomes, old_outcomes.values(), new_outcomes.values(), strict=True)
    for title, old_outcome, new_outcome in outcomes:
        warnings += _build_outcome_warnings(title, "older", old_outcome)
        warnings += _build_outcome_warnings(title, "newer", new_outcome)
        if isinstance(old_outcome, Beliefs) and isinstance(new_outcome, Beliefs):
            shifts += _compute_shifts(matching, title, old_outcome, new_outcome)

    shifts = [shift for shift in shifts if shift.size > _ROUNDING_TOLERANCE]
    shifts.sort(key=lambda shift: -shift.size)
    return NetworkDiff([*changes, *pairs.changes], shifts, warnings)


def _pair_scenarios(
    matching: NodeMatching, before: Mapping[str, Evidence], after: Mapping[str, Evidence]
) -> _ScenarioPairs:
    """Match scenarios by title. One with no evidence comes first, unless it already exists."""
    reverse_matching = NodeMatching(matching.new_network, matching.old_network)
    changes = []
    warnings = []
    for title in {**after, **before}:
        if title in before and title in after:
            if matching.translate_evidence(before[title]) != after[title]:
                changes.append(NetworkChange("scenario", "changed", "", title))
            continue

        if title in after:
            changes.append(NetworkChange("scenario", "added", "", title))
            translated = reverse_matching.translate_evidence(after[title])
        else:
            changes.append(NetworkChange("scenario", "removed", "", title))
            translated = matching.translate_evidence(before[title])
        if translated is None:
            warnings.append(f"“{title}” has findings that the other version cannot hold.")
        else:  # The version that has the scenario keeps its own evidence.
            before = {title: translated, **before}
            after = {title: translated, **after}

    old_scenarios = {title: before[title] for title in after if title in before}
    new_scenarios = {title: after[title] for title in old_scenarios}
    if {} not in new_scenarios.values():
        prior_title = make_unique_name("No evidence", new_scenarios)
        old_scenarios = {prior_title: {}, **old_scenarios}
        new_scenarios = {prior_title: {}, **new_scenarios}
    return _ScenarioPairs(old_scenarios, new_scenarios, changes, warnings)


def _build_outcome_warnings(title: str, version: str, outcome: Beliefs | BnError) -> list[str]:
    if isinstance(outcome, BnError):
        return [f"“{title}” has no answer in the {version} version. {outcome}"]
    if not outcome.exact:
        return [f"“{title}” has only an approximate answer in the {version} version."]
    if outcome.withheld_nodes:
        return [f"“{title}” has withheld beliefs in the {version} version."]
    return []


def _diff_node(matching: NodeMatching, new_node: Node) -> Iterator[NetworkChange]:
    """Yield the changes to a node of the new version: its arcs, properties and rows."""
    name = new_node.name
    old_node = matching.old_node_by_new_name.get(name)
    if old_node is None:
        yield NetworkChange("node", "added", name)
        for parent in new_node.parents:
            yield NetworkChange("arc", "added", name, parent=parent)
        return

    old_parents = matching.get_old_parents(name)
    for parent in new_node.parents:
        if parent not in old_parents:
            yield NetworkChange("arc", "added", name, parent=parent)
    for old_name, new_name in zip(old_node.parents, old_parents, strict=True):
        if new_name not in new_node.parents:
            yield NetworkChange("arc", "removed", name, parent=new_name or old_name)

    yield from _diff_properties(old_node, new_node)
    if (
        _has_rows(matching.old_network, old_node)
        and _has_rows(matching.new_network, new_node)
        and get_node_type(old_node) == get_node_type(new_node) != "decision"
    ):
        yield from _diff_rows(matching, old_node, new_node)


def _has_rows(network: Network, node: Node) -> bool:
    """Return whether the node's rows are stored, or can be computed from a valid definition."""
    return node.definition.has_row_per_configuration or not find_definition_error(
        network, node.name
    )


def _diff_properties(old_node: Node, new_node: Node) -> Iterator[NetworkChange]:
    old_properties = _format_properties(old_node)
    for label, new_text in _format_properties(new_node).items():
        old_text = old_properties[label]
        if old_text == new_text:
            continue
        detail = label
        if len(old_text) + len(new_text) < _MAX_PROPERTY_TEXT_LENGTH:
            detail += f": {old_text or 'none'} → {new_text or 'none'}"
        yield NetworkChange("node", "changed", new_node.name, detail)


def _format_properties(node: Node) -> dict[str, str]:
    """Return the text of each property that is compared, by its label."""
    scale_text = ""
    if node.scale:
        scale_text = f"{', '.join(node.scale.format_state_names())} {node.scale.unit}".strip()
    sample_sizes = np.unique(node.definition.get_experience())
    return {
        "Name": node.name,
        "Title": node.title,
        "Kind": get_node_type(node),
        "Definition": node.definition.describe(),
        "States": ", ".join(node.states),
        "Numeric scale": scale_text,
        "Weight": f"{node.utility_weight:g}",
        "Faults": ", ".join(sorted(node.fault_states)),
        "Cost": f"{node.observation_cost:g}" if node.observation_cost else "",
        "Experience": ", ".join(f"{size:g}" for size in sample_sizes if size),
        "Notes": node.notes,
    }


def _diff_rows(matching: NodeMatching, old_node: Node, new_node: Node) -> Iterator[NetworkChange]:
    """Yield the `MAX_REPORTED_ROWS` most changed rows, and then a count of the others."""
    name = new_node.name
    if new_node.is_continuous and not (old_node.is_linear_gaussian and new_node.is_linear_gaussian):
        return  # There is no table. `Definition.describe` shows any difference.
    try:
        old_rows, new_rows, format_condition = _align_rows(matching, old_node, new_node)
    except BnError:
        yield NetworkChange("row", "changed", name, "The tables are too large to compare.")
        return
    if old_rows.shape != new_rows.shape:
        return

    distances = np.nan_to_num(np.abs(new_rows - old_rows), nan=1).max(axis=1)
    changed_count = int(np.count_nonzero(distances > _ROUNDING_TOLERANCE * np.abs(new_rows).max()))
    changed_indices = np.argsort(-distances, kind="stable")[:changed_count]
    for row_index in changed_indices[:MAX_REPORTED_ROWS].tolist():
        is_added = np.isnan(old_rows[row_index]).any()
        detail = _format_row(new_rows[row_index])
        if not is_added:
            detail = f"{_format_row(old_rows[row_index])} → {detail}"
        condition = format_condition(row_index)
        if condition:
            detail = f"{condition}: {detail}"
        yield NetworkChange("row", "added" if is_added else "changed", name, detail)

    if changed_count > MAX_REPORTED_ROWS:
        count_text = format_count(changed_count - MAX_REPORTED_ROWS, "more row")
        yield NetworkChange("row", "changed", name, f"{count_text}, by less")


def _format_row(row: FloatArray) -> str:
    text = format_list((f"{value:.6g}" for value in row), _MAX_LISTED_VALUES)
    return f"({text.replace(' and', ',')})"


def _align_rows(matching: NodeMatching, old_node: Node, new_node: Node) -> _AlignedRows:
    """Return the rows of two matched nodes of the same type, with corresponding rows and columns.

    Rows are matched by their condition, so reordering parents or states, or adding an arc with no
    effect, leaves the aligned rows equal.

    Raises
    ------
    BnError
        If a table over the parents of both versions is too large.
    """
    old_definition = old_node.definition
    new_definition = new_node.definition
    if isinstance(old_definition, NoisyMax) and isinstance(new_definition, NoisyMax):
        aligned = _align_noisy_max_rows(matching, new_node, old_definition, new_definition)
    else:
        aligned = _align_table_rows(matching, old_node, new_node)
    if not new_node.states:
        return aligned

    old_indices = matching.get_old_state_indices(new_node.name)
    old_rows = _reindex_axis(aligned.old_rows, old_indices, axis=1, fill_value=0)
    return aligned._replace(old_rows=old_rows)


def _reindex_axis(
    values: FloatArray, indices: list[int | None], *, axis: int, fill_value: float
) -> FloatArray:
    """Take `indices` along `axis`, with `fill_value` where an index is None."""
    filler = np.full_like(values.take([0], axis), fill_value, np.float64)
    padded = np.concatenate([values, filler], axis)
    return padded.take([-1 if index is None else index for index in indices], axis)


def _align_noisy_max_rows(
    matching: NodeMatching, new_node: Node, old_definition: NoisyMax, new_definition: NoisyMax
) -> _AlignedRows:
    """Align the rows of each current cause, and the leak. An added cause had no effect before."""
    old_parents = matching.get_old_parents(new_node.name)
    old_table_by_parent = dict(zip(old_parents, old_definition.cause_tables, strict=True))
    old_tables = []
    for parent, size in zip(new_node.parents, new_definition.parent_cardinalities, strict=True):
        if parent in old_table_by_parent:
            indices = matching.get_old_state_indices(parent)
            old_table = _reindex_axis(
                old_table_by_parent[parent], indices, axis=0, fill_value=np.nan
            )
        else:
            old_table = np.tile(old_definition.no_effect_row, (size, 1))
        old_tables.append(old_table)

    parameter_table = build_parameter_table(matching.new_network, new_node.name)
    assert parameter_table is not None
    return _AlignedRows(
        old_rows=np.vstack([*old_tables, old_definition.leak]),
        new_rows=np.vstack([*new_definition.cause_tables, new_definition.leak]),
        format_condition=parameter_table.format_condition,
    )


def _align_table_rows(matching: NodeMatching, old_node: Node, new_node: Node) -> _AlignedRows:
    """Broadcast both tables over the union of the two versions' parents."""
    old_keys = _get_old_parent_keys(matching, old_node, new_node)
    new_keys: list[_ParentKey] = list(new_node.parents)
    parents = {key: _get_parent_node(matching, key) for key in (*new_keys, *old_keys)}
    sizes = {key: len(parent.states) or 1 for key, parent in parents.items()}
    shape = list(sizes.values())
    limits.check_cpt_shape(new_node.name, [*shape, len(new_node.states) or 1])

    old_table = _get_table(matching.old_network, old_node)
    new_table = _get_table(matching.new_network, new_node)
    for axis, key in enumerate(old_keys):
        if isinstance(key, str) and parents[key].states:
            indices = matching.get_old_state_indices(key)
            old_table = _reindex_axis(old_table, indices, axis=axis, fill_value=np.nan)
    if new_node.is_linear_gaussian:
        continuous_keys = [key for key, parent in parents.items() if not parent.states]
        old_table = _align_weight_columns(old_table, old_node, old_keys, continuous_keys)
        new_table = _align_weight_columns(new_table, new_node, new_keys, continuous_keys)

    def format_condition(row_index: int) -> str:
        state_indices = np.unravel_index(row_index, shape or [1])
        return ", ".join(
            f"{parent.label} = {parent.states[state_index]}"
            for parent, state_index in zip(parents.values(), state_indices, strict=False)
            if parent.states
        )

    return _AlignedRows(
        old_rows=_broadcast_to_rows(old_table, old_keys, sizes),
        new_rows=_broadcast_to_rows(new_table, new_keys, sizes),
        format_condition=format_condition,
    )


def _get_old_parent_keys(
    matching: NodeMatching, old_node: Node, new_node: Node
) -> list[_ParentKey]:
    keys: list[_ParentKey] = []
    new_names = matching.get_old_parents(new_node.name)
    for old_name, new_name in zip(old_node.parents, new_names, strict=True):
        was_discrete = bool(matching.old_network[old_name].states)
        if new_name and bool(matching.new_network[new_name].states) == was_discrete:
            keys.append(new_name)
        else:
            keys.append(_RemovedParent(old_name))
    return keys


def _get_parent_node(matching: NodeMatching, key: _ParentKey) -> Node:
    if isinstance(key, _RemovedParent):
        return matching.old_network[key.old_name]
    return matching.new_network[key]


def _get_table(network: Network, node: Node) -> FloatArray:
    """Return a node's coefficients, CPT or utilities, of shape (*parents, columns)."""
    if node.is_linear_gaussian:
        return node.gaussian.values
    if node.states:
        return network.table(node.name).values
    return network.compute_utilities(node.name)[..., None]


def _align_weight_columns(
    table: FloatArray, node: Node, parent_keys: list[_ParentKey], continuous_keys: list[_ParentKey]
) -> FloatArray:
    """Give a linear Gaussian a weight for each of `continuous_keys`, which is 0 with no arc."""
    flags = node.gaussian.is_parent_continuous
    weight_keys = [key for key, flag in zip(parent_keys, flags, strict=True) if flag]
    column_by_key = {key: column for column, key in enumerate(weight_keys, FIRST_WEIGHT_COLUMN)}
    columns = [*range(FIRST_WEIGHT_COLUMN), *map(column_by_key.get, continuous_keys)]
    return _reindex_axis(table, columns, axis=-1, fill_value=0)


def _broadcast_to_rows(
    table: FloatArray, parent_keys: list[_ParentKey], sizes: dict[_ParentKey, int]
) -> FloatArray:
    """Return a table over `parent_keys` with one row for each configuration of all of `sizes`."""
    *parent_shape, column_count = table.shape
    missing_keys = [key for key in sizes if key not in parent_keys]
    expanded = table.reshape(*parent_shape, *[1] * len(missing_keys), column_count)

    axis_keys = [*parent_keys, *missing_keys]
    transposed = expanded.transpose(*map(axis_keys.index, sizes), len(sizes))
    full_table = np.broadcast_to(transposed, (*sizes.values(), column_count))
    return full_table.reshape(math.prod(sizes.values()), -1)


def _compute_shifts(
    matching: NodeMatching, scenario: str, old_beliefs: Beliefs, new_beliefs: Beliefs
) -> Iterator[PosteriorShift]:
    """Yield the largest shift of each comparable node, and the shift of the expected utility."""
    for name, old_node in matching.old_node_by_new_name.items():
        if name not in new_beliefs or old_node.name not in old_beliefs:
            continue

        new_states = new_beliefs.network[name].states
        if name in new_beliefs.densities and old_node.name in old_beliefs.densities:
            old_mean, old_sd = old_beliefs.moments(old_node.name)
            new_mean, new_sd = new_beliefs.moments(name)
            quantities = [("mean", old_mean, new_mean), ("sd", old_sd, new_sd)]
            unit = max(old_sd, new_sd) or 1
        elif old_node.states and new_states:
            quantities = _pair_state_probabilities(matching, name, old_beliefs, new_beliefs)
            unit = 1
        else:
            continue

        off_state = new_states[get_off_state_index(new_states)] if old_node.states else ""
        label, before, after = _select_largest_change(quantities, off_state)
        yield PosteriorShift(scenario, name, label, before, after, abs(after - before) / unit)

    if old_beliefs.decisions and new_beliefs.decisions:
        before = old_beliefs.decisions.expected_utility
        after = new_beliefs.decisions.expected_utility
        size = abs(after - before) / (max(abs(before), abs(after)) or 1)
        yield PosteriorShift(scenario, "", EXPECTED_UTILITY_LABEL, before, after, size)


def _pair_state_probabilities(
    matching: NodeMatching, name: str, old_beliefs: Beliefs, new_beliefs: Beliefs
) -> list[tuple[str, float, float]]:
    """Return (state, old probability, new probability), with 0 where a version lacks the state."""
    old_node = matching.old_node_by_new_name[name]
    old_marginal = old_beliefs.get_marginal(old_node.name).tolist()
    old_indices = matching.get_old_state_indices(name)

    quantities = []
    for (state, probability), old_index in zip(new_beliefs[name].items(), old_indices, strict=True):
        old_probability = 0.0 if old_index is None else old_marginal[old_index]
        quantities.append((state, old_probability, probability))
    for old_index, old_probability in enumerate(old_marginal):
        if old_index not in old_indices:
            quantities.append((old_node.states[old_index], old_probability, 0.0))
    return quantities


def _select_largest_change(
    quantities: list[tuple[str, float, float]], off_state: str
) -> tuple[str, float, float]:
    def compute_change(quantity: tuple[str, float, float]) -> float:
        label, before, after = quantity
        change = abs(after - before)
        return change * (1 - _OFF_STATE_PENALTY) if label == off_state else change

    return max(quantities, key=compute_change)
