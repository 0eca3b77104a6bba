"""The Table menu: row operations, definition types and elicitation."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QMenu

from bnstudio.core.elicitation.parameter_tables import CPTParameterTable, NoisyMaxParameterTable
from bnstudio.core.model.definitions.conversion import get_definition_types
from bnstudio.core.model.edits import cpt_rows
from bnstudio.core.utils.array_types import FloatArray
from bnstudio.gui.commands.actions import SEPARATOR, Command, Menu, MenuEntry
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.commands.workbooks import export_workbook, read_workbooks
from bnstudio.gui.editors.elicitation import ElicitationDialog
from bnstudio.gui.editors.table_editor import TableEditorPanel
from bnstudio.gui.state.session import Session


def build_table_menu(
    session: Session, navigator: Navigator, table_editor: TableEditorPanel
) -> list[MenuEntry]:
    """Return the entries of the Table menu."""
    return [
        Command(
            "edit_table",
            "&Edit table",
            navigator.show_table_editor,
            "Ctrl+T",
            is_enabled=lambda: session.selection.single_node,
        ),
        _build_definition_menu(session, table_editor),
        SEPARATOR,
        *_build_row_commands(table_editor),
        SEPARATOR,
        *_build_elicitation_commands(session, navigator, table_editor),
        SEPARATOR,
        _build_display_command(table_editor, "transposed", "&Transpose", "swap"),
        _build_display_command(table_editor, "in_percent", "&Percentages", "percent"),
        _build_display_command(table_editor, "shaded", "&Shade by value", "drop-half"),
    ]


def _build_definition_menu(session: Session, table_editor: TableEditorPanel) -> Menu:
    def has_definition_types() -> bool:
        node = session.selection.single_node
        return node is not None and bool(get_definition_types(node))

    def populate_menu(menu: QMenu) -> None:
        node = session.selection.single_node
        if node is None:
            return
        current_title = table_editor.definition_type_combo.currentText()
        for definition_type in get_definition_types(node):
            change_type = partial(table_editor.change_definition_type, definition_type)
            action = menu.addAction(definition_type.TITLE, change_type)
            action.setCheckable(True)
            action.setChecked(current_title == definition_type.TITLE)

    return Menu("define", "&Define as", populate_menu, has_definition_types)


def _build_row_commands(table_editor: TableEditorPanel) -> list[Command]:
    """Return the commands on the selected rows. Their shortcuts apply only in the table."""
    table_view = table_editor.table_view
    table_command = partial(Command, shortcut_widgets=(table_view,))

    def is_showing_cpt() -> bool:
        return isinstance(table_editor.table_model.parameter_table, CPTParameterTable)

    def has_unreviewed_rows() -> bool:
        node = table_editor.current_node
        return node is not None and bool(node.unreviewed_mask)

    def build_command(
        name: str,
        text: str,
        transform: Callable[..., FloatArray],
        shortcut: str,
        is_enabled: Callable[[], object] = is_showing_cpt,
    ) -> Command:
        undo_text = text.replace("&", "")
        apply_transform = partial(table_view.transform_selection, undo_text, transform)
        return table_command(name, text, apply_transform, shortcut, is_enabled=is_enabled)

    return [
        build_command("normalise", "&Normalise", cpt_rows.normalise_selected_rows, "N"),
        build_command("complement", "&Complement", cpt_rows.fill_complement, "="),
        build_command("uniform", "&Uniform", cpt_rows.make_rows_uniform, "U"),
        build_command(
            "fill_down",
            "&Fill down",
            cpt_rows.fill_down,
            "Ctrl+D",
            is_enabled=lambda: table_editor.table_model.parameter_table,
        ),
        build_command("impossible", "Mark as cann&ot occur", cpt_rows.mark_rows_impossible, "X"),
        table_command(
            "interpolate",
            "&Interpolate from anchor rows",
            table_editor.interpolate_rows,
            "I",
            "line-segments",
            is_enabled=is_showing_cpt,
        ),
        table_command(
            "reviewed",
            "Mark as &reviewed",
            table_editor.mark_rows_reviewed,
            "R",
            "check",
            is_enabled=has_unreviewed_rows,
        ),
    ]


def _build_elicitation_commands(
    session: Session, navigator: Navigator, table_editor: TableEditorPanel
) -> list[Command]:
    model = table_editor.table_model

    def can_elicit() -> bool:
        return isinstance(model.parameter_table, CPTParameterTable | NoisyMaxParameterTable)

    def open_dialog() -> None:
        if model.parameter_table:
            ElicitationDialog(session, model, model.parameter_table).open()

    workbook_command = partial(Command, is_enabled=lambda: session.document.network)
    return [
        Command("elicit", "&Ask row by row…", open_dialog, "Ctrl+Shift+A", "chat-text", can_elicit),
        workbook_command(
            "export_workbook", "Export a &workbook for experts…", partial(export_workbook, session)
        ),
        workbook_command(
            "read_workbooks",
            "Read experts' work&books…",
            partial(read_workbooks, session, navigator),
        ),
    ]


def _build_display_command(
    table_editor: TableEditorPanel, option_name: str, text: str, icon_name: str
) -> Command:
    def is_checked() -> bool:
        return table_editor.display_options[option_name]

    def toggle_option() -> None:
        table_editor.set_display_option(option_name, not is_checked())

    return Command(option_name, text, toggle_option, icon_name=icon_name, is_checked=is_checked)
