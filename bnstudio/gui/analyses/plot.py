"""The base class of the panels that show one figure."""

from typing import override

from bnstudio.core.reports.figures import FigureBuilder
from bnstudio.core.utils.tasks import Task, as_task
from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.panels.figure_view import FigureView
from bnstudio.gui.widgets import builders


class PlotPanel(AnalysisPanel):
    """A panel with a summary and a figure, which is rendered on a worker."""

    min_height_fraction = 0.34

    def __init__(self, canvas: CanvasView) -> None:
        self.figure_view = FigureView(canvas.session.jobs, f"{self.title} plot")
        super().__init__(canvas, self.figure_view)
        self.summary_label = builders.create_label(role="muted", word_wrap=True)
        self.controls_layout.addWidget(self.summary_label, 1)
        self.controls_layout.addWidget(
            builders.create_icon_button(
                "copy", "Copy the picture", self.figure_view.copy_to_clipboard
            )
        )

    def get_figure_builder(self) -> FigureBuilder | str:
        """Return the figure's builder, or a notice of what the user must do first."""
        raise NotImplementedError

    def get_summary(self) -> str:
        """Return the text above the figure."""
        raise NotImplementedError

    @override
    def create_task(self) -> Task[FigureBuilder] | str:
        builder_or_notice = self.get_figure_builder()
        if isinstance(builder_or_notice, str):
            return builder_or_notice
        return as_task(lambda: builder_or_notice)

    @override
    def render_result(self, result: FigureBuilder) -> None:
        self.summary_label.setText(self.get_summary())
        self.figure_view.show_figure(result)

    @override
    def clear_result(self) -> None:
        self.figure_view.show_figure(None)
        self.summary_label.clear()

    @override
    def refresh(self) -> None:
        super().refresh()
        # The figure is redrawn as results arrive, and would flicker if it were disabled.
        self.figure_view.setEnabled(True)

    @override
    def dispose(self) -> None:
        self.figure_view.show_figure(None)
        super().dispose()
