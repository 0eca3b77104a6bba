"""Result views that compare scenarios."""

from collections.abc import Iterable, Mapping

from bnstudio.core.errors import BnError
from bnstudio.core.inference import comparison
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.model.network import Network
from bnstudio.core.reports.result_view import ResultView, build_table_view


def build_scenario_views(
    network: Network,
    scenarios: Mapping[str, Evidence],
    outcomes: dict[str, Beliefs | BnError],
    node_names: Iterable[str],
) -> list[ResultView]:
    """Return a table of each scenario's findings, and one of the posteriors of `node_names`.

    Of a fault node, only the fault states are listed.
    """
    finding_rows = [
        [name, "; ".join(describe_findings(network, evidence))]
        for name, evidence in scenarios.items()
        if evidence
    ]

    posterior_rows = []
    for name, state, values in comparison.iter_scenario_rows(network, outcomes, node_names):
        fault_states = network[name].fault_states if name else ()
        if not fault_states or state in fault_states:
            posterior_rows.append(comparison.format_scenario_row(network, (name, state, values)))

    warnings = list(comparison.iter_scenario_warnings(outcomes))
    header = ["Node", "State", *scenarios]
    return [
        build_table_view("Findings", "", ["Scenario", "Findings"], finding_rows),
        build_table_view("Answers", "", header, posterior_rows, warnings=warnings),
    ]


def describe_findings(network: Network, evidence: Evidence) -> list[str]:
    """Return a description of each finding, with its node's label."""
    return [
        finding.describe(network.get_keyed_node(key).label) for key, finding in evidence.items()
    ]
