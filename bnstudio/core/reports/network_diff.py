"""Result views of the differences between two networks."""

from collections import Counter
from functools import partial

from bnstudio.core.analysis.network_diff import NetworkDiff, PosteriorShift
from bnstudio.core.model.network import Network
from bnstudio.core.reports import charts
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    ColourRole,
    NodeRowRef,
    ResultView,
    build_table_view,
)
from bnstudio.core.utils.formatting import format_count, format_list


def build_model_changes_view(diff: NetworkDiff) -> ResultView:
    """Show the added, removed and changed nodes, arcs and definitions."""
    changes = diff.changes
    rows = []
    for change in changes:
        location = f"{change.parent} → {change.node}" if change.parent else change.node
        rows.append([f"{change.what.title()} {change.how}", location, change.detail])

    tags: dict[str, tuple[str, ColourRole]] = {}
    new_arcs = set()
    for change in changes:
        tags.setdefault(change.node, ("changed", "evidence"))
        match change.what, change.how:
            case "node", "added":
                tags[change.node] = ("new", "good")
            case "arc", "removed" if tags[change.node] != ("new", "good"):
                tags[change.node] = ("arc removed", "danger")
            case "arc", "added":
                new_arcs.add((change.parent, change.node))

    summary = "The two versions are the same."
    if changes:
        counts = Counter(change.what for change in changes)
        phrases = (format_count(count, f"{kind} change") for kind, count in counts.items())
        summary = f"{format_list(phrases)}."
    return build_table_view(
        "Changes",
        summary,
        ["Change", "Where", "Detail"],
        rows,
        get_node_ref=lambda row: NodeRowRef(changes[row].node),
        highlights=CanvasHighlights("Thick arcs are new" if new_arcs else "", tags, new_arcs),
    )


def build_belief_shifts_view(network: Network, diff: NetworkDiff) -> ResultView:
    """Show the posteriors that differ between the versions, the largest change first."""
    shifts = diff.shifts

    def format_quantity(shift: PosteriorShift) -> str:
        if not shift.node:
            return shift.state
        node = network[shift.node]
        separator = " = " if node.states else ", "
        return f"{node.label}{separator}{shift.state}"

    def get_row(row: int) -> list[str]:
        shift = shifts[row]
        return [
            shift.scenario,
            format_quantity(shift),
            f"{shift.before:,.4g}",
            f"{shift.after:,.4g}",
            f"{shift.after - shift.before:+,.3g}",
        ]

    summary = "No answer moved."
    figure_builder = None
    if shifts:
        summary = "The largest move is in “{}”: {} goes from {} to {}.".format(*get_row(0))
        top_shifts = shifts[: charts.MAX_BARS]
        labels = [f"{shift.scenario}: {format_quantity(shift)}" for shift in top_shifts]
        sizes = [shift.size if shift.after > shift.before else -shift.size for shift in top_shifts]
        figure_builder = partial(charts.build_bar_chart, labels, sizes, "How far it moved")
    return ResultView(
        "Answers that moved",
        summary,
        ["Scenario", "Answer", "Before", "After", "Moved"],
        len(shifts),
        get_row,
        figure_builder,
        get_node_ref=lambda row: NodeRowRef(shifts[row].node),
        warnings=diff.warnings,
    )
