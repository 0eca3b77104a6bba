"""The commands that group nodes into submodels."""

from functools import partial

from PySide6.QtWidgets import QMenu

from bnstudio.core.project import submodels
from bnstudio.core.utils.formatting import make_unique_name
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands.actions import Command, Menu, MenuEntry
from bnstudio.gui.widgets import builders


def build_submodel_menu(canvas: CanvasView) -> list[MenuEntry]:
    """Return the entries of the Network > Submodel menu."""
    document = canvas.session.document
    selection = canvas.session.selection

    def move_to_submodel(name: str, merge_key: object = None) -> bool:
        names = [node.name for node in selection.nodes]
        return document.apply_edit(
            "Group", lambda project: submodels.group(project, name, names), merge_key
        )

    def create_submodel() -> None:
        name = make_unique_name("Submodel 1", document.project.diagram.submodels)
        merge_key = object()  # Grouping and naming are one undo step.
        if move_to_submodel(name, merge_key):
            canvas.inline_editor.edit_submodel_name(name, merge_key)

    def move_to_parent_submodel() -> None:
        document.apply_edit(
            "Take out",
            lambda project: submodels.move_to_parent_submodel(project, selection.node_ids),
        )

    def populate_move_menu(menu: QMenu) -> None:
        for name in document.project.diagram.submodels:
            menu.addAction(builders.escape_menu_text(name), partial(move_to_submodel, name))
        menu.addAction("Out of its submodel", move_to_parent_submodel)

    def ungroup_submodel() -> None:
        document.apply_edit(
            "Ungroup", lambda project: submodels.ungroup(project, selection.submodel)
        )

    def can_move_nodes() -> bool:
        return bool(selection.node_ids and document.project.diagram.submodels)

    def get_selected_submodel() -> str:
        return selection.submodel

    return [
        Command(
            "group",
            "&Group into a submodel",
            create_submodel,
            "Ctrl+G",
            "package",
            is_enabled=lambda: selection.node_ids,
        ),
        Menu("move_to", "&Move to submodel", populate_move_menu, can_move_nodes),
        Command(
            "fold",
            "&Collapse or expand",
            lambda: canvas.toggle_submodel_collapsed(get_selected_submodel()),
            "Ctrl+Shift+X",
            is_enabled=get_selected_submodel,
        ),
        Command(
            "rename_submodel",
            "&Rename submodel",
            lambda: canvas.inline_editor.edit_submodel_name(get_selected_submodel()),
            is_enabled=get_selected_submodel,
        ),
        Command(
            "ungroup",
            "&Ungroup",
            ungroup_submodel,
            "Ctrl+Shift+G",
            is_enabled=get_selected_submodel,
        ),
    ]
