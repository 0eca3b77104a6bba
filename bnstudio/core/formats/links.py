"""Paths of linked files: absolute in memory, and relative to the real project file on disk."""

import os
from contextlib import suppress
from pathlib import Path

from bnstudio.core.utils.path_types import PathLike


def get_base_directory(project_path: PathLike) -> Path:
    """Return the directory of the file that `project_path` names, after symbolic links."""
    return Path(os.path.realpath(project_path)).parent


def make_absolute(link: str, base_directory: Path) -> str:
    """Return the absolute path, without `..`, of `link` taken relative to `base_directory`.

    `..` after a symbolic link is the parent of its target, so the path is resolved as far as its
    last `..`. Later symbolic links are kept.
    """
    path = base_directory / link
    if os.pardir in path.parts:
        end = len(path.parts) - path.parts[::-1].index(os.pardir)
        with suppress(ValueError):  # The link is not a valid path on this system.
            path = Path(os.path.realpath(Path(*path.parts[:end])), *path.parts[end:])
    return str(path)


def make_relative(link: str, base_directory: Path) -> str:
    """Return `link` relative to `base_directory`, which must contain no symbolic link.

    Symbolic links among the link's directories are resolved only if that gives fewer `..`
    components, so a project and its data can be moved together however each was reached.
    """
    path = Path(make_absolute(str(Path(link).absolute()), base_directory))
    candidates = []
    for directory in reversed(path.parents):
        # ValueError: the path is invalid, or on another Windows drive.
        with suppress(ValueError):
            equivalent_path = Path(os.path.realpath(directory), path.relative_to(directory))
            candidates.append(Path(os.path.relpath(equivalent_path, base_directory)))
    best = min(candidates, key=lambda candidate: candidate.parts.count(os.pardir), default=path)
    return best.as_posix()
