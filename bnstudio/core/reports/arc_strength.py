"""The result view of arc strengths."""

from functools import partial

from bnstudio.core.analysis.arc_strength import ArcStrength
from bnstudio.core.model.network import Network
from bnstudio.core.reports import charts
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    NodeRowRef,
    ResultView,
    build_table_view,
)


def build_arc_strengths_view(network: Network, arcs: list[ArcStrength]) -> ResultView:
    """Show the arcs in order of strength, and set their widths on the canvas."""
    rows = [
        [network[parent].label, network[child].label, f"{strength:.3f}"]
        for parent, child, strength in arcs
    ]
    labels = [f"{parent} → {child}" for parent, child, _ in rows[: charts.MAX_BARS]]
    return build_table_view(
        "Strength of influence",
        "The most that a parent can move its child's distribution, with the other parents as now "
        "believed.",
        ["From", "To", "Strength"],
        rows,
        figure_builder=partial(
            charts.build_bar_chart, labels, [arc.strength for arc in arcs], "Strength"
        ),
        get_node_ref=lambda row: NodeRowRef(arcs[row].child),
        highlights=CanvasHighlights(
            "Arc width: strength of influence",
            arc_strengths={(parent, child): strength for parent, child, strength in arcs},
        ),
    )
