"""Time from launch to the first answer, with an empty and a full kernel cache, beside pyAgrum.

Usage: python -m benchmarks.startup (on a display, or under Xvfb)
"""

import compileall
import gzip
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import bnstudio as bn
from benchmarks.common import (
    compute_median,
    get_network_path,
    print_header,
    print_row,
    sample_evidence_sets,
)

NETWORKS = ("alarm", "hepar2", "andes", "munin")
RUN_COUNT = 7
EMPTY_CACHE_RUN_COUNT = 3

_PYAGRUM_SCRIPT = """
import sys, pyagrum
path, node, state = sys.argv[1:]
network = pyagrum.loadBN(path)
inference = pyagrum.LazyPropagation(network)
inference.setEvidence({node: state})
inference.makeInference()
print([inference.posterior(name).tolist() for name in network.names()])
"""

_API_SCRIPT = """
import sys, bnstudio as bn
path, node, state = sys.argv[1:]
print(dict(bn.Engine(bn.load(path).network).query({node: state})))
"""

# The real entry point, with a timer that exits once the bars are painted.
_WINDOW_SCRIPT = """
import os
from bnstudio.__main__ import run_process
from PySide6.QtCore import QTimer
from bnstudio.gui import application, main_window

def exit_if_answered():
    for window in main_window.MainWindow.open_windows:
        if window.session.inference.beliefs and window.windowHandle().isExposed():
            window.canvas.viewport().repaint()
            os._exit(0)

def start_with_timer(*arguments, start=application.create_application):
    app = start(*arguments)
    QTimer(app, interval=10, timeout=exit_if_answered).start()
    return app

application.create_application = start_with_timer
run_process()
"""


def time_process(arguments: list[str], cache_directory: str) -> float:
    """Return the seconds from the launch of Python with `arguments` to its exit."""
    with tempfile.TemporaryDirectory() as home:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory, "BNSTUDIO_HOME": home}
        start_time = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments],
            stdout=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        )
        exit_code = process.wait()
        seconds = time.perf_counter() - start_time
    with suppress(ProcessLookupError):  # A background build would slow the next run.
        os.killpg(process.pid, signal.SIGKILL)
    assert exit_code == 0, arguments
    return seconds


def time_first_launch(arguments: list[str]) -> float:
    """Return the seconds from launch to exit with an empty kernel cache."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty_cache:
        return time_process(arguments, empty_cache)


def benchmark_network(name: str, directory: Path, full_cache: str) -> None:
    """Print the median launch times of each front end on the network `name`."""
    path = directory / f"{name}.bif"
    path.write_bytes(gzip.decompress(get_network_path(name).read_bytes()))
    [evidence] = sample_evidence_sets(bn.load(path).network, 1, 1)
    [(node, state)] = evidence.items()
    launches = {
        "pyAgrum": ["-c", _PYAGRUM_SCRIPT, str(path), node, state],
        "command": ["-m", "bnstudio", "query", str(path), "-e", f"{node}={state}"],
        "api": ["-c", _API_SCRIPT, str(path), node, state],
        "window": ["-c", _WINDOW_SCRIPT, str(path)],
    }

    # The launches are interleaved, so that a change in the machine's load affects them all.
    later_times: dict[str, list[float]] = {key: [] for key in launches}
    first_times: dict[str, list[float]] = {"command": [], "window": []}
    for run_index in range(RUN_COUNT):
        for key, arguments in launches.items():
            later_times[key].append(time_process(arguments, full_cache))
            if key in first_times and run_index < EMPTY_CACHE_RUN_COUNT:
                first_times[key].append(time_first_launch(arguments))

    later_medians = {key: compute_median(times) for key, times in later_times.items()}
    print_row(
        name,
        later_medians["pyAgrum"],
        compute_median(first_times["command"]),
        later_medians["command"],
        later_medians["command"] / later_medians["pyAgrum"],
        later_medians["api"],
        compute_median(first_times["window"]),
        later_medians["window"],
    )


def main() -> None:
    """Compile the kernels once, and benchmark every network."""
    compileall.compile_dir(Path(bn.__file__).parent, quiet=1)  # As pip does.
    with tempfile.TemporaryDirectory() as directory:
        full_cache = str(Path(directory, "cache"))
        build_seconds = time_process(["-m", "bnstudio", "compile"], full_cache)
        print(f"Compiling every kernel takes {build_seconds:.0f} s.")
        print_header(
            "Network",
            "pyAgrum",
            "Command, first",
            "Command, later",
            "Later, over pyAgrum",
            "Python, later",
            "Window, first",
            "Window, later",
        )
        for name in NETWORKS:
            benchmark_network(name, Path(directory), full_cache)


if __name__ == "__main__":
    main()
