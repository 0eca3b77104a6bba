"""Canvas highlights that several result views share."""

import itertools
from collections.abc import Iterable

from bnstudio.core.analysis.independence import NodePath
from bnstudio.core.reports.result_view import ColourRole

TARGET_TAG: tuple[str, ColourRole] = ("◎ target", "accent")


def build_rank_tags(nodes: list[str], prefix: str) -> dict[str, tuple[str, ColourRole]]:
    """Tag the first five distinct `nodes`, each with its best rank."""
    return {
        name: (f"{prefix} {nodes.index(name) + 1}", "evidence")
        for name in list(dict.fromkeys(nodes))[:5]
    }


def collect_path_arcs(paths: Iterable[NodePath]) -> set[tuple[str, str]]:
    """Return the pairs of consecutive nodes on `paths`."""
    return {arc for path in paths for arc in itertools.pairwise(path)}
