"""The items that the palette can add to the canvas."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from bnstudio.core.model.edits import definitions, structure
from bnstudio.core.model.network import Network
from bnstudio.core.model.scale import Scale

PALETTE_MIME_TYPE = "application/x-bnstudio-stencil"
"""The type of a drag from the palette, whose data is a key of `PALETTE_ITEMS`."""

_DEFAULT_INTERVAL_EDGES = range(0, 101, 20)


class PaletteItem(NamedTuple):
    """An entry of the palette.

    Attributes
    ----------
    add_node
        The edit that adds a node of a given name to a network, or None for a text note.
    name_prefix
        The start of a new node's name, which a number follows.
    """

    label: str
    icon_name: str
    add_node: Callable[[Network, str], Network] | None
    name_prefix: str = "Node"


def _add_interval_node(network: Network, name: str) -> Network:
    scale = Scale.of_edges(_DEFAULT_INTERVAL_EDGES)
    network = structure.add_node(network, name, scale.format_state_names())
    return structure.set_scale(network, name, scale)


PALETTE_ITEMS = {
    "node": PaletteItem("Yes or no", "circle-half", structure.add_node),
    "three": PaletteItem(
        "Three levels",
        "cell-signal-medium",
        partial(structure.add_node, states=("low", "medium", "high")),
    ),
    "five": PaletteItem(
        "Five levels",
        "cell-signal-full",
        partial(structure.add_node, states=("very low", "low", "medium", "high", "very high")),
    ),
    "number": PaletteItem("Intervals", "ruler", _add_interval_node),
    "continuous": PaletteItem("Continuous", "activity", definitions.add_continuous),
    "decision": PaletteItem("Decision", "square", definitions.add_decision, "Decision"),
    "utility": PaletteItem("Utility", "hexagon", definitions.add_utility, "Utility"),
    "note": PaletteItem("Text note", "note", None),
}
