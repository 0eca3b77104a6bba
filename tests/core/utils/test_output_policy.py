import pytest

from bnstudio.core.utils.output_policy import is_same_file


@pytest.fixture
def original_path(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("a\n1\n")
    return path


def test_hard_link_is_the_same_file(original_path):
    """A hard link is a second name for a file, as a change of case is on Windows and macOS."""
    link_path = original_path.with_name("link.csv")
    link_path.hardlink_to(original_path)
    assert is_same_file(original_path, link_path)


def test_copy_is_a_different_file(original_path):
    copy_path = original_path.copy(original_path.with_name("copy.csv"))
    assert not is_same_file(original_path, copy_path)


def test_absent_file_differs_from_an_existing_one(original_path):
    assert not is_same_file(original_path, original_path.with_name("absent.csv"))


def test_absent_files_are_compared_by_resolved_path(tmp_path):
    assert is_same_file(tmp_path / "absent.csv", tmp_path / "data" / ".." / "absent.csv")
