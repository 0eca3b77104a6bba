"""The public functions that draw a project. They use Qt, but need no display."""

from bnstudio.core.model.evidence import EvidenceLike
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.utils.output_policy import check_output
from bnstudio.core.utils.path_types import PathLike
from bnstudio.core.utils.tasks import run_task
lazy from bnstudio.core.operations.query import query_project_task
lazy from bnstudio.gui.canvas.export import create_diagram_exporter, export_report_task
lazy from bnstudio.gui.preflight import check_qt_libraries


def render(
    project: Project | Network, path: PathLike, evidence: EvidenceLike | None = None
) -> None:
    """Draw a network's diagram with its posteriors.

    Parameters
    ----------
    project : Project or Network
        What to draw.
    path : str or path
        The output file. Its extension selects PNG, SVG or PDF.
    evidence : mapping, optional
        Findings by node. The evidence that is saved in the project is not used.

    Raises
    ------
    FileError
        If `path` cannot be written, or is a file that the project links to.
    EvidenceError
        If the evidence is not valid or is impossible.
    BnError
        If a system library that Qt needs is missing.
    """
    project = _prepare_export(project, path, evidence)
    beliefs = run_task(query_project_task(project))
    create_diagram_exporter(project, beliefs).save(path)


def report(
    project: Project | Network, path: PathLike, evidence: EvidenceLike | None = None
) -> None:
    """Write one HTML file with the diagram, CPTs, scenarios, sensitivity analysis and checks.

    Parameters
    ----------
    project : Project or Network
        What to report on.
    path : str or path
        The output file.
    evidence : mapping, optional
        Findings by node. The evidence that is saved in the project is not used.

    Raises
    ------
    FileError
        If `path` cannot be written, or is a file that the project links to.
    EvidenceError
        If the evidence is not valid or is impossible.
    BnError
        If a system library that Qt needs is missing.
    """
    project = _prepare_export(project, path, evidence)
    beliefs = run_task(query_project_task(project))
    run_task(export_report_task(project, beliefs, path))


def _prepare_export(
    source: Project | Network, path: PathLike, evidence: EvidenceLike | None
) -> Project:
    """Return `source` as a project with `evidence`, after checking Qt and the output path."""
    check_qt_libraries()
    project = Project(source) if isinstance(source, Network) else source
    project = project.with_evidence(evidence or {})
    check_output(path, project.get_linked_paths())
    return project
