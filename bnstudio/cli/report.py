"""The command that writes the HTML report."""

from argparse import Namespace

from bnstudio.cli import arguments, output
from bnstudio.core import formats
from bnstudio.core.operations.analyses.base import override_target
lazy from bnstudio.core.operations.query import query_project_task
lazy from bnstudio.gui.canvas.export import export_report_task
lazy from bnstudio.gui.preflight import check_qt_libraries


def register_commands(commands: arguments.Subparsers) -> None:
    """Add the subcommand `report`."""
    parser = arguments.add_command(commands, "report", run_report)
    parser.add_argument("-o", "--out", required=True, help="an .html file")
    arguments.add_target_arguments(parser)
    arguments.add_evidence_arguments(parser)
    arguments.add_engine_arguments(parser)


def run_report(args: Namespace) -> None:
    """Write one HTML file with the diagram, notes, CPTs, scenarios, sensitivity and checks."""
    project = formats.load(args.file)
    settings = arguments.build_settings(args, project)
    project = project.with_evidence(arguments.parse_evidence_arguments(args, project))
    if args.target or args.state:
        project = override_target(project, args.target, args.state)
        # Validate the target now, or each section of the report would only show the error.
        project = project.with_target(project.analysis.target, project.analysis.state)
    check_qt_libraries()

    beliefs = output.run_with_progress(query_project_task(project, settings))
    output.run_with_progress(export_report_task(project, beliefs, args.out, settings))
    output.print_result(args, {"out": args.out}, [], project.warnings)
