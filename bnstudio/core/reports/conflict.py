"""The result view of evidence conflict."""

import math
from functools import partial

from bnstudio.core.analysis.conflict import MIN_NOTABLE_SURPRISE_BITS, ConflictResult
from bnstudio.core.model.network import Network
from bnstudio.core.reports import charts
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    NodeRowRef,
    ResultView,
    build_table_view,
)
from bnstudio.core.utils.formatting import format_list


def build_conflict_view(network: Network, result: ConflictResult) -> ResultView:
    """Show how surprising each finding is, given all the others."""
    conflicts = result.finding_conflicts
    labels = {
        conflict.node: conflict.finding.describe(network[conflict.node].label)
        for conflict in conflicts
    }
    rows = [
        [
            labels[conflict.node],
            _format_surprise(conflict.surprise),
            conflict.expected_value_text or "–",
        ]
        for conflict in conflicts
    ]
    figure_builder = None
    if result.score == math.inf:
        summary = _summarise_impossible_evidence(network, result, labels)
    else:
        summary = _summarise_score(result, labels)
        figure_builder = partial(
            charts.build_bar_chart,
            list(labels.values()),
            [conflict.surprise or 0 for conflict in conflicts],
            "Surprise given the others, in bits",
        )

    outliers = result.odd_ones
    tag = "at odds" if len(outliers) > 1 else "odd one out"
    return build_table_view(
        "Conflict",
        summary,
        ["Finding", "Surprise, bits", "The others suggest"],
        rows,
        figure_builder=figure_builder,
        get_node_ref=lambda row: NodeRowRef(conflicts[row].node),
        highlights=CanvasHighlights(
            node_tags={outlier.node: (tag, "danger") for outlier in outliers}
        ),
    )


def _format_surprise(surprise: float | None) -> str:
    if surprise is None:
        return "–"
    return "impossible" if surprise == math.inf else f"{surprise:+.3g}"


def _summarise_impossible_evidence(
    network: Network, result: ConflictResult, labels: dict[str, str]
) -> str:
    findings = [labels.get(name, network[name].label) for name in result.inconsistent_nodes]
    summary = f"These cannot all hold: {format_list(findings)}."
    if result.odd_ones:
        alternatives = " or ".join(labels[outlier.node] for outlier in result.odd_ones)
        summary += f" Retracting {alternatives} would end that."
    return summary


def _summarise_score(result: ConflictResult, labels: dict[str, str]) -> str:
    if len(result.finding_conflicts) < 2:
        return "Conflict takes two or more findings."
    outliers = result.odd_ones
    relation = "agree on the whole" if outliers else "agree"
    if result.score >= MIN_NOTABLE_SURPRISE_BITS:
        relation = "conflict"
    summary = f"The findings {relation}: their score is {result.score:+.3g} bits."
    if not outliers:
        return summary

    names = format_list(labels[outlier.node] for outlier in outliers)
    ratio = 2 ** min(outliers[0].surprise or 0, 1000)  # A float overflows at 2**1024.
    effect = f"{ratio:,.3g} times less likely"
    if len(outliers) > 1:
        return f"{summary} {names} are at odds, each {effect} given the rest."
    return (
        f"{summary} The odd one out is {names}, which the others make {effect}. "
        f"They suggest {outliers[0].expected_value_text}."
    )
