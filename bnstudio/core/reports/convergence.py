"""Convergence plots of approximate inference and of EM."""

from collections.abc import Sequence
from itertools import cycle

lazy from matplotlib.figure import Figure

from bnstudio.core.errors import BnError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.results import IterationReport
from bnstudio.core.reports.figures import (
    LINE_STYLES,
    PRINT_STYLE,
    SERIES_COLOURS,
    FigureStyle,
    save_figure,
)
from bnstudio.core.utils.path_types import PathLike


def save_convergence_plot(beliefs: Beliefs, path: PathLike, node: str | None = None) -> None:
    """Plot the convergence of approximate inference.

    Parameters
    ----------
    beliefs
        The result of a sampler, of loopy propagation or of mean field.
    path
        A .png, .svg or .pdf file.
    node
        For a sampler, the node whose running estimate is plotted. By default, that with the widest
        confidence interval.

    Raises
    ------
    BnError
        If `beliefs` is exact.
    """
    save_figure(build_convergence_figure(beliefs, node), path)


def build_convergence_figure(
    beliefs: Beliefs, node: str | None, style: FigureStyle = PRINT_STYLE
) -> Figure:
    """Plot a sampler's running estimate for `node`, or an iterative method's residuals."""
    if (report := beliefs.report) is None:
        raise BnError("The answer is exact, so there is no convergence to plot.")
    figure = style.create_figure()
    axes = figure.add_subplot()
    if isinstance(report, IterationReport):
        residuals = [max(residual, 1e-16) for residual in report.residuals]
        axes.semilogy(range(1, len(residuals) + 1), residuals, ".-", color=SERIES_COLOURS[0])
        axes.locator_params("x", integer=True)
        style.style_axes(axes, "Iteration", "Largest change")
        return figure
    node = node if node and node in beliefs else beliefs.find_widest_interval_node()
    trace = beliefs.get_trace(node)
    states = beliefs.network[node].states
    assert trace is not None
    if len(states) == 2:
        plotted_states = [
            0
        ]  # The second state would only mirror the first, and force a coarser scale.
    else:
        plotted_states = sorted((-beliefs.get_marginal(node)).argsort()[: len(SERIES_COLOURS)])
    lines = [
        axes.plot(report.checkpoints, trace[..., state].T, line_style, color=colour, linewidth=1.2)[
            0
        ]
        for state, colour, line_style in zip(
            plotted_states, SERIES_COLOURS, LINE_STYLES, strict=False
        )
    ]
    style.add_side_legend(axes, lines, [states[state][:30] for state in plotted_states])
    style.style_axes(
        axes, "Samples in each chain" if beliefs.method == "gibbs" else "Samples", node
    )
    return figure


def build_likelihood_figure(
    traces: Sequence[Sequence[float]], style: FigureStyle = PRINT_STYLE
) -> Figure:
    """Plot the objective of EM by iteration, with a line for each restart."""
    figure = style.create_figure()
    axes = figure.add_subplot()
    for trace, colour in zip(traces, cycle(SERIES_COLOURS), strict=False):
        # The initial value is far below the others, and would compress the scale.
        start = int(len(trace) > 3)
        axes.plot(
            range(start, len(trace)), trace[start:], ".-", color=colour, linewidth=1.2, markersize=3
        )
    axes.locator_params("x", integer=True)
    axes.ticklabel_format(axis="y", useOffset=False)
    style.style_axes(axes, "Iteration", "Log-likelihood")
    return figure
