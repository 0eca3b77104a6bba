"""The toolbar: tools, find, the scenario and the engine."""

from collections.abc import Mapping
from typing import override

from PySide6.QtCore import QEvent, QObject, QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy, QToolBar, QWidget

from bnstudio.core.inference.methods import METHODS
from bnstudio.gui.canvas.view import CanvasView
from bnstudio.gui.panels.outline import OutlinePanel
from bnstudio.gui.widgets import builders

_GENERAL_COMMAND_GROUPS = (("open", "save"), ("undo", "redo"))
_CANVAS_COMMAND_GROUPS = (
    ("select", "node", "arc", "time_arc", "note"),
    ("layout", "fit_view", "compact"),
)
_STICKY_TOOLS = ("node", "arc", "time_arc", "note")


class MainToolbar(QToolBar):
    """The page switcher, the canvas tools, node search, and the scenario and method selectors."""

    def __init__(self, canvas: CanvasView, outline: OutlinePanel) -> None:
        super().__init__("Toolbar", movable=False, iconSize=QSize(20, 20))
        self.setObjectName("toolbar")
        self._canvas = canvas
        self._session = canvas.session
        self._canvas_actions: list[QAction] = []
        self.search_edit = builders.configure_widget(
            QLineEdit(), "Find a node", placeholderText="Find a node", clearButtonEnabled=True
        )
        self.search_edit.setMaximumWidth(190)
        self.search_edit.textChanged.connect(outline.set_filter_text)
        self.search_edit.returnPressed.connect(outline.reveal_next_match)
        self.scenario_combo = builders.configure_widget(
            QComboBox(), "Scenario", toolTip="Scenario (F8 for the next)", minimumContentsLength=15
        )
        self.scenario_combo.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.scenario_combo.textActivated.connect(self._session.scenarios.load)
        self.method_combo = builders.configure_widget(QComboBox(), "Engine", toolTip="Engine")
        for method in METHODS.values():
            self.method_combo.addItem(method.title, method.name)
        self.method_combo.activated.connect(
            lambda: self._session.inference.set_method(self.method_combo.currentData())
        )
        self._session.document.changed.connect(self._update_combos)
        self._session.document.replaced.connect(self.search_edit.clear)
        self._session.inference.query_started.connect(self._update_combos)

    def populate_actions(self, actions: Mapping[str, QAction]) -> None:
        """Add the buttons, given the window's actions by command id."""
        for page in ("network_page", "data_page", "tagging_page"):
            self.addWidget(builders.create_action_button(actions[page], show_text=True))
        self.addSeparator()
        for group in _GENERAL_COMMAND_GROUPS:
            self.addActions([actions[command_id] for command_id in group])
            self.addSeparator()
        first_canvas_index = len(self.actions())
        for tools in _CANVAS_COMMAND_GROUPS:
            for command_id in tools:
                button = builders.create_action_button(actions[command_id])
                self.addWidget(button)
                button.setIconSize(self.iconSize())
                if command_id in _STICKY_TOOLS:
                    button.setProperty("tool", command_id)
                    button.installEventFilter(self)
            self.addSeparator()
        spacer = QWidget()
        spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        for widget in (
            self.search_edit,
            spacer,
            self.scenario_combo,
            builders.create_action_button(actions["clear"]),
        ):
            self.addWidget(widget)
        self.addSeparator()
        self.addWidget(self.method_combo)
        self.addWidget(builders.create_action_button(actions["engine_settings"]))
        self._canvas_actions = self.actions()[first_canvas_index:]

    def set_canvas_tools_visible(self, is_visible: bool) -> None:
        """Show or hide the part of the toolbar that applies to the canvas."""
        for action in self._canvas_actions:
            action.setVisible(is_visible)

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Make a tool sticky when its button is double-clicked."""
        if event.type() == QEvent.Type.MouseButtonDblClick and (tool := watched.property("tool")):
            self._canvas.set_tool(tool, is_sticky=True)
            return True
        return False

    def _update_combos(self) -> None:
        names = list(self._session.document.project.scenarios)
        if names != [
            self.scenario_combo.itemText(row) for row in range(self.scenario_combo.count())
        ]:
            self.scenario_combo.clear()
            self.scenario_combo.addItems(names)
        current_name = self._session.scenarios.get_current_name()
        self.scenario_combo.setPlaceholderText("Choose a scenario" if names else "No scenarios")
        self.scenario_combo.setCurrentIndex(
            -1 if current_name is None else names.index(current_name)
        )
        self.scenario_combo.setEnabled(bool(names))
        self.method_combo.setCurrentIndex(
            self.method_combo.findData(self._session.inference.settings.method)
        )
