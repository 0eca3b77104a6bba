"""The text of the canvas's tooltips."""

from PySide6.QtCore import QPointF

from bnstudio.core.inference.beliefs import Beliefs
from bnstudio.core.model.edits.structure import get_arc_note
from bnstudio.core.model.node import Node
from bnstudio.gui.canvas.overlay import (
    CanvasOverlay,
    get_posterior_density,
    get_sampling_intervals,
    get_state_probabilities,
)
from bnstudio.gui.canvas.scene import DiagramScene
from bnstudio.gui.state.selection import ArcKey
from bnstudio.gui.widgets.modifiers import CONTROL_KEY_NAME

_MAX_LISTED_ARCS = 20
_STATE_HINT = (
    f"Click to observe, Shift-click to rule out, {CONTROL_KEY_NAME}+Shift-click to intervene."
)
_OPTION_HINT = "Its bar shows how often the optimal policy chooses it. Click to choose it."


def build_tooltip_text(scene: DiagramScene, point: QPointF, tolerance: float) -> str:
    """Return plain text about the node, state or arc at `point`, or "" if there is none.

    An arc counts if it is within `tolerance` of `point`, in scene coordinates.
    """
    lines: list[str] = []
    if item := scene.find_node_item(point):
        state_index = item.find_state_index(point)
        if state_index is None:
            lines = _describe_node(scene.overlay, item.node)
        else:
            lines = _describe_state(scene.overlay, item.node, state_index)
        lines.append(_describe_missing_posterior(scene.overlay.beliefs, item.node))
    elif arc_key := scene.find_arc_key(point, tolerance):
        lines = _describe_arc(scene, arc_key)
    return "\n".join(line for line in lines if line)


def _describe_node(overlay: CanvasOverlay, node: Node) -> list[str]:
    lines = [f"{node.title} ({node.name})" if node.title else node.name]
    if finding := overlay.evidence.get(node.name):
        lines.append(finding.describe(node.name))
    elif density := get_posterior_density(overlay.beliefs, node):
        lines.append(f"Mean {density.mean:.6g}, standard deviation {density.sd:.6g}")
    lines.append(node.notes)
    if node.unreviewed_mask:
        lines.append("Not reviewed since its structure changed.")
    return lines


def _describe_state(overlay: CanvasOverlay, node: Node, state_index: int) -> list[str]:
    state = node.states[state_index]
    lines = [f"{node.label} = {state}"]
    for label, beliefs in (
        ("Out of date" if overlay.has_stale_beliefs else "Now", overlay.beliefs),
        ("Before", overlay.previous_beliefs),
        *overlay.scenario_beliefs.items(),
    ):
        if probability_text := _format_probability(beliefs, node, state_index):
            lines.append(f"{label}: {probability_text}")

    if intervals := overlay.get_credible_intervals(node):
        low, high = intervals[state_index]
        lines.append(f"95% credible interval: {low:.4g} to {high:.4g}")

    if node.kind != "decision":
        return [*lines, _STATE_HINT]
    utility = overlay.get_option_utilities(node).get(state)
    if utility is not None:
        lines.append(f"Expected utility if chosen whatever is observed: {utility:,.8g}")
    return [*lines, _OPTION_HINT]


def _format_probability(beliefs: Beliefs | None, node: Node, state_index: int) -> str:
    """Return a state's probability with any sampling interval, or "" if `beliefs` lacks it."""
    probabilities = get_state_probabilities(beliefs, node)
    if beliefs is None or not probabilities:
        return ""

    text = f"{probabilities[state_index]:.6g}"
    if not beliefs.exact:
        text = f"about {text}"
    if intervals := get_sampling_intervals(beliefs, node):
        low, high = intervals[state_index]
        text += f" (95%: {low:.4g} to {high:.4g})"
    return text


def _describe_missing_posterior(beliefs: Beliefs | None, node: Node) -> str:
    """Return the reason why the node's posterior is withheld, or "" if it is not."""
    if beliefs is None:
        return ""
    if node.name in beliefs.definition_errors:
        return beliefs.definition_errors[node.name]
    if node.name in beliefs.withheld_nodes:
        return "Its posterior depends on a node, marked with !, whose definition must be fixed."
    return ""


def _describe_arc(scene: DiagramScene, key: ArcKey) -> list[str]:
    bundle = scene.get_bundled_arcs(key)
    if len(bundle) > 1:
        return [_format_arc_ends(scene, bundled_key) for bundled_key in bundle[:_MAX_LISTED_ARCS]]

    network = scene.project.network
    parent_name, child_name = key.get_names(network)
    lines = [
        f"{network[parent_name].label} → {network[child_name].label}",
        get_arc_note(network, parent_name, child_name),
    ]
    item = scene.arc_items[key]
    if item.annotation.confidence is not None:
        lines.append(f"Found in {item.annotation.confidence:.0%} of resamples.")
    if item.strength is not None:
        lines.append(f"Strength {item.strength:.3f}")
    if item.annotation.undirected:
        lines.append("The data do not determine its direction.")
    return lines


def _format_arc_ends(scene: DiagramScene, key: ArcKey) -> str:
    return " → ".join(scene.node_items[node_id].node.label for node_id in key.node_ids)
