"""Structure learning by any of the methods: directly on complete data, else by structural EM."""

from collections.abc import Collection, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bnstudio.core.data.encoding import EncodedDataset
from bnstudio.core.errors import BnError
from bnstudio.core.inference.exact.batch import impute_missing_states_task
from bnstudio.core.learning.options import FitOptions, SearchOptions
from bnstudio.core.learning.parameters.discrete_em import FitResult, fit_discrete_network_task
from bnstudio.core.learning.parameters.hybrid_em import HybridEM
from bnstudio.core.learning.structure.cpdag import (
    AdjacencyMatrix,
    apply_meek_rules,
    compute_reachability,
    find_compelled_arcs,
)
from bnstudio.core.learning.structure.hill_climbing import (
    MAX_NON_IMPROVING_MOVES,
    run_hill_climbing_task,
)
from bnstudio.core.learning.structure.order_search import run_order_search_task
from bnstudio.core.learning.structure.pc import run_pc_stable_task
from bnstudio.core.learning.structure.scores import (
    BAYESIAN_SCORES,
    StructureConstraints,
    StructureScorer,
    build_adjacency_matrix,
    compute_score_penalties,
)
from bnstudio.core.learning.structure.tree_search import build_naive_bayes_graph, with_chow_liu_tree
from bnstudio.core.model import unreviewed_rows
from bnstudio.core.model.definitions.base import FamilyDomains
from bnstudio.core.model.definitions.registry import create_default_definition
from bnstudio.core.model.flat_network import flatten_network
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.options import replace_options
from bnstudio.core.utils.tasks import Progress, Task, map_progress, scale_progress

type Arc = tuple[str, str]

_MIN_TOTAL_WEIGHT = 2

# Structural EM.
_MAX_ROUNDS = 12
_ORDER_SEARCH_ROUND = 2
_MIN_SEARCH_EFFORT = 0.3
_ROUND_EM_ITERATIONS = 25
_ROUND_EM_TOLERANCE = 1e-4
_TARGET_IMPUTED_ROW_COUNT = 40_000
_MAX_IMPUTATIONS = 40


@dataclass(frozen=True)
class StructureResult:
    """The result of structure learning.

    Attributes
    ----------
    network
        The learned graph, with fitted parameters.
    score
        The graph's score on the data, without the structure prior. Higher is better.
    undirected
        The arcs whose direction neither the data nor the constraints determine.
    confidence
        For each arc, the fraction of bootstrap resamples in which its two nodes are adjacent.
        Empty if there was no bootstrap.
    warnings
        Assumptions made in reading the data, and reasons to doubt the result.
    """

    network: Network
    score: float
    undirected: frozenset[Arc]
    confidence: Mapping[Arc, float]
    warnings: tuple[str, ...]

    @property
    def arcs(self) -> tuple[Arc, ...]:
        """The learned arcs, as (parent, child) pairs."""
        return self.network.arcs

    def describe_arc(self, arc: Arc) -> str:
        """Return a note on the confidence and direction of `arc`, which may be empty."""
        notes = []
        if arc in self.confidence:
            notes.append(f"in {self.confidence[arc]:.0%} of resamples")
        if arc in self.undirected:
            notes.append("direction not settled")
        return ", ".join(notes)


class _ScoredGraph(NamedTuple):
    arcs: AdjacencyMatrix
    score: float
    fit: FitResult


class _Round(NamedTuple):
    """A round of structural EM. `objective` is the penalised likelihood plus the log prior."""

    objective: float
    arcs: AdjacencyMatrix
    fit: FitResult
    scorer: StructureScorer


def with_arcs(network: Network, arcs: Iterable[Arc]) -> Network:
    """Return `network` with exactly `arcs`. A node whose parents change gets default parameters."""
    parents_by_child: dict[str, list[str]] = {name: [] for name in network}
    for parent, child in arcs:
        parents_by_child[child].append(parent)

    nodes = []
    for node in network.nodes:
        parents = tuple(parents_by_child[node.name])
        if set(parents) == set(node.parents):
            nodes.append(node)
        else:
            nodes.append(_with_parents(network, node, parents))
    return network.with_nodes(*nodes)


def _with_parents(network: Network, node: Node, parents: tuple[str, ...]) -> Node:
    cpt_shape = [len(network[name].states) or 1 for name in (*parents, node.name)]
    limits.check_cpt_shape(node.name, cpt_shape)

    family = FamilyDomains(tuple(network[name].domain for name in parents), node.domain)
    is_unreviewed = node.unreviewed_mask or node.is_continuous
    return replace(
        node,
        parents=parents,
        definition=create_default_definition(family),
        arc_notes={parent: note for parent, note in node.arc_notes.items() if parent in parents},
        unreviewed_mask=unreviewed_rows.ALL if is_unreviewed else unreviewed_rows.NONE,
    )


def fit_network_task(
    network: Network,
    dataset: EncodedDataset,
    options: FitOptions,
    *,
    smooth_by_default: bool = False,
    placeholder_nodes: Collection[str] = (),
) -> Task[FitResult]:
    """Estimate the parameters of a lowered network. `CPTEstimator` describes the keywords."""
    if network.is_temporal or network.has_continuous_nodes:
        return HybridEM(network, dataset, options, smooth_by_default=smooth_by_default).fit_task()
    return fit_discrete_network_task(
        network,
        dataset,
        options,
        smooth_by_default=smooth_by_default,
        placeholder_nodes=placeholder_nodes,
    )


def fit_learned_structure_task(
    network: Network, original_network: Network, dataset: EncodedDataset, options: FitOptions
) -> Task[FitResult]:
    """Estimate the parameters of a learned graph, with smoothing by default.

    A node's CPT serves as a prior only if the node has the same parents in `original_network`.
    """
    changed_names = {
        node.name
        for node in network.nodes
        if node.name not in original_network
        or set(node.parents) != set(original_network[node.name].parents)
    }
    return fit_network_task(
        network, dataset, options, smooth_by_default=True, placeholder_nodes=changed_names
    )


def count_free_parameters(network: Network) -> int:
    """Return the number of free parameters of a lowered network, including its locked nodes."""
    parameter_count = 0
    for node in network.node_variants:
        if node.states:
            parameter_count += len(node.cpt.rows) * (len(node.states) - 1)
        elif node.gaussian.learnable_parameters == "all":
            parameter_count += node.gaussian.rows.size
        elif node.gaussian.learnable_parameters == "variance":
            parameter_count += len(node.gaussian.rows)
    return parameter_count


class StructureLearner:
    """A learner of a discrete network's graph and parameters.

    Parameters
    ----------
    network
        `original_network` with a node added for each new column.
    original_network
        The user's network, whose CPTs may serve as priors.
    tiers
        The tier of each node that has one. No arc leads into an earlier tier.
    """

    def __init__(
        self,
        network: Network,
        original_network: Network,
        dataset: EncodedDataset,
        search_options: SearchOptions,
        fit_options: FitOptions,
        tiers: Mapping[str, int],
    ) -> None:
        limits.check_learned_node_count(len(network))
        if search_options.method in ("naive-bayes", "tan") and not search_options.target:
            raise BnError(f"The method {search_options.method} needs a target column.")
        if dataset.weights is not None and dataset.total_weight < _MIN_TOTAL_WEIGHT:
            raise BnError(
                f"The case weights add up to {dataset.total_weight:.3g}. Structure learning treats "
                "them as counts, so scale them to add up to the sample size."
            )

        self._network = network
        self._original_network = original_network
        self._dataset = dataset
        self._search_options = search_options
        self._fit_options = fit_options
        self._names = list(network)
        self._constraints = StructureConstraints.from_options(network, search_options, tiers)
        self._cardinalities = np.array([len(node.states) for node in network.nodes], np.int64)
        self._target_index: int | None = None
        if search_options.target:
            self._target_index = self._names.index(network[search_options.target].name)

    def learn_structure_task(self) -> Task[StructureResult]:
        """Learn the graph and fit it. The partial result is the arcs so far, or None."""

        def decode_partial_result(progress: Progress) -> Progress:
            if isinstance(progress.partial_result, np.ndarray):
                return Progress(progress.fraction, self._decode_arcs(progress.partial_result))
            return Progress(progress.fraction)

        return map_progress(self._learn_and_bootstrap_task(), decode_partial_result)

    def _learn_and_bootstrap_task(self) -> Task[StructureResult]:
        initial_arcs = self._build_initial_graph()
        if self._dataset.is_complete:
            task = self._learn_from_complete_data_task(initial_arcs)
        else:
            task = self._run_structural_em_task(initial_arcs)
        step_count = 1 + self._search_options.bootstrap
        arcs, score, fit = yield from scale_progress(task, 0, step_count, keep_partial_results=True)

        confidence = {}
        if self._search_options.bootstrap:
            edge_frequencies = yield from self._run_bootstrap_task(initial_arcs)
            arc_frequencies = edge_frequencies[arcs].round(6).tolist()
            confidence = dict(zip(self._decode_arcs(arcs), arc_frequencies, strict=True))

        warnings = fit.warnings
        if not arcs.any():
            warnings += ("The data support no arcs at all.",)
        undirected = self._find_undirected_arcs(arcs)
        return StructureResult(fit.network, score, undirected, confidence, warnings)

    def _build_initial_graph(self) -> AdjacencyMatrix:
        """Return the required arcs and, with `from_present`, the current arcs that are allowed.

        A hidden node always starts with its current arcs, since no data could connect it again.
        """
        constraints = self._constraints
        current_arcs = build_adjacency_matrix(self._network, self._network.arcs)
        is_kept = np.full(current_arcs.shape, self._search_options.from_present)
        is_kept[self._dataset.hidden_node_indices] = True
        is_kept[:, self._dataset.hidden_node_indices] = True

        arcs = constraints.required_arcs.copy()
        has_required_arcs = arcs.any()
        for parent, child in np.argwhere(current_arcs & is_kept & constraints.allowed_arcs & ~arcs):
            if arcs[:, child].sum() >= constraints.max_parents:
                continue
            # The current arcs are acyclic, so a cycle needs a required arc.
            creates_cycle = has_required_arcs and compute_reachability(arcs)[child, parent]
            arcs[parent, child] = not creates_cycle
        return arcs

    def _find_undirected_arcs(self, arcs: AdjacencyMatrix) -> frozenset[Arc]:
        constraints = self._constraints
        constrained_arcs = arcs & (constraints.required_arcs | ~constraints.allowed_arcs.T)
        directed = apply_meek_rules(arcs | arcs.T, find_compelled_arcs(arcs) | constrained_arcs)
        return frozenset(self._decode_arcs(arcs & ~directed))

    def _learn_from_complete_data_task(self, initial_arcs: AdjacencyMatrix) -> Task[_ScoredGraph]:
        scorer = self._create_scorer(self._dataset)
        arcs = yield from self._search_task(scorer, initial_arcs)
        fit_task = self._fit_graph_task(arcs, self._network, self._fit_options)
        fit = yield from scale_progress(fit_task, step_index=99, step_count=100)
        return _ScoredGraph(arcs, scorer.score_graph_without_prior(arcs), fit)

    def _run_structural_em_task(self, arcs: AdjacencyMatrix) -> Task[_ScoredGraph]:
        """Impute the missing values from the model, search on the result, refit, and repeat.

        The rounds stop when a graph recurs, or when two in succession bring no improvement.
        """
        step_count = _MAX_ROUNDS + 2  # The first and last steps are fits.
        unique_rows, _ = self._dataset.deduplicate_rows()
        replicated_rows, imputation_count = self._replicate_rows(unique_rows)
        round_options = replace_options(
            self._fit_options,
            max_iterations=min(self._fit_options.max_iterations, _ROUND_EM_ITERATIONS),
            tolerance=_ROUND_EM_TOLERANCE,
        )
        fit_task = self._fit_graph_task(arcs, self._network, round_options)
        fit = yield from scale_progress(fit_task, 0, step_count)

        round_options = replace_options(round_options, restarts=1)
        rounds: list[_Round] = []
        for round_number in range(1, _MAX_ROUNDS + 1):
            # Every round uses the same random numbers, so that the graph can converge.
            rng = np.random.default_rng(self._fit_options.seed)
            imputation_task = self._sample_missing_values_task(fit.network, replicated_rows, rng)
            imputed_rows = yield from scale_progress(imputation_task, round_number, step_count)
            scorer = self._create_scorer(imputed_rows, 1 / imputation_count)

            # Order search is expensive, so it runs once, on the first imputation from learned arcs.
            if self._search_options.method == "auto" and round_number != _ORDER_SEARCH_ROUND:
                search_task = run_hill_climbing_task(scorer, arcs, MAX_NON_IMPROVING_MOVES)
            else:
                effort = max(1 / imputation_count, _MIN_SEARCH_EFFORT)
                search_task = self._search_task(scorer, arcs, effort)
            arcs = yield from scale_progress(
                search_task, round_number, step_count, keep_partial_results=True
            )
            if any(np.array_equal(arcs, previous.arcs) for previous in rounds):
                break

            fit_task = self._fit_graph_task(arcs, fit.network, round_options)
            fit = yield from scale_progress(fit_task, round_number, step_count)
            log_prior = self._constraints.arc_log_prior[arcs].sum()
            objective = self._compute_penalised_likelihood(fit) + log_prior
            rounds.append(_Round(objective, arcs, fit, scorer))
            if len(rounds) > 2 and max(rounds[-2].objective, objective) <= rounds[-3].objective:
                break

        best_round = max(rounds, key=lambda candidate: candidate.objective)
        return (yield from scale_progress(self._refit_task(best_round), step_count - 1, step_count))

    def _refit_task(self, best_round: _Round) -> Task[_ScoredGraph]:
        """Fit a round's graph with the user's own options, and score it."""
        # A prior weight refers to the user's CPTs, not to those that a round estimated.
        network = self._network if self._fit_options.prior_weight else best_round.fit.network
        fit = yield from self._fit_graph_task(best_round.arcs, network, self._fit_options)

        if self._search_options.score in BAYESIAN_SCORES:
            score = best_round.scorer.score_graph_without_prior(best_round.arcs)
        else:
            score = self._compute_penalised_likelihood(fit)
        return _ScoredGraph(best_round.arcs, score, fit)

    def _run_bootstrap_task(self, initial_arcs: AdjacencyMatrix) -> Task[FloatArray]:
        """Return the fraction of resamples in which each pair of nodes is adjacent.

        The progress covers the steps of `_learn_and_bootstrap_task` after the first.
        """
        resample_count = self._search_options.bootstrap
        rng = np.random.default_rng(self._fit_options.seed)
        unique_rows, _ = self._dataset.deduplicate_rows()
        edge_frequencies = np.zeros(initial_arcs.shape)
        for resample_index in range(resample_count):
            learner = copy(self)
            learner._dataset = _resample_rows(unique_rows, rng)
            task = learner._learn_arcs_task(initial_arcs)
            arcs = yield from scale_progress(task, resample_index + 1, resample_count + 1)
            edge_frequencies += (arcs | arcs.T) / resample_count
        return edge_frequencies

    def _learn_arcs_task(self, initial_arcs: AdjacencyMatrix) -> Task[AdjacencyMatrix]:
        """Learn the graph of a resample.

        Each resample runs its own structural EM, since values imputed by the main model would
        inflate the confidence in that model's arcs.
        """
        if self._dataset.is_complete:
            return (yield from self._search_task(self._create_scorer(self._dataset), initial_arcs))
        graph = yield from self._run_structural_em_task(initial_arcs)
        return graph.arcs

    def _search_task(
        self, scorer: StructureScorer, initial_arcs: AdjacencyMatrix, effort: float = 1
    ) -> Task[AdjacencyMatrix]:
        """Run the selected method on the complete data of `scorer`."""
        method = self._search_options.method
        if method == "auto":
            task = run_order_search_task(scorer, initial_arcs, self._fit_options.seed, effort)
        elif method == "hill-climbing":
            task = run_hill_climbing_task(scorer, initial_arcs)
        elif method == "tabu":
            task = run_hill_climbing_task(scorer, initial_arcs, MAX_NON_IMPROVING_MOVES)
        elif method == "pc":
            task = run_pc_stable_task(scorer, self._search_options.alpha)
        else:
            return self._build_tree_graph(scorer)
        return (yield from task)

    def _build_tree_graph(self, scorer: StructureScorer) -> AdjacencyMatrix:
        method = self._search_options.method
        target = self._target_index
        if method == "chow-liu":
            return with_chow_liu_tree(scorer, self._constraints.required_arcs, root=target)

        assert target is not None
        arcs = build_naive_bayes_graph(scorer, target)
        if method == "tan":
            return with_chow_liu_tree(scorer, arcs, root=None, excluded_variable=target)
        return arcs

    def _compute_penalised_likelihood(self, fit: FitResult) -> float:
        parameter_penalty, arc_penalty = compute_score_penalties(
            self._search_options.score, self._dataset.total_weight
        )
        parameter_count = count_free_parameters(fit.network)
        arc_count = len(fit.network.arcs)
        return fit.log_likelihood - parameter_penalty * parameter_count - arc_penalty * arc_count

    def _replicate_rows(self, unique_rows: EncodedDataset) -> tuple[EncodedDataset, int]:
        """Return a copy of every case for each imputation, and the number of imputations.

        The rows are in the order of `unique_rows`, so the order of the user's rows has no effect.
        """
        assert unique_rows.weights is not None
        imputation_count = _TARGET_IMPUTED_ROW_COUNT // len(self._dataset)
        imputation_count = int(np.clip(imputation_count, 1, _MAX_IMPUTATIONS))
        row_indices = np.arange(len(unique_rows))
        if self._dataset.weights is not None:
            return unique_rows.select_rows(row_indices.repeat(imputation_count)), imputation_count

        repeat_counts = unique_rows.weights.astype(np.int64) * imputation_count
        replicated_rows = unique_rows.select_rows(row_indices.repeat(repeat_counts))
        return replace(replicated_rows, weights=None), imputation_count

    def _sample_missing_values_task(
        self, network: Network, dataset: EncodedDataset, rng: np.random.Generator
    ) -> Task[EncodedDataset]:
        """Return `dataset` with its missing values sampled from their posterior in `network`."""
        codes = yield from impute_missing_states_task(flatten_network(network), dataset.codes, rng)
        return replace(dataset, codes=codes)

    def _create_scorer(self, dataset: EncodedDataset, weight_scale: float = 1) -> StructureScorer:
        return StructureScorer(
            dataset, self._cardinalities, self._search_options, self._constraints, weight_scale
        )

    def _fit_graph_task(
        self, arcs: AdjacencyMatrix, network: Network, options: FitOptions
    ) -> Task[FitResult]:
        """Fit `arcs`. Nodes whose parents are unchanged start from their CPTs in `network`."""
        network = with_arcs(network, self._decode_arcs(arcs))
        return fit_learned_structure_task(network, self._original_network, self._dataset, options)

    def _decode_arcs(self, arcs: AdjacencyMatrix) -> tuple[Arc, ...]:
        return tuple(
            (self._names[parent], self._names[child])
            for parent, child in np.argwhere(arcs).tolist()
        )


def _resample_rows(unique_rows: EncodedDataset, rng: np.random.Generator) -> EncodedDataset:
    """Return an unweighted bootstrap resample whose size is the total weight of `unique_rows`."""
    assert unique_rows.weights is not None
    sample_size = max(round(unique_rows.total_weight), 1)
    probabilities = unique_rows.weights / unique_rows.total_weight
    row_indices = rng.choice(len(unique_rows), sample_size, p=probabilities)
    return replace(unique_rows.select_rows(row_indices), weights=None)
