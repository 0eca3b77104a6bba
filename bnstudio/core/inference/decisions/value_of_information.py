"""The expected value of perfect information in an influence diagram."""

from collections.abc import Iterable, Sequence

from bnstudio.core.errors import ModelError
from bnstudio.core.inference.decisions.policies import DecisionResult, InformationValue
from bnstudio.core.model.decisions import decision_order
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.edits.structure import add_arc
from bnstudio.core.model.evidence import Do, Evidence, EvidenceLike, Observed, as_evidence
from bnstudio.core.model.network import Network
from bnstudio.core.utils.tasks import Progress, Task, run_task
lazy from bnstudio.core.inference.decisions.influence_diagram import InfluenceDiagramSolver
lazy from bnstudio.core.inference.engine import Engine

# A gain of at most this fraction of the largest expected utility is rounding error.
_GAIN_TOLERANCE = 1e-11


def value_of_information(
    engine: Engine,
    evidence: EvidenceLike | None = None,
    nodes: Iterable[str] | None = None,
    before: str | None = None,
) -> list[InformationValue]:
    """Compute the expected value of perfect information about chance nodes.

    A node's value is the gain in maximum expected utility from observing it just before a decision.

    Parameters
    ----------
    engine
        The engine of an influence diagram.
    evidence
        The current findings. A decision with no finding is open.
    nodes
        The names of the nodes to evaluate. By default, every unobserved discrete chance node that
        can be observed before an open decision.
    before
        The name of the open decision before which the nodes are observed. By default, for each
        node, the first open decision that follows all the decisions that the node depends on.

    Returns
    -------
    list of InformationValue
        One entry for each node, in descending order of value.

    Raises
    ------
    ModelError
        If no decision is open, if `before` is not an open decision, if a utility depends on an
        invalid definition, or if one of `nodes` is not an unobserved chance node or cannot be
        observed before the decision.
    """
    return run_task(compute_value_of_information_task(engine, evidence or {}, nodes, before))


def compute_value_of_information_task(
    engine: Engine,
    evidence: EvidenceLike,
    nodes: Iterable[str] | None = None,
    before: str | None = None,
) -> Task[list[InformationValue]]:
    """Compute `value_of_information`, reporting progress before each node."""
    network = engine.network
    decisions = decision_order(network)
    if network.has_continuous_nodes:
        return (yield from _evaluate_hybrid_network_task(engine, evidence, nodes, before))

    findings: Evidence = as_evidence(network, evidence)
    candidates = _list_candidate_decisions(network, decisions, findings, before)
    baseline = (yield from engine.query_task(findings)).decisions
    if baseline is None:
        raise ModelError(build_definition_warnings(network)[0])

    unobserved = [
        node.name
        for node in network.nodes
        if node.kind == "chance" and not isinstance(findings.get(node.name), Observed | Do)
    ]
    names = unobserved if nodes is None else list(nodes)
    findings = engine.convert_soft_evidence(findings)

    results = []
    for index, name in enumerate(names):
        yield Progress(index / len(names))
        ancestors = network.find_ancestral_set([name])
        if name not in unobserved:
            raise ModelError(f"{name!r} is not an unobserved chance node.")

        # A node can be observed only after the last decision that it depends on.
        prerequisites = [decision for decision in decisions if decision in ancestors]
        earliest = decisions.index(prerequisites[-1]) + 1 if prerequisites else 0
        feasible = [decision for decision in decisions[earliest:] if decision in candidates]
        if feasible:
            gain = _compute_gain(engine, findings, baseline, name, feasible[0])
            results.append(InformationValue(name, feasible[0], gain))
        elif nodes is not None:
            raise ModelError(
                f"{name!r} cannot be known in time: it depends on the decision "
                f"{prerequisites[-1]!r}."
            )
    return sorted(results, key=lambda result: -result.value)


def _evaluate_hybrid_network_task(
    engine: Engine, evidence: EvidenceLike, nodes: Iterable[str] | None, before: str | None
) -> Task[list[InformationValue]]:
    """Evaluate the discrete reduction, and drop the factor nodes that it adds."""
    discrete_engine, reduction = engine.reduce_to_discrete(evidence)
    discrete_names = {
        node.name
        for node in engine.network.nodes
        if node.kind == "chance" and node.states and node.name not in evidence
    }
    results = yield from compute_value_of_information_task(
        discrete_engine, reduction.evidence, nodes, before
    )
    return [result for result in results if result.node in discrete_names]


def _list_candidate_decisions(
    network: Network, decisions: Sequence[str], evidence: Evidence, before: str | None
) -> list[str]:
    """Return the open decisions, or only `before` if it is given. Raise if there are none."""
    candidates = [name for name in decisions if name not in evidence]
    if before is not None:
        candidates = [name for name in candidates if name == network[before].name]
    if candidates:
        return candidates
    if before:
        raise ModelError(f"{before!r} is not an open decision.")
    raise ModelError("The value of information needs an open decision, and there is none.")


def _compute_gain(
    engine: Engine, evidence: Evidence, baseline: DecisionResult, name: str, decision: str
) -> float:
    """Return the gain in expected utility from observing the node `name` before `decision`."""
    network = engine.network
    if name not in network[decision].parents:
        network = add_arc(network, name, decision)
    solver = InfluenceDiagramSolver(network, evidence, engine.settings.memory)
    gain = solver.compute_max_expected_utility() - baseline.expected_utility

    utilities = [*baseline.utilities.values(), baseline.expected_utility]
    tolerance = _GAIN_TOLERANCE * max(abs(utility) for utility in utilities)
    return gain if gain > tolerance else 0.0
