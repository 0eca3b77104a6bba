"""The entry point of the `bnstudio` command."""

import gc
import sys

lazy from bnstudio.cli.main import main


def run_process() -> int:
    """Run the command line and return its exit code, skipping needless garbage collections.

    Imports create many objects and no garbage, and the collections at exit free only memory that
    the operating system is about to reclaim.
    """
    gc.disable()
    run_command = main  # Resolves the lazy import while the collector is disabled.
    gc.freeze()
    gc.enable()

    exit_code = run_command()
    gc.freeze()
    return exit_code


if __name__ == "__main__":
    sys.exit(run_process())
