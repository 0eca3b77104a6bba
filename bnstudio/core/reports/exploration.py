"""The view of a projection or a clustering."""

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from bnstudio.core.data.encoding import match_columns
from bnstudio.core.errors import DataError
from bnstudio.core.exploration.pipeline import ExplorationResult
from bnstudio.core.reports import scatter
from bnstudio.core.reports.figures import SERIES_COLOURS, FigureStyle
from bnstudio.core.reports.result_view import ResultView, build_table_view
from bnstudio.core.utils.array_types import FloatArray, IntArray
from bnstudio.core.utils.formatting import format_count


def build_exploration_view(
    result: ExplorationResult, colour_column: str = "", plotted_components: tuple[int, int] = (0, 1)
) -> ResultView:
    """Show the loadings or centres, and a scatter plot coloured by a column or by cluster."""
    is_clustering = result.cluster_labels is not None
    rows = scatter.sample_point_indices(len(result.scores))
    colouring = _get_colouring(result, colour_column, rows)

    def build_figure(style: FigureStyle) -> Figure:
        figure = style.create_figure()
        scatter_axes, scree_axes = figure.subplots(1, 2, width_ratios=[3, 1])
        names = ["PC1", "PC2"] if is_clustering else result.component_names
        x_index, y_index = (min(index, result.scores.shape[1] - 1) for index in plotted_components)
        points = result.scores[rows][:, [x_index, y_index]]
        is_one_dimensional = x_index == y_index
        if is_one_dimensional:
            points[:, 1] = 0
        points = scatter.add_jitter(points, [False, is_one_dimensional])
        scatter.draw_points(scatter_axes, points, *colouring, style)
        style.style_axes(scatter_axes, names[x_index], "" if is_one_dimensional else names[y_index])
        if is_one_dimensional:
            scatter_axes.set_yticks([])
        _draw_scree(scree_axes, result, style)
        return figure

    fraction_cells = [f"{fraction:.1%}" for fraction in result.shares]
    table_rows = [[f"(Share {_describe_total(result)})", *fraction_cells]]
    number_format = ",.4g" if is_clustering else "+.3f"
    for name, loadings in zip(result.feature_names, result.loadings.T, strict=True):
        table_rows.append([name, *(format(value, number_format) for value in loadings)])

    warnings = list(result.warnings)
    if len(rows) < len(result.scores):
        warnings.append(f"The plot shows {len(rows):,} of the rows.")
    return build_table_view(
        result.method.title,
        _build_summary(result),
        ["Column", *result.component_names],
        table_rows,
        figure_builder=build_figure,
        warnings=warnings,
    )


def _get_colouring(
    result: ExplorationResult, column: str, rows: IntArray
) -> tuple[FloatArray | None, tuple[str, ...], str]:
    """Return the values, states and name by which `scatter.draw_points` colours `rows`."""
    if not column:
        if result.cluster_labels is None:
            return None, (), ""
        return result.cluster_labels[rows].astype(np.float64), tuple(result.component_names), ""

    features = result.features
    matches = match_columns(result.table, features.schema, features.column_settings)
    [node] = (match.node for match in matches if match.parsed_column.column is result.table[column])
    if node is None:
        raise DataError(f"The column {column!r} is left out, so it cannot colour the points.")
    matrix = features.select_features([node.name]).extract_matrix(result.table.select_rows(rows))
    return matrix[:, 0], node.states, node.name


def _describe_total(result: ExplorationResult) -> str:
    """Name the quantity of which `result.shares` are fractions."""
    if result.cluster_labels is not None:
        return "of the rows"
    return "of the between-class variance" if result.method.is_supervised else "of the variance"


def _build_summary(result: ExplorationResult) -> str:
    is_clustering = result.cluster_labels is not None
    count = len(result.component_names)
    components = format_count(count, "cluster" if is_clustering else "component")
    summary = f"{components} of {format_count(len(result.feature_names), 'column')}"
    if result.criterion_by_count:
        summary += f", chosen by {result.method.criterion.replace('Sil', 'sil')}"
    if is_clustering:
        return f"{summary}. Each has its centre below."
    subject = "They hold" if count > 1 else "It holds"
    return f"{summary}. {subject} {result.shares.sum():.1%} {_describe_total(result)}."


def _draw_scree(axes: Axes, result: ExplorationResult, style: FigureStyle) -> None:
    """Plot the criterion that selected the count, or else the explained variance ratios."""
    if result.criterion_by_count:
        axes.plot(
            list(result.criterion_by_count),
            list(result.criterion_by_count.values()),
            "o-",
            color=SERIES_COLOURS[0],
            markersize=4,
        )
        axes.axvline(
            len(result.component_names), color=style.colours["text"], linewidth=0.8, linestyle=":"
        )
        style.style_axes(axes, "Count", result.method.criterion)
    else:
        axes.bar(
            np.arange(1, len(result.scree_variance_ratios) + 1),
            result.scree_variance_ratios,
            color=SERIES_COLOURS[0],
        )
        style.style_axes(axes, "Principal component", "Fraction of the variance")
    axes.locator_params("x", integer=True, nbins=5)
