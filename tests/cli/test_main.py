"""Dispatch, error reporting and start-up of the command."""

import sys

import pytest

from bnstudio.gui import preflight
from tests.cli.support import ASIA, run_python_without_display

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can lack a display.")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["info", "absent.bif"], "absent.bif: No such file"),
        (["qeury"], "neither a file nor a command"),
        (["query", ASIA, "-e", "Smoker"], "NODE=STATE"),
        (["query", ASIA, "-e", "Smokr=yes"], "Did you mean 'Smoker'"),
        (["query", ASIA, "-e", "Smoker=yes", "-e", "Smoker=no"], "two findings"),
        (["query", ASIA, "-e", "Lung cancer=yes", "-e", "Either=no"], "cannot all hold"),
        (["query", ASIA, "--target", "Nope"], "'Nope'"),
        (["query", ASIA, "--scenario", "Nope"], "Traveller"),
        (["query", ASIA, "--soft", "Smoker=a,b"], "'a' is not"),
        (["query", ASIA, "--samples", "0"], "samples=0 is not valid"),
        (["convert", ASIA, "out.docx"], ".bnproj, .bif, .xdsl"),
        (["convert", ASIA, "absent/out.bif"], "Could not write"),
        (
            ["sample", ASIA, "-n", "10", "--missing", "20", "-o", "out.csv"],
            "at least 0 and at most 1",
        ),
        (["sample", ASIA, "-n", "1000000000", "-o", "out.csv"], "limit"),
    ],
)
def test_bad_input_prints_one_line_and_writes_no_file(
    run_error, tmp_path, arguments, expected_message
):
    assert expected_message in run_error(*arguments)
    assert not list(tmp_path.iterdir())


@linux_only
@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [({}, "no display"), ({"QT_QPA_PLATFORM": "absent"}, "could not be opened")],
)
def test_window_without_a_display_reports_an_error_instead_of_aborting(variables, expected_message):
    process = run_python_without_display("-m", "bnstudio", **variables)
    assert process.returncode == 2
    assert expected_message in process.stderr


@linux_only
def test_missing_library_is_named_with_the_command_that_installs_it(monkeypatch):
    def raise_missing_library():
        raise OSError("libxcb-icccm.so.4: cannot open shared object file: No such file")

    monkeypatch.delenv("QT_QPA_PLATFORM")
    monkeypatch.setattr(preflight, "load_x11_plugin", raise_missing_library)
    message = preflight.diagnose_display_failure()
    assert "libxcb-icccm.so.4" in message
    assert "apt-get install libxcb-cursor0 libxcb-icccm4" in message


@pytest.mark.parametrize(
    ("module", "lazy_modules"),
    [
        ("bnstudio.gui.application", {"numba", "matplotlib"}),
        ("bnstudio.cli.main", {"numba", "PySide6"}),
        ("bnstudio.api", {"numba", "PySide6", "matplotlib"}),
    ],
)
def test_slow_libraries_are_imported_lazily(module, lazy_modules):
    process = run_python_without_display("-c", f"import sys, {module}; print(*sys.modules)")
    loaded_modules = set(process.stdout.split())
    assert module in loaded_modules
    assert not lazy_modules & loaded_modules


@pytest.mark.parametrize(
    "statement",
    [
        f"from bnstudio.cli.main import main; main(['query', {ASIA!r}])",
        "from bnstudio.cli.main import build_parser; build_parser('sensitivity')",
        "import bnstudio.gui.application, bnstudio.gui.commands.analyse_menu",
    ],
    ids=["query", "parser", "window"],
)
def test_start_up_imports_no_analysis_and_no_plotting_library(statement):
    process = run_python_without_display("-c", f"{statement}; import sys; print(*sys.modules)")
    loaded_modules = set(process.stdout.split())
    assert process.returncode == 0
    assert "matplotlib" not in loaded_modules
    # A project holds its analysis options and validates its targets.
    analysis_modules = {
        name.removeprefix("bnstudio.core.analysis.")
        for name in loaded_modules
        if name.startswith("bnstudio.core.analysis.")
    }
    assert analysis_modules <= {"options", "targets"}
