"""Result views of d-separation and Markov blankets."""

from bnstudio.core.analysis.independence import (
    MAX_ACTIVE_PATHS,
    SeparationResult,
    format_node_path,
)
from bnstudio.core.model.network import Network
from bnstudio.core.reports.highlights import collect_path_arcs
from bnstudio.core.reports.result_view import (
    CanvasHighlights,
    ColourRole,
    ResultView,
    build_table_view,
)
from bnstudio.core.utils.formatting import format_count


def build_separation_view(network: Network, result: SeparationResult) -> ResultView:
    """Show the active paths between two nodes, or the findings that d-separate them."""
    pair_text = f"{network[result.first_node].label} and {network[result.second_node].label}"
    endpoint_tag: tuple[str, ColourRole]
    if result.is_separated:
        endpoint_tag = ("independent", "good")
        summary = f"{pair_text} are independent, given the evidence."
        blocking_labels = " or ".join(network[name].label for name in result.blocking_nodes)
        if blocking_labels:
            summary += f" Retracting {blocking_labels} would link them."
    else:
        endpoint_tag = ("linked", "accent")
        path_count_text = format_count(len(result.paths), "open path")
        if len(result.paths) == MAX_ACTIVE_PATHS:
            path_count_text = f"at least {path_count_text}"
        summary = (
            f"{pair_text} are not separated by the evidence: they are linked by {path_count_text}."
        )

    tags: dict[str, tuple[str, ColourRole]]
    tags = dict.fromkeys(result.blocking_nodes, ("blocks", "evidence"))
    tags[result.first_node] = endpoint_tag
    tags[result.second_node] = endpoint_tag
    caption = "Thick arcs: open paths" if result.paths else ""
    return build_table_view(
        "Open paths",
        summary,
        ["Open path"],
        [[format_node_path(network, path)] for path in result.paths],
        highlights=CanvasHighlights(caption, tags, collect_path_arcs(result.paths)),
    )


def build_markov_blanket_view(network: Network, name: str, blanket: dict[str, str]) -> ResultView:
    """Show the Markov blanket of the node `name`, given as each member's role."""
    label = network[name].label
    children = [child for child in network.children[name] if child in blanket]
    arcs = {(parent, child) for child in (name, *children) for parent in network[child].parents}
    size_text = format_count(len(blanket), "node")
    summary = f"Given its Markov blanket of {size_text}, {label} is independent of all the rest."
    tags: dict[str, tuple[str, ColourRole]] = {
        member: (role.removesuffix(" of a child"), "accent") for member, role in blanket.items()
    }
    rows = [[network[member].label, role] for member, role in blanket.items()]
    return build_table_view(
        "Markov blanket",
        summary,
        ["Node", "Role"],
        rows,
        highlights=CanvasHighlights(f"Markov blanket of {label}", tags, arcs),
    )
