"""Opening and saving: the project file, and one module for each foreign format."""

from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from bnstudio.core.errors import BnError, FileError, LimitError, ParseError
from bnstudio.core.formats import links
from bnstudio.core.formats.detection import detect_reader
from bnstudio.core.model.edits.cpt_rows import build_definition_warnings
from bnstudio.core.model.network import Network
from bnstudio.core.project.project import Project
from bnstudio.core.utils import limits
from bnstudio.core.utils.file_io import atomic_write, get_format_suffix, read_text, write_bytes
from bnstudio.core.utils.formatting import format_byte_size, format_list
from bnstudio.core.utils.output_policy import PROJECT_SUFFIX, check_output, record_input
from bnstudio.core.utils.path_types import PathLike
lazy from bnstudio.core.formats.bnproj import iter_chunks, parse_project, read_packed_project
lazy from bnstudio.core.formats.writers import common
lazy from bnstudio.core.formats.writers.bif import BifDialect


class WriterSpec(NamedTuple):
    """A format that can be saved. Its module is imported on use."""

    title: str
    module_name: str

    def import_module(self) -> ModuleType:
        """Return the module, which has `serialise_project`, and `SUPPORTED_FEATURES` if lossy."""
        return import_module(f".{self.module_name}", __name__)


_GRAPHVIZ = WriterSpec("Graphviz", "writers.dot")
WRITERS_BY_SUFFIX = {
    PROJECT_SUFFIX: WriterSpec("bnstudio project", "bnproj"),
    ".bif": WriterSpec("BIF", "writers.bif"),
    ".xdsl": WriterSpec("GeNIe", "writers.xdsl"),
    ".dne": WriterSpec("Netica", "writers.dne"),
    ".net": WriterSpec("Hugin", "writers.net"),
    **dict.fromkeys((".xml", ".xmlbif", ".bifxml"), WriterSpec("XMLBIF", "writers.xmlbif")),
    ".uai": WriterSpec("UAI", "writers.uai"),
    **dict.fromkeys((".dot", ".gv"), _GRAPHVIZ),
}
READABLE_SUFFIXES = (
    *(suffix for suffix in WRITERS_BY_SUFFIX if suffix not in (".dot", ".gv")),
    ".dnet",
    ".oobn",
    ".dsc",
    ".pgmx",
    ".json",
    ".gz",
)

_MIN_BYTES_PER_CELL = 4


def load(path: PathLike) -> Project:
    """Open a project, or a network in another tool's format.

    Parameters
    ----------
    path
        The file, which may be gzipped. Its format is detected from its content.

    Returns
    -------
    Project
        Its `warnings` list whatever could not be imported, and any invalid definitions.

    Raises
    ------
    FileError
        If the file cannot be read or parsed. It has the `path` and, if known, the `line`.
    """
    try:
        project = _read_project(path)
    except FileError:
        raise
    except BnError as error:
        line = error.line if isinstance(error, ParseError) else None
        raise FileError(path, str(error), line) from error
    base_directory = links.get_base_directory(path)
    project = project.with_linked_paths_mapped(
        partial(links.make_absolute, base_directory=base_directory)
    )
    for link in _get_existing_links(project):
        record_input(link)
    return replace(
        project, warnings=(*project.warnings, *build_definition_warnings(project.network))
    )


def save(
    project: Project | Network, path: PathLike, *, dialect: BifDialect = "bnlearn"
) -> list[str]:
    """Save a project or a network, atomically.

    Parameters
    ----------
    project
        A project, or a network alone.
    path
        The output file. Its extension selects the format, and a further ".gz" compresses it.
    dialect
        For BIF, "bnlearn" or "javabayes".

    Returns
    -------
    list of str
        A warning for each feature that the format could not represent.

    Raises
    ------
    FileError
        If the extension is unknown, or `path` is a file that the project links to.
    """
    if isinstance(project, Network):
        project = Project(project)
    suffix = get_format_suffix(path)
    if suffix not in WRITERS_BY_SUFFIX:
        suffixes = format_list(WRITERS_BY_SUFFIX, max_items=20)
        raise FileError(path, f"The extension must name a format: one of {suffixes}.")
    check_output(path, _get_existing_links(project))
    if suffix == PROJECT_SUFFIX:
        _save_project(project, path)
        return []

    cell_count = sum(node.cpt.values.size for node in project.network.nodes if node.has_cpt)
    _check_size(path, _MIN_BYTES_PER_CELL * cell_count)
    module = WRITERS_BY_SUFFIX[suffix].import_module()
    exported_project = project
    if (features := getattr(module, "SUPPORTED_FEATURES", None)) is not None:
        exported_project = common.restrict_to_features(project, features)
    keywords = {"dialect": dialect} if suffix == ".bif" else {}
    data = module.serialise_project(exported_project, **keywords).encode(errors="backslashreplace")
    _check_size(path, len(data))
    write_bytes(path, data)
    return describe_export_losses(project, path)


def describe_export_losses(project: Project, path: PathLike) -> list[str]:
    """Return a warning for each feature of `project` that the format of `path` lacks."""
    writer = WRITERS_BY_SUFFIX[get_format_suffix(path)]
    if writer is _GRAPHVIZ:
        return ["Graphviz holds only the diagram, and bnstudio cannot open it again."]
    features = getattr(writer.import_module(), "SUPPORTED_FEATURES", None)
    if features is None:
        return []
    return common.describe_unsupported_features(project, writer.title, features)


def _read_project(path: PathLike) -> Project:
    if packed_project := read_packed_project(Path(path)):
        return packed_project
    text = read_text(path)
    if (module_name := detect_reader(text)) == "bnproj":
        return parse_project(text, Path(path))
    project: Project = import_module(f".{module_name}", __name__).parse_project(text)
    return project


def _save_project(project: Project, path: PathLike) -> None:
    base_directory = links.get_base_directory(path)
    project = project.with_linked_paths_mapped(
        partial(links.make_relative, base_directory=base_directory)
    )
    try:
        with atomic_write(path, is_project=True) as file:
            file.writelines(iter_chunks(project))
    except LimitError as error:
        raise FileError(path, str(error)) from error


def _get_existing_links(project: Project) -> list[str]:
    return [link for link in project.get_linked_paths() if Path(link).exists()]


def _check_size(path: PathLike, size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        limit = format_byte_size(limits.MAX_FILE_BYTES)
        raise FileError(
            path,
            f"The file would be at least {format_byte_size(size)}, and one over "
            f"{limit} cannot be opened again. Save it as .bnproj.",
        )
