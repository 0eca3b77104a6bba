"""The Edit menu, as data."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QWidget

from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands.actions import SEPARATOR, Command, MenuEntry
from bnstudio.gui.commands.editing import EditCommands
from bnstudio.gui.commands.files import FileCommands
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.commands.quick_pick import open_go_to_picker
from bnstudio.gui.editors.table_view import ParameterTableView
from bnstudio.gui.state.document import Document


def build_edit_menu(
    canvas: CanvasView,
    navigator: Navigator,
    editing: EditCommands,
    files: FileCommands,
    *,
    node_list: QWidget,
    table_view: ParameterTableView,
    search_edit: QLineEdit,
) -> list[MenuEntry]:
    """Return the entries of the Edit menu.

    Copy, Paste and Select all act on `table_view` while it has the focus, and otherwise on the
    diagram. The diagram's shortcuts also work in the outline's `node_list`.
    """
    selection = canvas.session.selection

    def dispatch_by_focus(
        table_action: Callable[[], None], diagram_action: Callable[[], None]
    ) -> Callable[[], None]:
        def run_action() -> None:
            if table_view.window().focusWidget() is table_view:
                table_action()
            else:
                diagram_action()

        return run_action

    def can_copy() -> bool:
        return bool(selection.node_ids or selection.note_indices)

    def focus_search() -> None:
        navigator.show_page(canvas)
        search_edit.setFocus()
        search_edit.selectAll()

    def open_go_to() -> None:
        navigator.show_page(canvas)
        open_go_to_picker(canvas)

    copy = dispatch_by_focus(table_view.copy_selection, editing.copy_selection)
    paste = dispatch_by_focus(table_view.paste_from_clipboard, editing.paste_fragment)
    select_all = dispatch_by_focus(table_view.selectAll, editing.select_all)
    diagram_command = partial(Command, shortcut_widgets=(canvas, node_list))
    shared_command = partial(Command, shortcut_widgets=(canvas, node_list, table_view))
    return [
        *_build_undo_commands(canvas.session.document),
        SEPARATOR,
        diagram_command("cut", "Cu&t", editing.cut_selection, "Ctrl+X", is_enabled=can_copy),
        shared_command("copy", "&Copy", copy, "Ctrl+C", is_enabled=can_copy),
        shared_command("paste", "&Paste", paste, "Ctrl+V"),
        diagram_command(
            "duplicate", "Dup&licate", editing.duplicate_selection, "Ctrl+D", is_enabled=can_copy
        ),
        diagram_command(
            "delete",
            "&Delete",
            editing.delete_selection,
            "Del; Backspace",
            "trash",
            is_enabled=lambda: selection.keys,
        ),
        Command("copy_picture", "Copy as p&icture", files.copy_diagram_image, "Ctrl+Shift+C"),
        SEPARATOR,
        shared_command("select_all", "Select &all", select_all, "Ctrl+A"),
        Command("find", "&Find a node", focus_search, "Ctrl+F"),
        Command("go_to", "&Go to…", open_go_to, "Ctrl+P"),
    ]


def _build_undo_commands(document: Document) -> list[Command]:
    undo_stack = document.undo_stack
    return [
        Command(
            "undo",
            "&Undo",
            document.undo,
            "Ctrl+Z",
            "arrow-counter-clockwise",
            is_enabled=document.can_undo,
        ),
        Command(
            "redo",
            "&Redo",
            undo_stack.redo,
            "Ctrl+Shift+Z; Ctrl+Y",
            "arrow-clockwise",
            is_enabled=undo_stack.canRedo,
        ),
    ]
