"""The result view of model checks."""

from collections import Counter

from bnstudio.core.analysis.checks import CheckResult
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    ColourRole,
    NodeRowRef,
    ResultView,
    build_table_view,
)
from bnstudio.core.utils.formatting import format_count

_OUTCOME_LABELS = {"pass": "✓ pass", "fail": "✗ fail", "warning": "! warning"}

_OUTCOME_COLOURS: dict[str, ColourRole] = {
    "pass": "good",
    "fail": "danger",
    "warning": "evidence",
}


def summarise_checks(results: list[CheckResult]) -> str:
    """Return a phrase with the numbers of failed or passed checks, and of warnings."""
    counts = Counter(result.outcome for result in results)
    check_count = counts["pass"] + counts["fail"]
    if counts["fail"]:
        summary = f"✗ {counts['fail']:,} of {format_count(check_count, 'check')} failed"
    elif check_count:
        summary = f"✓ {format_count(check_count, 'check')} passed"
    else:
        summary = "No checks are saved"
    if counts["warning"]:
        summary += f", with {format_count(counts['warning'], 'warning')}"
    return summary


def flatten_check_results(results: list[CheckResult]) -> list[tuple[CheckResult, int | None]]:
    """Return the table's lines, with the failures first.

    Each result has a line with None, then one with each index into its `responsible_rows`.
    """
    lines: list[tuple[CheckResult, int | None]] = []
    for result in sorted(results, key=lambda result: result.outcome != "fail"):
        lines.append((result, None))
        lines += [(result, index) for index in range(len(result.responsible_rows))]
    return lines


def build_checks_view(results: list[CheckResult]) -> ResultView:
    """Show each check's outcome and, under a failure, the CPT rows that are most responsible."""
    rows = []
    node_refs = []
    for result, index in flatten_check_results(results):
        if index is None:
            rows.append([_OUTCOME_LABELS[result.outcome], result.claim, result.detail])
            node_refs.append(NodeRowRef(result.node))
        else:
            cpt_row = result.responsible_rows[index]
            rows.append(["", f"    Look at {cpt_row.label}", ""])
            node_refs.append(NodeRowRef(cpt_row.node, cpt_row.number))
    return build_table_view(
        "Checks",
        f"{summarise_checks(results)}.",
        ["Result", "Check", "Found"],
        rows,
        get_node_ref=node_refs.__getitem__,
        highlights=CanvasHighlights(node_tags=_build_node_tags(results)),
    )


def _build_node_tags(results: list[CheckResult]) -> dict[str, tuple[str, ColourRole]]:
    """Tag each node with its worst outcome, or as responsible for another node's failure."""
    severities = {"pass": 0, "warning": 1, "fail": 2}
    failure_tag = (_OUTCOME_LABELS["fail"], _OUTCOME_COLOURS["fail"])
    tags: dict[str, tuple[str, ColourRole]] = {}
    for result in sorted(results, key=lambda result: severities[result.outcome]):
        if result.outcome == "fail":
            for cpt_row in result.responsible_rows:
                if tags.get(cpt_row.node) != failure_tag:
                    tags[cpt_row.node] = ("look here", _OUTCOME_COLOURS["warning"])
        tags[result.node] = (_OUTCOME_LABELS[result.outcome], _OUTCOME_COLOURS[result.outcome])
    return tags
