"""Composition of the HTML report from the analysis registry. `reports.html_report` renders it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bnstudio.core.errors import BnError, FileError
from bnstudio.core.inference.comparison import compare_scenarios_task
from bnstudio.core.inference.engine import Engine
from bnstudio.core.model.evidence import Evidence
from bnstudio.core.operations.analyses.base import AnalysisContext, ReportSection
from bnstudio.core.operations.analyses.registry import AnyAnalysis, get_analyses
from bnstudio.core.project.project import Project
from bnstudio.core.reports.html_report import (
    ReportBlock,
    build_block,
    build_error_block,
    render_html_report_task,
)
from bnstudio.core.reports.scenarios import build_scenario_views
from bnstudio.core.utils.file_io import get_format_suffix, write_bytes
from bnstudio.core.utils.formatting import make_unique_name
from bnstudio.core.utils.options import override_options
from bnstudio.core.utils.path_types import PathLike
from bnstudio.core.utils.tasks import Task, scale_progress

type _BlockBuilder = Callable[[], Task[list[ReportBlock]]]

_LEADING_HEADINGS = ("Checks", "Scenarios")
"""The sections that come first. The others follow in the order of the registry."""

_MIN_KEY_NODES = 4
"""With fewer key nodes than this, the scenarios are compared on all nodes."""


def write_html_report_task(
    project: Project, engine: Engine, diagram: bytes, template: Path, path: PathLike
) -> Task[None]:
    """Run the analyses that have a report section, and write the report to `path`.

    The analyses use the project's target, evidence and saved options. One that fails is replaced
    by its error message. `diagram` is an SVG image, and `template` a Jinja template.
    """
    if get_format_suffix(path) not in (".html", ".htm"):
        raise FileError(path, "The extension must be .html.")

    context = _create_context(project, engine)
    builders: list[tuple[str, _BlockBuilder]] = [
        ("Scenarios", partial(_build_scenario_blocks_task, context))
    ]
    for analysis in get_analyses():
        if section := analysis.report_section:
            builder = partial(_build_analysis_blocks_task, analysis, section, context)
            builders.append((section.heading, builder))

    step_count = len(builders) + 1
    sections: dict[str, list[ReportBlock]] = {heading: [] for heading in _LEADING_HEADINGS}
    for step_index, (heading, build_blocks_task) in enumerate(builders):
        blocks = sections.setdefault(heading, [])
        try:
            blocks += yield from scale_progress(build_blocks_task(), step_index, step_count)
        except BnError as error:
            if all(block.view.summary != str(error) for block in blocks):
                blocks.append(build_error_block(error))

    rendering = render_html_report_task(project, sections, diagram, template)
    page = yield from scale_progress(rendering, len(builders), step_count)
    write_bytes(path, page.encode())


def _create_context(project: Project, engine: Engine) -> AnalysisContext:
    """Return a context whose project has a target, which is the default one if none is saved."""
    context = AnalysisContext(project, engine.settings, create_engine=lambda: engine)
    node, state = context.get_target()
    context.project = project.with_analysis(target=node, state=state)
    return context


def _build_analysis_blocks_task(
    analysis: AnyAnalysis, section: ReportSection, context: AnalysisContext
) -> Task[list[ReportBlock]]:
    saved_options = analysis.get_saved_options(context.project)
    options = override_options(saved_options, **section.option_overrides)
    if analysis.describe_missing_input(context, options):
        return []

    result = yield from analysis.run_task(context, options)
    return [
        build_block(view, section.max_rows, include_figure=section.includes_figures)
        for view in analysis.build_views(result, context, options)
    ]


def _build_scenario_blocks_task(context: AnalysisContext) -> Task[list[ReportBlock]]:
    scenarios = _collect_scenarios(context.project)
    outcomes = yield from compare_scenarios_task(context.engine, scenarios)
    node_names = _select_compared_nodes(context)
    views = build_scenario_views(context.engine.network, scenarios, outcomes, node_names)
    return [build_block(view) for view in views if view.row_count]


def _collect_scenarios(project: Project) -> dict[str, Evidence]:
    """Return the saved scenarios, after no evidence and the current evidence unless saved."""
    scenarios = dict(project.scenarios)
    if project.evidence and project.evidence not in scenarios.values():
        scenarios = {make_unique_name("Current evidence", scenarios): project.evidence, **scenarios}
    if {} not in scenarios.values():
        scenarios = {make_unique_name("No evidence", scenarios): {}, **scenarios}
    return scenarios


def _select_compared_nodes(context: AnalysisContext) -> list[str]:
    """Return the key nodes (target, watch list, faults, decisions), and if few, all the others."""
    network = context.engine.network
    config = context.project.analysis
    names = [config.target, *config.watch]
    names += [node.name for node in network.nodes if node.fault_states or node.kind == "decision"]
    if len(set(names)) < _MIN_KEY_NODES:
        names.extend(network)
    return [name for name in dict.fromkeys(names) if name in network]
