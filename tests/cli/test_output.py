"""Printed tables, closed standard streams, pipes, and a process that dies during a write."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import bnstudio as bn
from bnstudio.cli import output
from tests.cli.support import ASIA

COMMAND = [sys.executable, "-m", "bnstudio"]
ENVIRONMENT = os.environ | {"BNSTUDIO_KERNELS": "auto", "PYTHONUNBUFFERED": ""}

posix_only = pytest.mark.skipif(os.name != "posix", reason="It needs sh and /dev/stdin.")


def run_redirected(redirection, *arguments):
    """Run the command under a shell redirection, such as ">&-"."""
    shell_command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *arguments]
    return subprocess.run(shell_command, env=ENVIRONMENT, capture_output=True, text=True)


def test_table_columns_are_aligned_after_escaping_control_characters():
    lines = output.format_table(["Name", "N"], [["a\x1bb", "1"], ["c", "22"]])
    assert lines == ["Name    N", r"a\x1bb  1", "c       22"]


def test_top_limits_the_printed_rows_but_not_the_saved_table(run_text):
    lines = run_text("strength", ASIA, "--top", 3, "-o", "arcs.csv").splitlines()
    assert lines[-1] == "and 5 more"
    assert len(bn.read_table("arcs.csv")) == 8


@posix_only
def test_broken_pipe_does_not_change_the_exit_status(asia):
    failing_check = bn.Bound(node="Smoker", state="yes", above=0.6)
    bn.save(asia.with_check(failing_check), "failing.bnproj")

    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = subprocess.run(
        [*COMMAND, "check", "failing.bnproj"],
        env=ENVIRONMENT,
        stdout=write_descriptor,
        stderr=write_descriptor,
    )
    os.close(write_descriptor)
    assert process.returncode == 1


@posix_only
def test_closed_standard_output_is_not_an_error():
    process = run_redirected(">&-", "info", ASIA)
    assert (process.returncode, process.stderr) == (0, "")


@posix_only
def test_json_is_valid_with_standard_error_closed():
    process = run_redirected("2>&-", "convert", ASIA, "asia.bif", "--json")
    assert json.loads(process.stdout)["warnings"]


@posix_only
def test_data_from_a_pipe_is_read_but_not_linked(asia, asia_cases):
    process = subprocess.run(
        [*COMMAND, "fit", ASIA, "/dev/stdin", "-o", "fitted.bnproj", "--json"],
        input=Path(asia_cases).read_bytes(),
        capture_output=True,
    )
    expected = bn.fit(asia.network, bn.read_table(asia_cases))
    assert json.loads(process.stdout)["log_likelihood"] == approx(expected.log_likelihood)
    assert not bn.load("fitted.bnproj").get_linked_paths()


def test_exit_during_a_write_leaves_only_the_old_file(tmp_path):
    script = """
import os, sys
from bnstudio.core.utils.file_io import atomic_write
with atomic_write(sys.argv[1]) as file:
    file.write(b"new" * 100_000)
    os._exit(137)
"""
    path = tmp_path / "cases.csv"
    path.write_text("old")
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 137
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
