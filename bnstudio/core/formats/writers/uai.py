"""Writes a UAI BAYES file, in which a variable is identified by its index in the network."""

from bnstudio.core.formats.writers.common import format_space_separated
from bnstudio.core.project.project import Project

SUPPORTED_FEATURES = frozenset[str]()


def serialise_project(project: Project) -> str:
    """Return the UAI text of a project that has only CPTs."""
    nodes = project.network.nodes
    indices = {node.name: index for index, node in enumerate(nodes)}
    cardinalities = " ".join(str(len(node.states)) for node in nodes)
    lines = ["BAYES", str(len(nodes)), cardinalities, str(len(nodes))]
    for node in nodes:
        scope = [indices[name] for name in (*node.parents, node.name)]
        lines.append(" ".join(map(str, [len(scope), *scope])))
    for node in nodes:
        lines += ["", str(node.cpt.values.size), format_space_separated(node.cpt.values)]
    return "\n".join([*lines, ""])
