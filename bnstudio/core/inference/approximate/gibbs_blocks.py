"""Partitioning variables into blocks that a Gibbs sampler draws exactly, each given the others.

A connected component of the evidence's ancestors is one block if it fits in memory, and its samples
are then independent. A larger component is split. Zeros in a CPT can make the chain reducible, so
the variables of such a CPT always share a block. Small entries slow mixing, so they couple their
variables too, as long as the blocks stay cheap.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import LimitError
from bnstudio.core.inference.evidence_arrays import UNOBSERVED, EvidenceArrays
from bnstudio.core.inference.exact.bucket_tree import BucketTree, build_bucket_tree
from bnstudio.core.inference.exact.plan import PropagationPlan, build_propagation_plan
from bnstudio.core.inference.exact.triangulation import find_elimination_order
from bnstudio.core.model.flat_network import FlatGraph, FlatNetwork
from bnstudio.core.utils.array_types import IntArray, compute_offsets

_MAX_COMPONENT_CELLS = 1e8  # For a whole connected component, whose messages are collected once.
_MAX_BLOCK_CELLS = 200_000  # For a part of one, whose messages may be collected in every sweep.
_BYTES_PER_CELL = 8
_ELIMINATION_ATTEMPT_COST = 1_000_000


class _CouplingTier(NamedTuple):
    """A level of the recursive split into blocks.

    A CPT couples its variables if its smallest entry divided by its largest is at most
    `max_entry_ratio`. A coupled group that exceeds `max_cells_per_variable` goes to the next tier.
    """

    max_entry_ratio: float
    max_cells_per_variable: float


_COUPLING_TIERS = (
    _CouplingTier(0.5, 100),
    _CouplingTier(0.25, 150),
    _CouplingTier(0.12, 200),
    _CouplingTier(0.06, 300),
    _CouplingTier(0.01, 600),
    _CouplingTier(1e-3, 2000),
    _CouplingTier(1e-5, 10_000),
)
_FINAL_TIER = _CouplingTier(0.0, _MAX_BLOCK_CELLS)  # Only zeros couple variables.


class _Block(NamedTuple):
    """A block's variables in elimination order, and the CPTs that its distribution depends on."""

    variables: list[int]
    cpts: list[int]


@dataclass(frozen=True)
class GibbsBlocks:
    """One propagation plan for all blocks, in the form that `run_gibbs_sweeps` takes.

    Attributes
    ----------
    graph
        The block graph, which has a copy of each CPT for each block that depends on it. In a copy,
        each variable v outside the block is replaced by the placeholder `variable count + v`.
        Placeholders have cardinality 1 in the tree, so the blocks' subtrees are disjoint.
    bucket_tree, plan
        The tree and plan of the block graph. Each block is a range of consecutive buckets.
    evidence_arrays
        The virtual evidence on the block graph. Observed states enter through the placeholders.
    cpt_indices
        For each copy of a CPT, the index of the network's CPT.
    block_starts
        Shape (blocks + 1, 2). Each block's first bucket and first row of `conditioning_links`. The
        last row has the ends of the last block.
    conditioning_links
        Shape (placeholder occurrences, 3). The link of a CPT copy, a variable of it that is outside
        the block, and that variable's stride in the CPT.
    cells_per_sweep
        The total number of cells in the blocks that depend on other blocks.
    has_independent_draws
        Whether no component was split, so that successive sweeps are independent.
    """

    graph: FlatGraph
    bucket_tree: BucketTree
    plan: PropagationPlan
    evidence_arrays: EvidenceArrays
    cpt_indices: IntArray
    block_starts: IntArray
    conditioning_links: IntArray
    cells_per_sweep: float
    has_independent_draws: bool

    @property
    def sampled_variable_count(self) -> int:
        """The number of variables in all blocks, which are the variables that are not observed."""
        return int(self.block_starts[-1, 0])


def build_gibbs_blocks(
    flat_network: FlatNetwork, evidence: EvidenceArrays, memory_limit: float
) -> GibbsBlocks:
    """Partition the unobserved variables into blocks, and build their plan.

    `memory_limit` is in bytes for one chain. Raises `LimitError` if zeros in the CPTs couple more
    variables than one block can hold.
    """
    graph = flat_network.graph
    variable_count = len(graph.cardinalities)
    families = [graph.get_family(variable).tolist() for variable in range(variable_count)]
    is_relevant = evidence.compute_ancestral_mask(graph)
    relevant_cpts = np.flatnonzero(is_relevant).tolist()
    relevant_variables = np.flatnonzero(is_relevant & (evidence.states < 0)).tolist()

    partitioner = _BlockPartitioner(flat_network, evidence, families, relevant_cpts)
    max_component_cells = min(memory_limit / _BYTES_PER_CELL, _MAX_COMPONENT_CELLS)
    blocks = list(partitioner.iterate_blocks(relevant_variables, max_component_cells))
    # The other variables are barren: no evidence is on or below them. Each is sampled from its CPT
    # after its parents, and constrains no other block.
    for variable in graph.topological_order.tolist():
        if not is_relevant[variable]:
            blocks.append(_Block([variable], [variable]))

    cpt_indices = np.array([*block.cpts for block in blocks], np.int64)
    block_graph = _build_block_graph(graph, families, blocks, cpt_indices)
    tree = _build_block_tree(block_graph, blocks, evidence)
    plan = build_propagation_plan(block_graph, tree, np.zeros_like(tree.cardinalities))
    conditioning_links, condition_offsets = _build_conditioning_links(
        flat_network, block_graph, plan, cpt_indices
    )

    first_buckets = compute_offsets([len(block.variables) for block in blocks])
    first_copies = compute_offsets([len(block.cpts) for block in blocks])
    return GibbsBlocks(
        graph=block_graph,
        bucket_tree=tree,
        plan=plan,
        evidence_arrays=_build_block_evidence(evidence),
        cpt_indices=cpt_indices,
        block_starts=np.column_stack([first_buckets, condition_offsets[first_copies]]),
        conditioning_links=conditioning_links,
        cells_per_sweep=partitioner.cells_per_sweep,
        has_independent_draws=partitioner.has_independent_draws,
    )


def _build_block_graph(
    graph: FlatGraph, families: list[list[int]], blocks: list[_Block], cpt_indices: IntArray
) -> FlatGraph:
    """Return `GibbsBlocks.graph`. Its CPT offsets point into the network's CPT array."""
    variable_count = len(graph.cardinalities)
    family_members = []
    family_sizes = []
    for block in blocks:
        block_variables = set(block.variables)
        for cpt in block.cpts:
            family_sizes.append(len(families[cpt]))
            for variable in families[cpt]:
                is_inside = variable in block_variables
                family_members.append(variable if is_inside else variable_count + variable)

    cardinalities = np.tile(graph.cardinalities, 2)
    return FlatGraph(
        cardinalities=cardinalities,
        family_members=np.array(family_members, np.int64),
        family_offsets=compute_offsets(family_sizes),
        cpt_offsets=graph.cpt_offsets[cpt_indices],
        state_offsets=compute_offsets(cardinalities),
        topological_order=graph.topological_order,
    )


def _build_block_tree(
    block_graph: FlatGraph, blocks: list[_Block], evidence: EvidenceArrays
) -> BucketTree:
    """Eliminate the blocks in turn, then the observed variables, then the placeholders."""
    variable_count = len(evidence.states)
    sampled_variables = [*block.variables for block in blocks]
    observed_variables = np.flatnonzero(evidence.states >= 0)
    placeholders = variable_count + np.arange(variable_count)
    order = np.concatenate([sampled_variables, observed_variables, placeholders]).astype(np.int64)

    cardinalities = np.ones(2 * variable_count, np.int64)
    cardinalities[sampled_variables] = block_graph.cardinalities[sampled_variables]
    return build_bucket_tree(block_graph, cardinalities, order)


def _build_block_evidence(evidence: EvidenceArrays) -> EvidenceArrays:
    """Keep only the virtual evidence, and extend the arrays to the placeholders."""
    variable_states = np.minimum(evidence.states, UNOBSERVED)
    placeholder_states = np.full(len(evidence.states), UNOBSERVED)
    states = np.concatenate([variable_states, placeholder_states])
    return EvidenceArrays(states, np.tile(evidence.likelihoods, 2))


def _build_conditioning_links(
    flat_network: FlatNetwork, block_graph: FlatGraph, plan: PropagationPlan, cpt_indices: IntArray
) -> tuple[IntArray, IntArray]:
    """Return `GibbsBlocks.conditioning_links`, and the offsets of each CPT copy's rows in it."""
    variable_count = len(flat_network.graph.cardinalities)
    link_sources = plan.links["source"].tolist()
    link_indices = {}
    for bucket in plan.buckets:
        for link_index in range(bucket["first_cpt_link"], bucket["first_input_link"]):
            link_indices[link_sources[link_index]] = link_index

    rows = []
    row_offsets = [0]
    for copy_index, cpt in enumerate(cpt_indices.tolist()):
        family = block_graph.get_family(copy_index).tolist()
        for member, byte_stride in zip(family, flat_network.get_cpt(cpt).strides, strict=True):
            if member >= variable_count:
                stride = byte_stride // flat_network.cpts.itemsize
                rows.append((link_indices[copy_index], member - variable_count, stride))
        row_offsets.append(len(rows))
    return np.array(rows, np.int64).reshape(-1, 3), np.array(row_offsets)


class _BlockPartitioner:
    """The recursive split of variables into blocks, by the coupling in `relevant_cpts`.

    `cells_per_sweep` and `has_independent_draws` are as in `GibbsBlocks`, and are final once
    `iterate_blocks` is exhausted.
    """

    def __init__(
        self,
        flat_network: FlatNetwork,
        evidence: EvidenceArrays,
        families: list[list[int]],
        relevant_cpts: list[int],
    ) -> None:
        self.cells_per_sweep = 0.0
        self.has_independent_draws = True
        self._graph = flat_network.graph
        self._families = families
        self._cpts_by_variable: dict[int, list[int]] = {}
        self._entry_ratios: dict[int, float] = {}

        selectors = [state if state >= 0 else slice(None) for state in evidence.states.tolist()]
        for cpt in relevant_cpts:
            for variable in families[cpt]:
                self._cpts_by_variable.setdefault(variable, []).append(cpt)
            # Only the entries that are consistent with the observed states affect mixing.
            selector = tuple(selectors[variable] for variable in families[cpt])
            entries = flat_network.get_cpt(cpt)[selector]
            self._entry_ratios[cpt] = float(entries.min() / entries.max())

    def iterate_blocks(self, variables: list[int], max_component_cells: float) -> Iterator[_Block]:
        """Yield each connected component as one block, or as several if it has too many cells."""
        for component in self._iterate_coupled_groups(variables, max_entry_ratio=1.0):
            block, cell_count = self._triangulate_group(component)
            if cell_count <= max_component_cells:
                yield block
            else:
                self.has_independent_draws = False
                yield from self._split_group(component, tier_index=0)

    def _split_group(self, variables: list[int], tier_index: int) -> Iterator[_Block]:
        """Yield the groups that one tier couples, and split the expensive ones by the next tier."""
        tier = _COUPLING_TIERS[tier_index] if tier_index < len(_COUPLING_TIERS) else _FINAL_TIER
        for group in self._iterate_coupled_groups(variables, tier.max_entry_ratio):
            block, cell_count = self._triangulate_group(group)
            if cell_count <= min(tier.max_cells_per_variable * len(group), _MAX_BLOCK_CELLS):
                self.cells_per_sweep += cell_count
                yield block
            elif tier is not _FINAL_TIER:
                yield from self._split_group(group, tier_index + 1)
            else:
                raise LimitError(
                    f"Zeros in the CPTs couple {len(group):,} nodes into a block that is too large "
                    "for Gibbs sampling."
                )

    def _iterate_coupled_groups(
        self, variables: list[int], max_entry_ratio: float
    ) -> Iterator[list[int]]:
        """Yield the components that the coupling CPTs connect, each in breadth-first order."""
        unvisited = set(variables)
        for root in variables:
            if root not in unvisited:
                continue
            unvisited.remove(root)
            group = [root]
            for member in group:  # The list grows during the loop, and serves as the queue.
                for cpt in self._cpts_by_variable[member]:
                    if self._entry_ratios[cpt] <= max_entry_ratio:
                        family = self._families[cpt]
                        group.extend(variable for variable in family if variable in unvisited)
                        unvisited.difference_update(family)
            yield group

    def _triangulate_group(self, group: list[int]) -> tuple[_Block, float]:
        """Return a group as a block, and its cell count, which is 0 for a single variable."""
        cpts = sorted({*self._cpts_by_variable[variable] for variable in group})
        if len(group) == 1:
            return _Block(group, cpts), 0

        local_indices = {variable: index for index, variable in enumerate(group)}
        local_families = []
        for cpt in cpts:
            members = [variable for variable in self._families[cpt] if variable in local_indices]
            local_families.append([local_indices[variable] for variable in members])
        subgraph = self._graph._replace(
            family_members=np.concatenate(local_families),
            family_offsets=compute_offsets([len(family) for family in local_families]),
        )

        order, cell_count = find_elimination_order(
            subgraph,
            self._graph.cardinalities[group],
            eliminate_last=np.zeros(len(group), np.bool_),
            attempt_cost=_ELIMINATION_ATTEMPT_COST,
        )
        return _Block([group[index] for index in order], cpts), cell_count
