"""Helpers for assertions on the content of the figures that the window shows."""

from bnstudio.core.reports.figures import PRINT_STYLE


def get_displayed_figure(figure_view):
    """Check that `figure_view` shows an image, and return the matplotlib figure behind it."""
    assert figure_view.pixmap().width() > 300
    return figure_view.figure_builder(PRINT_STYLE)


def get_axis_labels(figure):
    """Return the (x label, y label) pair of each axes of `figure`."""
    return [(axes.get_xlabel(), axes.get_ylabel()) for axes in figure.axes]
