"""Solution of an influence diagram by backward induction on the junction tree.

A decision becomes a chance node whose parents are its requisite observations, and whose CPT is
uniform until its policy is known. A utility becomes a binary *proxy* node, for which P(yes) is the
utility rescaled to [0, 1] (Cooper's transformation). One propagation then gives a utility's
expectation for every cell of a decision's CPT.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bnstudio.core.errors import EvidenceError, LimitError
from bnstudio.core.inference.compiled_network import CompiledNetwork
from bnstudio.core.inference.decisions.policies import DecisionResult, Policy
from bnstudio.core.inference.evidence_arrays import EvidenceArrays
from bnstudio.core.inference.exact.junction_tree import JunctionTree
from bnstudio.core.inference.exact.solver import ExactSolver
from bnstudio.core.model.d_separation import find_requisite_observations
from bnstudio.core.model.decisions import decision_order
from bnstudio.core.model.definitions.cpt import CPT
from bnstudio.core.model.edits.cpt_rows import find_definition_error
from bnstudio.core.model.evidence import Do, Evidence, EvidenceLike, Observed
from bnstudio.core.model.flat_network import FlatNetwork
from bnstudio.core.model.lowering import lower_network, with_locked_cpt
from bnstudio.core.model.network import Network, run_breadth_first_search
from bnstudio.core.model.node import Node
from bnstudio.core.utils import limits
from bnstudio.core.utils.array_types import FloatArray

# Options tie if they differ by at most this fraction of the utilities' magnitude. The first wins.
_TIE_TOLERANCE = 1e-13
# An expected utility below this fraction of the utility's minimum is rounding error around 0.
_ZERO_TOLERANCE = 1e-14
# A floor that keeps an impossible configuration from causing a division by zero.
_MIN_PROBABILITY = 1e-308


class InfluenceDiagramSolver:
    """A solver for one influence diagram under fixed evidence.

    Parameters
    ----------
    network
        The influence diagram.
    evidence
        The findings, none of which may be `Soft`. A decision with no finding is *open*.
    memory
        The junction tree's memory limit, in bytes.
    headroom
        A margin at both ends of each utility's range, so that a caller can vary the utilities in
        the proxy nodes' CPTs.

    Raises
    ------
    EvidenceError
        If there is a finding on a descendant of an open decision.
    """

    def __init__(
        self, network: Network, evidence: Evidence, memory: int, headroom: float = 0
    ) -> None:
        self._network = network
        self._evidence = evidence
        self._memory = memory
        self._headroom = headroom
        self._utility_nodes = [node for node in network.nodes if node.kind == "utility"]
        self._decisions = decision_order(network)
        self.open_decisions = [name for name in self._decisions if name not in evidence]

        # Choosing an option for a decision is an intervention too.
        self._interventions: dict[str, str] = {}
        for name, finding in evidence.items():
            if isinstance(finding, Do) or (
                isinstance(finding, Observed) and name in self._decisions
            ):
                self._interventions[name] = finding.state

        for decision in self.open_decisions:
            if descendants := self._find_descendants_with_findings(decision):
                raise EvidenceError(
                    f"{descendants[0]!r} depends on the decision {decision!r}, which is still "
                    "open, so it cannot be known yet. "
                    f"Choose an option for {decision!r}, or retract the finding."
                )
        self._requisite_network = self._build_requisite_network()

    @cached_property
    def utility_ranges(self) -> dict[str, tuple[float, float]]:
        """Each utility's (minimum, span), with the headroom: utility = minimum + span * P(yes)."""
        ranges = {}
        for node in self._utility_nodes:
            utilities = self._network.compute_utilities(node.name)
            minimum = float(utilities.min()) - self._headroom
            span = float(np.ptp(utilities)) + 2 * self._headroom
            ranges[node.name] = (minimum, span)
        return ranges

    @cached_property
    def compiled(self) -> CompiledNetwork:
        """The Bayesian network of the proxy nodes, decisions and evidence, with their ancestors."""
        proxies = []
        for node in self._utility_nodes:
            minimum, span = self.utility_ranges[node.name]
            probabilities = (self._network.compute_utilities(node.name) - minimum) / (span or 1)
            cpt = CPT(np.stack([1 - probabilities, probabilities], axis=-1))
            proxies.append(Node(node.name, ("no", "yes"), node.parents, cpt))

        network = self._lowered_network.with_nodes(*proxies)
        targets = [*self.utility_ranges, *self._evidence, *self._decisions]
        return CompiledNetwork(network.extract_ancestral_subnetwork(targets))

    def solve_policies(self) -> CompiledNetwork:
        """Return the compiled network in which each open decision's CPT is its optimal policy.

        Its `decisions` is None if the evidence is impossible, or if the evidence or a utility
        depends on an invalid definition.
        """
        if self._has_definition_error():
            # Invalid CPTs make the engine withhold every posterior that depends on a decision.
            invalid_nodes = []
            for name in self.open_decisions:
                node = self._network[name]
                cpt = CPT.create_invalid([len(node.states)])
                invalid_nodes.append(with_locked_cpt(node, cpt, ()))
            return CompiledNetwork(self._network, self._lowered_network.with_nodes(*invalid_nodes))

        flat_network = self._apply_interventions(self.compiled.flat_network, self._interventions)
        solver = self.create_exact_solver(flat_network)
        if solver.compute_log_evidence(self._encode_evidence(self._evidence)) == -math.inf:
            return CompiledNetwork(self._network, self._lowered_network)

        policies = self._optimise_policies(flat_network, self._interventions, self.open_decisions)
        utilities = self._compute_node_utilities(flat_network, self._interventions)
        result = DecisionResult(
            expected_utility=self._sum_utilities(utilities),
            utilities=utilities,
            policies=policies,
            options=self._evaluate_options(flat_network),
        )

        policy_nodes = []
        for name, policy in policies.items():
            node = self._lowered_network[name]
            cpt = CPT(_build_policy_rows(policy).reshape(node.cpt.values.shape))
            policy_nodes.append(with_locked_cpt(node, cpt, node.parents))
        solved_network = self._lowered_network.with_nodes(*policy_nodes)
        return CompiledNetwork(self._network, solved_network, result)

    def compute_max_expected_utility(self) -> float:
        """Return the expected utility under the optimal policies."""
        optimised = self.apply_optimal_policies(self.compiled.flat_network)
        return self.compute_expected_utility(optimised)

    def apply_optimal_policies(self, flat_network: FlatNetwork) -> FlatNetwork:
        """Return a copy of `flat_network` in which the open decisions' CPTs are optimal policies.

        `flat_network` must have the structure of `compiled`, and may have other parameters.
        """
        optimised = self._apply_interventions(flat_network, self._interventions)
        self._optimise_policies(optimised, self._interventions, self.open_decisions)
        return optimised

    def compute_expected_utility(self, flat_network: FlatNetwork) -> float:
        """Return the expected utility under the policies that are in `flat_network`."""
        return self._sum_utilities(self._compute_node_utilities(flat_network, self._interventions))

    def create_exact_solver(self, flat_network: FlatNetwork) -> ExactSolver:
        """Create a solver for the current CPTs of `flat_network`, on the shared junction tree."""
        # The CPTs change in place, so a shallow copy drops the values cached from them.
        return ExactSolver(replace(flat_network), self._junction_tree)

    @cached_property
    def _junction_tree(self) -> JunctionTree:
        return JunctionTree(self.compiled.flat_network.graph, self._memory)

    @cached_property
    def _lowered_network(self) -> Network:
        """The network without utilities. A decision is uniform if open, else as its finding."""
        decision_nodes = []
        for name in self._decisions:
            node = self._requisite_network[name]
            shape = self._requisite_network.get_cpt_shape(node)
            cell_count = math.prod(shape)
            if cell_count > limits.MAX_CPT_CELLS or len(shape) > limits.MAX_PARENTS:
                raise LimitError(
                    f"The policy of {name!r} would have {cell_count:,} cells, and the limit is "
                    f"{limits.MAX_CPT_CELLS:,}. Remove some arcs into it or into earlier decisions."
                )
            if name in self.open_decisions:
                cpt = CPT.create_uniform(shape)
            else:
                cpt = CPT(self._evidence[name].to_state_weights(node))
            decision_nodes.append(with_locked_cpt(node, cpt, node.parents))
        return lower_network(self._network).with_nodes(*decision_nodes)

    def _has_definition_error(self) -> bool:
        """Return whether the evidence or a utility depends on an invalid definition."""
        targets = [*self._evidence, *(node.name for node in self._utility_nodes)]
        ancestors = self._requisite_network.find_ancestral_set(targets)
        return any(find_definition_error(self._network, name) for name in ancestors)

    def _find_affected_nodes(self, network: Network, name: str) -> Iterable[str]:
        """Return `name` and its descendants, ignoring the arcs that interventions cut."""

        def list_children(parent: str) -> list[str]:
            return [child for child in network.children[parent] if child not in self._interventions]

        return run_breadth_first_search([name], list_children)

    def _find_descendants_with_findings(self, decision: str) -> list[str]:
        affected = self._find_affected_nodes(self._network, decision)
        return [name for name in affected if name in self._evidence and name != decision]

    def _build_requisite_network(self) -> Network:
        """Return the network in which each decision's parents are its requisite observations."""
        network = self._network

        # No forgetting: a decision knows all earlier decisions, and all that they knew.
        histories = {}
        history: list[str] = []
        for name in self._decisions:
            histories[name] = list(dict.fromkeys([*history, *network[name].parents]))
            history = [*histories[name], name]

        hard_evidence = {
            name for name, finding in self._evidence.items() if isinstance(finding, Observed | Do)
        }
        for name in reversed(self._decisions):
            parents: tuple[str, ...] = ()
            if name in self.open_decisions:
                affected = self._find_affected_nodes(network, name)
                utilities = [other for other in affected if network[other].kind == "utility"]
                observed = {*histories[name], *hard_evidence, name}
                requisite = find_requisite_observations(
                    network, observed, utilities, self._evidence, self._interventions.keys()
                )
                relevant = requisite - hard_evidence
                parents = tuple(parent for parent in histories[name] if parent in relevant)
            network = network.with_nodes(replace(network[name], parents=parents, arc_notes={}))
        return network

    def _encode_evidence(self, evidence: EvidenceLike) -> EvidenceArrays:
        return self.compiled.encode_query(evidence).evidence_arrays

    def _apply_interventions(
        self, flat_network: FlatNetwork, interventions: Mapping[str, str]
    ) -> FlatNetwork:
        findings = {name: Do(state) for name, state in interventions.items()}
        return flat_network.with_interventions(self.compiled.encode_query(findings).interventions)

    def _optimise_policies(
        self, flat_network: FlatNetwork, interventions: Mapping[str, str], decisions: Sequence[str]
    ) -> dict[str, Policy]:
        """Write the optimal policies of `decisions` into `flat_network`, from last to first."""
        evidence = {**self._evidence, **interventions}
        policies = {}
        for name in reversed(decisions):
            cells = flat_network.graph.get_cpt_slice(self.compiled.variable_indices[name])
            solver = self.create_exact_solver(flat_network)
            policies[name] = self._compute_policy(solver, evidence, name, cells)
            flat_network.cpts[cells] = _build_policy_rows(policies[name]).ravel()
        return dict(reversed(policies.items()))

    def _compute_policy(
        self, solver: ExactSolver, evidence: EvidenceLike, decision: str, cells: slice
    ) -> Policy:
        """Return the optimal policy of a decision whose CPT, at `cells`, is still uniform."""
        marginals, log_evidence = solver.compute_family_marginals(self._encode_evidence(evidence))
        cell_probabilities = marginals[cells]
        affected = self._find_affected_nodes(self._requisite_network, decision)

        cell_utilities = np.where(cell_probabilities > 0, 0.0, np.nan)
        tolerance = 0.0
        for utility in self._utility_nodes:
            if utility.name not in affected:
                continue
            # Bayes' rule: P(yes | cell) = P(cell | yes) P(yes) / P(cell).
            proxy_evidence = self._encode_evidence({**evidence, utility.name: "yes"})
            proxy_marginals, log_proxy_evidence = solver.compute_family_marginals(proxy_evidence)
            joint = proxy_marginals[cells] * math.exp(log_proxy_evidence - log_evidence)
            probabilities = joint / np.maximum(cell_probabilities, _MIN_PROBABILITY)
            utilities = self._convert_to_utilities(utility.name, probabilities)
            cell_utilities += utility.utility_weight * utilities

            minimum, span = self.utility_ranges[utility.name]
            tolerance += _TIE_TOLERANCE * abs(utility.utility_weight) * (span + abs(minimum))

        node = self._lowered_network[decision]
        expected_utilities = cell_utilities.reshape(-1, len(node.states))
        is_optimal = expected_utilities >= expected_utilities.max(axis=1, keepdims=True) - tolerance
        parent_states = {parent: self._network[parent].states for parent in node.parents}
        return Policy(parent_states, node.states, expected_utilities, is_optimal.argmax(axis=1))

    def _compute_node_utilities(
        self, flat_network: FlatNetwork, interventions: Mapping[str, str]
    ) -> dict[str, float]:
        """Return each utility node's expected value, before its weight is applied."""
        solver = self.create_exact_solver(flat_network)
        evidence_arrays = self._encode_evidence({**self._evidence, **interventions})
        marginals = solver.compute_marginals(evidence_arrays)[0]

        utilities = {}
        for name in self.utility_ranges:
            yes_probability = marginals[self.compiled.state_slices[name]][1]
            utilities[name] = float(self._convert_to_utilities(name, yes_probability))
        return utilities

    def _convert_to_utilities(self, name: str, probabilities: FloatArray) -> FloatArray:
        """Map a proxy node's P(yes) to utilities, without rounding 0 to a value like -1e-14."""
        minimum, span = self.utility_ranges[name]
        utilities = minimum + span * probabilities
        return np.where(np.abs(utilities) < _ZERO_TOLERANCE * abs(minimum), 0.0, utilities)

    def _sum_utilities(self, utilities: Mapping[str, float]) -> float:
        return math.fsum(node.utility_weight * utilities[node.name] for node in self._utility_nodes)

    def _evaluate_options(self, optimised: FlatNetwork) -> dict[str, dict[str, float]]:
        """Return the expected utility of each option of each decision."""
        utilities = {}
        for name in self._decisions:
            options = self._network[name].states
            if self._find_descendants_with_findings(name):
                # Findings on a decision's outcome hold only for the option that was chosen.
                options = (self._interventions[name],)
            utilities[name] = {
                option: self._evaluate_option(optimised, name, option) for option in options
            }
        return utilities

    def _evaluate_option(self, optimised: FlatNetwork, decision: str, option: str) -> float:
        """Return the maximum expected utility when `decision` is fixed to `option`."""
        stale_decisions = self.open_decisions
        if decision in self.open_decisions:
            # The later policies already cover every option of an open decision.
            stale_decisions = self.open_decisions[: self.open_decisions.index(decision)]

        interventions = {**self._interventions, decision: option}
        flat_network = self._apply_interventions(optimised, interventions)
        for name in stale_decisions:
            variable = self.compiled.variable_indices[name]
            uniform_cpt = self.compiled.flat_network.get_cpt(variable)
            flat_network.get_cpt(variable)[...] = uniform_cpt
        self._optimise_policies(flat_network, interventions, stale_decisions)
        return self._sum_utilities(self._compute_node_utilities(flat_network, interventions))


def _build_policy_rows(policy: Policy) -> FloatArray:
    """Return the policy as deterministic CPT rows, of shape (configurations, options)."""
    return np.eye(len(policy.options))[policy.best_option_indices]
