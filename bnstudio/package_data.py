"""Paths of the resources, examples and documentation that are distributed with bnstudio."""

from pathlib import Path

from bnstudio.core.errors import BnError
from bnstudio.core.utils.formatting import format_list

_PACKAGE_DIRECTORY = Path(__file__).parent


def get_directory(name: str) -> Path:
    """Return the data directory `name`: "resources", "examples" or "docs".

    It is inside the package in an installed wheel, and beside the package in a source checkout.
    """
    installed_directory = _PACKAGE_DIRECTORY / name
    if installed_directory.is_dir():
        return installed_directory
    return _PACKAGE_DIRECTORY.parent / name


def list_examples() -> list[Path]:
    """Return the paths of the example projects, sorted by name."""
    return sorted(get_directory("examples").glob("*.bnproj"))


def example(name: str) -> Path:
    """Return the path of an example project that comes with bnstudio.

    Parameters
    ----------
    name
        The example's file name without its extension, such as "asia".

    Returns
    -------
    pathlib.Path
        The project file, to pass to `load`.

    Raises
    ------
    BnError
        If there is no such example. The message lists the available names.
    """
    paths_by_name = {path.stem: path for path in list_examples()}
    if name not in paths_by_name:
        raise BnError(
            f"There is no example called {name!r}. There are {format_list(paths_by_name)}."
        )
    return paths_by_name[name]
