"""The entry point of the `bnstudio` command: argument parsing, dispatch and exit statuses."""

import argparse
import io
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path

from bnstudio import __version__
from bnstudio.cli import kernels, output
from bnstudio.core.errors import BnError
from bnstudio.core.utils.jit import policy
from bnstudio.core.utils.output_policy import start_run
from bnstudio.core.utils.streams import prepare_streams
lazy from bnstudio.gui.application import run_application
lazy from bnstudio.gui.preflight import check_display

OUTPUT_OPTIONS = ("out", "plot", "add", "people", "predict")
"""The options that name a file to write. Of several values, the last is the output path."""

_IN_PLACE_OPTION_BY_COMMAND = {
    "absorb": "file",
    "convert": "file",
    "fit": "file",
    "learn": "network",
    "pool": "file",
    "reverse": "file",
    "unroll": "file",
}
"""The commands that may update a project in place, each with the option that names the project."""

_EXIT_BAD_INPUT = 2
_EXIT_INTERRUPTED = 130  # The shell's convention: 128 + SIGINT.

_COMMAND_MODULES = (
    "files",
    "queries",
    "analysis",
    "report",
    "modelling",
    "learning",
    "data",
    "temporal",
    "tagging",
    "kernels",
)
"""The modules of `bnstudio.cli` that define `register_commands`, in the order of `--help`."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, or open the window if the first argument is neither a command nor an option.

    Parameters
    ----------
    arguments
        The command line without the program name. By default, ``sys.argv[1:]``.

    Returns
    -------
    int
        The exit status: 0 for success, 1 for a failed check, 2 for bad input and 130 for Ctrl+C.
    """
    if arguments is None:
        arguments = sys.argv[1:]
    prepare_streams()

    first_argument = arguments[0] if arguments else ""
    parser, command_names = build_parser(first_argument)
    try:
        if first_argument in command_names or first_argument.startswith("-"):
            return _run_command(first_argument, parser.parse_args(arguments))
        return _open_window(arguments, command_names)
    except BnError as error:
        output.print_diagnostic(f"bnstudio: {error}")
        return _EXIT_BAD_INPUT
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED


def build_parser(command: str) -> tuple[argparse.ArgumentParser, list[str]]:
    """Return the argument parser and the names of the commands registered on it.

    To keep start-up short, the modules after the one that defines `command` are not imported. If
    `command` is not a command name, every command is registered.
    """
    parser = argparse.ArgumentParser(
        prog="bnstudio",
        usage="bnstudio [FILE]...\n       bnstudio COMMAND ...",
        description="A Bayesian-network workbench. With no command, it opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"bnstudio {__version__}")
    subparsers = parser.add_subparsers(
        title="commands", metavar="COMMAND", prog="bnstudio", required=True
    )

    for module_name in _COMMAND_MODULES:
        module = import_module(f"bnstudio.cli.{module_name}")
        module.register_commands(subparsers)
        if command in subparsers.choices:
            break
    return parser, list(subparsers.choices)


def get_output_paths(options: argparse.Namespace) -> list[str]:
    """Return the paths that a command is going to write."""
    paths = []
    for option_name in OUTPUT_OPTIONS:
        value = getattr(options, option_name, None)
        if value:
            paths.append(value if isinstance(value, str) else value[-1])
    return paths


def _run_command(command: str, options: argparse.Namespace) -> int:
    """Run a parsed command under the output policy, and return its exit status.

    Standard output is buffered and written last, so that a closed pipe cannot change the status.
    """
    policy.compile_listeners.append(kernels.print_compilation_notice)
    in_place_path = None
    if command in _IN_PLACE_OPTION_BY_COMMAND:
        in_place_path = getattr(options, _IN_PLACE_OPTION_BY_COMMAND[command])

    stdout_buffer = io.StringIO()
    with start_run(get_output_paths(options), in_place_path), redirect_stdout(stdout_buffer):
        exit_status: int = options.run(options) or 0
    output.write_stdout(stdout_buffer.getvalue())
    return exit_status


def _open_window(paths: Sequence[str], command_names: list[str]) -> int:
    """Open `paths` in the window. A path that does not exist may be a mistyped command."""
    for path in paths:
        if not Path(path).exists():
            raise BnError(f"{path!r} is neither a file nor a command ({', '.join(command_names)}).")
    check_display()
    return run_application([Path(path) for path in paths])
