"""Commands for elicitation workbooks, and for edits that preserve the joint distribution."""

from argparse import Namespace

from bnstudio.cli import arguments, output
from bnstudio.core import formats
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.transforms.arc_reversal import absorb_node, reverse_arc
lazy from bnstudio.core.formats.workbook_reader import pool_workbooks
lazy from bnstudio.core.formats.workbook_writer import save_workbook


def register_commands(commands: arguments.Subparsers) -> None:
    """Register the `workbook`, `pool`, `reverse` and `absorb` commands."""
    parser = arguments.add_command(commands, "workbook", run_workbook)
    parser.add_argument("--blank", action="store_true", help="omit the current parameters")
    parser.add_argument("-o", "--out", required=True, help="an .xlsx file")

    parser = arguments.add_command(commands, "pool", run_pool)
    parser.add_argument("workbooks", nargs="+", metavar="WORKBOOK")
    parser.add_argument(
        "--weight", type=float, action="append", metavar="W", help="one for each workbook"
    )
    parser.add_argument("-o", "--out", required=True)

    parser = arguments.add_command(commands, "reverse", run_reverse)
    parser.add_argument("parent", metavar="PARENT")
    parser.add_argument("child", metavar="CHILD")
    parser.add_argument("-o", "--out", required=True)

    parser = arguments.add_command(commands, "absorb", run_absorb)
    parser.add_argument("nodes", nargs="+", metavar="NODE")
    parser.add_argument("-o", "--out", required=True)


def run_workbook(options: Namespace) -> None:
    """Write the CPTs to a workbook for an expert to fill in."""
    network = formats.load(options.file).network
    warnings = save_workbook(network, options.out, blank=options.blank)
    output.print_result(options, {"out": options.out}, [], warnings)


def run_pool(options: Namespace) -> None:
    """Pool the CPTs in experts' workbooks, and list the rows on which they disagree."""
    project = formats.load(options.file)
    pooled = pool_workbooks(project.network, options.workbooks, options.weight)
    save_warnings = formats.save(project.with_network(pooled.network), options.out)

    lines = [pooled.describe()]
    if pooled.disagreements:
        rows = [row.format_cells(pooled.expert_names) for row in pooled.disagreements]
        lines.extend(output.format_table(pooled.column_headers, rows))

    result = {
        "rows": pooled.row_count,
        "disagreements": [row._asdict() for row in pooled.disagreements],
    }
    output.print_result(options, result, lines, [*pooled.warnings, *save_warnings])


def run_reverse(options: Namespace) -> None:
    """Reverse an arc, keeping the joint distribution."""
    project = formats.load(options.file)
    network = reverse_arc(project.network, options.parent, options.child)
    _save_transformed_network(options, project, network)


def run_absorb(options: Namespace) -> None:
    """Marginalise out some nodes, keeping the joint distribution of the rest."""
    project = formats.load(options.file)
    network = absorb_node(project.network, *options.nodes)
    _save_transformed_network(options, project, network)


def _save_transformed_network(options: Namespace, project: Project, network: Network) -> None:
    """Save `project` with `network` to `--out`, and print a summary of the network."""
    save_warnings = formats.save(project.with_network(network), options.out)
    result = {"out": options.out, "arcs": network.arcs}
    output.print_result(options, result, [network.summary], save_warnings)
