"""The data file that the project links to."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bnstudio.core.data.table import DataTable
from bnstudio.core.errors import BnError
from bnstudio.core.learning.options import LearningConfig
from bnstudio.core.project.project import Project
from bnstudio.core.utils.options import replace_options
from bnstudio.gui.state.document import Document
from bnstudio.gui.state.jobs import JobManager
from bnstudio.gui.state.linked_file import LinkedFile, ReadArguments
lazy from bnstudio.core.data.readers import read_table


class DataLink(LinkedFile[DataTable]):
    """The linked data table, and the learning configuration that describes its columns."""

    def __init__(self, document: Document, jobs: JobManager) -> None:
        super().__init__(document, jobs, _get_data_source, _read_data)

    @property
    def table(self) -> DataTable | None:
        """The table, or None if there is no link or it has not been read."""
        return self.content

    @property
    def learning_config(self) -> LearningConfig:
        """The project's learning configuration."""
        return self._document.project.learning_config

    def edit_learning_config(
        self, text: str, edit: Callable[[LearningConfig], LearningConfig], merge: object = None
    ) -> bool:
        """Apply `edit` to the learning configuration, as one undo step named `text`."""

        def edit_project(project: Project) -> Project:
            return replace(project, learning_config=edit(project.learning_config))

        return self._document.apply_edit(text, edit_project, merge)

    def open_file(
        self, path: Path, on_error: Callable[[BnError], object], *, is_copy: bool = False
    ) -> None:
        """Read `path` and link to it, keeping the column settings.

        If `is_copy`, the file has the same cells as the linked one, so decimal marks are kept too.
        """

        def edit(project: Project) -> Project:
            config = project.learning_config.with_data_path(str(path.absolute()))
            if is_copy:
                config = replace_options(config, columns=project.learning_config.columns)
            return replace(project, learning_config=config)

        self.load_and_link("Open data", edit, on_error)


def _get_data_source(project: Project) -> ReadArguments:
    config = project.learning_config
    return config.path, config.sheet, config.header_row


def _read_data(path: str, sheet: str, header_row: int | None) -> DataTable:
    """Defer the import of the readers until a worker first reads a file."""
    return read_table(path, sheet, header_row)
