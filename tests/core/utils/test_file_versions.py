import os

import pytest

from bnstudio.core.utils.file_versions import FileVersion


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "file.txt"
    path.write_text("the old content")
    return path


def test_changed_timestamp_is_not_a_content_change(path):
    version = FileVersion.from_path(path)
    os.utime(path, (0, 0))
    assert version.read_current_version().has_same_content(version)


def test_content_change_is_detected_despite_equal_size_and_timestamp(path):
    version = FileVersion.from_path(path)
    status = path.stat()
    path.write_text("the new content")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert not FileVersion.from_path(path).has_same_content(version)
