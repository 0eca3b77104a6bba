"""Export of the diagram as an image file or in a report, in the light theme and in full detail."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from bnstudio import package_data
from bnstudio.core.errors import ModelError
from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.inference.settings import InferenceSettings
from bnstudio.core.inference.temporal.posterior import TemporalPosterior
from bnstudio.core.project.layout import laid_out, position_unplaced_nodes
from bnstudio.core.project.project import Project
from bnstudio.core.reports.result_view import CanvasHighlights
from bnstudio.core.utils.file_io import get_image_format, write_bytes
from bnstudio.core.utils.path_types import PathLike
from bnstudio.core.utils.tasks import Task, run_task, scale_progress
from bnstudio.gui.canvas.overlay import CanvasOverlay
from bnstudio.gui.canvas.scene_renderer import SceneRenderer, encode_png
from bnstudio.gui.state.jobs import run_on_main_thread_task
lazy from bnstudio.core.operations.report import write_html_report_task
lazy from bnstudio.core.operations.review import create_project_engine


@dataclass(frozen=True)
class DiagramExporter:
    """An exporter of the diagram of `project`, in which every node must have a placement.

    Its tasks can run on any thread: they dispatch the painting to the main thread.
    """

    project: Project
    overlay: CanvasOverlay

    def save(self, path: PathLike) -> None:
        """Write a PNG, SVG or PDF file, according to the extension of `path`."""
        run_task(self.save_task(path))

    def save_task(self, path: PathLike) -> Task[None]:
        """Write a file as `save` does, and report progress."""
        content = yield from self.render_bytes_task(get_image_format(path))
        write_bytes(path, content)

    def render_image_task(self) -> Task[QImage]:
        """Render the diagram as a raster image."""
        return run_on_main_thread_task(self._render_task(SceneRenderer.render_image_task))

    def render_bytes_task(self, image_format: str) -> Task[bytes]:
        """Render the contents of a file. `image_format` is "png", "svg" or "pdf"."""
        if image_format == "png":
            image = yield from self.render_image_task()
            return encode_png(image)

        if image_format == "svg":
            task = self._render_task(SceneRenderer.render_svg_task)
        else:
            task = self._render_task(SceneRenderer.render_pdf_task)
        return (yield from run_on_main_thread_task(task))

    def _render_task[ResultT](
        self, render_method: Callable[[SceneRenderer], Task[ResultT]]
    ) -> Task[ResultT]:
        """Call `render_method` on a renderer that is created on the thread that runs this task."""
        renderer = SceneRenderer(self.project, self.overlay)
        return (yield from render_method(renderer))


def create_diagram_exporter(
    project: Project,
    posterior: Beliefs | TemporalPosterior | None,
    highlights: CanvasHighlights | None = None,
) -> DiagramExporter:
    """Return an exporter for a script or the command line, which may have no display.

    A `QApplication` is created if there is none, and nodes without a placement get one. The bars
    show the first slice of a `TemporalPosterior`.
    """
    if QApplication.instance() is None:
        platform_arguments = ["-platform", "offscreen"] if sys.platform == "linux" else []
        QApplication(["bnstudio", *platform_arguments])

    if isinstance(posterior, TemporalPosterior):
        beliefs = posterior.build_slice_beliefs(0)
        overlay = CanvasOverlay(beliefs=beliefs, temporal_posterior=posterior)
    else:
        overlay = CanvasOverlay(beliefs=posterior)
    if highlights is not None:
        overlay = replace(overlay, highlights=highlights)
    return DiagramExporter(position_unplaced_nodes(project), overlay)


def export_report_task(
    project: Project,
    posterior: Beliefs | TemporalPosterior | None,
    path: PathLike,
    settings: InferenceSettings | None = None,
) -> Task[None]:
    """Return a task that writes the HTML report, with all submodels expanded in its diagram.

    The exporter is created at once, on the calling thread, since it may create the application.

    Raises
    ------
    ModelError
        If the network has no nodes.
    """
    if not project.network:
        raise ModelError("There is nothing to report on: the network has no nodes.")
    expanded_project = _expand_submodels(position_unplaced_nodes(project))
    exporter = create_diagram_exporter(expanded_project, posterior)

    def write_report_task() -> Task[None]:
        diagram_svg = yield from scale_progress(exporter.render_bytes_task("svg"), 0, 2)
        template_path = package_data.get_directory("resources") / "templates/report.html"
        engine = create_project_engine(project, settings)
        html_task = write_html_report_task(project, engine, diagram_svg, template_path, path)
        yield from scale_progress(html_task, 1, 2)

    return write_report_task()


def _expand_submodels(project: Project) -> Project:
    """Expand any collapsed submodels. That needs a new layout, which omits the text notes."""
    submodels = project.diagram.submodels
    if not any(submodel.collapsed for submodel in submodels.values()):
        return project
    expanded = {name: replace(submodel, collapsed=False) for name, submodel in submodels.items()}
    diagram = replace(project.diagram, submodels=expanded, notes=())
    return laid_out(project.with_diagram(diagram))
