"""The main window, which creates the widgets and commands and connects them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, override

from PySide6.QtCore import QByteArray, QPoint, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QAbstractItemView,
    QAbstractSpinBox,
    QLayout,
    QLineEdit,
    QMainWindow,
    QSizePolicy,
    QStackedWidget,
    QWidget,
)

from bnstudio.gui.analyses.base import AnalysisPanel
from bnstudio.gui.analyses.tabs import AnalysisTabWidget
from bnstudio.gui.analyses.timeline import TimelinePanel
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.commands import context_menus
from bnstudio.gui.commands.actions import ActionRegistry, Menu
from bnstudio.gui.commands.analyse_menu import build_analyse_menu
from bnstudio.gui.commands.edit_menu import build_edit_menu
from bnstudio.gui.commands.editing import EditCommands
from bnstudio.gui.commands.evidence import EvidenceCommands
from bnstudio.gui.commands.evidence_menu import build_evidence_menu
from bnstudio.gui.commands.file_menu import build_file_menu
from bnstudio.gui.commands.files import FileCommands
from bnstudio.gui.commands.help_menu import build_help_menu
from bnstudio.gui.commands.learn_menu import build_learn_menu
from bnstudio.gui.commands.learning import LearningCommands
from bnstudio.gui.commands.navigator import PageName
from bnstudio.gui.commands.network_menu import build_network_menu
from bnstudio.gui.commands.table_menu import build_table_menu
from bnstudio.gui.commands.tagging import TaggingCommands
from bnstudio.gui.commands.view_menu import build_view_menu
from bnstudio.gui.editors.table_editor import TableEditorPanel
from bnstudio.gui.panels.docks import DockManager
from bnstudio.gui.panels.findings import FindingsPanel
from bnstudio.gui.panels.inspector import InspectorPanel
from bnstudio.gui.panels.outline import OutlinePanel
from bnstudio.gui.panels.palette import PalettePanel
from bnstudio.gui.panels.start import StartPage
from bnstudio.gui.panels.status import StatusBar
from bnstudio.gui.panels.toolbar import MainToolbar
from bnstudio.gui.preloading import preload_when_idle
from bnstudio.gui.state import preferences
from bnstudio.gui.state.session import Session
from bnstudio.gui.widgets import builders
lazy from bnstudio.gui.workspaces.data.workspace import DataWorkspace
lazy from bnstudio.gui.workspaces.tagging.workspace import TaggingWorkspace


class MainWindow(QMainWindow):
    """A window with one project. It creates the widgets and commands, and is their `Navigator`."""

    open_windows: ClassVar[list[MainWindow]] = []

    @classmethod
    def open_new_window(cls) -> MainWindow:
        """Create and show a window."""
        window = cls()
        cls.open_windows.append(window)
        window.show()
        preload_when_idle(window.session.jobs)
        return window

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setAcceptDrops(True)
        self._page_stack = QStackedWidget()
        self.setCentralWidget(self._page_stack)
        session = Session(self._page_stack)
        canvas = CanvasView(session)
        self.session = session
        self.canvas = canvas
        self.palette_panel = PalettePanel(canvas)
        self.outline_panel = OutlinePanel(canvas)
        self.findings_panel = FindingsPanel(canvas)
        self.inspector_panel = InspectorPanel(session)
        self.table_editor = TableEditorPanel(session)
        self.analysis_tabs = AnalysisTabWidget(canvas, self.table_editor)
        self.status_bar = StatusBar(session)
        self.toolbar = MainToolbar(canvas, self.outline_panel)

        self.edit_commands = EditCommands(canvas)
        self.evidence_commands = EvidenceCommands(session)
        self.learning_commands = LearningCommands(canvas, self, self.analysis_tabs)
        self.tagging_commands = TaggingCommands(session, self, self.learning_commands)
        self.file_commands = FileCommands(
            canvas,
            navigator=self,
            window=self,
            learning_commands=self.learning_commands,
            tagging_commands=self.tagging_commands,
        )

        self._other_pages: list[QWidget] = []
        self.start_page = self._create_start_page()
        self._page_stack.addWidget(self.start_page)
        canvas.setObjectName("network_page")
        self._page_stack.addWidget(canvas)
        self._add_page(self.learning_commands.review_page, "review_page")
        self.setStatusBar(self.status_bar)
        self.addToolBar(self.toolbar)
        panels = [
            builders.create_container(builders.create_vbox(self.palette_panel, margin=8)),
            builders.create_container(builders.create_vbox(self.outline_panel, margin=8)),
            self.inspector_panel,
            self.findings_panel,
            self.analysis_tabs,
        ]
        self.docks = DockManager(self, panels)
        self.commands = ActionRegistry(self, before_command=self._prepare_for_command)
        self._add_commands()

        self.toolbar.hide()
        if not self.restoreGeometry(preferences.get_value("geometry", QByteArray())):
            self.resize((self.screen().availableSize() - QSize(8, 40)).boundedTo(QSize(1440, 900)))
        session.document.replaced.connect(self._on_project_replaced)
        session.selection.row_edit_requested.connect(self._edit_row)
        canvas.properties_requested.connect(self.docks["Properties"].show)
        self.status_bar.checks_button.clicked.connect(self.commands["checks"].trigger)
        session.document.changed.connect(self._update_title)
        session.document.changed.connect(self.analysis_tabs.sync_timeline_tab)
        session.document.modified_changed.connect(self._update_title)
        session.document.saved.connect(self._update_title)
        self.setWindowTitle("bnstudio")

    @cached_property
    def data_workspace(self) -> DataWorkspace:
        """The Data page. It is built on first use, to shorten start-up."""
        page = DataWorkspace(self.session)
        page.add_command_buttons(self.commands)
        self._add_page(page, "data_page")
        return page

    @cached_property
    def tagging_workspace(self) -> TaggingWorkspace:
        """The Tagging page. It is built on first use, to shorten start-up."""
        page = TaggingWorkspace(self.session)
        page.add_command_buttons(self.commands)
        self._add_page(page, "tagging_page")
        return page

    def has_project(self) -> bool:
        """Return whether the window has left the start page."""
        return self._page_stack.currentWidget() is not self.start_page

    def is_current_page(self, page_name: PageName) -> bool:
        """Return whether the current page has this object name, such as "data_page"."""
        page = self._page_stack.currentWidget()
        return page is not None and page.objectName() == page_name

    def show_page(self, page: QWidget, *, reset_viewport: bool = False) -> None:
        """Make `page` the central widget. The docks are shown only with the canvas."""
        if page is not self.canvas:
            self.docks.hide_docks()
        self._page_stack.setCurrentWidget(page)
        for other_page in self._other_pages:  # A hidden page would still set the minimum size.
            policy = (
                QSizePolicy.Policy.Preferred if other_page is page else QSizePolicy.Policy.Ignored
            )
            other_page.setSizePolicy(policy, policy)
        self._page_stack.updateGeometry()
        self.toolbar.set_canvas_tools_visible(page is self.canvas)
        if page is self.canvas:
            self.docks.unhide_docks()
        page.setFocus()
        self.session.messages.update_layout()
        QTimer.singleShot(0, self, self._refresh_commands)
        if reset_viewport:  # By then the new diagram is in place and the panels have their sizes.
            QTimer.singleShot(0, self.canvas, self.canvas.show_initial_view)

    def commit_pending_input(self) -> None:
        """Commit the text in the focused editor, so that the next command sees it."""
        self.canvas.inline_editor.finish_editing()
        field = self.focusWidget()
        if isinstance(field, QLineEdit):
            view = (field.parent() or field).parent()
            if isinstance(view, QAbstractItemView):
                view.commitData(field)
                view.closeEditor(field, QAbstractItemDelegate.EndEditHint.NoHint)
            else:
                field.editingFinished.emit()
        elif isinstance(field, QAbstractSpinBox):
            field.interpretText()

    def show_table_editor(self) -> None:
        """Show the table editor under the canvas, and give it the focus."""
        self.show_page(self.canvas)
        self.docks.show_bottom_dock()
        self.analysis_tabs.setCurrentWidget(self.table_editor)
        self.table_editor.focus_first_input()

    def _edit_row(self, row: int) -> None:
        self.show_table_editor()
        parameter_table = self.table_editor.table_model.parameter_table
        if parameter_table and row < len(parameter_table.rows):
            self.table_editor.table_view.focus_cell(row)

    def show_analysis[PanelT: AnalysisPanel](self, panel_type: type[PanelT]) -> PanelT:
        """Show the tab of `panel_type` under the canvas, opening it if necessary, and return it."""
        self.show_page(self.canvas)
        self.docks.show_bottom_dock(panel_type.min_height_fraction)
        return self.analysis_tabs.open_panel(panel_type)

    def open_new_session(self) -> Session:
        """Open another window, and return its session."""
        return self.open_new_window().session

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        for index, path in enumerate(paths):
            window = self if index == 0 else MainWindow.open_new_window()
            window.file_commands.open_path(path)
        event.acceptProposedAction()

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        if not (
            self.file_commands.confirm_cancel_exports() and self.file_commands.confirm_discard()
        ):
            event.ignore()
            return
        preferences.set_value("geometry", self.saveGeometry())
        if self.has_project():
            self.docks.save_layout()
        for panel in self.analysis_tabs.panels:
            panel.dispose()
        self.session.close()
        self.file_commands.autosave.close()
        self.session.document.undo_stack.blockSignals(True)
        MainWindow.open_windows.remove(self)

    def _update_title(self) -> None:
        title = self.session.document.title.replace("[*]", "[*][*]")  # Qt's modified placeholder.
        self.setWindowTitle(f"{title}[*] – bnstudio")
        self.setWindowModified(self.session.document.is_modified)

    def _create_start_page(self) -> StartPage:
        page = StartPage()
        page.new_project_requested.connect(self.file_commands.create_project)
        page.open_dialog_requested.connect(self.file_commands.choose_project_file)
        page.data_dialog_requested.connect(self.learning_commands.choose_data_file)
        page.template_dialog_requested.connect(self.file_commands.open_template_dialog)
        page.file_selected.connect(self.file_commands.open_path)
        page.recovery_requested.connect(self.file_commands.recover_project)
        return page

    def _prepare_for_command(self) -> None:
        self.commit_pending_input()
        self.session.file_monitor.poll_files(wait=True)

    def _add_page(self, page: QWidget, name: PageName) -> None:
        page.setObjectName(name)
        page.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._other_pages.append(page)
        self._page_stack.addWidget(page)

    def _build_menus(self) -> list[Menu]:
        """Return the menu bar's menus, giving each builder only the parts that it uses."""
        session = self.session
        canvas = self.canvas
        node_list = self.outline_panel.node_list
        file_menu = build_file_menu(session, self, self.file_commands, window=self)
        edit_menu = build_edit_menu(
            canvas,
            self,
            self.edit_commands,
            self.file_commands,
            node_list=node_list,
            table_view=self.table_editor.table_view,
            search_edit=self.toolbar.search_edit,
        )
        view_menu = build_view_menu(canvas, self, self.edit_commands, self.docks)
        network_menu = build_network_menu(canvas, self, self.edit_commands, node_list=node_list)
        table_menu = build_table_menu(session, self, self.table_editor)
        evidence_menu = build_evidence_menu(canvas, self, self.evidence_commands)
        return [
            Menu("file_menu", "&File", file_menu),
            Menu("edit_menu", "&Edit", edit_menu, self.has_project),
            Menu("view_menu", "&View", view_menu),
            Menu("network_menu", "&Network", network_menu, self.has_project),
            Menu("table_menu", "&Table", table_menu, self.has_project),
            Menu("evidence_menu", "Ev&idence", evidence_menu, self.has_project),
            Menu("analyse_menu", "&Analyse", build_analyse_menu(session, self), self.has_project),
            Menu("learn_menu", "&Learn", build_learn_menu(session, self, self.learning_commands)),
            Menu("text_menu", "Te&xt", self.tagging_commands.build_menu()),
            Menu("help_menu", "&Help", build_help_menu(session, window=self)),
        ]

    def _add_commands(self) -> None:
        self.commands.populate_menu(self.menuBar(), self._build_menus())
        self.toolbar.populate_actions(self.commands)
        self._add_panel_buttons()
        self._connect_command_states()
        self.commands.update_states()

        self.canvas.context_menu_requested.connect(self._show_canvas_menu)
        table_view = self.table_editor.table_view
        table_view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        table_view.customContextMenuRequested.connect(self._show_table_menu)

    def _add_panel_buttons(self) -> None:
        def add_buttons(layout: QLayout, command_ids: Sequence[str], *, show_text: bool) -> None:
            for command_id in command_ids:
                action = self.commands[command_id]
                layout.addWidget(builders.create_action_button(action, show_text=show_text))

        editor = self.table_editor
        tool_ids = context_menus.TABLE_TOOL_COMMANDS
        add_buttons(editor.cpt_actions_layout, tool_ids[:2], show_text=True)
        add_buttons(editor.cpt_actions_layout, tool_ids[2:], show_text=False)
        add_buttons(editor.actions_layout, context_menus.TABLE_OPTION_COMMANDS, show_text=False)

        inspector = self.inspector_panel
        group_ids = ["states", "group", "fold", "ungroup"]
        add_buttons(inspector.node_page.states_panel.actions_layout, ["states"], show_text=False)
        add_buttons(inspector.group_actions_layout, group_ids, show_text=True)
        add_buttons(
            inspector.arc_actions_layout, context_menus.ARC_CONTEXT_MENU[1:], show_text=True
        )

        add_buttons(self.findings_panel.actions_layout, ["save_scenario"], show_text=True)
        self.findings_panel.actions_layout.addStretch()
        add_buttons(self.findings_panel.actions_layout, ["clear"], show_text=False)

        self.analysis_tabs.setCornerWidget(builders.create_action_button(self.commands["enlarge"]))
        self.analysis_tabs.tabInserted(0)

    def _connect_command_states(self) -> None:
        session = self.session
        undo_stack = session.document.undo_stack
        undo_action = self.commands["undo"]
        redo_action = self.commands["redo"]
        undo_stack.undoTextChanged.connect(
            lambda text: undo_action.setText(f"&Undo {text.lower()}")
        )
        undo_stack.redoTextChanged.connect(
            lambda text: redo_action.setText(f"&Redo {text.lower()}")
        )
        for signal in (
            session.document.changed,
            undo_stack.indexChanged,
            session.selection.changed,
            session.inference.query_started,
            session.data_link.changed,
            session.tagging.corpus_link.changed,
            session.tagging.tagger_link.changed,
            self.canvas.tool_changed,
        ):
            signal.connect(self._refresh_commands)
        session.jobs.changed.connect(lambda: undo_action.setEnabled(session.document.can_undo()))

    def _show_table_menu(self, position: QPoint) -> None:
        menu = self.commands.build_context_menu(context_menus.TABLE_CONTEXT_MENU)
        menu.popup(self.table_editor.table_view.viewport().mapToGlobal(position))

    def _open_timeline(self) -> None:
        """Show the timeline. The call is deferred until the docks have their sizes."""
        if self.session.document.network.is_temporal:
            self.show_analysis(TimelinePanel)
            QTimer.singleShot(0, self.canvas, self.canvas.show_initial_view)

    def _refresh_commands(self) -> None:
        self.commands.update_states()

    def _show_canvas_menu(self, position: QPoint) -> None:
        command_ids = context_menus.choose_canvas_menu(self.session.selection)
        self.commands.build_context_menu(command_ids).popup(position)

    def _on_project_replaced(self) -> None:
        if not self.has_project():
            self._page_stack.setCurrentWidget(self.canvas)
            self._page_stack.removeWidget(self.start_page)
            self.toolbar.show()
            self.docks.restore_layout()
        if self.session.document.network.is_temporal:
            QTimer.singleShot(0, self, self._open_timeline)
        self.show_page(self.canvas, reset_viewport=True)
