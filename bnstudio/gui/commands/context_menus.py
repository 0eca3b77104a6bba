"""The command ids of the context menus and of the table editor's buttons."""

from bnstudio.gui.commands.actions import SEPARATOR
from bnstudio.gui.state.selection import Selection

NODE_CONTEXT_MENU = (
    "observe", "number", "rule_out", "likelihood", "soft", "intervene", "retract", SEPARATOR,
    "why", "role", SEPARATOR,
    "rename", "add_parent", "edit_table", "define", "states", "bin", "loop", "colour", "compact",
    "align", "submodel", SEPARATOR,
    "cut", "copy", "duplicate", "absorb", "delete",
)  # fmt: skip
SUBMODEL_CONTEXT_MENU = (
    "fold", "rename_submodel", "ungroup", "move_to", "colour", SEPARATOR,
    "cut", "copy", "duplicate", "delete",
)  # fmt: skip
CANVAS_CONTEXT_MENU = (
    "paste", "select_all", SEPARATOR,
    "layout", "fit_view", "copy_picture", SEPARATOR,
    "clear",
)  # fmt: skip
ARC_CONTEXT_MENU = ("annotate", "reverse", "flip", "remove_parent", "delete")
NOTE_CONTEXT_MENU = ("rename", "cut", "copy", "duplicate", "delete")

TABLE_TOOL_COMMANDS = ("normalise", "complement", "interpolate")
TABLE_OPTION_COMMANDS = ("reviewed", "elicit", "transposed", "in_percent", "shaded")
TABLE_CONTEXT_MENU = (
    "copy", "paste", SEPARATOR,
    *TABLE_TOOL_COMMANDS, "uniform", "fill_down", "impossible", "reviewed",
)  # fmt: skip


def choose_canvas_menu(selection: Selection) -> tuple[str | None, ...]:
    """Return the command ids of the canvas's context menu for `selection`."""
    if selection.submodel and not selection.single_node:
        return SUBMODEL_CONTEXT_MENU
    if selection.node_ids:
        return NODE_CONTEXT_MENU
    if selection.arcs:
        return ARC_CONTEXT_MENU
    if selection.note_indices:
        return NOTE_CONTEXT_MENU
    return CANVAS_CONTEXT_MENU
