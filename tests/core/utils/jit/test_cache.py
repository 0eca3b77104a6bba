"""The kernel cache never returns stale code and never raises."""

import os
import subprocess
import sys
import time

import pytest

from bnstudio.core.utils.jit import cache

# A kernel that depends on an inlined function, an imported constant and a module attribute.
SOURCE_FILES = {
    "constants.py": "OFFSET = 1\n",
    "settings.py": "SCALE = 1\n",
    "inlined.py": """
from bnstudio.core.utils.jit.kernel import inline_kernel

@inline_kernel
def double(value):
    return 2 * value
""",
    "main.py": """
import settings
from bnstudio.core.utils.jit import policy
from bnstudio.core.utils.jit.kernel import kernel
from constants import OFFSET
from inlined import double

@kernel
def transform(value):
    return settings.SCALE * double(value) + OFFSET

policy.compile_listeners.append(lambda: print("compiled", end=" "))
print(transform(10))
""",
}
PAYLOAD = b"machine code"


@pytest.fixture
def source_directory(tmp_path):
    for file_name, source in SOURCE_FILES.items():
        (tmp_path / file_name).write_text(source)
    return tmp_path


def run_kernel_process(source_directory):
    """Import main.py in a new process, whose cache is in `source_directory`. Return its output."""
    environment = os.environ | {
        "NUMBA_CACHE_DIR": str(source_directory / "cache"),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    process = subprocess.run(
        [sys.executable, "-B", "-c", "import main"],
        cwd=source_directory,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert process.stderr == ""
    assert process.returncode == 0
    return process.stdout.strip()


def test_edit_to_any_dependency_invalidates_a_kernel(source_directory):
    assert run_kernel_process(source_directory) == "compiled 21"
    assert run_kernel_process(source_directory) == "21"

    cumulative_edits = [
        ("inlined.py", "2 *", "3 *", "compiled 31"),
        ("constants.py", "1", "5", "compiled 35"),
        ("settings.py", "1", "2", "compiled 65"),
        ("main.py", "+ OFFSET", "- OFFSET", "compiled 55"),
    ]
    for file_name, old_text, new_text, expected_output in cumulative_edits:
        edited_source = SOURCE_FILES[file_name].replace(old_text, new_text)
        (source_directory / file_name).write_text(edited_source)
        assert run_kernel_process(source_directory) == expected_output


def test_corrupt_entry_is_recompiled_and_rewritten(source_directory):
    run_kernel_process(source_directory)
    [entry_path] = source_directory.rglob("*.kernel")
    entry_path.write_bytes(b"")

    assert run_kernel_process(source_directory) == "compiled 21"
    assert run_kernel_process(source_directory) == "21"


def test_cache_directory_that_cannot_be_created_is_a_miss(source_directory):
    (source_directory / "cache").write_text("A file where the directory should be.")
    assert run_kernel_process(source_directory) == "compiled 21"


@pytest.fixture
def entry(tmp_path, monkeypatch):
    """Return an entry that holds `PAYLOAD`, in an otherwise empty cache."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    entry = cache.CacheEntry("example")
    assert entry.write(PAYLOAD)
    return entry


def test_written_payload_is_read_back(entry):
    assert entry.read() == PAYLOAD


def test_every_truncation_is_a_miss(entry):
    content = entry.path.read_bytes()
    for length in range(len(content)):
        entry.path.write_bytes(content[:length])
        assert entry.read() is None


def test_bit_flip_in_any_byte_is_a_miss(entry):
    content = entry.path.read_bytes()
    for index in range(len(content)):
        corrupt_content = bytearray(content)
        corrupt_content[index] ^= 1
        entry.path.write_bytes(corrupt_content)
        assert entry.read() is None


def test_renamed_entry_is_a_miss(entry):
    other_entry = cache.CacheEntry("other")
    entry.path.rename(other_entry.path)
    assert other_entry.read() is None


def test_entry_that_is_a_directory_cannot_be_read_or_written(entry):
    entry.path.unlink()
    entry.path.mkdir()
    assert entry.read() is None
    assert not entry.write(PAYLOAD)


def test_held_lock_times_out_without_an_error(entry):
    with entry.lock(timeout=0) as is_first_acquired, entry.lock(timeout=0) as is_second_acquired:
        assert is_first_acquired
        assert not is_second_acquired


def test_pruning_removes_only_entries_that_were_not_read_recently(entry):
    unused_entry = cache.CacheEntry("unused")
    unused_entry.write(b"")
    unrelated_path = entry.path.with_name("notes.txt")
    unrelated_path.write_text("")
    one_year_ago = time.time() - 365 * 24 * 3600
    for path in (entry.path, unused_entry.path, unrelated_path):
        os.utime(path, (one_year_ago, one_year_ago))
    entry.read()

    cache.remove_unused_entries()

    assert set(entry.path.parent.iterdir()) == {entry.path, unrelated_path}
