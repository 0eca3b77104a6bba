"""A cache that holds each newly trained tagger until its project is saved."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from bnstudio.core import formats
from bnstudio.core.project.project import Project
from bnstudio.core.tagging.options import TAGGER_SUFFIX
from bnstudio.core.utils.file_io import open_input, write_bytes
from bnstudio.core.utils.file_versions import FileVersion
from bnstudio.gui.state import preferences

_MAX_AGE_SECONDS = 30 * 24 * 3600


def cache_tagger(tagger: bytes) -> Path:
    """Store a serialised tagger, delete expired ones, and return the path.

    The name is a hash of the content, so that undo finds the previous tagger unchanged.
    """
    with suppress(OSError):  # `write_bytes` below reports the error.
        _get_cache_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
        # A recovery file may link to any tagger that was cached before it was written.
        has_recovery_files = any(preferences.get_recovery_directory().glob("*.bnproj"))
        for cached_path in _get_cache_directory().glob(f"*{TAGGER_SUFFIX}"):
            if (
                not has_recovery_files
                and cached_path.stat().st_mtime < time.time() - _MAX_AGE_SECONDS
            ):
                cached_path.unlink()
    path = _get_cache_directory() / f"{hashlib.sha256(tagger).hexdigest()[:10]}{TAGGER_SUFFIX}"
    write_bytes(path, tagger)
    return path


def save_with_tagger(project: Project, path: Path) -> FileVersion | None:
    """Save the project, with a cached tagger copied beside it. Return the copy's version.

    Earlier copies stay, since other projects may link to them.
    """
    link = Path(project.tagging.tagger)
    if project.tagging.tagger and not link.exists():
        # A deleted copy is restored from the cache. Its name ends with that of the cached file.
        link = _get_cache_directory() / link.name.rpartition("-")[2]
    copy_version = None
    if link.parent == _get_cache_directory() and link.exists():
        real_path = path.resolve()
        copy = real_path.with_name(f"{real_path.stem}-{link.name}")
        if not FileVersion.from_path(copy).has_same_content(FileVersion.from_path(link)):
            with open_input(link) as file:
                write_bytes(copy, file.read())
        copy_version = FileVersion.from_path(copy)
        project = project.with_tagging(tagger=str(copy))
    formats.save(project, path)
    return copy_version


def _get_cache_directory() -> Path:
    return (preferences.get_home_directory() / "taggers").absolute()
