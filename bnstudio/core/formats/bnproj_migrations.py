"""Upgrading the JSON document of an earlier project format to the current format.

`MIGRATIONS[n]` has the steps from format n to format n + 1. A new optional key needs no step. To
rename a key or to change its meaning or default, append a step for the last released format.
A step runs before validation, so it must leave values of unexpected types unchanged.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bnstudio.core.formats import links
from bnstudio.core.formats.bnproj_schema import FORMAT_VERSION

type Document = dict[str, Any]
type Step = Callable[[Document, Path | None], None]
"""Changes a document in place. The path is that of its file, or None if it has no file."""


def migrate_document(document: Document, path: Path | None) -> None:
    """Upgrade `document` in place. Its `format` must be from 1 to `FORMAT_VERSION`."""
    for version in range(document["format"], FORMAT_VERSION):
        for step in MIGRATIONS[version]:
            step(document, path)
    document["format"] = FORMAT_VERSION


def _rebase_links(document: Document, path: Path | None) -> None:
    """Keep the links that are valid only relative to `path` with its symbolic links unresolved.

    Format 1 links are relative to the path as it was spelled when saving, and format 2 links are
    relative to the real file.
    """
    if path is None:
        return
    for section_name, key in (("data", "path"), ("tagging", "corpus"), ("tagging", "tagger")):
        section = document.get(section_name)
        if not isinstance(section, dict):
            continue
        link = section.get(key)
        if isinstance(link, str) and link:
            lexical_path = Path(os.path.normpath(path.absolute().parent / link))
            if not (links.get_base_directory(path) / link).exists() and lexical_path.exists():
                section[key] = str(lexical_path)


MIGRATIONS: dict[int, tuple[Step, ...]] = {1: (_rebase_links,)}
