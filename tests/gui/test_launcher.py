"""The entry point of the `bnstudio-gui` script, and how it reports start-up errors."""

import ctypes
import sys
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path
from unittest.mock import Mock

import pytest

import bnstudio as bn
from bnstudio.gui import launcher, preflight

REPOSITORY_ROOT = Path(__file__).parents[2]


def test_gui_script_entry_point_is_the_launcher():
    scripts = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"][
        "gui-scripts"
    ]
    entry_point = EntryPoint("bnstudio-gui", scripts["bnstudio-gui"], "gui_scripts")
    assert entry_point.load() is launcher.main


@pytest.mark.parametrize(
    ("error", "expected_status"), [(bn.BnError("Qt is missing"), 2), (OSError("Qt is missing"), 1)]
)
def test_startup_error_appears_in_a_message_box_without_a_console(
    monkeypatch, error, expected_status
):
    monkeypatch.setattr(sys, "argv", ["bnstudio-gui"])
    windll = Mock()
    with monkeypatch.context() as patch:
        patch.setattr(preflight, "check_display", Mock(side_effect=error))
        patch.setattr(ctypes, "windll", windll, raising=False)
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "__stderr__", None)
        status = launcher.main()
    assert status == expected_status

    [call] = windll.user32.MessageBoxW.call_args_list
    assert "Qt is missing" in call.args[1]


def test_startup_error_is_printed_with_a_console(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["bnstudio-gui"])
    monkeypatch.setattr(preflight, "check_display", Mock(side_effect=bn.BnError("Qt is missing")))
    assert launcher.main() == 2
    assert capsys.readouterr().err == "bnstudio: Qt is missing\n"
