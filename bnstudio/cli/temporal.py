"""The commands for model templates and dynamic Bayesian networks."""

from argparse import Namespace
from dataclasses import replace
from typing import get_args

from bnstudio.cli import arguments, output
from bnstudio.cli.data_arguments import (
    ALL_FIT_OPTIONS,
    add_data_arguments,
    read_table_and_config,
    reject_data_flags,
    split_column_names,
)
from bnstudio.core import formats
from bnstudio.core.inference.temporal.posterior import PosteriorKind, TemporalPosterior
from bnstudio.core.learning.templates.builders import NETWORK_TEMPLATES
from bnstudio.core.operations.temporal import build_template_project, unroll_project
from bnstudio.core.project.project import Project
from bnstudio.core.utils import limits
lazy from bnstudio.core.evaluation.prediction import AugmentedTable
lazy from bnstudio.core.learning.templates.model_selection import fit_template_task
lazy from bnstudio.core.operations.query import query_project_timeline_task


def register_commands(commands: arguments.Subparsers) -> None:
    """Add this module's commands to the parser."""
    parser = arguments.add_command(commands, "template", run_template, reads_network=False)
    parser.add_argument(
        "kind", choices=NETWORK_TEMPLATES, metavar="KIND", help=", ".join(NETWORK_TEMPLATES)
    )
    add_data_arguments(parser, ALL_FIT_OPTIONS)
    parser.add_argument(
        "--columns",
        action="append",
        default=[],
        metavar="A,B",
        help="columns to model (default: all that suit the template)",
    )
    parser.add_argument(
        "--states",
        type=int,
        metavar="K",
        help="number of hidden states, factors or lags (default: selected by BIC)",
    )
    parser.add_argument("-o", "--out", required=True, help="a project or network file")

    parser = arguments.add_command(commands, "timeline", run_timeline)
    add_data_arguments(parser, is_optional=True)
    parser.add_argument("--slices", type=int, metavar="N", help="number of slices, beyond any data")
    parser.add_argument(
        "--view",
        choices=get_args(PosteriorKind),
        default="smoothed",
        help="which posteriors the table has (default: %(default)s)",
    )
    parser.add_argument("-o", "--out", help="write the table to a .csv or .tsv file")
    arguments.add_evidence_arguments(parser)

    parser = arguments.add_command(commands, "unroll", run_unroll)
    parser.add_argument("--slices", type=int, metavar="N", help="number of slices")
    parser.add_argument("-o", "--out", required=True, help="a project or network file")


def run_template(args: Namespace) -> None:
    """Build a mixture, a hidden Markov model or another standard model, and fit it."""
    table, config = read_table_and_config(args, Project())
    column_names = [*split_column_names(text, table) for text in args.columns]
    task = fit_template_task(args.kind, table, config, column_names, args.states)
    fit_result = output.run_with_progress(task)
    save_warnings = formats.save(build_template_project(fit_result), args.out)

    result = {
        "log_likelihood": fit_result.log_likelihood,
        "iterations": fit_result.iterations,
        "converged": fit_result.converged,
        "bic": fit_result.bic,
        "states": fit_result.selected_count,
        "stationary": fit_result.stationary_distributions,
    }
    warnings = [*fit_result.warnings, *save_warnings]
    output.print_result(args, result, [fit_result.describe()], warnings)


def run_timeline(args: Namespace) -> None:
    """Compute the posteriors in each slice, and the most likely path."""
    project = formats.load(args.file)
    project = project.with_evidence(arguments.parse_evidence_arguments(args, project))
    table = None
    if args.data:
        table, config = read_table_and_config(args, project)
        project = replace(project, learning_config=config).with_timeline(from_data=True, slices=0)
    else:
        reject_data_flags(args)
    if args.slices is not None:
        project = project.with_timeline(slices=args.slices)

    posterior = output.run_with_progress(query_project_timeline_task(project, table=table))

    result: dict[str, object] = {
        "method": posterior.method,
        "exact": posterior.exact,
        "log_evidence": posterior.log_evidence,
        "slices": posterior.slices,
        "known": posterior.known,
    }
    lines = []
    if args.out:
        AugmentedTable(posterior.to_table(args.view), ()).save(args.out)
    else:
        limits.check_printed_cells(sum(marginals.size for marginals in posterior.smoothed.values()))
        if args.json:
            result |= _build_marginals_json(posterior)
        else:
            lines = _format_marginals_table(posterior, args.view)

    lines.append(posterior.describe())
    output.print_result(args, result, lines, [*project.warnings, *posterior.warnings])


def _build_marginals_json(posterior: TemporalPosterior) -> dict[str, object]:
    """Return ``{kind: {node: {state: [value in each slice]}}}``, and the most likely path."""
    result: dict[str, object] = {}
    for kind in get_args(PosteriorKind):
        series_by_node = {}
        for name, marginals in posterior.get_marginals(kind).items():
            keys = posterior.network[name].states or ("mean", "sd")
            series_by_node[name] = dict(zip(keys, marginals.T.tolist(), strict=True))
        result[kind] = series_by_node

    result["path"] = posterior.path
    result["log_path"] = posterior.log_path
    return result


def _format_marginals_table(posterior: TemporalPosterior, kind: PosteriorKind) -> list[str]:
    columns = posterior.to_columns(kind)
    rows = zip(*columns.values(), strict=True)
    formatted_rows = ([_format_cell(cell) for cell in row] for row in rows)
    return output.format_table(list(columns), formatted_rows)


def _format_cell(cell: object) -> str:
    return f"{cell:.6g}" if isinstance(cell, float) else str(cell)


def run_unroll(args: Namespace) -> None:
    """Write a dynamic Bayesian network as a static one, with a node for each slice."""
    unrolled_project = unroll_project(formats.load(args.file), args.slices)
    save_warnings = formats.save(unrolled_project, args.out)
    output.print_result(args, {"out": args.out}, [unrolled_project.network.summary], save_warnings)
