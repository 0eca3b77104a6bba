"""The rules that decide whether a path may be written.

An output never replaces an input of the same *run* (one command), except that a project may be
updated in place. Every write goes through `file_io.atomic_write`, which calls `check_output`, and
`file_io.open_input` calls `record_input`. The GUI and the API outlive a run, so they pass the
inputs of each result to `check_output` themselves.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from bnstudio.core.errors import FileError
from bnstudio.core.utils.path_types import PathLike
lazy from bnstudio.core.utils.file_versions import FileVersion

PROJECT_SUFFIX = ".bnproj"


@dataclass
class _Run:
    """The files of one command.

    Attributes
    ----------
    project_path
        The project that the command operates on, which is the only input that it may replace.
    project_version
        That project's version at the start of the run, if it is also an output.
    outputs
        The files that the command is going to write.
    inputs
        The files that it has read, and those that its projects link to.
    """

    project_path: PathLike | None
    project_version: FileVersion | None = None
    outputs: list[PathLike] = field(default_factory=list)
    inputs: list[PathLike] = field(default_factory=list)


_current_run: ContextVar[_Run | None] = ContextVar("current_run", default=None)


@contextmanager
def start_run(outputs: Iterable[PathLike], project_path: PathLike | None = None) -> Iterator[None]:
    """Record the files that are read in this context, and protect them from being replaced.

    Parameters
    ----------
    outputs
        The files that are going to be written. Duplicates raise `FileError`.
    project_path
        The project that may be updated in place, if there is one.
    """
    run = _Run(project_path)
    for output in outputs:
        if any(is_same_file(output, earlier_output) for earlier_output in run.outputs):
            raise FileError(output, "Two outputs have this name. Choose a different one for each.")
        run.outputs.append(output)
        if project_path and is_same_file(output, project_path):
            run.project_version = FileVersion.from_path(project_path)

    with _current_run.set(run):
        yield


def record_input(path: PathLike) -> None:
    """Protect `path` for the rest of the current run, and raise at once if it is an output."""
    run = _current_run.get()
    if run is None:
        return
    run.inputs.append(path)
    for output in run.outputs:
        check_output(output)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raise `FileError` if writing `path` would replace one of `inputs`, or of the current run's.

    An in-place update of a project is allowed, unless the file has changed since the run started.
    Empty strings in `inputs` are ignored, since they denote data that came from no file.
    """
    run = _current_run.get()
    is_update = _is_project_update(path, run)
    input_paths = list(inputs)
    if run is not None:
        input_paths += run.inputs
        if is_update and run.project_version is not None:
            _check_unchanged(path, run.project_version)

    for input_path in input_paths:
        if not input_path or not is_same_file(path, input_path):
            continue
        if not (is_update and is_project_path(input_path)):
            raise FileError(
                path, "This would replace a file that is an input. Choose another output name."
            )


def _is_project_update(path: PathLike, run: _Run | None) -> bool:
    """Return whether `path` is the project of `run` or, outside a run, any project."""
    if run is not None and (run.project_path is None or not is_same_file(path, run.project_path)):
        return False
    return is_project_path(path)


def _check_unchanged(path: PathLike, expected_version: FileVersion) -> None:
    if not FileVersion.from_path(path).has_same_content(expected_version):
        raise FileError(
            path, "Another program changed this project meanwhile, so it was not replaced."
        )


def check_not_project(path: PathLike) -> None:
    """Raise `FileError` if `path`, or the file that it links to, has a project's extension."""
    if _has_project_suffix(path) or _has_project_suffix(os.path.realpath(path)):
        raise FileError(
            path,
            f"This output is not a project, and would replace one. Do not use {PROJECT_SUFFIX}.",
        )


def is_project_path(path: PathLike) -> bool:
    """Return whether both `path` and the file that it links to have a project's extension."""
    return _has_project_suffix(path) and _has_project_suffix(os.path.realpath(path))


def _has_project_suffix(path: PathLike) -> bool:
    return os.fspath(path).lower().removesuffix(".gz").endswith(PROJECT_SUFFIX)


def is_same_file(first: PathLike, second: PathLike) -> bool:
    """Return whether two paths name one file, allowing for links and case-insensitive names."""
    try:
        return Path(first).samefile(second)
    except OSError:  # At least one of the files does not exist.
        return os.path.realpath(first) == os.path.realpath(second)
