"""The tier that runs a kernel call under the default settings.

The budgets are global to a process, so most tests run a script in a new one.
"""

import os
import shutil
import subprocess
import sys

import pytest

import bnstudio as bn
from bnstudio import package_data
from bnstudio.core.inference.exact.propagation_kernels import propagate_evidence
from bnstudio.core.inference.warm_up import warm_up_method
from bnstudio.core.utils.jit import cache, policy
from bnstudio.core.utils.jit.kernel import Kernel
from tests.support import build_grid_network

# `events` gets the name of each interpreted kernel, and "waited" for each compilation.
SCRIPT_HEADER = """
import sys
import bnstudio as bn
from bnstudio.core.utils.jit import background, interpreter, policy

events = []
run_interpreted = interpreter.run_interpreted

def record_interpreted_call(kernel, arguments):
    events.append(kernel.__name__)
    return run_interpreted(kernel, arguments)

interpreter.run_interpreted = record_interpreted_call
policy.compile_listeners.append(lambda: events.append("waited"))
network = bn.load(bn.example("asia")).network
"""


@pytest.fixture
def cache_directory(tmp_path):
    """Return a private copy of the cache, which has at least the kernels of exact inference."""
    warm_up_method("exact")
    ignore_locks = shutil.ignore_patterns("*.lock")
    return shutil.copytree(
        cache.get_cache_directory(), tmp_path / "bnstudio-kernels", ignore=ignore_locks
    )


def run_script(script, numba_cache_directory):
    """Run `script` in a new process in the default mode, and return its last line of output."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(numba_cache_directory),
        "BNSTUDIO_KERNELS": "",
    }
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT_HEADER + script],
        env=environment,
        capture_output=True,
        text=True,
    )
    assert process.stderr == ""
    assert process.returncode == 0
    return process.stdout.splitlines()[-1]


def find_first_kernel_name(network):
    """Return the name of the first kernel that a query on `network` calls."""
    kernel_names = []
    original_call = Kernel.__call__

    def record_call(kernel, *arguments):
        kernel_names.append(kernel.__name__)
        return original_call(kernel, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__call__", record_call)
        bn.Engine(network).query()
    return kernel_names[0]


@pytest.mark.parametrize("path", package_data.list_examples(), ids=lambda path: path.stem)
def test_query_on_an_example_needs_neither_numba_nor_the_cache(path, tmp_path):
    script = f"""
from bnstudio.cli.main import main
exit_code = main(["query", {str(path)!r}])
print(exit_code, "numba" in sys.modules)
"""
    assert run_script(script, tmp_path) == "0 False"
    assert not list(tmp_path.iterdir())


def test_third_query_of_an_engine_runs_as_machine_code(cache_directory):
    script = """
engine = bn.Engine(network)
first_marginals = engine.query({"Dyspnoea": "yes"}).marginals
engine.query()
events.clear()
third_marginals = engine.query({"Dyspnoea": "yes"}).marginals
max_difference = abs(third_marginals - first_marginals).max()
print(events, max_difference < 1e-14, background.is_building())
"""
    assert run_script(script, cache_directory.parent) == "[] True False"


def test_propagation_in_a_large_network_is_never_interpreted(cache_directory, tmp_path):
    network_path = tmp_path / "grid.bif"
    bn.save(build_grid_network(12), network_path)
    script = f"""
grid_network = bn.load({str(network_path)!r}).network
bn.Engine(grid_network).query()
print({propagate_evidence.__name__!r} in events, "waited" in events)
"""
    assert run_script(script, cache_directory.parent) == "False False"


def test_uncached_kernel_is_interpreted_until_the_background_process_compiles_it(
    asia, cache_directory
):
    kernel_name = find_first_kernel_name(asia.network)
    for path in cache_directory.glob(f"{kernel_name}-*"):
        path.unlink()
    script = """
import time

def record_query():
    events.clear()
    bn.Engine(network).query()
    return events.copy()

policy.prefer_machine_code()
initial_events = record_query()
was_compiling = policy.is_compiling()
while record_query() and background.is_building():
    time.sleep(0.2)
print(initial_events, was_compiling, record_query())
"""
    assert run_script(script, cache_directory.parent) == f"{[kernel_name]} True []"


def test_call_waits_for_the_compiler_once_the_budget_is_exhausted(monkeypatch):
    monkeypatch.setenv("BNSTUDIO_KERNELS", "auto")
    monkeypatch.setattr(policy.background, "start_build", lambda: None)
    seconds = 0.4 * policy.COMPILE_BUDGET_SECONDS

    decisions = [policy.can_defer_compiling("example", seconds) for _ in range(3)]

    assert decisions == [True, True, False]


def test_example_tagger_runs_without_waiting_for_the_compiler(tmp_path):
    script = """
background.start_build = lambda: None
project = bn.load(bn.example("pump"))
findings = bn.propose_findings(project, "The bearing is noisy.")
print(bool(findings), "waited" in events)
"""
    assert run_script(script, tmp_path) == "True False"


def test_unknown_mode_is_an_error_that_lists_the_valid_modes(monkeypatch):
    monkeypatch.setenv("BNSTUDIO_KERNELS", "fast")
    with pytest.raises(bn.BnError, match=r"'fast'.*auto, compiled, interpreted"):
        policy.get_mode()
