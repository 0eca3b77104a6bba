"""Result views of diagnosis and of the ranking of observations."""

from collections.abc import Sequence
from functools import partial

from bnstudio.core.analysis.diagnosis import DiagnosisResult, ObservationRanking
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.model.network import Network
from bnstudio.core.reports import charts
from bnstudio.core.reports.highlights import TARGET_TAG
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    ColourRole,
    NodeRowRef,
    ResultView,
    build_table_view,
)
from bnstudio.core.utils.formatting import format_mean_and_sd, format_percent

_MAX_TAGGED_NODES = 5


def build_diagnosis_views(
    result: DiagnosisResult, watch: Sequence[str] = (), *, per_cost: bool = False
) -> list[ResultView]:
    """Show the faults, the tests to make next and the watch list, omitting any that is empty."""
    network = result.beliefs.network
    views = []
    if result.faults:
        views.append(_build_faults_view(result))
    if result.informative:
        tests_view = build_observation_ranking_view(
            network, result.informative, tests_only=True, per_cost=per_cost
        )
        views.append(tests_view)
    if watched_names := [name for name in watch if name in network]:
        views.append(_build_watch_list_view(result.beliefs, watched_names))
    return views or [_build_faults_view(result)]


def _build_faults_view(result: DiagnosisResult) -> ResultView:
    faults = result.faults
    network = result.beliefs.network
    labels = [f"{network[node].label} = {state}" for node, state, _ in faults]
    probabilities = [fault.probability for fault in faults]
    prefix = "" if result.beliefs.exact else "≈"
    rows = [
        [prefix + format_percent(probability), label]
        for probability, label in zip(probabilities, labels, strict=True)
    ]
    summary = "No node is marked as a fault."
    if faults:
        summary = f"The likeliest fault is {labels[0]}, at {format_percent(probabilities[0])}."
    tags: dict[str, tuple[str, ColourRole]] = {}
    for rank, fault in enumerate(faults[:_MAX_TAGGED_NODES], 1):
        tags.setdefault(fault.node, (f"fault {rank}", "danger"))
    return build_table_view(
        "Faults",
        summary,
        ["Probability", "Fault"],
        rows,
        figure_builder=partial(charts.build_bar_chart, labels, probabilities, "Probability"),
        get_node_ref=lambda row: NodeRowRef(faults[row].node),
        highlights=CanvasHighlights(node_tags=tags),
    )


def _build_watch_list_view(beliefs: Beliefs, watch: Sequence[str]) -> ResultView:
    def format_belief(name: str) -> str:
        node = beliefs.network[name]
        if node.kind == "utility" and beliefs.decisions:
            return f"{beliefs.decisions.utilities[name]:,.6g}"
        if name not in beliefs:
            return "–"
        if node.is_continuous:
            return format_mean_and_sd(*beliefs.moments(name))
        top_states = sorted(beliefs[name].items(), key=lambda pair: -pair[1])[:3]
        return ", ".join(
            f"{state} {format_percent(probability)}"
            for state, probability in top_states
            if probability
        )

    rows = [[beliefs.network[name].label, format_belief(name)] for name in watch]
    return build_table_view(
        "Watch list",
        "",
        ["Watched", "Belief"],
        rows,
        get_node_ref=lambda row: NodeRowRef(watch[row]),
    )


def build_observation_ranking_view(
    network: Network,
    ranking: ObservationRanking,
    *,
    tests_only: bool = False,
    per_cost: bool = False,
) -> ResultView:
    """Show each node's mutual information with the target, optionally per unit of cost."""
    observations = ranking.tests(per_cost=per_cost) if tests_only else ranking.observations
    has_costs = tests_only and any(observation.cost for observation in observations)
    per_cost = per_cost and has_costs
    labels = [network[observation.node].label for observation in observations]
    rows = []
    bar_lengths = []
    for label, observation in zip(labels, observations, strict=True):
        bits = observation.bits
        cost = observation.cost
        if has_costs and cost:
            rows.append([label, f"{bits:.3g}", f"{cost:g}", f"{bits / cost:.3g}"])
        else:
            rows.append([label, f"{bits:.3g}", f"{bits / (ranking.entropy or 1):.1%}"])
        bar_lengths.append(bits / cost if per_cost and cost else bits)

    informative_nodes = [entry.node for entry in observations[:_MAX_TAGGED_NODES] if entry.bits]
    tags: dict[str, tuple[str, ColourRole]] = {
        name: (f"observe {rank}", "good") for rank, name in enumerate(informative_nodes, 1)
    }
    tags[ranking.target] = TARGET_TAG

    target = network[ranking.target].label
    if informative_nodes:
        criterion = " for its cost" if per_cost else ""
        summary = (
            f"{labels[0]} says most about {target}{criterion}: "
            f"{observations[0].bits:.3g} of {ranking.entropy:.3g} bits."
        )
    else:
        candidates = "marked test" if has_costs else "node with states"
        summary = f"No {candidates} that is left says anything about {target}."

    header = (
        ["Observe", "Bits", "Cost", "Bits/cost"] if has_costs else ["Observe", "Bits", "Of all"]
    )
    x_label = f"Bits about {target}, per unit of cost" if per_cost else f"Bits about {target}"
    warnings = []
    if network.has_continuous_nodes:
        warnings.append("Continuous nodes are not ranked until they are discretised.")
    return build_table_view(
        "What to observe next",
        summary,
        header,
        rows,
        figure_builder=partial(charts.build_bar_chart, labels, bar_lengths, x_label),
        get_node_ref=lambda row: NodeRowRef(observations[row].node),
        highlights=CanvasHighlights(node_tags=tags),
        warnings=warnings,
    )
