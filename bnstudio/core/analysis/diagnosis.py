"""Diagnosis: faults ranked by posterior probability, and observations by mutual information."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnstudio.core.errors import ModelError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.engine import Engine
from bnstudio.core.inference.evidence_arrays import UNOBSERVED, EvidenceArrays
from bnstudio.core.inference.map_queries import ConditionedNetwork
from bnstudio.core.model.evidence import Do, EvidenceLike, Observed, as_evidence
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.tasks import Progress, Task, run_task, scale_progress

_MIN_INFORMATION_BITS = 1e-14  # Anything less is rounding error.
_MIN_PROBABILITY = 1e-308  # Keeps logarithms finite.


class FaultProbability(NamedTuple):
    """The posterior probability of one fault state."""

    node: str
    state: str
    probability: float


class CandidateObservation(NamedTuple):
    """A node that could be observed next.

    Attributes
    ----------
    node : str
        The node's name.
    bits : float
        Its mutual information with the target, given the evidence.
    cost : float or None
        The cost of observing it, or None unless it is marked as a test.
    """

    node: str
    bits: float
    cost: float | None


@dataclass(frozen=True)
class ObservationRanking:
    """The result of `what_to_observe`.

    Attributes
    ----------
    target : str
        The node that the observations are to inform.
    entropy : float
        The target's posterior entropy in bits, which bounds each observation's information.
    observations : list of CandidateObservation
        The unobserved discrete chance nodes, most informative first.
    """

    target: str
    entropy: float
    observations: list[CandidateObservation]

    def tests(self, *, per_cost: bool = False) -> list[CandidateObservation]:
        """Return the observations that are marked as tests, or all of them if none is.

        Parameters
        ----------
        per_cost : bool, default False
            Whether to rank by bits per unit of cost instead of by bits.

        Returns
        -------
        list of CandidateObservation
            The candidates, best first.
        """
        marked_tests = [candidate for candidate in self.observations if candidate.cost]
        candidates = marked_tests or self.observations
        if per_cost:
            return sorted(candidates, key=lambda candidate: -candidate.bits / (candidate.cost or 1))
        return candidates


@dataclass(frozen=True)
class DiagnosisResult:
    """The result of `diagnose`.

    Attributes
    ----------
    beliefs : Beliefs
        The posterior of every node.
    faults : list of FaultProbability
        The fault states, most probable first.
    informative : ObservationRanking or None
        What to observe next. None if there is neither a target nor an uncertain fault, or if exact
        inference is not feasible.
    """

    beliefs: Beliefs
    faults: list[FaultProbability]
    informative: ObservationRanking | None


def diagnose(
    engine: Engine, evidence: EvidenceLike | None = None, target: str = ""
) -> DiagnosisResult:
    """Rank the faults by probability, and the possible observations by their information.

    Parameters
    ----------
    engine : Engine
        The engine of a network whose faults are marked with `mark_fault`.
    evidence : mapping, optional
        The findings, by node name.
    target : str, optional
        The node that the observations are to inform. By default, the node of the most probable
        fault whose probability is neither 0 nor 1.

    Returns
    -------
    DiagnosisResult
        The posterior, the faults and the ranking of observations.

    Raises
    ------
    ModelError
        If `target` is not a discrete chance node.
    EvidenceError
        If the evidence is invalid or impossible.
    """
    return run_task(diagnose_task(engine, evidence or {}, target))


def diagnose_task(
    engine: Engine, evidence: EvidenceLike, target: str = ""
) -> Task[DiagnosisResult]:
    """Rank the faults and the possible observations. See `diagnose`."""
    beliefs = yield from scale_progress(engine.query_task(evidence), 0, 2)
    faults = rank_faults(beliefs)
    if not target:
        target = next((fault.node for fault in faults if 0 < fault.probability < 1), "")

    ranking = None
    if target and (beliefs.exact or engine.junction_tree.plan):
        ranking = yield from scale_progress(rank_observations_task(engine, target, evidence), 1, 2)
    return DiagnosisResult(beliefs, faults, ranking)


def rank_faults(beliefs: Beliefs) -> list[FaultProbability]:
    """Return the fault states of the nodes in `beliefs`, most probable first."""
    faults = []
    for node in beliefs.network.nodes:
        if not node.fault_states or node.name not in beliefs:
            continue
        for state, probability in beliefs[node.name].items():
            if state in node.fault_states:
                faults.append(FaultProbability(node.name, state, probability))
    return sorted(faults, key=lambda fault: -fault.probability)


def what_to_observe(
    engine: Engine, target: str, evidence: EvidenceLike | None = None
) -> ObservationRanking:
    """Rank the unobserved discrete chance nodes by their mutual information with a target.

    Parameters
    ----------
    engine : Engine
        The engine of the network to analyse. Exact inference is used whatever its method.
    target : str
        The name of a discrete chance node.
    evidence : mapping, optional
        The findings, by node name.

    Returns
    -------
    ObservationRanking
        The candidates, most informative first. Nodes whose posterior depends on an invalid
        definition are omitted.

    Raises
    ------
    ModelError
        If `target` is not a discrete chance node.
    EvidenceError
        If the evidence is invalid or impossible.
    """
    return run_task(rank_observations_task(engine, target, evidence or {}))


def rank_observations_task(
    engine: Engine, target: str, evidence: EvidenceLike
) -> Task[ObservationRanking]:
    """Rank the observations, with one propagation per target state. See `what_to_observe`."""
    network = engine.network
    findings = as_evidence(network, evidence)
    if network[target].kind != "chance" or not network[target].states:
        raise ModelError(
            f"Mutual information needs a chance node with states, and {target!r} is not one."
        )

    nodes = [node for node in network.nodes if node.kind == "chance" and node.states]
    conditioned = engine.condition_on_evidence(findings, [node.name for node in nodes])
    compiled = conditioned.compiled
    excluded_names = {name for name in findings if isinstance(findings[name], Observed | Do)}
    excluded_names.add(target)
    if compiled.invalid_node_names:
        conditioned.check_reliable([target], include_log_evidence=False)
        for target_finding in ({}, {target: network[target].states[0]}):
            unreliable_names, _ = compiled.find_unreliable_results(
                {**conditioned.evidence, **target_finding}
            )
            excluded_names |= unreliable_names

    target_index = compiled.variable_indices[target]
    bits = yield from _compute_mutual_information_task(conditioned, target_index)
    candidates = []
    for node in nodes:
        if node.name not in excluded_names:
            node_bits = bits[compiled.variable_indices[node.name]]
            candidates.append(CandidateObservation(node.name, node_bits, node.observation_cost))
    candidates.sort(key=lambda candidate: -candidate.bits)
    return ObservationRanking(target, bits[target_index], candidates)


def _compute_mutual_information_task(
    conditioned: ConditionedNetwork, target_index: int
) -> Task[list[float]]:
    """Return I(X; T) = Σ_t P(t) Σ_x P(x | t) log2(P(x | t) / P(x)) for every variable X.

    T is the variable `target_index`, and every probability is conditional on the evidence.
    """
    graph = conditioned.compiled.flat_network.graph
    evidence = conditioned.evidence_arrays
    likelihood: FloatArray = np.ones(graph.cardinalities[target_index])
    if evidence.states[target_index] != UNOBSERVED:
        likelihood = evidence.to_dense_likelihoods(graph)[graph.get_state_slice(target_index)]

    marginals_by_state = []
    log_weights = []
    for state_index in np.flatnonzero(likelihood).tolist():
        yield Progress(state_index / len(likelihood))
        clamped_evidence = EvidenceArrays(evidence.states.copy(), evidence.likelihoods)
        clamped_evidence.states[target_index] = state_index
        marginals, log_joint = conditioned.solver.compute_marginals(clamped_evidence)
        if log_joint > -np.inf:
            marginals_by_state.append(marginals)
            log_weights.append(log_joint + np.log(likelihood[state_index]))

    weights = np.exp(np.array(log_weights) - max(log_weights))
    target_posterior = weights / weights.sum()
    conditionals = np.array(marginals_by_state)  # Shape (target states, states of all variables).
    posteriors = target_posterior @ conditionals
    ratios = np.maximum(conditionals, _MIN_PROBABILITY) / np.maximum(posteriors, _MIN_PROBABILITY)
    state_terms = target_posterior @ (conditionals * np.log2(ratios))
    information = np.add.reduceat(state_terms, graph.state_offsets[:-1])
    bits: list[float] = np.where(information > _MIN_INFORMATION_BITS, information, 0.0).tolist()
    return bits
