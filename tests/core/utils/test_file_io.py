"""Reads respect the size limit. Writes are atomic, and keep a file's metadata and links."""

import errno
import gzip
import os
import shutil
import stat
import sys

import pytest

import bnstudio as bn
from bnstudio.core.utils import file_io, limits

ARBITRARY_GROUP_ID = 12345


@pytest.fixture
def existing_path(tmp_path):
    path = tmp_path / "existing.txt"
    path.write_text("the old content")
    path.chmod(0o664)
    return path


@pytest.fixture
def other_group_id(existing_path):
    """Give `existing_path` a group that a new file would not have, and return its ID."""
    if os.name != "posix":
        pytest.skip("Only POSIX files have a group.")
    if os.geteuid() == 0:
        group_ids = {ARBITRARY_GROUP_ID}
    else:
        group_ids = set(os.getgroups()) - {existing_path.stat().st_gid}
    if not group_ids:
        pytest.skip("This user has only one group.")
    os.chown(existing_path, -1, min(group_ids))
    return min(group_ids)


def test_gzip_file_that_expands_past_the_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    path = tmp_path / "large.bif.gz"
    path.write_bytes(gzip.compress(b" " * 2**21))
    with pytest.raises(bn.FileError, match="limit, 1 MB"):
        bn.load(path)


@pytest.mark.parametrize("failing_function", ["fsync", "replace"])
def test_failed_save_leaves_the_old_file_intact(asia, tmp_path, monkeypatch, failing_function):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    path = tmp_path / "model.bnproj"
    bn.save(asia, path)
    monkeypatch.setattr(os, failing_function, raise_disk_full)

    with pytest.raises(bn.FileError, match="No space left"):
        bn.save(bn.Network(), path)

    assert bn.load(path) == asia
    assert list(tmp_path.iterdir()) == [path]


def test_read_only_file_is_not_replaced(asia, tmp_path, monkeypatch):
    path = tmp_path / "model.bnproj"
    bn.save(asia, path)
    monkeypatch.setattr(os, "access", lambda *_: False)  # The superuser ignores real permissions.
    with pytest.raises(bn.FileError, match="read-only"):
        bn.save(bn.Network(), path)
    assert bn.load(path) == asia


@pytest.mark.skipif(
    sys.platform == "win32", reason="Windows has no POSIX mode bits, and symlinks need a privilege."
)
def test_save_through_symlink_keeps_link_and_mode(asia, tmp_path):
    target_path = tmp_path / "target.bnproj"
    link_path = tmp_path / "link.bnproj"
    target_path.touch(0o600)
    link_path.symlink_to(target_path)

    bn.save(asia, link_path)

    assert link_path.is_symlink()
    assert stat.S_IMODE(target_path.stat().st_mode) == 0o600
    assert bn.load(target_path) == asia


def test_write_keeps_group_and_mode(existing_path, other_group_id):
    file_io.write_bytes(existing_path, b"new")
    status = existing_path.stat()
    assert status.st_gid == other_group_id
    assert stat.S_IMODE(status.st_mode) == 0o664


def test_write_keeps_ownership_without_chown_permission(existing_path, other_group_id, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(shutil, "chown", raise_permission_error)
    file_io.write_bytes(existing_path, b"new")
    assert existing_path.stat().st_gid == other_group_id
    assert existing_path.read_text() == "new"
    assert list(existing_path.parent.iterdir()) == [existing_path]


def test_write_keeps_extended_attributes(existing_path):
    try:
        os.setxattr(existing_path, "user.reviewer", b"team")
    except AttributeError, OSError:
        pytest.skip("This file system has no extended attributes.")
    file_io.write_bytes(existing_path, b"new")
    assert os.getxattr(existing_path, "user.reviewer") == b"team"


def test_write_updates_modification_time(existing_path):
    os.utime(existing_path, (0, 0))
    file_io.write_bytes(existing_path, b"")
    assert existing_path.stat().st_mtime > 0


def test_write_updates_hard_link(existing_path):
    link_path = existing_path.with_name("link.txt")
    link_path.hardlink_to(existing_path)
    file_io.write_bytes(existing_path, b"new")
    assert link_path.read_text() == "new"
    assert set(existing_path.parent.iterdir()) == {existing_path, link_path}


def test_failed_in_place_write_reports_a_complete_copy(existing_path, monkeypatch):
    def fail_for_existing_file(descriptor):
        if os.path.samestat(os.fstat(descriptor), existing_path.stat()):
            raise OSError(errno.EIO, "Input/output error")

    # A file with a hard link is overwritten in place.
    existing_path.with_name("link.txt").hardlink_to(existing_path)
    monkeypatch.setattr(os, "fsync", fail_for_existing_file)

    with pytest.raises(bn.FileError) as exc_info:
        file_io.write_bytes(existing_path, b"new")

    [backup_path] = existing_path.parent.glob("*.new")
    assert backup_path.name in str(exc_info.value)
    assert backup_path.read_text() == "new"
