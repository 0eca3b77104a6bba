"""Exact queries for one set of CPTs, each run with the cheapest propagation plan.

There are three kinds of plan. The *full* plan covers the whole network and serves any evidence.
After several queries it may be replaced by its *compressed* form, which skips impossible cells.
A *reduced* plan omits the observed variables, and is built for a single query.

A query runs in linear space, and is repeated in log space if that might underflow.
"""

import math
import threading
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.exact.bucket_tree import BucketTree
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.plan import PropagationPlan, build_propagation_plan
from bnstudio.core.inference.exact.propagation_kernels import (
    UNDERFLOW,
    Semiring,
    accumulate_expected_counts,
    accumulate_gradient,
    propagate_evidence,
)
from bnstudio.core.inference.exact.zero_compression import BoundPlan, compress_plan
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.utils.array_types import FloatArray, IntArray
lazy from bnstudio.core.utils.parallel import CORE_COUNT, map_parallel

# Costs are in cells propagated. These figures come from benchmarks/exact.py.
_COST_PER_COMPRESSED_OFFSET = 0.8  # The cost of one offset of a compressed plan.
_MIN_COST_PER_THREAD = 1_000_000  # The minimum cost of the cases that one thread is given.

_QUERIES_BEFORE_COMPRESSION = 8
# Compressing a large tree causes a noticeable delay, so it waits for many times more queries.
_LARGE_TREE_CELL_COUNT = 5e6
_LARGE_TREE_QUERY_FACTOR = 50
_MAX_COMPRESSED_COST_RATIO = 0.9  # Relative to the cost of the uncompressed plan.
_COMPRESSION_BYTES_PER_OFFSET = 24

_MAX_GRADIENT = 1e150


class MessageBuffers(NamedTuple):
    """One thread's messages. `plan` defines the two buffers, and `message_passing` the scales."""

    upward: FloatArray
    downward: FloatArray
    scales: FloatArray


class ExactSolver:
    """Exact inference for the CPTs of `flat_network`, on a junction tree of its graph.

    Any number of threads may use one solver at once. A query raises `LimitError` if no suitable
    plan fits in the tree's memory limit. Log P(evidence) is -inf if the evidence is impossible.
    """

    def __init__(self, flat_network: FlatNetwork, junction_tree: JunctionTree) -> None:
        self.flat_network = flat_network
        self.junction_tree = junction_tree
        self._state_count = int(flat_network.graph.state_offsets[-1])
        self._thread_local = threading.local()

        self._full_plan: BoundPlan | None = None
        self._full_plan_cost = math.inf
        if junction_tree.plan is not None:
            self._full_plan = self._bind_cpts(junction_tree.plan)
            self._full_plan_cost = junction_tree.cell_count
        # A full plan that costs no more than this is used without considering a reduced one.
        self._reduction_threshold = 2 * junction_tree.planning_cost

        self._queries_until_compression = _QUERIES_BEFORE_COMPRESSION
        if junction_tree.cell_count >= _LARGE_TREE_CELL_COUNT:
            self._queries_until_compression *= _LARGE_TREE_QUERY_FACTOR

    def compute_marginals(self, evidence: EvidenceArrays) -> tuple[FloatArray, float]:
        """Return the posterior marginals, of shape (states,), and log P(evidence).

        The marginals are undefined if the evidence is impossible.
        """
        marginals = np.empty((1, self._state_count))
        log_evidence = np.empty(1)
        self._solve_case(evidence, marginals, log_evidence)
        return marginals[0], log_evidence.item()

    def compute_log_evidence(self, evidence: EvidenceArrays) -> float:
        """Return log P(evidence), which needs only the collect pass."""
        log_evidence = np.empty(1)
        self._solve_case(evidence, np.empty((0, 0)), log_evidence)
        return log_evidence.item()

    def compute_batch_marginals(self, cases: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the posterior marginals and log P(evidence) of many cases, using several threads.

        `cases` has shape (cases, variables), and holds observed states or `UNOBSERVED`. The results
        have shapes (cases, states) and (cases,). The marginals of an impossible case are NaN.
        """
        case_count = len(cases)
        marginals = np.full((case_count, self._state_count), np.nan)
        log_evidence = np.empty(case_count)
        likelihoods = np.ones(self._state_count)
        self._record_queries(case_count)

        def solve_chunk(chunk: slice) -> None:
            unsolved_indices: Iterable[int] = range(*chunk.indices(case_count))
            if self._full_plan and self._full_plan_cost <= self._reduction_threshold:
                self._run_plan(
                    self._full_plan,
                    cases[chunk],
                    likelihoods,
                    marginals[chunk],
                    log_evidence[chunk],
                )
                unsolved_indices = np.flatnonzero(log_evidence[chunk] == UNDERFLOW) + chunk.start
            for index in unsolved_indices:
                evidence = EvidenceArrays(cases[index], likelihoods)
                case_slice = slice(index, index + 1)
                self._solve_case(evidence, marginals[case_slice], log_evidence[case_slice])

        chunk_size = max(1, math.ceil(case_count / self._choose_thread_count(case_count)))
        chunks = [slice(start, start + chunk_size) for start in range(0, case_count, chunk_size)]
        map_parallel(solve_chunk, chunks)
        return marginals, log_evidence

    def compute_family_marginals(self, evidence: EvidenceArrays) -> tuple[FloatArray, float]:
        """Return P(family configuration | evidence) for each CPT entry, and log P(evidence).

        The probabilities have the shape of `FlatNetwork.cpts`. They are all 0 if the evidence is
        impossible. This query always uses the uncompressed full plan.
        """
        flat_network = self.flat_network
        plan = self.junction_tree.require_plan()
        log_evidence = np.empty(1)

        def compute_posteriors(cpts: FloatArray, zero: float, semiring: Semiring) -> FloatArray:
            posteriors = np.full(len(cpts), zero)
            accumulate_expected_counts(
                plan.buckets,
                plan.links,
                plan.offset_maps,
                cpts[None],
                flat_network.min_positive_entries,
                flat_network.graph.state_offsets,
                evidence.states[None],
                evidence.likelihoods[None],
                np.ones(1),
                np.empty((2, plan.buffer_size)),
                posteriors[None],
                log_evidence,
                semiring,
            )
            return posteriors

        posteriors = compute_posteriors(flat_network.cpts, 0.0, None)
        if log_evidence[0] == UNDERFLOW:
            log_posteriors = compute_posteriors(flat_network.log_cpts, -np.inf, len(plan.buckets))
            posteriors = np.exp(log_posteriors)
        return posteriors, log_evidence.item()

    def compute_log_evidence_gradient(self, evidence: EvidenceArrays) -> tuple[FloatArray, float]:
        """Return d log P(evidence) / d p for each CPT entry p, and log P(evidence).

        The gradient has the shape of `FlatNetwork.cpts`, and is clipped to `_MAX_GRADIENT`. It is
        all 0 if the evidence is impossible.
        """
        flat_network = self.flat_network
        plan = self.junction_tree.plan or self._build_reduced_plan(evidence.states)
        upward, downward, _ = self._get_buffers(plan)
        gradient = np.zeros(len(flat_network.cpts))

        def run_kernel(cpts: FloatArray, semiring: Semiring) -> float:
            return accumulate_gradient(
                plan.buckets,
                plan.links,
                plan.offset_maps,
                cpts,
                flat_network.min_positive_entries,
                flat_network.graph.state_offsets,
                evidence.states,
                evidence.likelihoods,
                upward,
                downward,
                gradient,
                semiring,
            )

        log_evidence = run_kernel(flat_network.cpts, None)
        if log_evidence != UNDERFLOW and gradient.sum() < _MAX_GRADIENT:
            return gradient, log_evidence

        gradient[:] = -np.inf
        log_evidence = run_kernel(flat_network.log_cpts, len(plan.buckets))
        log_gradient = np.minimum(gradient, np.log(_MAX_GRADIENT))
        return np.exp(log_gradient), log_evidence

    def collect_log_messages(
        self, plan: PropagationPlan, evidence: EvidenceArrays, first_maximising_bucket: int
    ) -> tuple[float, MessageBuffers]:
        """Run a collect pass in log space that sums over some buckets and maximises over the rest.

        Returns the maximum of log P(states of the maximising buckets, evidence), and this thread's
        buffers, which its next query overwrites.
        """
        log_probability = np.empty(1)
        self._run_plan(
            self._bind_log_cpts(plan),
            evidence.states[None],
            evidence.likelihoods,
            np.empty((0, 0)),
            log_probability,
            first_maximising_bucket,
        )
        return log_probability.item(), self._get_buffers(plan)

    def _solve_case(
        self, evidence: EvidenceArrays, marginals: FloatArray, log_evidence: FloatArray
    ) -> None:
        """Fill `log_evidence`, of shape (1,), and `marginals`, which has one row or none."""
        states = evidence.states
        cases = states[None]
        bound_plan = self._select_plan(states)
        self._run_plan(bound_plan, cases, evidence.likelihoods, marginals, log_evidence)
        if log_evidence[0] == UNDERFLOW:
            plan = self._build_reduced_plan(states)
            log_plan = self._bind_log_cpts(plan)
            self._run_plan(
                log_plan, cases, evidence.likelihoods, marginals, log_evidence, len(plan.buckets)
            )

    def _select_plan(self, states: IntArray) -> BoundPlan:
        """Return the full plan, unless building and running a reduced one costs less."""
        if self._full_plan and self._full_plan_cost <= self._reduction_threshold:
            return self._full_plan

        self._record_queries(1)
        junction_tree = self.junction_tree
        tree = junction_tree.build_tree_for_evidence(states, self._full_plan_cost)
        if self._full_plan:
            if tree is None or tree.required_bytes > junction_tree.memory_limit:
                return self._full_plan
            if tree.cell_counts.sum() + junction_tree.planning_cost > self._full_plan_cost:
                return self._full_plan
        return self._bind_cpts(self._build_plan(tree, states))

    def _build_reduced_plan(self, states: IntArray) -> PropagationPlan:
        return self._build_plan(self.junction_tree.build_tree_for_evidence(states), states)

    def _build_plan(self, tree: BucketTree | None, states: IntArray) -> PropagationPlan:
        """Build the plan of a tree that was reduced by the observed `states`."""
        tree = self.junction_tree.require_within_memory(tree)
        return build_propagation_plan(self.flat_network.graph, tree, np.maximum(states, 0))

    def _bind_cpts(self, plan: PropagationPlan) -> BoundPlan:
        return BoundPlan(plan, self.flat_network.cpts, self.flat_network.min_positive_entries)

    def _bind_log_cpts(self, plan: PropagationPlan) -> BoundPlan:
        return BoundPlan(plan, self.flat_network.log_cpts, self.flat_network.min_positive_entries)

    def _choose_thread_count(self, case_count: int) -> int:
        """Return a thread count for which all the threads' buffers fit in the memory limit."""
        tree = self.junction_tree.bucket_tree
        bytes_per_thread = tree.required_bytes if tree else math.inf
        limit_by_cost = case_count * self._full_plan_cost / _MIN_COST_PER_THREAD
        limit_by_memory = self.junction_tree.memory_limit / (bytes_per_thread + 1)
        return max(1, int(min(CORE_COUNT, limit_by_cost, limit_by_memory)))

    def _record_queries(self, query_count: int) -> None:
        """Count queries, and try compression once, when enough of them have used these CPTs.

        Compression costs as much as several queries, so it does not pay for short-lived CPTs.
        """
        was_pending = self._queries_until_compression > 0
        self._queries_until_compression -= query_count
        if was_pending and self._queries_until_compression <= 0:
            self._compress_full_plan()

    def _compress_full_plan(self) -> None:
        """Replace the full plan by its compressed form, if that is faster and fits in memory."""
        flat_network = self.flat_network
        junction_tree = self.junction_tree
        plan = junction_tree.plan
        if plan is None or flat_network.cpts.all():
            return
        assert junction_tree.bucket_tree is not None

        # Max-product without evidence leaves -inf in exactly the impossible message entries.
        no_evidence = EvidenceArrays.create_empty(flat_network.graph)
        self._run_plan(
            self._bind_log_cpts(plan),
            no_evidence.states[None],
            no_evidence.likelihoods,
            marginals=np.empty((1, self._state_count)),
            log_evidence=np.empty(1),
            semiring=0,
        )
        upward, downward, _ = self._get_buffers(plan)

        free_bytes = junction_tree.memory_limit - junction_tree.bucket_tree.required_bytes
        max_offset_count = min(
            _MAX_COMPRESSED_COST_RATIO * junction_tree.cell_count / _COST_PER_COMPRESSED_OFFSET,
            free_bytes / _COMPRESSION_BYTES_PER_OFFSET,
        )
        compressed = compress_plan(flat_network, plan, upward, downward, max_offset_count)
        if compressed is not None:
            self._full_plan = compressed
            self._full_plan_cost = len(compressed.plan.offset_maps) * _COST_PER_COMPRESSED_OFFSET

    def _run_plan(
        self,
        bound_plan: BoundPlan,
        cases: IntArray,
        likelihoods: FloatArray,
        marginals: FloatArray,
        log_evidence: FloatArray,
        semiring: Semiring = None,
    ) -> None:
        """Call `propagate_evidence` with this thread's buffers."""
        plan, cpts, cpt_minima = bound_plan
        upward, downward, scales = self._get_buffers(plan)
        propagate_evidence(
            plan.buckets,
            plan.links,
            plan.offset_maps,
            cpts,
            cpt_minima,
            self.flat_network.graph.state_offsets,
            cases,
            likelihoods,
            upward,
            downward,
            scales,
            marginals,
            log_evidence,
            semiring,
        )

    def _get_buffers(self, plan: PropagationPlan) -> MessageBuffers:
        """Return this thread's buffers, which are reallocated only if too small for `plan`."""
        buffers: MessageBuffers | None = getattr(self._thread_local, "buffers", None)
        if buffers is None or len(buffers.upward) < plan.buffer_size:
            buffers = MessageBuffers(
                np.empty(plan.buffer_size), np.empty(plan.buffer_size), np.empty(len(plan.buckets))
            )
            self._thread_local.buffers = buffers
        return buffers
