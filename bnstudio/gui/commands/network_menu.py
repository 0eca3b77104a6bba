"""The Network menu, as data."""

from functools import partial

from PySide6.QtWidgets import QWidget

from bnstudio.core.diagram.alignment import ALIGN_CENTRE, ALIGN_END, ALIGN_START, X_AXIS, Y_AXIS
from bnstudio.core.diagram.diagram import NAMED_COLOURS
from bnstudio.core.transforms.arc_reversal import flip_arc, reverse_arc
from bnstudio.gui.analyses.node_table import NodeTablePanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands.actions import SEPARATOR, Command, Menu, MenuEntry
from bnstudio.gui.commands.editing import EditCommands
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.commands.quick_pick import open_parent_picker
from bnstudio.gui.commands.submodel_menu import build_submodel_menu
from bnstudio.gui.state.selection import Selection

_ALIGNMENTS = {
    "Left edges": (X_AXIS, ALIGN_START),
    "Centres": (X_AXIS, ALIGN_CENTRE),
    "Right edges": (X_AXIS, ALIGN_END),
    "Tops": (Y_AXIS, ALIGN_START),
    "Middles": (Y_AXIS, ALIGN_CENTRE),
    "Bottoms": (Y_AXIS, ALIGN_END),
}


def build_network_menu(
    canvas: CanvasView, navigator: Navigator, editing: EditCommands, *, node_list: QWidget
) -> list[MenuEntry]:
    """Return the entries of the Network menu. F2 also works in the outline's `node_list`."""
    selection = canvas.session.selection
    show_node_table = partial(navigator.show_analysis, NodeTablePanel)
    return [
        *_build_tool_commands(canvas, navigator),
        SEPARATOR,
        *_build_node_entries(canvas, editing, node_list),
        *_build_parent_commands(canvas, editing),
        Command(
            "unroll",
            "&Unroll…",
            editing.unroll_network,
            is_enabled=lambda: canvas.session.document.network.is_temporal,
        ),
        Menu("submodel", "Sub&model", build_submodel_menu(canvas)),
        Command("node_table", "Ta&ble of nodes", show_node_table, "Ctrl+Shift+L"),
        _build_align_menu(selection, editing),
        Command(
            "layout",
            "&Lay out automatically",
            editing.apply_auto_layout,
            "Ctrl+L",
            "tree-structure",
        ),
        SEPARATOR,
        *_build_arc_commands(canvas, editing),
        Command(
            "absorb",
            "Absorb node, &keeping beliefs",
            editing.absorb_selected_nodes,
            is_enabled=lambda: selection.node_ids,
        ),
    ]


def _build_tool_commands(canvas: CanvasView, navigator: Navigator) -> list[Command]:
    def build_command(name: str, text: str, shortcut: str, icon_name: str) -> Command:
        def is_active() -> bool:
            return canvas.active_tool == name

        def activate_tool() -> None:
            # Choosing the active tool again keeps it active after use.
            canvas.set_tool(name, is_sticky=is_active())
            navigator.show_page(canvas)

        return Command(name, text, activate_tool, shortcut, icon_name, is_checked=is_active)

    return [
        build_command("select", "&Select", "", "cursor"),
        build_command("node", "Add a &node", "F9", "rectangle"),
        build_command("arc", "Draw an &arc", "F12", "arrow-down-right"),
        build_command("time_arc", "Draw a temporal arc", "Shift+F12", "clock-counter-clockwise"),
        build_command("note", "Add a &text note", "", "note"),
    ]


def _build_node_entries(
    canvas: CanvasView, editing: EditCommands, node_list: QWidget
) -> list[MenuEntry]:
    selection = canvas.session.selection

    def is_continuous_node_selected() -> bool:
        node = selection.single_node
        return node is not None and node.is_continuous

    return [
        Command(
            "rename",
            "&Rename",
            canvas.inline_editor.edit_selection,
            "F2",
            is_enabled=lambda: len(selection.keys) == 1 or selection.submodel,
            shortcut_widgets=(canvas, node_list),
        ),
        Menu("colour", "&Colour", _build_colour_commands(editing), lambda: selection.node_ids),
        Command(
            "states",
            "Stat&es…",
            editing.open_states_dialog,
            "Ctrl+Shift+E",
            "list-numbers",
            is_enabled=lambda: any(node.states for node in selection.nodes),
        ),
        Command(
            "bin",
            "Discretise",
            editing.discretise_selected_node,
            is_enabled=is_continuous_node_selected,
        ),
    ]


def _build_colour_commands(editing: EditCommands) -> list[Command]:
    commands = [Command("colour_none", "None", partial(editing.set_colour, ""))]
    for name in NAMED_COLOURS:
        commands.append(Command(f"colour_{name}", name.title(), partial(editing.set_colour, name)))
    commands.append(Command("colour_other", "Other…", editing.choose_colour))
    return commands


def _build_parent_commands(canvas: CanvasView, editing: EditCommands) -> list[Command]:
    node_command = partial(Command, is_enabled=lambda: canvas.session.selection.single_node)
    add_parent = partial(open_parent_picker, canvas)
    add_temporal_parent = partial(open_parent_picker, canvas, is_temporal=True)
    return [
        node_command("add_parent", "A&dd a parent…", add_parent, "Ctrl+Shift+P"),
        node_command("add_past_parent", "Add a parent from the last slice…", add_temporal_parent),
        node_command("loop", "Make it depend on its own past", editing.add_temporal_self_arc),
    ]


def _build_align_menu(selection: Selection, editing: EditCommands) -> Menu:
    def has_multiple_nodes() -> bool:
        return len(selection.node_ids) > 1

    align_command = partial(Command, is_enabled=has_multiple_nodes)
    entries: list[MenuEntry] = []
    for text, (axis, side) in _ALIGNMENTS.items():
        name = f"align_{text.split()[0].lower()}"
        entries.append(align_command(name, text, partial(editing.align_nodes, axis, side)))

    entries.append(SEPARATOR)
    for direction, axis in (("across", X_AXIS), ("down", Y_AXIS)):
        distribute_nodes = partial(editing.distribute_nodes, axis)
        entries.append(
            align_command(f"distribute_{direction}", f"Distribute {direction}", distribute_nodes)
        )
    return Menu("align", "Ali&gn", entries, has_multiple_nodes)


def _build_arc_commands(canvas: CanvasView, editing: EditCommands) -> list[Command]:
    selection = canvas.session.selection

    def is_static_arc_selected() -> bool:
        return bool(selection.single_arc) and not selection.arc_lag

    arc_command = partial(Command, is_enabled=lambda: selection.single_arc)
    static_arc_command = partial(Command, is_enabled=is_static_arc_selected)
    reverse = partial(editing.reverse_selected_arc, reverse_arc)
    flip = partial(editing.reverse_selected_arc, flip_arc)
    return [
        arc_command("annotate", "Ann&otate arc", canvas.inline_editor.edit_selection),
        static_arc_command(
            "reverse", "Re&verse, keeping beliefs", reverse, "Ctrl+R", "arrows-left-right"
        ),
        static_arc_command("flip", "&Flip, adding no arcs", flip, icon_name="swap"),
        arc_command(
            "remove_parent",
            "Remove, with a &preview…",
            editing.open_remove_parent_dialog,
            icon_name="link-break",
        ),
    ]
