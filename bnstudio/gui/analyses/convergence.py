"""The panel of an approximate method's convergence."""

from functools import partial
from typing import override

from bnstudio.core.reports.figures import FigureBuilder
from bnstudio.gui.analyses.plot import PlotPanel
from bnstudio.gui.canvas.view import CanvasView
lazy from bnstudio.core.reports.convergence import build_convergence_figure


class ConvergencePanel(PlotPanel):
    """Plots the convergence of the current beliefs, for the selected node if there is one."""

    title = "Convergence"

    def __init__(self, canvas: CanvasView) -> None:
        super().__init__(canvas)
        self.session.inference.changed.connect(self.refresh)
        self.session.selection.changed.connect(self.refresh)

    @override
    def get_figure_builder(self) -> FigureBuilder | str:
        inference = self.session.inference
        beliefs = inference.beliefs
        if inference.is_stale or beliefs is None or beliefs.exact:
            return "Choose an approximate engine in the toolbar to see its answer settle."
        node = self.session.selection.single_node
        return partial(build_convergence_figure, beliefs, node.name if node else None)

    @override
    def get_summary(self) -> str:
        beliefs = self.session.inference.beliefs
        return "" if beliefs is None else beliefs.describe()
