"""A subcommand for each entry of the analysis registry."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial

from bnstudio.cli import arguments, data_arguments, output
from bnstudio.cli.option_flags import add_option_flag, apply_option_flags
from bnstudio.core import formats
from bnstudio.core.errors import BnError, EvidenceError
from bnstudio.core.operations.analyses.base import AnalysisContext, override_target
from bnstudio.core.operations.analyses.registry import AnyAnalysis, get_analyses
from bnstudio.core.project.project import Project
lazy from bnstudio.core.operations.query import query_project_task
lazy from bnstudio.core.reports.result_view import ResultView
lazy from bnstudio.gui.canvas.export import create_diagram_exporter
lazy from bnstudio.gui.preflight import check_qt_libraries

_EXIT_FAILED_CHECK = 1


def register_commands(commands: arguments.Subparsers) -> None:
    """Add a subcommand for each registered analysis."""
    for analysis in get_analyses():
        run = partial(_run_analysis, analysis)
        parser = arguments.add_command(
            commands, analysis.name, run, description=analysis.description
        )
        _add_input_arguments(parser, analysis)
        _add_analysis_flags(parser, analysis)

        arguments.add_result_arguments(parser, default_top=analysis.default_row_count)
        if analysis.has_row_figures:
            parser.add_argument(
                "--curve", type=int, metavar="ROW", help="make --plot draw the curve of this row"
            )


def _add_input_arguments(parser: ArgumentParser, analysis: AnyAnalysis) -> None:
    """Add the arguments that `_build_context` reads."""
    if analysis.uses_older_project:
        parser.add_argument("newer", metavar="FILE", help="the newer version")
    if analysis.uses_data:
        data_arguments.add_data_arguments(parser, is_optional=True)
    if analysis.uses_target:
        arguments.add_target_arguments(parser)
    if analysis.uses_evidence:
        arguments.add_evidence_arguments(parser)
    if analysis.uses_engine:
        arguments.add_size_arguments(parser)


def _add_analysis_flags(parser: ArgumentParser, analysis: AnyAnalysis) -> None:
    options_type = analysis.options_type
    if not options_type.__struct_fields__:
        return

    group = parser.add_argument_group("analysis", "A project's saved options replace the defaults.")
    for name in options_type.__struct_fields__:
        if name not in analysis.flags:
            add_option_flag(group, options_type, name)
        elif flag := analysis.flags[name]:
            add_option_flag(group, options_type, name, flag.spelling, metavar=flag.metavar)


def _run_analysis(analysis: AnyAnalysis, args: Namespace) -> int:
    context = _build_context(analysis, args)
    project = context.project
    options = apply_option_flags(args, analysis.get_saved_options(project))
    result = output.run_with_progress(analysis.run_task(context, options))

    views = analysis.build_views(result, context, options)
    if analysis.has_row_figures and args.curve is not None:
        views[0] = _select_row_figure(views[0], args)
    if args.plot and not any(view.figure_builder for view in views):
        _save_highlighted_diagram(project, views[0], args.plot)
        args.plot = None

    if context.older_project is not None:
        output.print_warnings(context.older_project.warnings)
    document = analysis.to_json(result, context, options) if args.json else {}
    output.emit_views(args, document, views, project.warnings)
    return _EXIT_FAILED_CHECK if analysis.is_failure(result, options) else 0


def _build_context(analysis: AnyAnalysis, args: Namespace) -> AnalysisContext:
    project = formats.load(args.file)
    older_project = None
    if analysis.uses_older_project:
        older_project = project
        project = formats.load(args.newer)

    if analysis.uses_evidence:
        project = project.with_evidence(arguments.parse_evidence_arguments(args, project))
    if analysis.uses_target:
        project = override_target(project, args.target, args.state)
        if not project.analysis.target:
            raise BnError("Name a node with --target.")

    table = None
    if analysis.uses_data and args.data:
        table, config = data_arguments.read_table_and_config(args, project)
        project = replace(project, learning_config=config)
    elif analysis.uses_data:
        data_arguments.reject_data_flags(args)

    return AnalysisContext(
        project,
        arguments.build_settings(args, project),
        create_engine=lambda: arguments.build_engine_from_arguments(args, project),
        table=table,
        older_project=older_project,
        max_rows=args.top or None,
    )


def _select_row_figure(view: ResultView, args: Namespace) -> ResultView:
    """Return `view` with the figure of the row that ``--curve`` names, counting from 1."""
    if not (args.plot and view.get_row_figure_builder and 1 <= args.curve <= view.row_count):
        raise BnError(f"--curve needs --plot, and a row from 1 to {view.row_count:,}.")
    return replace(view, figure_builder=view.get_row_figure_builder(args.curve - 1))


def _save_highlighted_diagram(project: Project, view: ResultView, path: str) -> None:
    """Draw the diagram with the highlights of `view`, and with beliefs if the evidence allows."""
    check_qt_libraries()
    try:
        beliefs = output.run_with_progress(query_project_task(project))
    except EvidenceError:
        beliefs = None
    create_diagram_exporter(project, beliefs, view.highlights).save(path)
