"""Comparing results: several inference methods on one query, or several scenarios."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from bnstudio.core.errors import BnError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.methods import METHODS
from bnstudio.core.model.evidence import EvidenceLike, as_evidence
from bnstudio.core.model.network import Network
from bnstudio.core.utils.formatting import format_compact_number, format_duration, format_percent
from bnstudio.core.utils.tasks import Progress, Task, run_task, scale_progress
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.inference.warm_up import warm_up_method

EXPECTED_UTILITY_LABEL = "Expected utility"
TRIAL_COLUMNS = ("Method", "Time", "Largest error", "Remarks")

type ScenarioRow = tuple[str, str, list[float | None]]
"""A node's name, a state, and its value in each scenario, which is None if the query failed."""


@dataclass(frozen=True)
class MethodTrial:
    """One inference method's run of a query.

    Attributes
    ----------
    outcome : Beliefs or BnError
        The result, or the error that the method raised.
    largest_error : float or None
        The largest absolute difference from an exact posterior. None if either query failed.
    """

    method: str
    seconds: float
    outcome: Beliefs | BnError
    largest_error: float | None = None

    def format_row(self) -> tuple[str, str, str, str]:
        """Format the trial as cells under `TRIAL_COLUMNS`."""
        duration = format_duration(self.seconds) if isinstance(self.outcome, Beliefs) else "-"
        error = "-" if self.largest_error is None else f"{self.largest_error:.2g}"
        return METHODS[self.method].title, duration, error, self.format_remarks()

    def format_remarks(self) -> str:
        """Format the method's diagnostics and warnings, or its error."""
        if isinstance(self.outcome, BnError):
            return str(self.outcome)
        sentences = list(self.outcome.warnings)
        if self.outcome.report:
            diagnostics = self.outcome.report.describe()
            sentences.insert(0, f"{diagnostics[0].upper()}{diagnostics[1:]}.")
        return " ".join(sentences)


def compare_engines(engine: Engine, evidence: EvidenceLike | None = None) -> list[MethodTrial]:
    """Run one query by every inference method, and measure each one's time and error.

    Parameters
    ----------
    engine
        It provides the network, and all settings except the method.
    evidence
        As for `Engine.query`.

    Returns
    -------
    list of MethodTrial
        One for each method, starting with exact inference.
    """
    return run_task(compare_engines_task(engine, evidence or {}))


def compare_engines_task(engine: Engine, evidence: EvidenceLike) -> Task[list[MethodTrial]]:
    """Run `compare_engines` as a cancellable task."""
    as_evidence(engine.network, evidence)  # Invalid evidence is an error, not a failed trial.
    methods = [method for method in METHODS if method != "auto"]
    trials: list[MethodTrial] = []
    exact_outcome: Beliefs | BnError | None = None
    for index, method in enumerate(methods):
        yield Progress(index / len(methods))
        # Loading kernels and triangulating happen once for many queries, so they are not timed.
        warm_up_method(method)
        method_engine = engine.updated(engine.network, engine.settings.with_method(method))
        if method == "exact":
            _ = method_engine.junction_tree

        start_time = time.perf_counter()
        task = _try_query_task(method_engine, evidence)
        outcome = yield from scale_progress(task, index, len(methods))
        seconds = time.perf_counter() - start_time

        if method == "exact":
            exact_outcome = outcome
        largest_error = None
        if isinstance(exact_outcome, Beliefs) and isinstance(outcome, Beliefs):
            largest_error = _compute_largest_error(outcome, exact_outcome)
        trials.append(MethodTrial(method, seconds, outcome, largest_error))
    return trials


def compare_scenarios(
    engine: Engine, scenarios: Mapping[str, EvidenceLike]
) -> dict[str, Beliefs | BnError]:
    """Run a query for each scenario.

    Parameters
    ----------
    engine
        The engine for all the queries.
    scenarios
        The evidence of each scenario, by name, such as `project.scenarios`.

    Returns
    -------
    dict
        By scenario name, its `Beliefs`, or the `BnError` that its query raised.
    """
    return run_task(compare_scenarios_task(engine, scenarios))


def compare_scenarios_task(
    engine: Engine, scenarios: Mapping[str, EvidenceLike]
) -> Task[dict[str, Beliefs | BnError]]:
    """Run `compare_scenarios` as a cancellable task."""
    outcomes = {}
    for index, (name, evidence) in enumerate(scenarios.items()):
        task = _try_query_task(engine, evidence)
        outcomes[name] = yield from scale_progress(task, index, len(scenarios))
    return outcomes


def iter_scenario_rows(
    network: Network, outcomes: Mapping[str, Beliefs | BnError], names: Iterable[str]
) -> Iterator[ScenarioRow]:
    """Yield a row for each state of the nodes `names`.

    An influence diagram adds rows with an empty node name: the maximum expected utility, and the
    expected utility of each option.
    """
    results = [outcome if isinstance(outcome, Beliefs) else None for outcome in outcomes.values()]
    for name in names:
        node = network[name]
        posteriors = [{} if beliefs is None else beliefs.get(name, {}) for beliefs in results]
        for state in ("mean", "sd") if node.is_continuous else node.states:
            yield name, state, [posterior.get(state) for posterior in posteriors]
    if not network.is_influence_diagram:
        return

    solutions = [None if beliefs is None else beliefs.decisions for beliefs in results]
    max_utilities = [solution.expected_utility if solution else None for solution in solutions]
    yield "", EXPECTED_UTILITY_LABEL, max_utilities
    for node in network.nodes:
        if node.kind != "decision":
            continue
        by_scenario = [
            solution.options.get(node.name, {}) if solution else {} for solution in solutions
        ]
        if not any(by_scenario):
            continue
        for option in node.states:
            utilities = [option_utilities.get(option) for option_utilities in by_scenario]
            yield "", f"… if {node.label} = {option}", utilities


def format_scenario_row(network: Network, row: ScenarioRow) -> list[str]:
    """Format a row as cells: probabilities as percentages, and other values as numbers."""
    name, state, values = row
    label = network[name].label if name else ""
    format_value = format_percent if name and network[name].states else format_compact_number
    return [label, state, *("–" if value is None else format_value(value) for value in values)]


def iter_scenario_warnings(outcomes: Mapping[str, Beliefs | BnError]) -> Iterator[str]:
    """Yield a line for each scenario whose query failed or was approximate."""
    for name, outcome in outcomes.items():
        if isinstance(outcome, BnError):
            yield f"{name}: {outcome}"
        elif not outcome.exact:
            yield " ".join([f"{name}: {outcome.describe()}.", *outcome.warnings])


def _try_query_task(engine: Engine, evidence: EvidenceLike) -> Task[Beliefs | BnError]:
    yield Progress(0)
    try:
        return (yield from engine.query_task(evidence))
    except BnError as error:
        return error


def _compute_largest_error(estimate: Beliefs, exact: Beliefs) -> float:
    errors = (
        np.abs(estimate.get_marginal(name) - exact.get_marginal(name)).max()
        for name in exact
        if name in exact.state_slices
    )
    return float(max(errors, default=0))
