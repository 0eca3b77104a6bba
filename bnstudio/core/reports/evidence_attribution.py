"""The result view of evidence attribution."""

from functools import partial

from bnstudio.core.analysis.evidence_attribution import AttributionResult
from bnstudio.core.analysis.independence import format_node_path
from bnstudio.core.reports import charts
from bnstudio.core.reports.highlights import collect_path_arcs
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    ColourRole,
    NodeRowRef,
    ResultView,
    build_table_view,
)


def build_attribution_view(result: AttributionResult) -> ResultView:
    """Show each finding's Shapley value for the change in the target, and its active paths."""
    target = result.target
    contributions = result.contributions
    rows = []
    tags: dict[str, tuple[str, ColourRole]] = {}
    for contribution in contributions:
        paths = ";  ".join(format_node_path(result.network, path) for path in contribution.paths)
        if contribution.share:
            change = target.format_change(contribution.share)
            rows.append([contribution.finding, change, paths])
            tags[contribution.node] = (change, "accent" if contribution.share > 0 else "evidence")
        else:
            rows.append([contribution.finding, "none", paths])
            tags[contribution.node] = ("no effect", "muted")
    value_before = target.format_value(result.value_before)
    value_after = target.format_value(result.value_after)
    tags[target.node] = (f"{value_before} → {value_after}", "accent")

    arcs = collect_path_arcs(*contribution.paths for contribution in contributions)
    caption = "Thick arcs: the paths that carried the move" if arcs else ""
    warnings = []
    if not result.is_exact:
        warnings.append(
            "The shares are estimates, from sampled orders of the findings or sampled beliefs."
        )
    return build_table_view(
        "Why it moved",
        result.sentence(),
        ["Finding", "Share", "Carried along"],
        rows,
        figure_builder=partial(
            charts.build_bar_chart,
            [contribution.finding for contribution in contributions],
            [contribution.share for contribution in contributions],
            f"Shapley value for {target.label}",
        ),
        get_node_ref=lambda row: NodeRowRef(contributions[row].node),
        highlights=CanvasHighlights(caption, tags, arcs),
        warnings=warnings,
    )
