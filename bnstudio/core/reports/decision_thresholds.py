"""The result view of decision thresholds."""

from bnstudio.core.analysis.decision_thresholds import DecisionThreshold
from bnstudio.core.analysis.sensitivity import SensitivityResult
from bnstudio.core.reports.result_view import ResultView
from bnstudio.core.reports.sensitivity import build_parameter_view


def build_thresholds_view(
    result: SensitivityResult, thresholds: list[DecisionThreshold]
) -> ResultView:
    """Show the parameter values at which an optimal decision changes, the nearest first."""
    rows = []
    for threshold in thresholds:
        parameter = threshold.parameter
        value = format(threshold.at, ".4g" if abs(threshold.at) < 1e4 else ".0f")
        rows.append([parameter.label, f"{parameter.value:.6g}", value, threshold.describe()])
    summary = "No change of one parameter changes a best choice."
    if rows:
        summary = "The best choice changes soonest if {} goes from {} to {} ({}).".format(*rows[0])
    return build_parameter_view(
        result,
        "Where the choice flips",
        summary,
        ["Parameter", "Now", "Flips at", "Change of choice"],
        len(rows),
        rows.__getitem__,
        lambda row: thresholds[row].parameter,
    )
