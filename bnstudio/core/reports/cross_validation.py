"""The confusion matrix, ROC curves and calibration of a cross-validation."""

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from bnstudio.core.evaluation.metrics import ValidationResult
from bnstudio.core.reports.figures import (
    LINE_STYLES,
    PRINT_STYLE,
    SERIES_COLOURS,
    FigureStyle,
    elide_middle,
    save_figure,
)
from bnstudio.core.utils.path_types import PathLike

_MAX_LABELLED_STATES = 10


def save_validation_plot(validation: ValidationResult, path: PathLike) -> None:
    """Plot the confusion matrix, ROC curves and calibration curves of a cross-validation.

    Parameters
    ----------
    validation
        The result of `cross_validate`.
    path
        A .png, .svg or .pdf file.
    """
    save_figure(build_validation_figure(validation), path)


def build_validation_figure(
    validation: ValidationResult, style: FigureStyle = PRINT_STYLE
) -> Figure:
    """Build the plots, with curves for the most frequent states or, of two, the rarer."""
    figure = style.create_figure()
    is_wide = style.size[0] > 2 * style.size[1]
    mosaic = figure.subplot_mosaic("ABC" if is_wide else "AA;BC")
    confusion_axes = mosaic["A"]
    roc_axes = mosaic["B"]
    calibration_axes = mosaic["C"]
    _draw_confusion(confusion_axes, validation, style)
    totals = validation.confusion.sum(axis=1)
    states_by_frequency = [
        state for state in np.argsort(-totals, kind="stable").tolist() if totals[state]
    ]
    if len(states_by_frequency) == 2:
        plotted_states = states_by_frequency[-1:]
    else:
        plotted_states = sorted(states_by_frequency[: len(SERIES_COLOURS)])
    lines = []
    for axes in (roc_axes, calibration_axes):
        axes.plot([0, 1], [0, 1], color=style.colours["border"], linewidth=1)
    for state, colour, line_style in zip(plotted_states, SERIES_COLOURS, LINE_STYLES, strict=False):
        lines += roc_axes.plot(*validation.compute_roc_curve(state), line_style, color=colour)
        calibration_axes.plot(
            *validation.compute_calibration_curve(state), line_style, marker=".", color=colour
        )
    labels = [
        f"{elide_middle(validation.states[state], 20)}, AUC {validation.auc(state):.3f}"
        for state in plotted_states
    ]
    add_legend = style.add_side_legend if is_wide else style.add_top_legend
    add_legend(calibration_axes, lines, labels)
    style.style_axes(roc_axes, "False positives", "True positives")
    style.style_axes(calibration_axes, "Predicted probability", "Observed")
    return figure


def _draw_confusion(axes: Axes, validation: ValidationResult, style: FigureStyle) -> None:
    counts = validation.confusion
    names = [elide_middle(state, 12) for state in validation.states]
    axes.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
    if len(names) <= _MAX_LABELLED_STATES:
        rotation = 30 if len(names) > 3 else 0
        axes.set_xticks(range(len(names)), names, parse_math=False, rotation=rotation)
        axes.set_yticks(range(len(names)), names, parse_math=False)
        for (row, column), count in np.ndenumerate(counts):
            text_colour = "white" if count > counts.max() / 2 else "black"
            axes.text(
                column,
                row,
                f"{count:,.0f}",
                ha="center",
                va="center",
                color=text_colour,
                fontsize=8,
            )
    style.style_axes(axes, f"Predicted {validation.target}", "True", show_grid=False)
