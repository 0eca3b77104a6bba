"""Fixtures that run the `bnstudio` command in this process, in a temporary directory."""

import json

import pytest

import bnstudio as bn
from bnstudio.cli.main import main


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_text(capsys):
    """Return a function that runs a command, asserts its exit status and returns its output."""

    def run_command(*arguments, exit_status=0):
        assert main(list(map(str, arguments))) == exit_status
        return capsys.readouterr().out

    return run_command


@pytest.fixture
def run_json(run_text):
    """Return a function like `run_text` that adds `--json` and parses the output."""

    def run_command(*arguments, exit_status=0):
        return json.loads(run_text(*arguments, "--json", exit_status=exit_status))

    return run_command


@pytest.fixture
def run_error(capsys):
    """Return a function that runs a command with bad input and returns its one-line error."""

    def run_command(*arguments):
        assert main(list(map(str, arguments))) == 2
        captured = capsys.readouterr()
        assert not captured.out
        [message] = captured.err.splitlines()
        return message

    return run_command


@pytest.fixture
def asia_cases(asia):
    """Return the path of a CSV file of 200 cases sampled from the Asia network."""
    bn.save_sample(asia.network, 200, "cases.csv")
    return "cases.csv"
