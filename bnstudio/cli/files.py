"""The commands that describe a file, or write another file from it."""

from argparse import Namespace

from bnstudio.cli import arguments, output
from bnstudio.cli.option_flags import add_option_flag, add_option_flags, apply_option_flags
from bnstudio.core import formats
from bnstudio.core.data.settings import SamplingOptions
from bnstudio.core.model.definitions.conversion import get_node_type
from bnstudio.core.model.network import Network
from bnstudio.core.model.node import Node
lazy from bnstudio.core.inference.simulation import save_sample_task
lazy from bnstudio.core.operations.query import query_project_task
lazy from bnstudio.gui.canvas.export import create_diagram_exporter
lazy from bnstudio.gui.preflight import check_qt_libraries


def register_commands(commands: arguments.Subparsers) -> None:
    """Add the subcommands `info`, `convert`, `render` and `sample`."""
    arguments.add_command(commands, "info", run_info)

    parser = arguments.add_command(commands, "convert", run_convert)
    parser.add_argument("out", metavar="OUT", help="its extension names the format")
    parser.add_argument(
        "--dialect", choices=("bnlearn", "javabayes"), default="bnlearn", help="of BIF"
    )

    parser = arguments.add_command(commands, "render", run_render)
    parser.add_argument("-o", "--out", required=True, help="a .png, .svg or .pdf file")
    arguments.add_evidence_arguments(parser)
    arguments.add_engine_arguments(parser)

    parser = arguments.add_command(commands, "sample", run_sample)
    add_option_flag(parser, SamplingOptions, "count", "-n", required=True)
    parser.add_argument(
        "-o", "--out", required=True, help="a .csv or .tsv file, or either with .gz"
    )
    add_option_flags(parser, SamplingOptions, ("seed", "missing"))


def run_info(args: Namespace) -> None:
    """List the nodes, with their states and parents."""
    project = formats.load(args.file)
    network = project.network
    output.print_warnings(project.warnings)
    if args.json:
        nodes = [_encode_node(network, node) for node in network.nodes]
        output.print_json(
            {"nodes": nodes, "scenarios": list(project.scenarios), "warnings": project.warnings}
        )
        return

    rows = []
    for node in network.nodes:
        parents = network.get_last_variant(node).parents
        rows.append([node.name, get_node_type(node), ", ".join(node.states), ", ".join(parents)])
    output.print_line(f"{network.name or args.file}: {network.summary}")
    output.print_table(("Node", "Kind", "States", "Parents"), rows)
    if project.scenarios:
        output.print_line(f"Scenarios: {', '.join(project.scenarios)}")


def _encode_node(network: Network, node: Node) -> dict[str, object]:
    document: dict[str, object] = {
        "name": node.name,
        "kind": node.kind,
        "states": node.states,
        "parents": node.parents,
    }
    if node.is_continuous:
        document["continuous"] = True
    if node.transition:
        document["later_parents"] = network.get_last_variant(node).parents
    return document


def run_convert(args: Namespace) -> None:
    """Save the file in another format."""
    project = formats.load(args.file)
    warnings = [*project.warnings, *formats.save(project, args.out, dialect=args.dialect)]
    _print_written_file(args, warnings)


def run_render(args: Namespace) -> None:
    """Draw the diagram with its beliefs. It needs no display."""

    project = formats.load(args.file)
    project = project.with_evidence(arguments.parse_evidence_arguments(args, project))
    check_qt_libraries()

    if args.slices:
        project = project.with_timeline(slices=args.slices)
    settings = arguments.build_settings(args, project)
    beliefs = output.run_with_progress(query_project_task(project, settings))
    create_diagram_exporter(project, beliefs).save(args.out)
    _print_written_file(args, [*project.warnings, *beliefs.warnings])


def run_sample(args: Namespace) -> None:
    """Sample cases from the network."""
    project = formats.load(args.file)
    sampling = apply_option_flags(args, SamplingOptions())
    output.run_with_progress(
        save_sample_task(
            project.network,
            sampling.count,
            args.out,
            seed=sampling.seed,
            missing=sampling.missing,
        )
    )
    _print_written_file(args, list(project.warnings))


def _print_written_file(args: Namespace, warnings: list[str]) -> None:
    output.print_warnings(warnings)
    if args.json:
        output.print_json({"out": args.out, "warnings": list(dict.fromkeys(warnings))})
