"""The copy of a trained tagger that is saved beside the project."""

import shutil
from pathlib import Path

import bnstudio as bn
from bnstudio.gui.state.tagger_cache import cache_tagger, save_with_tagger


def save_with_cached_tagger(project, tagger_content, path):
    cache_path = cache_tagger(tagger_content)
    save_with_tagger(project.with_tagging(tagger=str(cache_path)), path)


def test_saving_restores_a_deleted_copy(asia, project_path):
    save_with_cached_tagger(asia, b"trained", project_path)
    project = bn.load(project_path)
    Path(project.tagging.tagger).unlink()
    save_with_tagger(project, project_path)
    assert Path(project.tagging.tagger).read_bytes() == b"trained"


def test_saving_a_retrained_tagger_keeps_the_copy_that_a_backup_links_to(asia, project_path):
    backup_path = project_path.with_name("backup.bnproj")
    save_with_cached_tagger(asia, b"first", project_path)
    shutil.copy(project_path, backup_path)
    save_with_cached_tagger(asia, b"second", project_path)
    assert Path(bn.load(backup_path).tagging.tagger).read_bytes() == b"first"
    assert Path(bn.load(project_path).tagging.tagger).read_bytes() == b"second"


def test_saved_copy_of_a_new_tagger_is_monitored(saved, project_path):
    content = Path(bn.load(bn.example("pump")).tagging.tagger).read_bytes()
    cache_path = str(cache_tagger(content))
    link = saved.session.tagging.tagger_link
    tagger = bn.load_tagger(cache_path)
    link.link_loaded_content(
        "Train", lambda project: project.with_tagging(tagger=cache_path), tagger
    )
    saved.run_command("save")
    assert link.content is tagger
    assert saved.project == bn.load(project_path)

    copy_path = Path(saved.project.tagging.tagger)
    copy_path.write_bytes(b"replaced")
    saved.poll_files()
    assert link.content is None
    assert f"{copy_path.name} changed on disk" in saved.message_text

    saved.run_command("undo")
    saved.run_command("redo")
    assert Path(saved.project.tagging.tagger) == copy_path
    assert not saved.window.isWindowModified()


def test_saving_repairs_a_corrupted_copy(asia, project_path):
    project = asia.with_tagging(tagger=str(cache_tagger(b"trained")))
    copy_path = Path(save_with_tagger(project, project_path).path)
    copy_path.write_bytes(b"damaged")
    save_with_tagger(project, project_path)
    assert copy_path.read_bytes() == b"trained"
