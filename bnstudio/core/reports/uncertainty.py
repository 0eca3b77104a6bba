"""The result view of parameter uncertainty."""

from functools import partial

from bnstudio.core.analysis.uncertainty import CREDIBLE_LEVEL, UncertaintyResult
from bnstudio.core.reports import charts
from bnstudio.core.reports.highlights import TARGET_TAG, build_rank_tags
from bnstudio.core.reports.result_view import CanvasHighlights, NodeRowRef, ResultView


def build_uncertainty_view(result: UncertaintyResult) -> ResultView:
    """Show the target's credible interval, and the CPT rows by their part of its variance."""

    def get_row(rank: int) -> list[str]:
        row, fraction, case_count, source = result.get_contribution(rank)
        return [row.label, f"{fraction:.1%}", f"{round(case_count, 1):,g}", source]

    top_contributions = result.get_top_contributions(charts.MAX_BARS)
    target = result.target
    low, high = map(target.format_value, result.interval)
    advice = "No row moves it."
    if top_contributions:
        first = top_contributions[0]
        advice = f"Ask next about {first.row.label}, which makes {first.share:.0%} of its variance."
    tags = build_rank_tags([contribution.row.node for contribution in top_contributions], "ask")
    return ResultView(
        "Uncertainty",
        f"{target.label} is {target.format_value(result.value)}, with a {CREDIBLE_LEVEL:.0%} "
        f"credible interval from {low} to {high}. {advice}",
        ["Row", "Share", "Cases", "From"],
        len(result.ranked_row_indices),
        get_row,
        partial(
            charts.build_bar_chart,
            [contribution.row.label for contribution in top_contributions],
            [contribution.share for contribution in top_contributions],
            "Share of the target's variance",
        ),
        get_node_ref=lambda rank: NodeRowRef(*result.get_contribution(rank).row[:2]),
        highlights=CanvasHighlights(
            f"Whiskers: {CREDIBLE_LEVEL:.0%} credible intervals",
            {target.node: TARGET_TAG} | tags,
            intervals=result.node_intervals,
        ),
        warnings=result.assumptions,
    )
