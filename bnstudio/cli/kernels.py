"""The command that fills the kernel cache, and the notice that a command is compiling."""

import sys
from argparse import Namespace
from functools import cache

from bnstudio.cli import arguments, output
lazy from bnstudio.core.utils.jit.cache import get_cache_directory
lazy from bnstudio.precompile import compile_kernels_task


def register_commands(commands: arguments.Subparsers) -> None:
    """Register the `compile` command."""
    arguments.add_command(commands, "compile", run_compile, reads_network=False)


def run_compile(options: Namespace) -> None:
    """Compile the numerical kernels now, so that no later command waits for them."""
    cache_directory = get_cache_directory()
    output.print_diagnostic(
        "Compiling any kernels that are not yet cached, which can take a minute."
    )
    is_cached = output.run_with_progress(compile_kernels_task())

    lines = []
    warnings = []
    if is_cached:
        lines.append(f"The kernels are compiled, in {cache_directory}")
    else:
        warnings.append(
            f"The cache directory {cache_directory} is not writable, so any kernel that it "
            "lacks is compiled in every run. Set NUMBA_CACHE_DIR to a writable directory."
        )

    result = {"directory": str(cache_directory), "cached": is_cached}
    output.print_result(options, result, lines, warnings)


@cache
def print_compilation_notice() -> None:
    """Report that kernels are being compiled, once per process and only to a terminal."""
    if sys.stderr.isatty():
        output.print_diagnostic("Compiling the numerical kernels. Later runs will reuse them.")
