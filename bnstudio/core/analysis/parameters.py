"""A network's editable parameters as one vector, and its mapping to the compiled CPTs.

Any joint probability is linear in each row of parameters, in a noisy-MAX as in a CPT. A gradient
with respect to the compiled CPTs can therefore be backpropagated to the rows exactly.
"""

import itertools
from functools import cached_property
from typing import NamedTuple, override

import numpy as np

from bnstudio.core.elicitation.parameter_tables import ParameterTable, build_parameter_table
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.model.definitions.cpt import CPT, normalise_rows
from bnstudio.core.model.definitions.noisy_max import NoisyMax
from bnstudio.core.model.edits.annotations import get_healthy_state_index
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray, compute_offsets

type UtilityRanges = dict[str, tuple[float, float]]
"""The lower bound and the width of the range of each utility node."""


class ParameterRow(NamedTuple):
    """A row of a node's parameter table.

    Attributes
    ----------
    node : str
        The node's name.
    number : int
        The row's index in the table.
    given : str
        The row's condition, such as "Smoker = yes", or "" if it has none.
    label : str
        The node's label and the condition, such as "Cancer | Smoker = yes".
    """

    node: str
    number: int
    given: str
    label: str

    @classmethod
    def from_parameter_table(cls, table: ParameterTable, row_index: int) -> ParameterRow:
        """Return the description of row `row_index` of `table`."""
        node = table.node
        condition = table.format_condition(row_index)
        label = f"{node.label} | {condition}" if condition else node.label
        return cls(node.name, row_index, condition, label)


class Parameter(NamedTuple):
    """One probability or utility in a node's parameter table.

    Attributes
    ----------
    row : ParameterRow
        The row that contains it.
    state : str
        The state of its column, or "" for a utility.
    value : float
        Its current value.
    label : str
        Its display name, such as "P(Cancer = yes | Smoker = yes)".
    vector_index : int
        Its index in `ParameterVector.values`.
    """

    row: ParameterRow
    state: str
    value: float
    label: str
    vector_index: int


class _ParameterBlock:
    """The parameters of one node. In this base class, they are the entries of its CPT.

    `cpt_slices` locates the CPTs that they determine in `FlatNetwork.cpts`. It is empty if the
    node is not part of the compiled network.
    """

    def __init__(self, network: Network, node: Node, compiled: CompiledNetwork) -> None:
        self.node = node
        self._network = network
        self.cpt_slices: list[slice] = []
        if node.name in compiled.variable_indices:
            graph = compiled.flat_network.graph
            for name in self._get_lowered_names(compiled.lowered_network):
                self.cpt_slices.append(graph.get_cpt_slice(compiled.variable_indices[name]))

    @cached_property
    def table(self) -> ParameterTable:
        """The node's parameter table, which labels the rows."""
        table = build_parameter_table(self._network, self.node.name)
        assert table is not None
        return table

    @cached_property
    def rows(self) -> FloatArray:
        """The parameters, of shape (rows, columns)."""
        return self.node.cpt.probabilities.reshape(self.node.cpt.rows.shape)

    def compute_reported_mask(self) -> BoolArray:
        """Return which entries of `rows` to report.

        Rows of zeros are omitted, and so is the healthy state of a binary node, which is redundant.
        """
        state_count = len(self.node.states)
        is_reported_state = np.ones(state_count, np.bool_)
        if state_count == 2:
            is_reported_state[get_healthy_state_index(self.node)] = False
        return np.outer(self.node.cpt.row_sums > 0, is_reported_state)

    def build_cpts(self, rows: FloatArray) -> list[FloatArray]:
        """Return a batch of CPTs for each of `cpt_slices`, from shape (batch, rows, columns)."""
        return [rows]

    def backpropagate_gradient(self, cpt_gradients: list[FloatArray]) -> FloatArray:
        """Return the gradient with respect to `rows`, from one for each of `cpt_slices`."""
        return cpt_gradients[0]

    def _get_lowered_names(self, lowered_network: Network) -> list[str]:
        return [self.node.name]


class _NoisyMaxBlock(_ParameterBlock):
    """The rows of a noisy-MAX: those of each cause, and then the leak.

    It is lowered either to one CPT, or to a chain with one CPT for each cause.
    """

    def __init__(
        self, network: Network, node: Node, compiled: CompiledNetwork, definition: NoisyMax
    ) -> None:
        super().__init__(network, node, compiled)
        self._definition = definition
        self._is_chain = len(self.cpt_slices) > 1

    @cached_property
    @override
    def rows(self) -> FloatArray:
        return normalise_rows(np.array(self._definition.rows))

    @override
    def compute_reported_mask(self) -> BoolArray:
        shape = self.rows.shape
        flags = [self.table.is_input_required(row, column) for row, column in np.ndindex(shape)]
        return np.reshape(flags, shape)

    @override
    def build_cpts(self, rows: FloatArray) -> list[FloatArray]:
        definition = self._definition
        batch_size, _, state_count = rows.shape
        split_indices = np.cumsum(definition.parent_cardinalities, dtype=np.int64)
        *cause_tables, leak = np.split(rows, split_indices, axis=1)

        chain_cpts = []
        running_max = leak
        for cause_table in cause_tables:
            cpt = definition.compute_max_distribution(running_max[:, :, None], cause_table[:, None])
            if self._is_chain:
                chain_cpts.append(cpt)
                running_max = np.eye(state_count)[None]
            else:
                running_max = cpt.reshape(batch_size, -1, state_count)
        return chain_cpts if self._is_chain else [running_max]

    @override
    def backpropagate_gradient(self, cpt_gradients: list[FloatArray]) -> FloatArray:
        definition = self._definition
        state_count = len(definition.strength_order)
        ranks = np.argsort(definition.strength_order)
        stronger_states = np.array(definition.strength_order)[np.maximum.outer(ranks, ranks)]

        # The distribution of the running maximum that each cause is combined with.
        if self._is_chain:
            inputs = [definition.leak, *[np.eye(state_count)] * (len(cpt_gradients) - 1)]
        else:
            partial_cpts = itertools.accumulate(
                definition.cause_tables[:-1], definition.combine_cause, initial=definition.leak
            )
            inputs = list(partial_cpts)

        # Axes: a is the row of the input and i its state, p is the state of the cause and j its
        # effect. After the first cause, `input_gradient` is the gradient of the leak.
        cause_gradients = []
        input_gradient = cpt_gradients[-1]
        for index, cause_table in reversed(list(enumerate(definition.cause_tables))):
            output_gradient = cpt_gradients[index] if self._is_chain else input_gradient
            pair_gradient = output_gradient.reshape(-1, *cause_table.shape)[..., stronger_states]
            input_rows = inputs[index].reshape(-1, state_count)
            cause_gradients.append(np.einsum("apij,ai->pj", pair_gradient, input_rows))
            input_gradient = np.einsum("apij,pj->ai", pair_gradient, cause_table)
        return np.vstack([*reversed(cause_gradients), input_gradient])

    @override
    def _get_lowered_names(self, lowered_network: Network) -> list[str]:
        chain = [lowered_network[self.node.name]]
        is_chain = chain[0].parents != self.node.parents
        while is_chain and len(chain[-1].parents) > 1:
            chain.append(lowered_network[chain[-1].parents[0]])
        return [node.name for node in reversed(chain)]


class _UtilityBlock(_ParameterBlock):
    """The table of a utility node, with one column.

    It is lowered to a binary variable with P(true) = (utility - `lower_bound`) / `range_width`.
    """

    def __init__(
        self, network: Network, node: Node, compiled: CompiledNetwork, ranges: UtilityRanges
    ) -> None:
        super().__init__(network, node, compiled)
        self.lower_bound, self.range_width = ranges[node.name]

    @cached_property
    @override
    def rows(self) -> FloatArray:
        return self.table.rows

    @override
    def compute_reported_mask(self) -> BoolArray:
        return np.ones(self.rows.shape, np.bool_)

    @override
    def build_cpts(self, rows: FloatArray) -> list[FloatArray]:
        probabilities = np.clip((rows - self.lower_bound) / self.range_width, 0, 1)
        return [np.concatenate([1 - probabilities, probabilities], axis=-1)]

    @override
    def backpropagate_gradient(self, cpt_gradients: list[FloatArray]) -> FloatArray:
        return np.diff(cpt_gradients[0].reshape(-1, 2)) / self.range_width


def has_unvaried_parameters(node: Node) -> bool:
    """Return whether a chance node has numeric parameters that a `ParameterVector` leaves out."""
    is_varied = isinstance(node.definition, CPT | NoisyMax)
    return node.definition.has_numeric_parameters and not is_varied


def _create_blocks(
    network: Network, compiled: CompiledNetwork, ranges: UtilityRanges
) -> list[_ParameterBlock]:
    blocks: list[_ParameterBlock] = []
    for node in network.nodes:
        if node.kind == "utility" and node.definition.is_plain_table and ranges:
            blocks.append(_UtilityBlock(network, node, compiled, ranges))
        elif isinstance(node.definition, NoisyMax) and len(node.states) > 1:
            blocks.append(_NoisyMaxBlock(network, node, compiled, node.definition))
        elif node.has_cpt and len(node.states) > 1:
            blocks.append(_ParameterBlock(network, node, compiled))
    return blocks


class ParameterVector:
    """The rows of every CPT and noisy-MAX, concatenated into one vector.

    Utility tables are included too, unless `ranges` is empty.

    Attributes
    ----------
    blocks
        The parameters of each node, in order.
    values
        The current value of each parameter.
    block_offsets, block_row_offsets
        The index of each block's first parameter and of its first row, followed by the total.
    row_widths, row_offsets
        Each row's length, and the index of its first parameter, followed by the total.
    is_utility, is_in_use
        Whether each parameter is a utility, and whether its node is in the compiled network.
    lower_bounds, upper_bounds
        The range over which each parameter can vary.
    perturbation_scales
        A probability's distance from the nearer of 0 and 1, or a utility's absolute value.
    reported_indices
        The parameters to show to a user, without those that are redundant or fixed.
    """

    def __init__(self, network: Network, compiled: CompiledNetwork, ranges: UtilityRanges) -> None:
        blocks = _create_blocks(network, compiled, ranges)
        self.blocks = blocks
        self.values = np.concatenate([np.empty(0), *(block.rows.ravel() for block in blocks)])
        self.block_offsets = compute_offsets([block.rows.size for block in blocks])
        self.block_row_offsets = compute_offsets([len(block.rows) for block in blocks])

        block_widths = np.array([block.rows.shape[1] for block in blocks], np.int64)
        self.row_widths = np.repeat(block_widths, np.diff(self.block_row_offsets))
        self.row_offsets = compute_offsets(self.row_widths)
        self.is_utility = np.repeat(self.row_widths == 1, self.row_widths)
        self.perturbation_scales = np.where(
            self.is_utility, np.abs(self.values), np.minimum(self.values, 1 - self.values)
        )

        no_indices = np.empty(0, np.int64)
        reported_masks = [block.compute_reported_mask().ravel() for block in blocks]
        self.reported_indices = np.flatnonzero(np.concatenate([no_indices, *reported_masks]))

        self.lower_bounds = np.zeros(len(self.values))
        self.upper_bounds = np.ones(len(self.values))
        self.is_in_use = np.zeros(len(self.values), np.bool_)

        # The entries of plain CPTs map one-to-one to the compiled CPTs, so they are all copied in
        # one indexing operation. The other blocks are transformed one at a time.
        direct_indices = [no_indices]
        direct_cpt_indices = [no_indices]
        self._transformed_blocks: list[tuple[_ParameterBlock, slice]] = []
        block_ranges = itertools.pairwise(self.block_offsets.tolist())
        for block, (start, end) in zip(blocks, block_ranges, strict=True):
            if isinstance(block, _UtilityBlock):
                self.lower_bounds[start:end] = block.lower_bound
                self.upper_bounds[start:end] = block.lower_bound + block.range_width
            if not block.cpt_slices:
                continue

            self.is_in_use[start:end] = True
            if type(block) is _ParameterBlock:
                indices = np.arange(start, end)
                direct_indices.append(indices)
                direct_cpt_indices.append(indices - start + block.cpt_slices[0].start)
            else:
                self._transformed_blocks.append((block, slice(start, end)))
        self._direct_indices = np.concatenate(direct_indices)
        self._direct_cpt_indices = np.concatenate(direct_cpt_indices)

    def backpropagate_gradient(self, cpt_gradient: FloatArray) -> FloatArray:
        """Convert a gradient with respect to `FlatNetwork.cpts` to one for `values`."""
        if len(self._direct_indices) == len(cpt_gradient) == len(self.values):
            return cpt_gradient.take(self._direct_cpt_indices)

        gradient = np.zeros(len(self.values))
        gradient[self._direct_indices] = cpt_gradient[self._direct_cpt_indices]
        for block, value_slice in self._transformed_blocks:
            block_gradients = [cpt_gradient[cpt_slice] for cpt_slice in block.cpt_slices]
            gradient[value_slice] = block.backpropagate_gradient(block_gradients).ravel()
        return gradient

    def fill_cpts(self, cpts: FloatArray, values: FloatArray) -> None:
        """Write the CPTs for `values`, of shape (batch, parameters), into `cpts`.

        `cpts` has shape (batch, CPT entries), and must already hold the current CPTs, because
        unchanged blocks are skipped.
        """
        cpts[:, self._direct_cpt_indices] = values[:, self._direct_indices]
        for block, value_slice in self._transformed_blocks:
            block_values = values[:, value_slice]
            if (block_values != self.values[value_slice]).any():
                block_cpts = block.build_cpts(block_values.reshape(-1, *block.rows.shape))
                for cpt_slice, cpt in zip(block.cpt_slices, block_cpts, strict=True):
                    cpts[:, cpt_slice] = cpt.reshape(len(values), -1)

    def compute_covaried_values(self, index: int, value: float) -> FloatArray:
        """Return `values` with one set to `value`, and the rest of its row scaled to sum to 1."""
        values = self.values.copy()
        row_index = self.find_row_indices(np.array(index))
        row_start = int(self.row_offsets[row_index])
        row = np.arange(row_start, row_start + int(self.row_widths[row_index]))
        other_indices = row[row != index]
        if len(other_indices):
            values[other_indices] = (1 - value) * normalise_rows(values[other_indices])
        values[index] = value
        return values

    def find_row_indices(self, indices: IntArray) -> IntArray:
        """Return the index of the row that contains each of the parameters `indices`."""
        return np.searchsorted(self.row_offsets, indices, "right") - 1

    def get_row(self, row_index: int) -> ParameterRow:
        """Return the description of a row, whose index counts the rows of all blocks."""
        block, local_index = self._locate_row(row_index)
        return ParameterRow.from_parameter_table(block.table, local_index)

    def get_parameter(self, index: int) -> Parameter:
        """Return the description of ``values[index]``."""
        row_index = int(self.find_row_indices(np.array(index)))
        block, _ = self._locate_row(row_index)
        node = block.node
        row = self.get_row(row_index)
        value = float(self.values[index])
        if not node.states:
            return Parameter(row, "", value, row.label, index)

        state = node.states[index - self.row_offsets[row_index]]
        condition = row.label.removeprefix(node.label)
        return Parameter(row, state, value, f"P({node.label} = {state}{condition})", index)

    def _locate_row(self, row_index: int) -> tuple[_ParameterBlock, int]:
        """Return the block that contains a row, and the row's index within it."""
        block_index = int(np.searchsorted(self.block_row_offsets, row_index, "right")) - 1
        return self.blocks[block_index], row_index - int(self.block_row_offsets[block_index])
