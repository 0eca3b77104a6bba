"""The File menu, as data."""

from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from bnstudio import package_data
from bnstudio.gui.commands.actions import SEPARATOR, Command, Menu, MenuEntry
from bnstudio.gui.commands.files import FileCommands
from bnstudio.gui.commands.navigator import Navigator
from bnstudio.gui.panels.start import EXAMPLE_DESCRIPTIONS
from bnstudio.gui.state import preferences
from bnstudio.gui.state.autosave import find_orphaned_recovery_files
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders


def build_file_menu(
    session: Session, navigator: Navigator, files: FileCommands, window: QWidget
) -> list[MenuEntry]:
    """Return the entries of the File menu."""
    has_project = navigator.has_project
    examples = [
        Command(f"example_{name}", title, partial(files.open_path, package_data.example(name)))
        for name, (title, _) in EXAMPLE_DESCRIPTIONS.items()
    ]
    return [
        Command("new", "&New", files.create_project, "Ctrl+N"),
        Command("template", "New from &template…", files.open_template_dialog),
        Command("new_window", "New &window", navigator.open_new_session, "Ctrl+Shift+N"),
        Command("open", "&Open…", files.choose_project_file, "Ctrl+O", "folder-open"),
        Menu("recent", "Open &recent", partial(_populate_recent_menu, files)),
        Menu("examples", "Open e&xample", examples),
        SEPARATOR,
        Command("save", "&Save", files.save_project, "Ctrl+S", "floppy-disk", has_project),
        Command(
            "save_as", "Save &as…", files.save_project_as, "Ctrl+Shift+S", is_enabled=has_project
        ),
        SEPARATOR,
        *_build_export_commands(session, files),
        SEPARATOR,
        Command("close", "&Close window", window.close, "Ctrl+W"),
        Command(
            "quit",
            "&Quit",
            QApplication.closeAllWindows,
            "Ctrl+Q",
            menu_role=QAction.MenuRole.QuitRole,
        ),
    ]


def _build_export_commands(session: Session, files: FileCommands) -> list[Command]:
    def has_nodes() -> bool:
        return bool(session.document.network)

    export_command = partial(Command, is_enabled=has_nodes)
    return [
        export_command("export_network", "&Export network…", files.export_network),
        export_command("export_picture", "Export &picture…", files.export_diagram_image, "Ctrl+E"),
        export_command("export_report", "Export a report as a web pa&ge…", files.export_report),
        export_command("export_cases", "Sample cases to a &file…", files.export_samples),
    ]


def _populate_recent_menu(files: FileCommands, menu: QMenu) -> None:
    """List the recent files, followed by the recovery files that no window has open."""
    for path in preferences.get_recent_files():
        menu.addAction(builders.escape_menu_text(str(path)), partial(files.open_path, path))
    for recovery_file in find_orphaned_recovery_files():
        label = builders.escape_menu_text(recovery_file.describe())
        menu.addAction(label, partial(files.recover_project, recovery_file))
    if menu.isEmpty():
        menu.addAction("No recent files").setEnabled(False)
