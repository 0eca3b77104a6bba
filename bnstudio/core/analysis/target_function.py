"""A target under fixed evidence, as a differentiable function of the network's parameters."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnstudio.core.analysis.parameters import ParameterVector, has_unvaried_parameters
from bnstudio.core.analysis.targets import Target
from bnstudio.core.errors import ModelError
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.decisions.influence_diagram import InfluenceDiagramSolver
from bnstudio.core.inference.engine import Engine
from bnstudio.core.inference.evidence_arrays import UNOBSERVED, EvidenceArrays
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.model.evidence import Do, Evidence, EvidenceLike, Soft, as_evidence
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.model.network import Network
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_list

# The query budget and the fixed cost of a query, in junction-tree cells.
_TOTAL_CELL_BUDGET = 4e8
_PLAIN_QUERY_OVERHEAD = 1e5
_REDUCED_QUERY_OVERHEAD = 2e6  # With decisions or continuous nodes.
_MIN_QUERY_BUDGET = 32

_MAX_LISTED_NODES = 5
_PARAMETER_CACHE_KEY = "_parameter_vector_cache"


@dataclass(frozen=True, eq=False)
class TargetFunction:
    """A target as a function of the parameters.

    Attributes
    ----------
    network, evidence
        The network and the findings, as the user stated them.
    compiled, solver, evidence_arrays
        Their compiled form. In `solver`, the open decisions follow their optimal policies.
    terms
        Pairs of a variable's index and a weight for each of its states. The target is the sum of
        the dot products of the weights with the variables' marginals.
    influence_diagram
        If the target is the expected utility, a solver that can optimise the decisions again.
    """

    network: Network
    evidence: Evidence
    compiled: CompiledNetwork
    solver: ExactSolver
    evidence_arrays: EvidenceArrays
    terms: list[tuple[int, FloatArray]]
    influence_diagram: InfluenceDiagramSolver | None = None

    @classmethod
    def from_engine(
        cls, engine: Engine, target: Target | None, evidence: Evidence
    ) -> TargetFunction:
        """Compile the function. If `target` is None, it has all discrete nodes and no terms."""
        network = engine.network
        if target is None:
            discrete_names = [node.name for node in network.nodes if node.states]
            conditioned = engine.condition_on_evidence(evidence, discrete_names)
            terms = []
        elif target.kind == "utility":
            return cls._from_expected_utility(engine, target, evidence)
        elif network[target.node].is_continuous:
            raise ModelError(
                f"This analysis needs a target with states. Discretise {target.node!r}."
            )
        else:
            conditioned = engine.condition_on_evidence(evidence, [target.node])
            conditioned.check_reliable([target.node], include_log_evidence=False)
            variable_index = conditioned.compiled.variable_indices[target.node]
            terms = [(variable_index, target.compute_state_weights(network))]

        return cls(
            network=network,
            evidence=evidence,
            compiled=conditioned.compiled,
            solver=conditioned.solver,
            evidence_arrays=conditioned.evidence_arrays,
            terms=terms,
        )

    @classmethod
    def _from_expected_utility(
        cls, engine: Engine, target: Target, evidence: Evidence
    ) -> TargetFunction:
        target.get_value(engine.query(evidence))  # Raises if the expected utility is unavailable.
        network = engine.network
        findings = engine.convert_soft_evidence(evidence)
        if network.has_continuous_nodes:
            engine, reduction = engine.reduce_to_discrete(findings)
            findings = reduction.evidence

        # Each utility's range gets a margin, so that it can be varied beyond its table's values.
        utility_nodes = [node for node in network.nodes if node.kind == "utility"]
        magnitudes = [np.abs(network.compute_utilities(node.name)).max() for node in utility_nodes]
        margin = 2 * max(magnitudes, default=0) or 1
        diagram = InfluenceDiagramSolver(engine.network, findings, engine.settings.memory, margin)
        compiled = diagram.compiled

        terms = []
        for node in utility_nodes:
            bounds = np.cumsum(diagram.utility_ranges[node.name])  # From (lower bound, width).
            terms.append((compiled.variable_indices[node.name], node.utility_weight * bounds))

        solved_network = diagram.apply_optimal_policies(compiled.flat_network)
        return cls(
            network=network,
            evidence=evidence,
            compiled=compiled,
            solver=diagram.create_exact_solver(solved_network),
            evidence_arrays=compiled.encode_query(findings).evidence_arrays,
            terms=terms,
            influence_diagram=diagram,
        )

    @cached_property
    def parameters(self) -> ParameterVector:
        """The parameter vector, cached on `compiled`, which an engine reuses across queries."""
        cache = vars(self.compiled)
        parameters: ParameterVector
        cached_network, parameters = cache.get(_PARAMETER_CACHE_KEY, (None, None))
        if cached_network is not self.network:
            ranges = self.influence_diagram.utility_ranges if self.influence_diagram else {}
            parameters = ParameterVector(self.network, self.compiled, ranges)
            cache[_PARAMETER_CACHE_KEY] = (self.network, parameters)
        return parameters

    @property
    def target_node_names(self) -> list[str]:
        """The names of the variables in `terms`."""
        names = list(self.compiled.variable_indices)
        return [names[variable_index] for variable_index, _ in self.terms]

    @property
    def assumptions(self) -> list[str]:
        """Sentences that tell the user what is held fixed while the parameters vary."""
        assumptions = []
        if self._depends_on_policies():
            assumptions.append("Open decisions keep their present best policy.")
        if any(isinstance(finding, Soft) for finding in self.evidence.values()):
            assumptions.append(
                "A target distribution counts as the likelihood that has the same effect now."
            )

        unvaried_names = self._find_unvaried_nodes()
        if unvaried_names:
            name_list = format_list(map(repr, unvaried_names), _MAX_LISTED_NODES)
            assumptions.append(
                f"Only CPTs and noisy-MAXes are varied, so these count as certain: {name_list}."
            )
        return assumptions

    def get_cpt_slice(self, name: str) -> slice:
        """Return the location of a node's CPT in `FlatNetwork.cpts`."""
        return self.compiled.flat_network.graph.get_cpt_slice(self.compiled.variable_indices[name])

    def compute_value_and_gradients(self) -> tuple[float, FloatArray, FloatArray]:
        """Return the target, which is a ratio N / P(evidence), and the gradients of both parts.

        The gradients, of N and then of P(evidence), are with respect to `parameters.values`, and
        both are divided by P(evidence).
        """
        evidence_gradient, log_evidence = self.solver.compute_log_evidence_gradient(
            self.evidence_arrays
        )
        numerator_gradient = np.zeros(len(evidence_gradient))
        value = 0.0
        for variable_index, weights in self.terms:
            offset, gradient, log_total = self._differentiate_term(variable_index, weights)
            shifted_value = math.exp(log_total - log_evidence)
            term_gradient = shifted_value * gradient
            if offset:
                term_gradient += offset * evidence_gradient
            numerator_gradient += term_gradient
            value += shifted_value + offset

        for cpt_slice in self._intervention_slices:
            numerator_gradient[cpt_slice] = 0
            evidence_gradient[cpt_slice] = 0
        return (
            float(value),
            self.parameters.backpropagate_gradient(numerator_gradient),
            self.parameters.backpropagate_gradient(evidence_gradient),
        )

    def evaluate_marginals(self, marginals: FloatArray) -> FloatArray:
        """Return the target for `marginals` of shape (..., states of all variables)."""
        graph = self.compiled.flat_network.graph
        term_values = (
            marginals[..., graph.get_state_slice(variable_index)] @ weights
            for variable_index, weights in self.terms
        )
        return np.array(sum(term_values))

    def build_flat_networks(self, values: FloatArray) -> list[FlatNetwork]:
        """Return a network for each row of `values`, of shape (batch, parameters)."""
        flat_network = self.solver.flat_network
        cpt_batch = np.tile(flat_network.cpts, (len(values), 1))
        self.parameters.fill_cpts(cpt_batch, values)
        for cpt_slice in self._intervention_slices:
            cpt_batch[:, cpt_slice] = flat_network.cpts[cpt_slice]
        return [replace(flat_network, cpts=cpts) for cpts in cpt_batch]

    def _differentiate_term(
        self, variable_index: int, weights: FloatArray
    ) -> tuple[float, FloatArray, float]:
        """Propagate ``weights - offset`` as a likelihood on one variable.

        Return the offset, the gradient of the log total probability, and that logarithm. A
        likelihood must be non-negative and must not be 0 on every possible state. If subtracting
        the smallest weight violates the latter, a lower offset is used.
        """
        min_weight = min(weights.tolist())
        weight_range = max(weights.tolist()) - min_weight
        for offset in (min_weight, min_weight - (weight_range or 1)):
            evidence = self._add_likelihood(variable_index, weights - offset)
            if evidence is not None:
                gradient, log_total = self.solver.compute_log_evidence_gradient(evidence)
                if log_total > -math.inf:
                    return offset, gradient, log_total
        return offset, np.zeros_like(self.solver.flat_network.cpts), -math.inf

    def _add_likelihood(self, variable_index: int, likelihood: FloatArray) -> EvidenceArrays | None:
        """Return the evidence times `likelihood`, or None if that excludes every state."""
        graph = self.compiled.flat_network.graph
        evidence = self.evidence_arrays
        if evidence.states[variable_index] != UNOBSERVED:
            state_slice = graph.get_state_slice(variable_index)
            likelihood = likelihood * evidence.to_dense_likelihoods(graph)[state_slice]
        if not any(likelihood.tolist()):
            return None
        return evidence.with_likelihood(graph, variable_index, likelihood)

    @cached_property
    def _intervention_slices(self) -> list[slice]:
        """The CPTs that interventions replace, and that therefore do not vary."""
        return [
            self.get_cpt_slice(name)
            for name, finding in self.evidence.items()
            if isinstance(finding, Do) and self.network[name].states
        ]

    def _depends_on_policies(self) -> bool:
        """Return whether some decision is open, and some decision is an ancestor of the target."""
        decision_names = {node.name for node in self.network.nodes if node.kind == "decision"}
        if decision_names <= self.evidence.keys():
            return False
        ancestors = self.network.find_ancestral_set(self.target_node_names)
        return not decision_names.isdisjoint(ancestors)

    def _find_unvaried_nodes(self) -> list[str]:
        """Return the chance nodes that can affect the target, but are not in `parameters`."""
        relevant_names = self.network.find_ancestral_set([*self.target_node_names, *self.evidence])
        return [
            node.name
            for node in self.network.nodes
            if node.name in relevant_names
            and node.kind == "chance"
            and has_unvaried_parameters(node)
        ]


def prefer_exact_inference(engine: Engine) -> Engine:
    """Return an engine that is exact where feasible, since sampling noise hides small effects."""
    if engine.settings.method in ("auto", "exact"):
        return engine
    return engine.updated(engine.network, engine.settings.with_method("auto"))


def estimate_query_budget(engine: Engine) -> int:
    """Return the number of queries that take about one or two seconds, but at least 32."""
    network = engine.network
    if network.is_influence_diagram or network.has_continuous_nodes:
        overhead = _REDUCED_QUERY_OVERHEAD
    else:
        overhead = _PLAIN_QUERY_OVERHEAD
    query_cost = engine.junction_tree.cell_count + overhead
    return int(max(_TOTAL_CELL_BUDGET / query_cost, _MIN_QUERY_BUDGET))


def resolve_target_and_evidence(
    engine: Engine, name: str, state: str | None, evidence: EvidenceLike | None
) -> tuple[Target, Evidence]:
    """Validate a user's target and evidence against the engine's network."""
    target = Target.from_node(engine.network, name, state)
    return target, as_evidence(engine.network, evidence or {})
