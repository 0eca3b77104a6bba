"""Reductions: each replaces a query by one on a simpler network, and restores the result."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.context import InferenceContext
from bnstudio.core.inference.discrete_query import DiscreteSolution, convert_discrete_soft_evidence
from bnstudio.core.model.evidence import Evidence, EvidenceLike, as_evidence
lazy from bnstudio.core.inference.decisions.influence_diagram import InfluenceDiagramSolver
lazy from bnstudio.core.inference.hybrid.reduction import GaussianReduction


class Reduction(Protocol):
    """A simpler query that is equivalent to the original one.

    Attributes
    ----------
    context, evidence
        The simpler query. Its network is valid only for the original evidence.
    log_scale
        log P(original evidence) - log P(`evidence`).
    """

    context: InferenceContext
    evidence: Evidence
    log_scale: float

    def restore_beliefs(
        self, beliefs: Beliefs, compiled: CompiledNetwork, solution: DiscreteSolution
    ) -> Beliefs:
        """Convert `beliefs` about the simpler network to beliefs about the original.

        `solution` is that of the fully reduced query, whose network is `compiled`.
        """


class ContinuousNodeReduction:
    """Integrates out linear Gaussian nodes. The remaining discrete query is solved exactly."""

    def __init__(self, context: InferenceContext, evidence: EvidenceLike) -> None:
        self._gaussians = GaussianReduction(context.network, as_evidence(context.network, evidence))
        self.context = context.derive_reduced_context(
            CompiledNetwork(self._gaussians.network), context.settings.with_method("exact")
        )
        self.evidence: Evidence = self._gaussians.evidence
        self.log_scale = self._gaussians.log_scale

    @staticmethod
    def is_needed(context: InferenceContext) -> bool:
        """Return whether the network has continuous nodes."""
        return context.network.has_continuous_nodes

    def restore_beliefs(
        self, beliefs: Beliefs, compiled: CompiledNetwork, solution: DiscreteSolution
    ) -> Beliefs:
        """Add each continuous node's posterior: a mixture over its component's discrete parents."""
        solver = solution.problem.exact_solver
        all_family_marginals, _ = solver.compute_family_marginals(solution.evidence_arrays)
        graph = compiled.flat_network.graph
        family_marginals = {
            name: all_family_marginals[graph.get_cpt_slice(index)]
            for name, index in compiled.variable_indices.items()
        }
        densities = self._gaussians.compute_densities(family_marginals)
        return self._gaussians.restore_beliefs(beliefs, densities)


class DecisionReduction:
    """Solves an influence diagram, and replaces each decision by the CPT of its optimal policy."""

    def __init__(self, context: InferenceContext, evidence: EvidenceLike) -> None:
        self.evidence: Evidence = as_evidence(context.network, evidence)
        findings = convert_discrete_soft_evidence(context, self.evidence)
        solver = InfluenceDiagramSolver(context.network, findings, context.settings.memory)
        self.context = context.derive_reduced_context(solver.solve_policies(), context.settings)
        self.log_scale = 0.0

    @staticmethod
    def is_needed(context: InferenceContext) -> bool:
        """Return whether the network has decisions or utilities that are not yet solved."""
        return context.compiled.has_unsolved_decisions

    def restore_beliefs(
        self, beliefs: Beliefs, compiled: CompiledNetwork, solution: DiscreteSolution
    ) -> Beliefs:
        """Return `beliefs` unchanged: the solved network has already attached the policies."""
        return beliefs


class ReducedQuery(NamedTuple):
    """A query on discrete chance nodes, and the reductions that led to it, in order."""

    context: InferenceContext
    evidence: EvidenceLike
    reductions: Sequence[Reduction]


_REDUCTION_TYPES = (ContinuousNodeReduction, DecisionReduction)


def reduce_query(context: InferenceContext, evidence: EvidenceLike) -> ReducedQuery:
    """Apply each reduction that the network needs."""
    reductions: list[Reduction] = []
    for reduction_type in _REDUCTION_TYPES:
        if reduction_type.is_needed(context):
            reduction = reduction_type(context, evidence)
            reductions.append(reduction)
            context = reduction.context
            evidence = reduction.evidence
    return ReducedQuery(context, evidence, reductions)
