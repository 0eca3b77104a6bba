"""Decomposable scores of graphs on complete discrete data, and the constraints on a search."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import CycleError, ModelError
from bnstudio.core.learning.options import ScoreName, SearchOptions
from bnstudio.core.learning.structure import score_kernels
from bnstudio.core.learning.structure.cpdag import AdjacencyMatrix, compute_reachability
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import BoolArray, FloatArray, IntArray, compute_offsets

type ParentIndices = tuple[int, ...]

BAYESIAN_SCORES = ("bdeu", "k2")
"""The scores that are marginal likelihoods. The others are penalised likelihoods."""

_MAX_CACHED_GAINS = 30_000_000


class ScoreParameters(NamedTuple):
    """A kind of score from `score_kernels`, with its penalty or equivalent sample size."""

    kind: int
    hyperparameter: float


_LOG_LIKELIHOOD = ScoreParameters(score_kernels.PENALISED_LIKELIHOOD, 0.0)


@dataclass(frozen=True)
class StructureConstraints:
    """The constraints on a graph, and its prior. Each matrix is indexed by [parent, child]."""

    allowed_arcs: AdjacencyMatrix
    required_arcs: AdjacencyMatrix
    arc_log_prior: FloatArray
    max_parents: int

    @classmethod
    def from_options(
        cls, network: Network, options: SearchOptions, tiers: Mapping[str, int]
    ) -> StructureConstraints:
        """Build the constraints that `options`, `tiers` and the nodes of `network` imply.

        No arc may lead into an earlier tier, or from a continuous node to a discrete one. A locked
        node keeps its parents.
        """
        names = list(network)
        current_arcs = build_adjacency_matrix(network, network.arcs)
        self_loops = np.eye(len(names), dtype=np.bool_)
        forbidden = build_adjacency_matrix(network, options.forbidden)
        required = build_adjacency_matrix(network, options.required)
        allowed = ~(self_loops | _find_tier_violations(names, tiers) | forbidden)

        is_continuous = np.array([node.is_continuous for node in network.nodes])
        allowed &= ~is_continuous[:, None] | is_continuous

        is_locked = [node.is_locked for node in network.nodes]
        allowed[:, is_locked] = current_arcs[:, is_locked]
        required[:, is_locked] |= current_arcs[:, is_locked]
        _check_required_arcs(names, required, allowed)

        log_prior = np.where(current_arcs, options.favour, -options.favour) - options.arc_penalty
        return cls(allowed, required, log_prior, options.max_parents or len(names))


def _find_tier_violations(names: list[str], tiers: Mapping[str, int]) -> AdjacencyMatrix:
    """Return the arcs that lead into an earlier tier. Tier 0 means no tier."""
    node_tiers = np.array([tiers.get(name, 0) for name in names])
    used_tiers = np.unique(node_tiers[node_tiers > 0])
    if len(used_tiers) == 1:
        # A single tier would forbid nothing, so the other nodes form a tier after or before it.
        node_tiers[node_tiers == 0] = 2 if used_tiers[0] == 1 else 1
    return (node_tiers[:, None] > node_tiers) & (node_tiers > 0)


def _check_required_arcs(
    names: list[str], required: AdjacencyMatrix, allowed: AdjacencyMatrix
) -> None:
    """Raise an error if a required arc is not allowed, or the required arcs form a cycle."""
    conflicts = np.argwhere(required & ~allowed)
    if len(conflicts):
        parent, child = conflicts[0]
        raise ModelError(
            f"The arc from {names[parent]!r} to {names[child]!r} is required, but the tiers, "
            "the forbidden arcs, a lock or a continuous parent rule it out."
        )

    cycle_indices = np.flatnonzero(compute_reachability(required).diagonal())
    if len(cycle_indices):
        raise CycleError([names[index] for index in (*cycle_indices, cycle_indices[0])])


def build_adjacency_matrix(network: Network, pairs: tuple[tuple[str, str], ...]) -> AdjacencyMatrix:
    """Return the matrix of the (parent, child) `pairs`, in the node order of `network`."""
    node_indices = {name: index for index, name in enumerate(network)}
    arcs = np.zeros((len(node_indices), len(node_indices)), np.bool_)
    for parent, child in pairs:
        # Looking a name up in the network gives a clear error if there is no such node.
        arcs[node_indices[network[parent].name], node_indices[network[child].name]] = True
    return arcs


def get_parent_indices(arcs: AdjacencyMatrix, child: int) -> ParentIndices:
    """Return the parents of `child` in ascending order."""
    return tuple(arcs[:, child].nonzero()[0].tolist())


def compute_score_penalties(score: ScoreName, sample_size: float) -> tuple[float, float]:
    """Return a penalised likelihood's penalty for each free parameter, and for each arc.

    BIC penalises large CPTs too much, and admits spurious arcs between binary variables. The light
    BIC moves most of the penalty from the parameters to the arcs. `BAYESIAN_SCORES` get BIC's.
    """
    log_sample_size = max(math.log(sample_size), 0)
    if score == "aic":
        return 1.0, 0.0
    if score == "light-bic":
        return log_sample_size / 6, log_sample_size * 3 / 4
    return log_sample_size / 2, 0.0


class StructureScorer:
    """A scorer of families and graphs on a complete dataset, with a cache. Higher is better.

    Each case's weight is multiplied by `weight_scale`, which is 1 / n if the dataset holds n
    imputations of every case.

    Attributes
    ----------
    tolerance
        The difference below which two scores count as equal, so that rounding errors do not
        decide ties.
    """

    def __init__(
        self,
        dataset: EncodedDataset,
        cardinalities: IntArray,
        options: SearchOptions,
        constraints: StructureConstraints,
        weight_scale: float = 1,
    ) -> None:
        self.cardinalities = cardinalities
        self.constraints = constraints
        self.total_weight = dataset.total_weight * weight_scale
        self.row_count = len(dataset)
        self.tolerance = 1e-10 * (self.total_weight + 100)

        if dataset.weights is None:
            weights = np.empty(0)
            bit_sets = _build_state_bit_sets(dataset, cardinalities)
        else:
            weights = dataset.weights
            bit_sets = np.empty((0, 0), np.uint64)
        state_offsets = compute_offsets(cardinalities)
        self._kernel_arguments = (dataset.codes, weights, bit_sets, state_offsets, cardinalities)

        self._weight_scale = float(weight_scale)
        self._equivalent_sample_size = options.equivalent_sample_size
        self._set_score(options.score)

    def with_score(self, score: ScoreName) -> StructureScorer:
        """Return a scorer that uses `score` on the same dataset and constraints."""
        scorer = copy.copy(self)
        scorer._set_score(score)
        return scorer

    def score_family(self, child: int, parents: ParentIndices) -> tuple[float, FloatArray]:
        """Return a family's score, and the gain from adding or removing each variable as a parent.

        Both include the structure prior. The gains have the shape (variables,), and are -inf where
        the constraints forbid the change. `parents` must be in ascending order.
        """
        cached = self._cache.get((child, parents))
        if cached is not None:
            return cached

        constraints = self.constraints
        can_add_parent = len(parents) < constraints.max_parents
        candidate_mask = constraints.allowed_arcs[:, child] & can_add_parent
        scores = self._score_neighbouring_families(
            child, parents, candidate_mask, self._score_parameters
        )

        parent_list = list(parents)
        prior_gains = constraints.arc_log_prior[:, child] - self._arc_penalty
        score = float(scores[child] + prior_gains[parent_list].sum())
        prior_gains[parent_list] *= -1
        gains = scores - scores[child] + prior_gains
        gains[constraints.required_arcs[:, child]] = -np.inf
        gains[child] = -np.inf

        if len(self._cache) * len(gains) > _MAX_CACHED_GAINS:
            self._cache.clear()
        self._cache[child, parents] = (score, gains)
        return score, gains

    def score_graph(self, arcs: AdjacencyMatrix) -> float:
        """Return the score of `arcs`, including the structure prior."""
        return sum(
            self.score_family(child, get_parent_indices(arcs, child))[0]
            for child in range(len(arcs))
        )

    def score_graph_without_prior(self, arcs: AdjacencyMatrix) -> float:
        """Return the score of `arcs` on the data alone."""
        no_candidates = np.zeros(len(arcs), np.bool_)
        family_scores = []
        for child in range(len(arcs)):
            scores = self._score_neighbouring_families(
                child, get_parent_indices(arcs, child), no_candidates, self._score_parameters
            )
            family_scores.append(scores[child])
        return float(sum(family_scores) - self._arc_penalty * arcs.sum())

    def compute_log_likelihood_gains(
        self, child: int, parents: ParentIndices, candidate_mask: BoolArray
    ) -> FloatArray:
        """Return the gain in log-likelihood from adding each candidate to `parents`."""
        scores = self._score_neighbouring_families(child, parents, candidate_mask, _LOG_LIKELIHOOD)
        return np.array(scores - scores[child])

    def count_degrees_of_freedom(self, child: int, parents: ParentIndices) -> FloatArray:
        """Return the number of free parameters that each variable would add as a further parent.

        The count is infinite for a variable that cannot be a parent of `child`.
        """
        return np.array(
            (self.cardinalities[child] - 1.0)
            * (self.cardinalities - 1)
            * self._count_configurations(parents)
        )

    def _set_score(self, score: ScoreName) -> None:
        self.score_name = score
        parameter_penalty, self._arc_penalty = compute_score_penalties(score, self.total_weight)
        if score == "bdeu":
            parameters = ScoreParameters(score_kernels.BDEU, self._equivalent_sample_size)
        elif score == "k2":
            parameters = ScoreParameters(score_kernels.K2, 0.0)
        else:
            parameters = ScoreParameters(score_kernels.PENALISED_LIKELIHOOD, parameter_penalty)
        self._score_parameters = parameters
        self._cache: dict[tuple[int, ParentIndices], tuple[float, FloatArray]] = {}

    def _count_configurations(self, variables: ParentIndices) -> int:
        cardinalities: list[int] = self.cardinalities[list(variables)].tolist()
        return math.prod(cardinalities)

    def _score_neighbouring_families(
        self,
        child: int,
        parents: ParentIndices,
        candidate_mask: BoolArray,
        score_parameters: ScoreParameters,
    ) -> FloatArray:
        """Return the scores that `score_kernels.score_neighbouring_families` describes."""
        family = np.array([*parents, child], np.int64)
        return score_kernels.score_neighbouring_families(
            *self._kernel_arguments, family, candidate_mask, *score_parameters, self._weight_scale
        )


def _build_state_bit_sets(
    dataset: EncodedDataset, cardinalities: IntArray
) -> score_kernels.BitSets:
    """Return the set of cases for each state of each variable, with the shape (states, words)."""
    word_count = math.ceil(len(dataset) / 64)
    bit_sets = np.zeros((cardinalities.sum(), word_count * 8), np.uint8)
    state_offset = 0
    for codes, cardinality in zip(dataset.codes, cardinalities.tolist(), strict=True):
        for state in range(cardinality):
            packed_bits = np.packbits(codes == state)
            bit_sets[state_offset + state, : len(packed_bits)] = packed_bits
        state_offset += cardinality
    return bit_sets.view(np.uint64)
