"""A node's parameters as labelled rows, for the editor, the elicitation dialog and workbooks."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, singledispatch
from typing import ClassVar, override

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.base import Definition, HeaderLevel, ParameterGrid
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import get_off_state_index
from bnstudio.core.utils.array_types import BoolArray, FloatArray
from bnstudio.core.utils.formatting import format_list


class ParameterTable:
    """A read-only table, with a row for each combination of the `header_levels` labels.

    The last level changes fastest. Editable subclasses implement `_build_definition`.
    """

    has_probabilities = True
    is_one_hot = False
    has_sum_column: ClassVar[bool] = False

    def __init__(
        self, network: Network, node: Node, rows: FloatArray, columns: tuple[str, ...]
    ) -> None:
        self.network = network
        self.node = node
        self.rows = rows
        self.column_labels = columns
        self.counts: FloatArray | None = None

    @cached_property
    def header_levels(self) -> list[HeaderLevel]:
        """The label and the states of each discrete parent."""
        parents = [self.network[name] for name in self.node.parents]
        return [(parent.label, parent.states) for parent in parents if parent.states]

    @property
    def source_key(self) -> tuple[object, ...]:
        """A key that is equal for two tables of one node variant and one definition type."""
        return type(self), type(self.node.definition), self.node.variant_id

    @property
    def unreviewed_flags(self) -> BoolArray:
        """For each row, whether it has not been reviewed since a structural edit."""
        return unreviewed_rows.decode_mask(self.node.unreviewed_mask, len(self.rows))

    def get_row_labels(self, row: int) -> list[str]:
        """Return the row's label at each header level."""
        label_indices = np.unravel_index(
            row, [len(labels) for _, labels in self.header_levels] or [1]
        )
        return [
            labels[index]
            for (_, labels), index in zip(self.header_levels, label_indices, strict=False)
        ]

    def describe_condition(self, row: int) -> str:
        """Return the row's parent configuration as prose, such as "A is yes and B is no"."""
        pairs = zip(self.header_levels, self.get_row_labels(row), strict=True)
        return format_list((f"{name} is {label}" for (name, _), label in pairs), max_items=60)

    def format_condition(self, row: int) -> str:
        """Return the row's parent configuration as notation, such as "A = yes, B = no"."""
        pairs = zip(self.header_levels, self.get_row_labels(row), strict=True)
        return ", ".join(f"{name} = {label}" for (name, _), label in pairs)

    def format_question(self, row: int) -> str:
        """Return the question that elicits the row from an expert."""
        question = f"How likely is each state of {self.node.label}?"
        if not self.header_levels:
            return question
        return f"Suppose that {self.describe_condition(row)}. {question}"

    def is_input_required(self, row: int, column: int | None = None) -> bool:
        """Return whether a row or cell needs a value, as opposed to being derived or fixed."""
        return True

    def get_required_row_indices(self) -> Sequence[int]:
        """Return the rows for which `is_input_required`."""
        return range(len(self.rows))

    def is_optimal(self, row: int, column: int) -> bool:
        """Return whether the cell is the best option of a decision's policy."""
        return False

    def with_rows(self, rows: FloatArray, is_reviewed: BoolArray) -> Network:
        """Return the network with new `rows`. Changed rows and `is_reviewed` become reviewed."""
        is_unreviewed = self.unreviewed_flags & ~is_reviewed & (rows == self.rows).all(axis=1)
        unreviewed_mask = unreviewed_rows.NONE
        if self.node.definition.has_row_per_configuration or is_unreviewed.all():
            unreviewed_mask = unreviewed_rows.encode_mask(is_unreviewed)
        definition = self.node.definition
        if not np.array_equal(rows, self.rows):
            definition = self._build_definition(rows)
        node = replace(self.node, definition=definition, unreviewed_mask=unreviewed_mask)
        return self.network.with_nodes(node)

    def _build_definition(self, rows: FloatArray) -> Definition:
        raise ModelError(f"This table of {self.node.label} is computed, and cannot be edited.")


class CPTParameterTable(ParameterTable):
    """The rows of a `CPT`, with their case counts if it was fitted."""

    has_sum_column = True

    def __init__(self, network: Network, node: Node, table: CPT) -> None:
        super().__init__(network, node, table.rows, node.states)
        self.cpt = table
        self.counts = table.counts

    @override
    def _build_definition(self, rows: FloatArray) -> Definition:
        return self.cpt.with_rows(rows)


class NoisyMaxParameterTable(ParameterTable):
    """A row for each parent state acting alone, then the leak. The off state is the remainder."""

    def __init__(self, network: Network, node: Node, definition: NoisyMax) -> None:
        super().__init__(network, node, np.array(definition.rows), node.states)
        self.off_state_index = definition.strength_order[0]
        self._noisy_max = definition
        self._causes = [
            (network[name], state) for name in node.parents for state in network[name].states
        ]

    @cached_property
    @override
    def header_levels(self) -> list[HeaderLevel]:
        cause_labels = [f"{parent.label} = {state}" for parent, state in self._causes]
        return [("Cause, acting alone", (*cause_labels, "Leak: all other causes"))]

    @override
    def format_condition(self, row: int) -> str:
        return f"only {self.get_row_labels(row)[0]}" if row < len(self._causes) else "leak"

    @override
    def format_question(self, row: int) -> str:
        condition = "none of the causes in the network is at work"
        if row < len(self._causes):
            parent, state = self._causes[row]
            condition = f"{parent.label} is {state}, and no other cause is at work"
        return f"Suppose that {condition}. How likely is each state of {self.node.label}?"

    @override
    def is_input_required(self, row: int, column: int | None = None) -> bool:
        if column == self.off_state_index:
            return False
        if row >= len(self._causes):
            return True
        parent, state = self._causes[row]
        is_parent_off = parent.states[get_off_state_index(parent.states)] == state
        return not (is_parent_off and self.rows[row, self.off_state_index] == 1)

    @override
    def get_required_row_indices(self) -> Sequence[int]:
        return [row for row in range(len(self.rows)) if self.is_input_required(row)]

    @override
    def _build_definition(self, rows: FloatArray) -> Definition:
        rows = rows.copy()
        changed = rows != self.rows
        for index in np.flatnonzero(changed.any(axis=1)):
            self._balance_row(rows[index], np.flatnonzero(changed[index]).tolist())
        return replace(self._noisy_max, rows=tuple(map(tuple, rows.tolist())))

    def _balance_row(self, row: FloatArray, changed: list[int]) -> None:
        """Make `row` sum to 1 in place, after the cells with the indices `changed` were typed.

        The off state takes the difference, and then the cells to the right, last first. So a row
        that is typed from left to right ends up as typed. If only the off state changed and it is
        the last cell, the strongest state takes the difference.
        """
        adjustable = [i for i in range(len(row) - 1, changed[-1], -1) if i != self.off_state_index]
        if changed != [self.off_state_index]:
            adjustable.insert(0, self.off_state_index)
        for index in adjustable or [self._noisy_max.strength_order[-1]]:
            remainder = np.round(1 - np.delete(row, index).sum(), 15) + 0.0
            row[index] = max(remainder, 0.0)
            if remainder >= 0:
                return


class GridParameterTable(ParameterTable):
    """The table for any definition that provides a `ParameterGrid`."""

    def __init__(self, network: Network, node: Node, grid: ParameterGrid) -> None:
        super().__init__(network, node, grid.rows, grid.column_labels)
        self.has_probabilities = grid.has_probabilities
        self.is_one_hot = grid.is_one_hot
        if grid.row_header:
            self.header_levels = [grid.row_header]

    @override
    def _build_definition(self, rows: FloatArray) -> Definition:
        family = self.network.get_family_domains(self.node)
        return self.node.definition.with_parameter_rows(family, rows)


def build_parameter_table(network: Network, name: str) -> ParameterTable | None:
    """Return the editable parameters of node `name`, or None for a formula or a decision."""
    node = network[name]
    return _build_table(node.definition, network, node)


@singledispatch
def _build_table(definition: Definition, network: Network, node: Node) -> ParameterTable | None:
    """Return the table of the definition's grid. Types that need more are registered below."""
    parent_labels = [network[parent].label for parent in node.parents]
    grid = definition.get_parameter_grid(network.get_family_domains(node), parent_labels)
    return None if grid is None else GridParameterTable(network, node, grid)


@_build_table.register(CPT)
def _build_cpt_table(definition: CPT, network: Network, node: Node) -> ParameterTable:
    return CPTParameterTable(network, node, definition)


@_build_table.register(NoisyMax)
def _build_noisy_max_table(definition: NoisyMax, network: Network, node: Node) -> ParameterTable:
    return NoisyMaxParameterTable(network, node, definition)
