"""Exact inference in a pairwise conditional random field of any structure, by junction tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnstudio.core.inference.evidence_arrays import VIRTUAL_EVIDENCE
from bnstudio.core.inference.exact import propagation_kernels
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.plan import build_propagation_plan
from bnstudio.core.model.flat_network import FlatGraph, FlatNetwork
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray, IntArray, compute_offsets

type OutputLink = tuple[int, int]
"""The indices of two outputs that share a pairwise potential."""

# Relative to the largest score. A much lower one would underflow to 0, and rule its state out.
_MIN_LOG_POTENTIAL = -600.0


class CRFExpectations(NamedTuple):
    """The partition functions and marginals of a batch of cases.

    Attributes
    ----------
    log_partitions
        log Z of each case.
    marginals
        Each case's marginals times its weight, with the shape of the unary scores.
    pair_marginals
        The weighted sum over the cases of each link's marginals, laid out as the pair scores.
    """

    log_partitions: FloatArray
    marginals: FloatArray
    pair_marginals: FloatArray


class _EncodedBatch(NamedTuple):
    """A batch of cases as a network with evidence. `log_scales` must be added to each log Z."""

    network: FlatNetwork
    likelihoods: FloatArray
    states: IntArray
    log_scales: FloatArray


class GeneralCRF:
    """The compiled structure of a pairwise CRF over discrete outputs y.

        p(y) = exp(Σ unary score of y[i] + Σ pair score of (y[i], y[j]) over the links) / Z

    `unary_scores` has shape (cases, total states), with output i in the columns from
    `state_offsets[i]`. `pair_scores` is shared by all cases, and has the flattened matrix of link k
    from `pair_offsets[k]`. A score of -inf rules a state out.

    The junction tree sees a Bayesian network. An output is a root node with its unary potentials as
    virtual evidence. A link is a child of its two outputs, with one state and its pairwise
    potentials as its CPT.
    """

    def __init__(self, state_counts: Sequence[int], links: Sequence[OutputLink]) -> None:
        self._output_count = len(state_counts)
        output_families = [[output] for output in range(self._output_count)]
        link_families = [[*link, node] for node, link in enumerate(links, self._output_count)]
        families = output_families + link_families
        cardinalities = np.array([*state_counts] + [1] * len(links))
        cpt_sizes = [int(cardinalities[family].prod()) for family in families]

        self.state_offsets = compute_offsets(list(state_counts))
        self.pair_offsets = compute_offsets(cpt_sizes[self._output_count :])
        self._graph = FlatGraph(
            cardinalities=cardinalities,
            family_members=np.concatenate(families),
            family_offsets=compute_offsets([len(family) for family in families]),
            cpt_offsets=compute_offsets(cpt_sizes),
            state_offsets=compute_offsets(cardinalities),
            topological_order=np.arange(len(families)),
        )

        junction_tree = JunctionTree(self._graph, limits.MAX_INFERENCE_BYTES)
        self._tree = junction_tree.require_within_memory(junction_tree.bucket_tree)
        self._plan = build_propagation_plan(self._graph, self._tree, np.zeros_like(cardinalities))

    def compute_expectations(
        self, unary_scores: FloatArray, pair_scores: FloatArray, case_weights: FloatArray
    ) -> CRFExpectations:
        """Return log Z and the weighted marginals of each case, by sum-product propagation."""
        batch = self._encode_batch(unary_scores, pair_scores)
        network = batch.network
        plan = self._plan
        counts = np.zeros((len(unary_scores), len(network.cpts)))
        log_evidence = np.empty(len(unary_scores))

        def accumulate_counts(cpts: FloatArray, semiring: propagation_kernels.Semiring) -> None:
            propagation_kernels.accumulate_expected_counts(
                plan.buckets,
                plan.links,
                plan.offset_maps,
                cpts[None],
                network.min_positive_entries,
                self._graph.state_offsets,
                batch.states,
                batch.likelihoods,
                case_weights,
                np.empty((2, plan.buffer_size)),
                counts,
                log_evidence,
                semiring,
            )

        accumulate_counts(network.cpts, None)
        if propagation_kernels.UNDERFLOW in log_evidence:
            # Repeat the propagation in log space, where no bucket maximises.
            counts[:] = -np.inf
            accumulate_counts(network.log_cpts, len(plan.buckets))
            counts = np.exp(counts)

        total_state_count = self.state_offsets[-1]
        return CRFExpectations(
            log_partitions=log_evidence + batch.log_scales,
            marginals=counts[:, :total_state_count],
            pair_marginals=counts[:, total_state_count:].sum(axis=0),
        )

    def find_map_states(self, unary_scores: FloatArray, pair_scores: FloatArray) -> IntArray:
        """Return the most probable joint state of each case, with shape (cases, outputs)."""
        batch = self._encode_batch(unary_scores, pair_scores)
        plan = self._plan
        tree = self._tree
        no_random_numbers = np.empty((0, 0))  # The kernel then maximises instead of sampling.
        first_maximising_bucket = 0
        propagation_kernels.impute_states(
            plan.buckets,
            plan.links,
            plan.offset_maps,
            batch.network.log_cpts,
            batch.network.min_positive_entries,
            self._graph.state_offsets,
            (tree.elimination_order, tree.scopes, tree.scope_lengths, tree.cardinalities),
            batch.states,
            batch.likelihoods,
            no_random_numbers,
            np.empty(plan.buffer_size),
            first_maximising_bucket,
        )
        return batch.states[:, : self._output_count]

    def _encode_batch(self, unary_scores: FloatArray, pair_scores: FloatArray) -> _EncodedBatch:
        likelihoods, unary_log_scales = _compute_potentials(unary_scores, self.state_offsets)
        pair_potentials, pair_log_scale = _compute_potentials(pair_scores[None], self.pair_offsets)
        root_cpts = np.ones(self.state_offsets[-1])
        network = FlatNetwork(self._graph, np.append(root_cpts, pair_potentials))

        # Each link node is observed in its only state, 0.
        states = np.zeros((len(unary_scores), len(self._graph.cardinalities)), np.int64)
        states[:, : self._output_count] = VIRTUAL_EVIDENCE
        return _EncodedBatch(network, likelihoods, states, unary_log_scales + pair_log_scale)


def _compute_potentials(scores: FloatArray, offsets: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return exp(scores), rescaled, and the logarithm of the factor removed from each row.

    `offsets` divides each row into segments, and each segment is scaled to a maximum of 1.
    """
    maxima = np.maximum.reduceat(scores, offsets[:-1], axis=1)
    shifted_scores = scores - np.repeat(maxima, np.diff(offsets), axis=1)
    clipped_scores = np.maximum(shifted_scores, _MIN_LOG_POTENTIAL)
    log_potentials = np.where(shifted_scores > -np.inf, clipped_scores, -np.inf)
    return np.exp(log_potentials), maxima.sum(axis=1)
