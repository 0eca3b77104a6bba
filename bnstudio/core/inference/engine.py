"""`Engine`, the public facade of inference."""

import math
from collections.abc import Iterable, Sequence
from typing import Self

from bnstudio.core.inference import static_query
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.context import InferenceContext
from bnstudio.core.inference.discrete_query import raise_impossible_evidence
from bnstudio.core.inference.exact.junction_tree import Clique, JunctionTree
from bnstudio.core.inference.methods import build_exact_result
from bnstudio.core.inference.reductions import ContinuousNodeReduction, reduce_query
from bnstudio.core.inference.settings import DEFAULT_SLICE_COUNT, InferenceSettings
from bnstudio.core.model.evidence import Evidence, EvidenceLike
from bnstudio.core.model.network import Network
from bnstudio.core.utils.jit import policy
from bnstudio.core.utils.tasks import Task, run_task
lazy from bnstudio.core.inference import batch, map_queries
lazy from bnstudio.core.inference.temporal.query import query_timeline_task
lazy from bnstudio.core.model.unrolling import unroll

_REPEATED_QUERY_COUNT = 3
"""An engine that gets this many queries is probably in a loop, which repays loading numba."""

_DEFAULTS = InferenceSettings()


class Engine:
    """Inference on one network, compiled once for many queries. Threads can share an engine.

    Parameters
    ----------
    network
        Any network. A dynamic Bayesian network is unrolled, into nodes such as `Rain[0]`.
    method
        "exact", "likelihood-weighting", "gibbs", "loopy" or "mean-field". The default, "auto", is
        exact if that fits in `memory`, and otherwise samples.
    samples
        The number of weighted samples, or of each Gibbs chain's sweeps after burn-in and before
        thinning. None uses the method's default.
    seed
        The seed of the random number generator.
    burn_in, thinning, chains
        For Gibbs sampling: the sweeps discarded at the start, the interval between the sweeps that
        are kept, and the number of independent chains.
    damping
        For loopy propagation, the weight of the previous message, in [0, 1).
    max_iterations, tolerance
        For loopy propagation and mean field: the iteration limit, and the largest change at which
        they have converged.
    memory
        The memory limit of exact inference, in bytes.
    slices
        The number of time slices of a dynamic Bayesian network. None means 10.

    Raises
    ------
    BnError
        If `method` is unknown, or a setting is out of range.
    """

    def __init__(
        self,
        network: Network,
        method: str = _DEFAULTS.method,
        *,
        samples: int | None = _DEFAULTS.samples,
        seed: int = _DEFAULTS.seed,
        burn_in: int = _DEFAULTS.burn_in,
        thinning: int = _DEFAULTS.thinning,
        chains: int = _DEFAULTS.chains,
        damping: float = _DEFAULTS.damping,
        max_iterations: int = _DEFAULTS.max_iterations,
        tolerance: float = _DEFAULTS.tolerance,
        memory: int = _DEFAULTS.memory,
        slices: int | None = _DEFAULTS.slices,
    ) -> None:
        settings = _DEFAULTS.with_values(
            method=method,
            samples=samples,
            seed=seed,
            burn_in=burn_in,
            thinning=thinning,
            chains=chains,
            damping=damping,
            max_iterations=max_iterations,
            tolerance=tolerance,
            memory=memory,
            slices=slices,
        )
        self._set_context(network, InferenceContext(_compile_network(network, settings), settings))

    @classmethod
    def from_settings(cls, network: Network, settings: InferenceSettings) -> Self:
        """Create an engine whose keywords are the fields of `settings`."""
        context = InferenceContext(_compile_network(network, settings), settings)
        return cls._from_context(network, context)

    @property
    def junction_tree(self) -> JunctionTree:
        """The junction tree of the lowered network, triangulated on first use."""
        return self._context.junction_tree

    def query(self, evidence: EvidenceLike | None = None) -> Beliefs:
        """Compute the posterior of every node.

        Parameters
        ----------
        evidence
            By node name: a state, a number, or a finding such as `Do` or `Likelihood`.

        Returns
        -------
        Beliefs
            The posteriors, log P(evidence), and whether they are exact.

        Raises
        ------
        ImpossibleEvidenceError
            If `evidence` has probability zero. Its `conflict` names a minimal set of findings.
        """
        evidence = evidence or {}
        self._query_count += 1
        if self._query_count == _REPEATED_QUERY_COUNT:
            policy.prefer_machine_code()
        if not self._can_propagate_directly or self.compiled.zero_row_nodes:
            return run_task(self.query_task(evidence))

        # The commonest query skips the generators of `query_task`, which would double its cost.
        context = self._context
        evidence_arrays, interventions, target_marginals = self.compiled.encode_query(evidence)
        if interventions or target_marginals or not context.junction_tree.plan:
            return run_task(self.query_task(evidence))
        marginals, log_evidence = context.exact_solver.compute_marginals(evidence_arrays)
        if log_evidence == -math.inf:
            raise_impossible_evidence(context, evidence)
        return self.compiled.build_beliefs(build_exact_result(marginals, log_evidence), evidence)

    def query_task(self, evidence: EvidenceLike) -> Task[Beliefs]:
        """Run `query` as a cancellable task. A sampler's progress carries its partial `Beliefs`."""
        fallback = self._query_as_chain_task if self._source_network.is_temporal else None
        return static_query.compute_beliefs_task(self._context, evidence, fallback)

    def query_many(self, cases: Iterable[EvidenceLike]) -> batch.BatchBeliefs:
        """Compute the posteriors for many sets of evidence at once.

        Parameters
        ----------
        cases
            The evidence of each case, as for `query`.

        Returns
        -------
        BatchBeliefs
            For each node, an array with a row for each case. An impossible case has a row of NaN.
        """
        solver = None
        if self._can_propagate_directly and self.junction_tree.plan:
            solver = self._context.exact_solver
        return batch.query_batch(self.compiled, solver, self.query, list(cases))

    def explanations(
        self,
        evidence: EvidenceLike | None = None,
        over: Sequence[str] | None = None,
        count: int = 1,
    ) -> list[map_queries.MapExplanation]:
        """Find the most probable explanation (MPE), or the marginal MAP assignment.

        Parameters
        ----------
        evidence
            As for `query`.
        over
            The nodes to maximise over, with the others summed out. By default, all discrete nodes.
        count
            The number of assignments to return.

        Returns
        -------
        list of MapExplanation
            At most `count` assignments, the most probable first.
        """
        return static_query.find_explanations(self._context, evidence or {}, over, count)

    def joint(
        self, nodes: Sequence[str], evidence: EvidenceLike | None = None
    ) -> map_queries.JointDistribution:
        """Compute the exact joint posterior of some discrete nodes.

        Parameters
        ----------
        nodes
            The names of the nodes, each once.
        evidence
            As for `query`.

        Returns
        -------
        JointDistribution
            Its `probabilities` have an axis for each of `nodes`.
        """
        conditioned = self.condition_on_evidence(evidence or {}, nodes)
        return map_queries.compute_joint_posterior(conditioned, nodes)

    def cliques(self) -> list[Clique]:
        """List the cliques of the junction tree.

        Returns
        -------
        list of Clique
            Each clique comes after its parent in the tree.
        """
        return self.junction_tree.build_cliques(list(self.compiled.lowered_network))

    def updated(self, network: Network, settings: InferenceSettings | None = None) -> Engine:
        """Return an engine for an edited network, reusing the junction tree if the graph is equal.

        Parameters
        ----------
        network
            The edited network.
        settings
            By default, those of this engine.

        Returns
        -------
        Engine
            This engine, if neither the network nor the settings changed.
        """
        settings = settings or self.settings
        if network is self._source_network and settings == self.settings:
            return self
        compiled = self.compiled if network is self.network else _compile_network(network, settings)
        return self._from_context(network, self._context.derive_context(compiled, settings))

    def condition_on_evidence(
        self, evidence: EvidenceLike, node_names: Sequence[str]
    ) -> map_queries.ConditionedNetwork:
        """Prepare for exact queries about the discrete nodes `node_names`."""
        return static_query.condition_on_evidence(self._context, evidence, node_names)

    def convert_soft_evidence(self, evidence: Evidence) -> Evidence:
        """Return `evidence` with each soft finding replaced by the equivalent likelihood."""
        return static_query.convert_soft_evidence(self._context, evidence)

    def reduce_to_discrete(self, evidence: EvidenceLike) -> tuple[Engine, ContinuousNodeReduction]:
        """Return an exact engine for the discrete nodes, valid only for the reduced evidence."""
        reduction = ContinuousNodeReduction(self._context, evidence)
        return self._from_context(reduction.context.network, reduction.context), reduction

    def with_optimal_policies(self, evidence: EvidenceLike) -> Engine:
        """Return an engine in which each decision follows its optimal policy given `evidence`."""
        context = reduce_query(self._context, evidence).context
        return self._from_context(context.network, context)

    @classmethod
    def _from_context(cls, source_network: Network, context: InferenceContext) -> Self:
        engine = cls.__new__(cls)
        engine._set_context(source_network, context)
        return engine

    def _set_context(self, source_network: Network, context: InferenceContext) -> None:
        self.network = context.network
        self.settings = context.settings
        self.compiled = context.compiled
        self._source_network = source_network
        self._context = context
        needs_reduction = self.compiled.has_unsolved_decisions or self.network.has_continuous_nodes
        self._can_propagate_directly = context.uses_junction_tree and not needs_reduction
        self._query_count = 0

    def _query_as_chain_task(self, evidence: Evidence) -> Task[Beliefs]:
        """Approximate a hybrid dynamic Bayesian network with the Gaussian-sum smoother."""
        slice_count = len(self.network) // len(self._source_network)
        posterior = yield from query_timeline_task(
            self._source_network, evidence, slice_count, None, self.settings
        )
        return posterior.to_unrolled_beliefs(self.network)


def _compile_network(network: Network, settings: InferenceSettings) -> CompiledNetwork:
    if network.is_temporal:
        network = unroll(network, settings.slices or DEFAULT_SLICE_COUNT)
    return CompiledNetwork(network)
