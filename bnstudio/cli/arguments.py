"""The arguments that several commands share."""

import argparse
from collections.abc import Callable
from typing import NamedTuple

from bnstudio.cli.option_flags import add_option_flag, add_option_flags, get_flag_values
from bnstudio.core.errors import EvidenceError
from bnstudio.core.inference.methods import METHODS
from bnstudio.core.inference.settings import MAX_MEMORY_BYTES, InferenceSettings
from bnstudio.core.model.evidence import (
    Do,
    Finding,
    Likelihood,
    Observed,
    RuledOut,
    Soft,
    as_evidence,
    count_required_slices,
)
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.utils.number_parsing import parse_weight
lazy from bnstudio.core.inference.engine import Engine
lazy from bnstudio.core.operations.review import create_project_engine

type Subparsers = "argparse._SubParsersAction[argparse.ArgumentParser]"

_MEGABYTE = 2**20
_ENGINE_FLAG_NAMES = (
    "samples",
    "seed",
    "burn_in",
    "thinning",
    "chains",
    "max_iterations",
    "damping",
)


class _FindingFlag(NamedTuple):
    """The flag for one type of finding."""

    spellings: list[str]
    value_metavar: str
    help: str
    parse_value: Callable[[str], Finding]


_FINDING_FLAGS = {
    "observed": _FindingFlag(["-e", "--evidence"], "STATE", "the node is in this state", Observed),
    "ruled_out": _FindingFlag(["--not"], "STATE", "the node is not in this state", RuledOut),
    "likelihood": _FindingFlag(
        ["--likelihood"],
        "W,W,...",
        "multiply the node's belief by these weights",
        lambda text: Likelihood(map(parse_weight, text.split(","))),
    ),
    "soft": _FindingFlag(
        ["--soft"],
        "P,P,...",
        "hold the node's belief at this distribution (Jeffrey's rule)",
        lambda text: Soft(map(parse_weight, text.split(","))),
    ),
    "do": _FindingFlag(["--do"], "STATE", "set the node to this state by intervention", Do),
}


def add_command(
    commands: Subparsers,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    *,
    reads_network: bool = True,
    description: str | None = None,
) -> argparse.ArgumentParser:
    """Add a subcommand with the flag ``--json``, and return its parser.

    Parameters
    ----------
    run
        Called with the parsed arguments. It returns the exit status, or None for success.
    reads_network
        Whether the first positional argument is a project or network file.
    description
        The help text. By default, the docstring of `run`.
    """
    description = description or run.__doc__
    parser = commands.add_parser(name, help=description, description=description)
    if reads_network:
        parser.add_argument(
            "file", metavar="FILE", help="a project or network file, gzipped or not"
        )
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)
    return parser


def add_result_arguments(parser: argparse.ArgumentParser, *, default_top: int = 15) -> None:
    """Add the flags that `output.emit_views` reads."""
    parser.add_argument(
        "--top",
        type=_parse_row_count,
        default=default_top,
        metavar="N",
        help="rows to list (default %(default)s; 0 for all)",
    )
    parser.add_argument("-o", "--out", help="write the whole table to a .csv or .tsv file")
    parser.add_argument("--plot", metavar="OUT", help="draw the figure as PNG, SVG or PDF")


def _parse_row_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


def add_target_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that override a project's target."""
    parser.add_argument("--target", metavar="NODE", help="by default, the one saved in the project")
    parser.add_argument(
        "--state", help="by default the mean, the fault, or the one that is not 'no'"
    )


def add_evidence_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `parse_evidence_arguments` reads."""
    group = parser.add_argument_group("evidence")
    for destination, flag in _FINDING_FLAGS.items():
        group.add_argument(
            *flag.spellings,
            dest=destination,
            action="append",
            default=[],
            metavar=f"NODE={flag.value_metavar}",
            help=flag.help,
        )
    group.add_argument("--scenario", metavar="NAME", help="start from a scenario in the project")


def add_engine_arguments(parser: argparse.ArgumentParser, *, include_method: bool = True) -> None:
    """Add the flags that override a project's engine options."""
    group = parser.add_argument_group("engine", "A project's saved settings replace the defaults.")
    if include_method:
        add_option_flag(group, InferenceSettings, "method", choices=METHODS)
    add_option_flags(group, InferenceSettings, _ENGINE_FLAG_NAMES)
    add_size_arguments(parser)


def add_size_arguments(parser: argparse.ArgumentParser) -> None:
    """Add --slices and --memory, which also apply to exact queries."""
    parser.add_argument(
        "--slices", type=int, metavar="N", help="time slices of a dynamic Bayesian network"
    )
    default_megabytes = InferenceSettings().memory // _MEGABYTE
    parser.add_argument(
        "--memory",
        type=_parse_megabytes,
        metavar="MB",
        help=f"memory limit of exact inference (default {default_megabytes})",
    )


def _parse_megabytes(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= MAX_MEMORY_BYTES // _MEGABYTE):
        raise argparse.ArgumentTypeError(
            f"give whole megabytes, up to {MAX_MEMORY_BYTES // _MEGABYTE}"
        )
    return int(text) * _MEGABYTE


def build_settings(args: argparse.Namespace, project: Project) -> InferenceSettings:
    """Return the engine options saved in `project`, overridden by the flags that were given."""
    overrides = get_flag_values(args, InferenceSettings)
    for name in ("slices", "memory"):
        value = getattr(args, name, None)
        if value is not None:
            overrides[name] = value
    return project.engine.to_settings(**overrides)


def build_engine_from_arguments(args: argparse.Namespace, project: Project) -> Engine:
    """Return an engine for `project` with the settings of `build_settings`.

    Raises
    ------
    EvidenceError
        If ``--slices`` is too small for the project's evidence.
    """
    settings = build_settings(args, project)
    if (
        project.network.is_temporal
        and settings.slices
        and count_required_slices(project.evidence) > settings.slices
    ):
        raise EvidenceError(
            f"There are findings beyond --slices {settings.slices}. Slices count from 0."
        )
    return create_project_engine(project, settings)


def parse_evidence_arguments(args: argparse.Namespace, project: Project) -> dict[str, Finding]:
    """Return the findings of ``--scenario``, overridden by those of the evidence flags.

    The evidence that is saved in `project` is not used.
    """
    findings: dict[str, Finding] = {}
    for destination, flag in _FINDING_FLAGS.items():
        for text in getattr(args, destination):
            name, value = _split_finding(text, project.network)
            finding = flag.parse_value(value)
            previous_finding = findings.get(name)
            if isinstance(finding, RuledOut) and isinstance(previous_finding, RuledOut):
                finding = RuledOut(*previous_finding.states, *finding.states)
            elif previous_finding not in (None, finding):
                raise EvidenceError(f"{name!r} is given two findings. Keep one of them.")
            findings[name] = finding

    scenario = {} if args.scenario is None else project.get_scenario(args.scenario)
    return as_evidence(project.network, {**scenario, **findings})


def _split_finding(text: str, network: Network) -> tuple[str, str]:
    """Split ``NODE=VALUE``, where both parts may contain "=".

    A split into a node and one of its states is preferred, and then one into a node and any text.
    """
    splits = [
        (text[:index], text[index + 1 :])
        for index, character in enumerate(text)
        if character == "="
    ]
    if not splits:
        raise EvidenceError(f"Write the finding {text!r} as NODE=STATE.")
    splits += [(name.strip(), value.strip()) for name, value in splits]

    node_splits = [
        (name, value) for name, value in splits if network.resolve_key(name).name in network
    ]
    for name, value in node_splits:
        if value in network.get_keyed_node(name).states:
            return name, value
    return node_splits[0] if node_splits else splits[0]
