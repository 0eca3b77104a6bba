"""Evaluation of the saved bounds and trends, and of the checks that apply to every network."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from bnstudio.core.analysis.decision_thresholds import find_decision_thresholds_task
from bnstudio.core.analysis.options import Bound, Check, Trend
from bnstudio.core.analysis.parameters import ParameterRow
from bnstudio.core.analysis.sensitivity import sensitivity
from bnstudio.core.analysis.target_function import estimate_query_budget, prefer_exact_inference
from bnstudio.core.analysis.targets import Target, resolve_check_target
from bnstudio.core.elicitation.parameter_tables import build_parameter_table
from bnstudio.core.errors import BnError, ImpossibleEvidenceError, LimitError, ModelError
from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.edits.cpt_rows import find_definition_errors
from bnstudio.core.model.evidence import Do, Evidence, Observed
from bnstudio.core.model.lowering import lower_network
from bnstudio.core.model.network import Network, run_breadth_first_search
from bnstudio.core.model.node import Node
from bnstudio.core.model.state_change import is_descending_order
from bnstudio.core.utils.formatting import format_count, format_list
from bnstudio.core.utils.tasks import Progress, Task, scale_progress

_MAX_RESPONSIBLE_ROWS = 3
_MAX_CANDIDATE_CHANGES = 20
_MAX_LISTED_STATES = 12

# A trend is tested in this many contexts at most. Larger junction trees use the query budget.
_MAX_CONTEXTS = 512
_SMALL_TREE_CELL_COUNT = 1e5

# Relative differences up to these are rounding error.
_BOUND_TOLERANCE = 1e-12
_TREND_TOLERANCE = 1e-9
_ARC_EFFECT_TOLERANCE = 1e-14


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check.

    Attributes
    ----------
    outcome : {"pass", "fail", "warning"}
        Only a built-in check gives a warning.
    claim : str
        What a saved check asserts, or the problem that a built-in check found.
    detail : str
        The value that was computed, or the reason for the outcome.
    node : str
        The node concerned, or "" if there is none.
    responsible_rows : sequence of ParameterRow
        Up to three rows that are most responsible for a failure or a warning.
    check : Bound, Trend or None
        The saved check, or None for a built-in one.
    """

    outcome: Literal["pass", "fail", "warning"]
    claim: str
    detail: str
    node: str
    responsible_rows: Sequence[ParameterRow] = ()
    check: Check | None = None


class _Evaluation(NamedTuple):
    """A check's detail text and, only if it failed, an unstarted task that finds the rows."""

    detail: str
    row_search: Task[list[ParameterRow]] | None = None


class _TrendPoint(NamedTuple):
    """The target's `value` with the cause in `state`, and all the evidence of that query."""

    state: str
    value: float
    evidence: Evidence


def run_checks_task(
    engine: Engine,
    checks: Sequence[Check],
    scenarios: Mapping[str, Evidence],
    *,
    include_built_in: bool = True,
) -> Task[list[CheckResult]]:
    """Return a result for each of `checks`, and then one for each problem found by a built-in one.

    If `include_built_in` is False, the search for each failure's responsible rows is skipped too.
    """
    engine = prefer_exact_inference(engine)
    step_count = len(checks) + 1 if include_built_in else len(checks)

    results = []
    for step, check in enumerate(checks):
        check_task = _run_check_task(engine, check, scenarios, find_rows=include_built_in)
        result = yield from scale_progress(check_task, step, step_count)
        results.append(result)

    if include_built_in:
        results += _check_definitions(engine.network)
        results += yield from scale_progress(
            _check_feasibility_task(engine, scenarios), len(checks), step_count
        )
    return results


def describe_check(check: Check, network: Network) -> str:
    """Return what `check` asserts, even if it names nodes that are no longer in `network`."""
    try:
        label = Target.from_node(network, check.node, check.state).label
    except BnError:
        label = f"P({check.node} = {check.state})" if check.state else check.node

    if isinstance(check, Trend):
        predicate = _describe_trend(check, network)
    else:
        predicate = _describe_bound(check)
    if check.scenario:
        return f"In “{check.scenario}”, {label} {predicate}"
    return f"{label} {predicate}"


def _describe_bound(check: Bound) -> str:
    conditions = []
    if check.above is not None:
        conditions.append(f"above {check.above:,.8g}")
    if check.below is not None:
        conditions.append(f"below {check.below:,.8g}")
    return "is " + " and ".join(conditions)


def _describe_trend(check: Trend, network: Network) -> str:
    cause = network.get(check.cause)
    text = f"never {check.never} as {cause.label if cause else check.cause} rises"
    if cause and len(cause.states) > 1:
        states = _sort_states_ascending(cause)
        text += f" ({states[0]} to {states[-1]})"
    return text


def _run_check_task(
    engine: Engine, check: Check, scenarios: Mapping[str, Evidence], *, find_rows: bool
) -> Task[CheckResult]:
    """Run one saved check. An error in evaluating it is reported as a failure."""
    claim = describe_check(check, engine.network)
    try:
        detail, row_search = yield from _evaluate_check_task(engine, check, scenarios)
    except BnError as error:
        return CheckResult("fail", claim, str(error), check.node, check=check)
    if row_search is None:
        return CheckResult("pass", claim, detail, check.node, check=check)

    failure = CheckResult("fail", claim, detail, check.node, check=check)
    if not find_rows:
        return failure
    try:
        rows = yield from row_search
    except BnError:  # There is no sensitivity for a continuous target or too large a network.
        return failure
    return replace(failure, responsible_rows=rows)


def _evaluate_check_task(
    engine: Engine, check: Check, scenarios: Mapping[str, Evidence]
) -> Task[_Evaluation]:
    target = resolve_check_target(check, engine.network)
    if check.scenario and check.scenario not in scenarios:
        raise ModelError(f"There is no scenario called {check.scenario!r}.")

    evidence = scenarios[check.scenario] if check.scenario else {}
    if isinstance(check, Bound):
        return (yield from _evaluate_bound_task(engine, check, target, evidence))
    return (yield from _evaluate_trend_task(engine, check, target, evidence))


def _evaluate_bound_task(
    engine: Engine, check: Bound, target: Target, evidence: Evidence
) -> Task[_Evaluation]:
    beliefs = yield from engine.query_task(evidence)
    value = target.get_value(beliefs)
    detail = f"It is {value:,.6g}." if beliefs.exact else f"It is about {value:,.6g}."

    for bound, sign in ((check.above, 1), (check.below, -1)):
        if bound is not None and (value - bound) * sign <= _BOUND_TOLERANCE * abs(bound):
            return _Evaluation(detail, _find_bound_rows_task(engine, target, evidence, bound))
    return _Evaluation(detail)


def _find_bound_rows_task(
    engine: Engine, target: Target, evidence: Evidence, bound: float
) -> Task[list[ParameterRow]]:
    """Return the rows that reach `bound` with the least change, or else the most sensitive ones."""
    result = sensitivity(engine, target.node, target.state, evidence)
    if target.state and engine.network[target.node].kind == "decision":
        thresholds = yield from find_decision_thresholds_task(result)
        rows = [threshold.parameter.row for threshold in thresholds]
    else:
        rows = [change.parameter.row for change in result.changes_to(bound, _MAX_CANDIDATE_CHANGES)]

    if not rows:
        return result.find_most_sensitive_rows(_MAX_RESPONSIBLE_ROWS)
    return list(dict.fromkeys(rows))[:_MAX_RESPONSIBLE_ROWS]


def _evaluate_trend_task(
    engine: Engine, check: Trend, target: Target, evidence: Evidence
) -> Task[_Evaluation]:
    """Step the cause through its states in each context, and report the largest violation.

    A cause that is an ancestor of the target is set by intervention. Any other is observed.
    """
    network = engine.network
    cause = network[check.cause]
    ancestors = network.find_ancestral_set(target.get_node_names(network))
    descendants = run_breadth_first_search([cause.name], network.children.__getitem__)
    path_names = ancestors & descendants.keys()
    finding_type = Do if path_names else Observed
    context_nodes = _find_context_nodes(network, cause, path_names, target, evidence)
    contexts = _list_contexts(engine, cause, context_nodes)

    sign = 1 if check.never == "falls" else -1
    max_violation = 0.0
    failure = None
    comparison_count = 0
    for step, context in enumerate(contexts):
        evidence_by_state: dict[str, Evidence] = {
            state: {**evidence, **context, cause.name: finding_type(state)}
            for state in _sort_states_ascending(cause)
        }
        points = yield from _query_trend_task(
            engine, target, evidence_by_state, step, len(contexts)
        )

        for lower, upper in itertools.pairwise(points):
            comparison_count += 1
            violation = (lower.value - upper.value) * sign
            tolerance = _TREND_TOLERANCE * max(abs(lower.value), abs(upper.value))
            if violation > max(tolerance, max_violation):
                max_violation = violation
                failure = _Evaluation(
                    _describe_violation(network, check, context, lower, upper),
                    _find_trend_rows_task(engine, target, lower, upper),
                )

    if not comparison_count:
        raise ModelError(f"No two states of {cause.name!r} are possible here.")
    return failure or _Evaluation(f"It holds in {format_count(len(contexts), 'setting')}.")


def _query_trend_task(
    engine: Engine,
    target: Target,
    evidence_by_state: Mapping[str, Evidence],
    step: int,
    step_count: int,
) -> Task[list[_TrendPoint]]:
    """Return the target's value for each state of the cause that is possible."""
    points = []
    for state, evidence in evidence_by_state.items():
        yield Progress(step / step_count)
        try:
            beliefs = yield from scale_progress(engine.query_task(evidence), step, step_count)
        except ImpossibleEvidenceError:
            continue
        if not beliefs.exact:
            raise LimitError("A trend needs exact inference, which would take too much memory.")
        points.append(_TrendPoint(state, target.get_value(beliefs), evidence))
    return points


def _describe_violation(
    network: Network, check: Trend, context: dict[str, Do], lower: _TrendPoint, upper: _TrendPoint
) -> str:
    text = (
        f"It {check.never} from {lower.value:,.4g} to {upper.value:,.4g} between {lower.state} and "
        f"{upper.state}"
    )
    if context:
        assignments = (f"{network[name].label} = {context[name].state}" for name in context)
        text += f", with {format_list(assignments)}"
    return f"{text}."


def _find_trend_rows_task(
    engine: Engine, target: Target, lower: _TrendPoint, upper: _TrendPoint
) -> Task[list[ParameterRow]]:
    """Return the rows to which the difference between two points is most sensitive."""
    yield Progress(1)
    lower_result = sensitivity(engine, target.node, target.state, lower.evidence)
    upper_result = sensitivity(engine, target.node, target.state, upper.evidence)
    return upper_result.find_most_sensitive_rows(_MAX_RESPONSIBLE_ROWS, lower_result)


def _sort_states_ascending(node: Node) -> list[str]:
    """Order the states by numeric value, or by names such as low and high, or else as listed."""
    states = [node.states[index] for index in node.domain.state_ranks.argsort()]
    if not node.domain.effective_scale and is_descending_order(states):
        states.reverse()
    return states


def _find_context_nodes(
    network: Network, cause: Node, path_names: set[str], target: Target, evidence: Evidence
) -> list[Node]:
    """Return the other discrete, unobserved parents of the nodes from the cause to the target.

    Decisions stay open if the target is the expected utility.
    """
    mediator_names = path_names - {cause.name}
    parent_names = [*node.parents for node in network.nodes if node.name in mediator_names]
    nodes = [
        network[name]
        for name in dict.fromkeys(parent_names)
        if name not in path_names and name not in evidence
    ]
    return [
        node
        for node in nodes
        if node.states and (node.kind == "chance" or target.kind != "utility")
    ]


def _list_contexts(engine: Engine, cause: Node, nodes: list[Node]) -> list[dict[str, Do]]:
    """Return the empty context, and then interventions on `nodes`.

    These cover every combination of states or, if there are too many, one node at a time.
    """
    if engine.junction_tree.cell_count < _SMALL_TREE_CELL_COUNT:
        max_count = _MAX_CONTEXTS
    else:
        max_count = estimate_query_budget(engine) // len(cause.states)

    if nodes and math.prod(len(node.states) for node in nodes) <= max_count:
        groups = [nodes]
    else:
        groups = [[node] for node in nodes]
    contexts = (*_iterate_interventions(group) for group in groups)
    return [{}, *itertools.islice(contexts, max_count)]


def _iterate_interventions(nodes: list[Node]) -> Iterator[dict[str, Do]]:
    for states in itertools.product(*(node.states for node in nodes)):
        yield {node.name: Do(state) for node, state in zip(nodes, states, strict=True)}


def _check_definitions(network: Network) -> Iterator[CheckResult]:
    """Yield the invalid definitions, the unreviewed ones, and the arcs that have no effect."""
    errors = find_definition_errors(network)
    for node in network.nodes:
        if node.name in errors:
            claim = f"{node.label} has an invalid definition"
            rows = _get_parameter_rows(network, node, node.definition.invalid_row_indices)
            yield CheckResult("fail", claim, errors[node.name], node.name, rows)
            continue

        if node.unreviewed_mask:
            yield _build_unreviewed_warning(network, node)
        for axis, parent in enumerate(node.parents):
            if node.kind != "decision" and not _depends_on_parent(network, node, axis):
                claim = f"The arc {network[parent].label} → {node.label} has no effect"
                detail = "The parameters are the same for every value of the parent."
                yield CheckResult("warning", claim, detail, node.name)


def _build_unreviewed_warning(network: Network, node: Node) -> CheckResult:
    row_indices = []
    if node.definition.has_row_per_configuration:
        table = build_parameter_table(network, node.name)
        if table:
            row_indices = np.flatnonzero(table.unreviewed_flags).tolist()

    subject = format_count(len(row_indices), "row") if row_indices else "it"
    detail = f"Nobody has reviewed {subject} since its structure changed."
    rows = _get_parameter_rows(network, node, row_indices)
    return CheckResult("warning", f"{node.label} is unreviewed", detail, node.name, rows)


def _depends_on_parent(network: Network, node: Node, axis: int) -> bool:
    if node.is_continuous or node.definition.is_decomposable:  # No full CPT is available.
        return node.definition.depends_on_parent(network.get_family_domains(node), axis)

    if node.states:
        values = network.table(node.name).probabilities
    else:
        values = network.compute_utilities(node.name)
    return bool(np.ptp(values, axis).max() > _ARC_EFFECT_TOLERANCE * np.abs(values).max())


def _get_parameter_rows(
    network: Network, node: Node, row_indices: Sequence[int]
) -> list[ParameterRow]:
    """Return the first few of `row_indices` as rows, if the node has a parameter table."""
    table = build_parameter_table(network, node.name) if row_indices else None
    if not table:
        return []
    listed_indices = row_indices[:_MAX_RESPONSIBLE_ROWS]
    return [ParameterRow.from_parameter_table(table, index) for index in listed_indices]


def _check_feasibility_task(
    engine: Engine, scenarios: Mapping[str, Evidence]
) -> Task[list[CheckResult]]:
    """Warn of states that are impossible under every policy, and of scenarios whose query fails."""
    network = engine.network
    prior_engine = engine
    if network.is_influence_diagram or network.has_continuous_nodes:
        prior_engine = engine.updated(lower_network(network))
    prior = yield from prior_engine.query_task({})

    results = []
    for node in network.nodes:
        if prior.exact and node.name in prior:
            marginal = prior[node.name]
            impossible_states = [state for state in marginal if marginal[state] == 0]
            if impossible_states:
                results.append(_build_impossible_states_warning(node, impossible_states))

    for title, evidence in scenarios.items():
        try:
            yield from engine.query_task(evidence)
        except BnError as error:
            claim = f"The scenario “{title}” has no answer"
            results.append(CheckResult("warning", claim, str(error), ""))
    return results


def _build_impossible_states_warning(node: Node, states: list[str]) -> CheckResult:
    problem = "impossible states" if len(states) > 1 else "an impossible state"
    state_list = " or ".join(map(repr, states[:_MAX_LISTED_STATES]))
    detail = f"It can never be {state_list}."
    return CheckResult("warning", f"{node.label} has {problem}", detail, node.name)
