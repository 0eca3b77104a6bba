"""The result view of implied independences."""

from collections import Counter

from bnstudio.core.analysis.independence_tests import SIGNIFICANCE_LEVEL, ImpliedIndependences
from bnstudio.core.model.network import Network
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    ColourRole,
    ResultView,
)
from bnstudio.core.utils.formatting import format_count, format_list


def build_implied_independences_view(network: Network, result: ImpliedIndependences) -> ResultView:
    """Show the conditional independences that the graph implies and, with data, their tests."""

    def get_row(row: int) -> list[str]:
        test = result.tests[row]
        first, second, given = test.statement
        given_labels = format_list((network[name].label for name in given), max_items=60)
        cells = [network[first].label, network[second].label, given_labels or "nothing"]
        if not result.has_data:
            return cells
        outcome = "✗ rejected" if test.is_rejected else "not rejected"
        if test.p_value is None:
            outcome = "not testable"
        p_values = ["" if p is None else f"{p:.3g}" for p in (test.p_value, test.adjusted_p_value)]
        return [*cells, f"{test.sample_size:,.0f}", *p_values, outcome]

    header = ["Node", "Is independent of", "Given"]
    if result.has_data:
        header += ["Cases", "p", "Adjusted p", "Result"]
    rejection_counts = Counter(*test.statement[:2] for test in result.rejected)
    tags: dict[str, tuple[str, ColourRole]] = {
        name: (f"✗ {count} rejected", "danger") for name, count in rejection_counts.items()
    }
    return ResultView(
        "Implied independences",
        _build_summary(result),
        header,
        len(result.tests),
        get_row,
        highlights=CanvasHighlights(node_tags=tags),
        warnings=result.warnings,
    )


def _build_summary(result: ImpliedIndependences) -> str:
    statements = format_count(len(result.tests), "independence")
    summary = f"The graph implies {statements} between two nodes."
    if not result.has_data:
        return f"{summary} With data, they are tested."
    tested_count = sum(test.p_value is not None for test in result.tests)
    summary += (
        f" The data can test {tested_count:,}, and reject {len(result.rejected):,} at the "
        f"{SIGNIFICANCE_LEVEL:.0%} level over all of them."
    )
    if result.rejected:
        summary += " An arc may be missing there."
    return summary
