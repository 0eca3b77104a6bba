"""The open and save dialogs."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from PySide6.QtWidgets import QFileDialog, QWidget

from bnstudio.core import formats
from bnstudio.core.data import readers
from bnstudio.core.errors import FileError
from bnstudio.core.utils.file_io import get_format_suffix
from bnstudio.core.utils.output_policy import check_output, is_same_file, start_run
from bnstudio.gui.widgets import builders

NETWORK_FILTER = (
    f"Networks ({' '.join('*' + suffix for suffix in formats.READABLE_SUFFIXES)});;All files (*)"
)
DATA_FILTER = (
    f"Data ({' '.join('*' + suffix for suffix in readers.DATA_FILE_SUFFIXES)} *.gz);;All files (*)"
)
WORKBOOK_FILTER = "Workbooks (*.xlsx *.xls *.ods)"
IMAGE_FORMATS = {"PNG image": ".png", "SVG drawing": ".svg", "PDF document": ".pdf"}
TABLE_FORMATS = {"CSV": ".csv", "Tab-separated": ".tsv"}


class ProjectFiles(Protocol):
    """The files of the open project, which the dialogs start from and protect.

    `path` is the file that Save writes, and `source_path` the file that was opened.
    """

    path: Path | None
    source_path: Path | None

    def record_input(self, path: Path) -> None:
        """Add `path` to the input paths."""

    def get_input_paths(self) -> list[Path | str]:
        """Return the files that no output may replace."""


class FileDialogs:
    """Open and save dialogs that never return an input file as an output path.

    `get_recent_files` gives the initial directory for a project that has no path. `on_error` is
    called when an output path is refused.
    """

    def __init__(
        self,
        parent: QWidget,
        project_files: ProjectFiles,
        *,
        get_recent_files: Callable[[], list[Path]],
        on_error: Callable[[FileError], object],
    ) -> None:
        self._parent = parent
        self._project_files = project_files
        self._get_recent_files = get_recent_files
        self._on_error = on_error

    def ask_open_path(
        self,
        title: str,
        name_filter: str = "",
        initial_path: str = "",
        *,
        record_as_input: bool = True,
    ) -> Path | None:
        """Ask for a file to read, and record it as an input, which no output may replace.

        Pass `record_as_input=False` for a file that becomes the project or one of its links.
        """
        start = initial_path or str(self._get_initial_directory())
        name, _ = QFileDialog.getOpenFileName(self._parent, title, start, name_filter)
        if name and record_as_input:
            self._project_files.record_input(Path(name))
        return Path(name) if name else None

    def ask_open_paths(self, title: str, name_filter: str) -> list[Path]:
        """Ask for several files to read, and record them as inputs."""
        names, _ = QFileDialog.getOpenFileNames(
            self._parent, title, str(self._get_initial_directory()), name_filter
        )
        for name in names:
            self._project_files.record_input(Path(name))
        return list(map(Path, names))

    def _get_initial_directory(self) -> Path:
        recent_path = self._project_files.path or next(iter(self._get_recent_files()), None)
        return recent_path.parent if recent_path else Path.cwd()

    def ask_save_path(self, title: str, suffixes: dict[str, str]) -> tuple[Path, str] | None:
        """Ask for an output path, given extensions by format name.

        Return the path and the selected name filter, or None if it is cancelled or refused.
        """
        filters = {f"{kind} (*{suffix})": suffix for kind, suffix in suffixes.items()}
        source = self._project_files.path or self._project_files.source_path
        stem = Path(source.name.removesuffix(".gz")).stem if source else "network"
        if any(
            self._is_input(self._get_initial_directory() / (stem + suffix))
            for suffix in filters.values()
        ):
            stem += "-export"
        suggested = str(self._get_initial_directory() / (stem + next(iter(filters.values()))))
        name, kind = QFileDialog.getSaveFileName(self._parent, title, suggested, ";;".join(filters))
        if not name:
            return None
        path = Path(name)
        chosen_suffix = filters.get(kind) or next(iter(filters.values()))
        if name == suggested:  # Some dialogs leave the name alone when the kind is changed.
            path = path.with_suffix(chosen_suffix)
        elif get_format_suffix(path) not in filters.values():
            path = path.with_name(path.name + chosen_suffix)
        try:
            self._check_output(path)
        except FileError as error:
            self._on_error(error)
            return None
        # The dialog asked about replacing the name that was typed, and this may be another.
        if path != Path(name) and path.exists():
            replace = builders.ask_question(
                self._parent, f"{path.name} already exists.", "Replace it?", "Replace"
            )
            return (path, kind) if replace else None
        return path, kind

    def _check_output(self, path: Path) -> None:
        """Raise `FileError` if `path` is an input other than the project's own file."""
        project_paths = filter(None, [self._project_files.path, self._project_files.source_path])
        subject = next(
            (project_path for project_path in project_paths if is_same_file(project_path, path)),
            None,
        )
        with start_run([], subject):
            check_output(path, self._project_files.get_input_paths())

    def _is_input(self, path: Path) -> bool:
        try:
            self._check_output(path)
        except FileError:
            return True
        return False
