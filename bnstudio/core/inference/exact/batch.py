"""Exact inference on each case of a dataset: expected counts for EM, and imputation."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.exact.bucket_tree import BucketTree
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.plan import PropagationPlan, build_propagation_plan
from bnstudio.core.inference.exact.propagation_kernels import (
    UNDERFLOW,
    Semiring,
    accumulate_expected_counts,
    impute_states,
)
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.parallel import map_parallel
from bnstudio.core.utils.tasks import Progress, Task
lazy from bnstudio.core.data.encoding import StateCodes

# The cases are split into chunks, and each round runs several chunks in parallel. Costs are in
# cells propagated.
_CHUNKS_PER_ROUND = 4
_MAX_CHUNK_COST = 5_000_000
_MAX_TREE_COST = _MAX_CHUNK_COST / 20  # A larger tree is reduced by each case's evidence.
_COST_PER_VARIABLE = 100
_MIN_BALANCED_CHUNK_SIZE = 500  # Chunks are not made smaller than this just to fill a round.

_NO_LIKELIHOODS = np.empty((1, 0))


class _CaseGroup(NamedTuple):
    """Consecutive cases that share a plan.

    `cases` has shape (cases, variables), and `case_slice` locates them in the dataset.
    """

    tree: BucketTree
    plan: PropagationPlan
    cases: IntArray
    case_slice: slice


def compute_expected_counts_task(
    flat_network: FlatNetwork,
    junction_tree: JunctionTree,
    codes: StateCodes,
    case_weights: FloatArray,
) -> Task[tuple[FloatArray, FloatArray]]:
    """Run the E-step of EM on `codes`, of shape (variables, cases), with -1 for a missing value.

    Returns
    -------
    counts
        For each CPT entry, the sum over the cases of weight * P(family configuration | case).
    log_probabilities
        log P(case) for each case. An impossible case has -inf, and adds no counts.
    """
    entry_count = len(flat_network.cpts)
    log_probabilities = np.empty(len(case_weights))

    def count_cases(
        plan: PropagationPlan,
        cases: IntArray,
        weights: FloatArray,
        counts: FloatArray,
        semiring: Semiring,
    ) -> FloatArray:
        """Add the expected counts of `cases` to `counts`, and return their log probabilities."""
        cpts = flat_network.cpts if semiring is None else flat_network.log_cpts
        log_evidence = np.empty(len(cases))
        accumulate_expected_counts(
            plan.buckets,
            plan.links,
            plan.offset_maps,
            cpts[None],
            flat_network.min_positive_entries,
            flat_network.graph.state_offsets,
            cases,
            _NO_LIKELIHOODS,
            weights,
            np.empty((2, plan.buffer_size)),
            counts[None],
            log_evidence,
            semiring,
        )
        return log_evidence

    def count_chunk(chunk: slice) -> FloatArray:
        counts = np.zeros(entry_count)
        for _, plan, cases, case_slice in _iterate_case_groups(junction_tree, codes, chunk):
            weights = case_weights[case_slice]
            log_evidence = count_cases(plan, cases, weights, counts, None)

            underflowed = np.flatnonzero(log_evidence == UNDERFLOW)
            if len(underflowed):
                log_counts = np.full(entry_count, -np.inf)
                log_evidence[underflowed] = count_cases(
                    plan, cases[underflowed], weights[underflowed], log_counts, len(plan.buckets)
                )
                counts += np.exp(log_counts)
            log_probabilities[case_slice] = log_evidence
        return counts

    total_counts = np.zeros(entry_count)
    for fraction, chunk_counts in _map_chunks(count_chunk, junction_tree, len(case_weights)):
        total_counts += sum(chunk_counts)
        yield Progress(fraction)
    return total_counts, log_probabilities


def impute_missing_states_task(
    flat_network: FlatNetwork, codes: StateCodes, rng: np.random.Generator | None = None
) -> Task[StateCodes]:
    """Return a copy of `codes`, of shape (variables, cases), with the missing values (-1) imputed.

    With `rng`, each case's missing values are sampled from their joint posterior, and those of an
    impossible case are set to state 0. Without it, they take their most probable joint states, and
    those of an impossible case remain missing.
    """
    junction_tree = JunctionTree(flat_network.graph, limits.MAX_INFERENCE_BYTES)
    imputed_codes = codes.copy()
    incomplete_indices = np.flatnonzero(codes.min(axis=0, initial=0) < 0)
    incomplete_codes = codes.take(incomplete_indices, axis=1)
    seed = 0 if rng is None else int(rng.integers(2**62))

    def impute_chunk(chunk: slice) -> None:
        chunk_rng = np.random.default_rng([seed, chunk.start])
        for group in _iterate_case_groups(junction_tree, incomplete_codes, chunk):
            cases = group.cases
            if rng is None:
                _impute_group(flat_network, group, uniforms=np.empty((0, 0)), semiring=0)
            else:
                uniforms = chunk_rng.random(cases.shape)
                if not _impute_group(flat_network, group, uniforms, None):
                    _impute_group(flat_network, group, uniforms, len(group.plan.buckets))
                cases = np.maximum(cases, 0)
            imputed_codes[:, incomplete_indices[group.case_slice]] = cases.T

    for fraction, _ in _map_chunks(impute_chunk, junction_tree, len(incomplete_indices)):
        yield Progress(fraction)
    return imputed_codes


def _impute_group(
    flat_network: FlatNetwork, group: _CaseGroup, uniforms: FloatArray, semiring: Semiring
) -> bool:
    """Run `impute_states` on `group.cases`, in place. Return False on underflow."""
    plan = group.plan
    return impute_states(
        plan.buckets,
        plan.links,
        plan.offset_maps,
        flat_network.cpts if semiring is None else flat_network.log_cpts,
        flat_network.min_positive_entries,
        flat_network.graph.state_offsets,
        group.tree.get_kernel_arrays(),
        group.cases,
        _NO_LIKELIHOODS,
        uniforms,
        np.empty(plan.buffer_size),
        semiring,
    )


def _map_chunks[ResultT](
    function: Callable[[slice], ResultT], junction_tree: JunctionTree, case_count: int
) -> Iterator[tuple[float, list[ResultT]]]:
    """Apply `function` to each chunk of cases, and yield each round's progress and results.

    The chunks do not depend on the number of cores, so neither does the order of any sum.
    """
    variable_count = len(junction_tree.graph.cardinalities)
    case_cost = min(junction_tree.cell_count, _MAX_TREE_COST) + _COST_PER_VARIABLE * variable_count
    max_size = int(_MAX_CHUNK_COST / case_cost)
    balanced_size = max(math.ceil(case_count / _CHUNKS_PER_ROUND), _MIN_BALANCED_CHUNK_SIZE)
    chunk_size = max(1, min(max_size, balanced_size))
    chunks = [
        slice(start, min(start + chunk_size, case_count))
        for start in range(0, case_count, chunk_size)
    ]

    for index in range(0, len(chunks), _CHUNKS_PER_ROUND):
        results = map_parallel(function, chunks[index : index + _CHUNKS_PER_ROUND])
        yield index / len(chunks), results


def _iterate_case_groups(
    junction_tree: JunctionTree, codes: StateCodes, chunk: slice
) -> Iterator[_CaseGroup]:
    """Yield the chunk with the full plan if that is cheap, or else each case with a reduced one."""
    cases = np.ascontiguousarray(codes[:, chunk].T, np.int64)
    is_cheap = junction_tree.cell_count <= junction_tree.planning_cost
    if junction_tree.bucket_tree and junction_tree.plan and is_cheap:
        yield _CaseGroup(junction_tree.bucket_tree, junction_tree.plan, cases, chunk)
        return

    for index, states in enumerate(cases):
        tree = junction_tree.require_within_memory(junction_tree.build_tree_for_evidence(states))
        plan = build_propagation_plan(junction_tree.graph, tree, np.maximum(states, 0))
        case_index = chunk.start + index
        yield _CaseGroup(tree, plan, cases[index : index + 1], slice(case_index, case_index + 1))
