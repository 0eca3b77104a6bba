"""Result views of sensitivity analysis."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
lazy from matplotlib.figure import Figure

from bnstudio.core.analysis.decision_thresholds import ThresholdSearch
from bnstudio.core.analysis.parameters import Parameter
from bnstudio.core.analysis.sensitivity import SensitivityResult
from bnstudio.core.reports import charts
from bnstudio.core.reports.figures import FigureBuilder, FigureStyle
from bnstudio.core.reports.highlights import TARGET_TAG, build_rank_tags
from bnstudio.core.reports.result_view import CanvasHighlights, NodeRowRef, ResultView
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.core.utils.formatting import format_count

_CURVE_POINT_COUNT = 81

_MAX_CHANGE_COUNT = 200


def build_sensitivity_view(result: SensitivityResult) -> ResultView:
    """Show the parameters in order of their effect on the target, with a tornado chart."""

    def get_row(row: int) -> list[str]:
        parameter, derivative, low, high = result.effect(row)
        return [
            parameter.label,
            f"{parameter.value:.6g}",
            f"{derivative:+.4g}",
            f"{low:.4g} to {high:.4g}",
        ]

    target = result.target
    top_effects = result.ranked(charts.MAX_BARS)
    labels = [effect.parameter.label for effect in top_effects]
    target_ranges = [(effect.low, effect.high) for effect in top_effects]
    summary = f"{target.label} is {target.format_value(result.value)}. "
    if top_effects:
        summary += (
            f"{format_count(len(result.ranked_indices), 'parameter')} can move it. Each is moved "
            f"both ways by {result.spread:.0%} of its distance from the nearer of 0 and 1."
        )
    else:
        summary += "No parameter moves it."
    return build_parameter_view(
        result,
        "Sensitivity",
        summary,
        ["Parameter", "Now", "Derivative", "Target"],
        len(result.ranked_indices),
        get_row,
        lambda row: result.effect(row).parameter,
        partial(charts.build_tornado_chart, labels, target_ranges, result.value, target.label),
    )


def build_parameter_changes_view(result: SensitivityResult, goal_value: float) -> ResultView:
    """Show the smallest changes to single parameters that bring the target to `goal_value`."""
    changes = result.changes_to(goal_value, _MAX_CHANGE_COUNT)
    rows = [
        [
            parameter.label,
            f"{parameter.value:.6g}",
            f"{value:.6g}",
            f"{value - parameter.value:+.3g}",
        ]
        for parameter, value in changes
    ]
    target = result.target
    goal = (
        f"bring {target.label} from {target.format_value(result.value)} "
        f"to {target.format_value(goal_value)}"
    )
    summary = f"No change of one parameter can {goal}."
    if rows:
        summary = "To {}, the smallest change is {} from {} to {}.".format(goal, *rows[0])
    return build_parameter_view(
        result,
        "Smallest changes",
        summary,
        ["Parameter", "Now", "Needed", "Change"],
        len(rows),
        rows.__getitem__,
        lambda row: changes[row].parameter,
        required_values=[value for _, value in changes],
    )


def prepare_sensitivity_curve_figure(
    result: SensitivityResult, parameter: Parameter, required_value: float | None = None
) -> FigureBuilder:
    """Plot the target against one parameter and, with decisions, the maximum expected utility."""

    def build_figure(style: FigureStyle) -> Figure:
        diagram = result.target_function.influence_diagram
        search = ThresholdSearch(result) if diagram and diagram.open_decisions else None
        markers = []
        if search:
            thresholds = search.find_thresholds(parameter.vector_index)
            markers = [(threshold.at, threshold.describe()) for threshold in thresholds]
        if required_value is not None:
            markers.append((required_value, f"Needed: {required_value:.4g}"))

        points = _choose_curve_points(parameter, [x for x, _ in markers])
        curves = {}
        if search:
            curves["Deciding afresh"] = search.compute_max_expected_utilities(parameter, points)
        curves["Keeping the present policy"] = result.curve(parameter, points)
        current_point = (parameter.value, result.value)
        axis_labels = (parameter.label, result.target.label)
        return charts.build_line_chart(points, curves, current_point, markers, axis_labels, style)

    return build_figure


def _choose_curve_points(parameter: Parameter, marked_values: list[float]) -> FloatArray:
    """Return a grid over [0, 1] or, for a utility, around its value, plus `marked_values`."""
    current = parameter.value
    low = 0.0
    high = 1.0
    if not parameter.state:
        distances = [abs(current) / 2, *(abs(value - current) for value in marked_values)]
        radius = 1.5 * max(distances) or 1
        low = current - radius
        high = current + radius
    return np.unique([*np.linspace(low, high, _CURVE_POINT_COUNT), current, *marked_values])


def build_parameter_view(
    result: SensitivityResult,
    title: str,
    summary: str,
    header: list[str],
    row_count: int,
    get_row: Callable[[int], Sequence[str]],
    get_parameter: Callable[[int], Parameter],
    figure_builder: FigureBuilder | None = None,
    required_values: Sequence[float] = (),
) -> ResultView:
    """Build a table with one parameter in each row, whose row figure is that parameter's curve."""

    def get_row_figure_builder(row: int) -> FigureBuilder:
        required_value = required_values[row] if required_values else None
        return prepare_sensitivity_curve_figure(result, get_parameter(row), required_value)

    def get_node_ref(row: int) -> NodeRowRef:
        cpt_row = get_parameter(row).row
        return NodeRowRef(cpt_row.node, cpt_row.number)

    if row_count == 0:
        figure_builder = None
    elif figure_builder is None:
        figure_builder = get_row_figure_builder(0)
    top_nodes = [get_parameter(row).row.node for row in range(min(row_count, charts.MAX_BARS))]
    tags = {result.target.node: TARGET_TAG} | build_rank_tags(top_nodes, "rank")
    return ResultView(
        title,
        summary,
        header,
        row_count,
        get_row,
        figure_builder,
        get_row_figure_builder,
        get_node_ref,
        CanvasHighlights(node_tags=tags),
        result.target_function.assumptions,
    )
