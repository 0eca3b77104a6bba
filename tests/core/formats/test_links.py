"""Links are relative to the real project file, and any name can be saved."""

import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import bnstudio as bn
from bnstudio.core import formats
from bnstudio.core.utils.output_policy import start_run

needs_symlinks = pytest.mark.skipif(sys.platform == "win32", reason="Symlinks need a privilege.")


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Change to a directory with `disk/study/cases.csv`, `disk/shared.csv` and an empty `home`."""
    (tmp_path / "disk/study").mkdir(parents=True)
    (tmp_path / "home").mkdir()
    for name in ("disk/study/cases.csv", "disk/shared.csv"):
        (tmp_path / name).write_text("A\nyes\n")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def link_data(project, path):
    return replace(project, learning_config=project.learning_config.with_values(path=str(path)))


def read_saved_link(path):
    return json.loads(Path(path).read_bytes())["data"]["path"]


@needs_symlinks
def test_project_is_loaded_and_saved_through_a_symlink_in_another_directory(asia, root):
    bn.save(link_data(asia, "disk/study/cases.csv"), "disk/study/a.bnproj")
    alias = root / "home/alias.bnproj"
    alias.symlink_to("../disk/study/a.bnproj")
    (root / "home/cases.csv").write_text("An unrelated file")
    project = bn.load(alias)
    assert project.get_linked_paths() == [str(root / "disk/study/cases.csv")]
    bn.save(project, alias)
    assert alias.is_symlink()
    assert read_saved_link("disk/study/a.bnproj") == "cases.csv"


@needs_symlinks
@pytest.mark.parametrize("directory", ["home/study", "disk/study", "home/study/../study"])
@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("home/study/cases.csv", "cases.csv"),
        ("disk/study/cases.csv", "cases.csv"),
        ("home/study/../shared.csv", "../shared.csv"),
        ("disk/study/../shared.csv", "../shared.csv"),
        ("home/study/latest.csv", "latest.csv"),
        ("home/study/mounted/shared.csv", "mounted/shared.csv"),
    ],
)
def test_links_through_symlinked_directories_are_portable(asia, root, directory, link, expected):
    (root / "home/study").symlink_to("../disk/study")
    (root / "disk/study/latest.csv").symlink_to("../shared.csv")
    (root / "disk/study/mounted").symlink_to("..")
    path = f"{directory}/a.bnproj"
    bn.save(link_data(asia, link), path)
    assert read_saved_link(path) == expected
    assert Path(bn.load(path).learning_config.path).samefile(link)
    bn.save(bn.load(path), path)
    assert read_saved_link(path) == expected
    shutil.copytree("disk", "moved", symlinks=True)
    moved_link = Path(bn.load("moved/study/a.bnproj").learning_config.path)
    assert moved_link.resolve().is_relative_to(root / "moved")


@needs_symlinks
def test_migration_keeps_a_format_1_link_that_was_relative_to_a_symlink(root):
    (root / "home/study").symlink_to("../disk/study")
    (root / "home/own.csv").write_text("A\nno\n")
    path = root / "home/study/a.bnproj"
    path.write_text(json.dumps({"format": 1, "nodes": [], "data": {"path": "../own.csv"}}))
    bn.save(bn.load(path), path)
    assert read_saved_link(path) == "../../home/own.csv"


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems require Unicode file names.")
def test_link_whose_name_is_not_utf_8_is_saved_and_loaded(asia, root):
    data_path = root / os.fsdecode(b"caf\xe9.csv")
    data_path.write_text("A\nyes\n")
    bn.save(link_data(asia, data_path), "a.bnproj")
    assert read_saved_link("a.bnproj") == data_path.name
    assert list(bn.read_table(bn.load("a.bnproj").learning_config.path).columns) == ["A"]


@pytest.mark.parametrize("text", ["\udce9", "é\ud83d", "\\\udce9", "\\udce9", "😀\ude00"])
def test_lone_surrogates_survive_in_any_text(root, text):
    network = bn.add_node(bn.Network(name=text, notes=text), text, [text, "no"])
    project = bn.Project(network).with_scenario(text, {text: text}).with_node_position(text, 0, 0)
    project = link_data(project, root / text.replace("\\", "")).with_tagging(templates=text)
    bn.save(project, "a.bnproj")
    assert bn.load("a.bnproj") == project


@pytest.mark.parametrize("suffix", [".bif", ".xdsl", ".dne", ".net", ".xml", ".uai"])
def test_foreign_formats_report_lone_surrogates_as_a_loss(root, suffix):
    network = bn.add_node(bn.Network(notes="\udce9"), "A\udce9", ["b\udce9", "b\udce8"])
    assert any("not valid Unicode" in loss for loss in bn.save(network, f"a{suffix}"))
    [node] = bn.load(f"a{suffix}").network.nodes
    assert len(node.states) == 2


def test_saving_never_replaces_a_linked_file(asia, root):
    (root / "alias.bif").hardlink_to(root / "disk/shared.csv")
    with pytest.raises(bn.FileError, match="is an input"):
        bn.save(link_data(asia, root / "disk/shared.csv"), "alias.bif")
    assert (root / "disk/shared.csv").read_text() == "A\nyes\n"


def test_loading_records_the_linked_files_as_inputs(asia, root):
    bn.save(link_data(asia, "disk/shared.csv"), "a.bnproj")
    with start_run(["disk/shared.csv"]), pytest.raises(bn.FileError, match="is an input"):
        formats.load("a.bnproj")
