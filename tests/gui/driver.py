"""A test driver that operates the main window through the mouse, the keyboard and commands."""

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QPushButton

from bnstudio.gui.main_window import MainWindow

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier
SHIFT_MODIFIER = Qt.KeyboardModifier.ShiftModifier
CTRL_MODIFIER = Qt.KeyboardModifier.ControlModifier

JOB_TIMEOUT_MS = 120_000
# One timer may start another, so a single event loop iteration without jobs does not mean idle.
IDLE_ITERATION_COUNT = 5


class WindowDriver:
    """A new main window, with methods that simulate input and read what it displays.

    Methods that send input return once the jobs that it starts have finished. Points are in the
    coordinates of the canvas viewport unless a method takes another widget.
    """

    def __init__(self, qtbot, monkeypatch):
        self.qtbot = qtbot
        self._monkeypatch = monkeypatch
        self.window = MainWindow.open_new_window()
        self.window.resize(1400, 900)
        self.session = self.window.session
        self.canvas = self.window.canvas
        self._idle_iterations = 0
        self.session.jobs.changed.connect(lambda: setattr(self, "_idle_iterations", 0))
        self.activate_window()

    @property
    def project(self):
        return self.session.document.project

    @property
    def network(self):
        return self.project.network

    @property
    def message_text(self):
        """The text of all visible messages, joined by spaces."""
        return " ".join(self.session.messages.get_texts().values())

    @property
    def status_text(self):
        """The inference summary in the status bar."""
        return self.window.status_bar.inference_label.text()

    def activate_window(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(self.window.isActiveWindow)

    def wait_until_idle(self):
        """Wait until no job is running and none is about to start."""
        jobs = self.session.jobs
        self._idle_iterations = 0
        while self._idle_iterations < IDLE_ITERATION_COUNT:
            self._idle_iterations += 1
            QApplication.processEvents()
            if jobs.running_jobs:
                self.qtbot.waitUntil(lambda: not jobs.running_jobs, timeout=JOB_TIMEOUT_MS)

    def run_command(self, command):
        """Trigger the action with the id `command`, which must be enabled."""
        assert self.window.commands[command].isEnabled()
        self.window.commands[command].trigger()
        self.wait_until_idle()

    def submit_dialog(self, command, **values):
        """Run a command, set some fields of its dialog, and accept it."""
        self.run_command(command)
        dialog = self.get_open_dialog()
        for name, value in values.items():
            field = dialog.fields[name]
            if hasattr(field, "findData"):
                field.setCurrentIndex(field.findData(value))
            else:
                field.setValue(value)
        dialog.accept()
        self.wait_until_idle()

    def open_file(self, path):
        self.window.file_commands.open_path(path)
        self.wait_until_idle()

    def stub_file_dialogs(self, path, name_filter=""):
        """Make the open and save dialogs return `path` and `name_filter` without appearing."""
        for method_name in ("getSaveFileName", "getOpenFileName"):
            self._monkeypatch.setattr(QFileDialog, method_name, lambda *_: (str(path), name_filter))

    def press_keys(self, *shortcuts):
        for shortcut in shortcuts:
            QTest.keySequence(QApplication.focusWidget(), QKeySequence(shortcut))
            self.wait_until_idle()

    def type_text(self, text):
        """Type `text` into the focused widget, pressing Return for each newline."""
        for character in text:
            widget = QApplication.focusWidget()
            assert widget  # QTest aborts the process if the widget is null.
            key = Qt.Key.Key_Return if character == "\n" else character
            QTest.keyClick(widget, key)
            self.wait_until_idle()

    def pick_first_match(self, shortcut, query):
        """Open a picker with `shortcut` and activate the first item that matches `query`."""
        self.press_keys(shortcut)
        picker = QApplication.activePopupWidget()
        picker.search_edit.setText(query)
        assert picker.visible_items[0].callback, query
        QTest.keyClick(picker.search_edit, Qt.Key.Key_Return)
        self.wait_until_idle()

    def get_open_dialog(self):
        """Return the only visible dialog."""
        [dialog] = filter(QDialog.isVisible, self.window.findChildren(QDialog))
        return dialog

    def get_node_item(self, name):
        return self.canvas.diagram_scene.node_items[self.network[name].id]

    def get_node_point(self, name, state=None):
        """Return the centre of the node's header, or of its row for `state`."""
        item = self.get_node_item(name)
        if state:
            scene_point = item.get_state_centre(item.node.states.index(state))
        else:
            scene_point = item.get_header_rect().center()
        return self.canvas.mapFromScene(scene_point)

    def get_node_border_point(self, name):
        """Return the middle of the node's bottom edge, where a drag starts an arc."""
        frame = self.get_node_item(name).scene_rect
        return self.canvas.mapFromScene(QPointF(frame.center().x(), frame.bottom()))

    def get_arc_point(self, parent, child, lag=0):
        key = self.network[parent].id, self.network[child].id, lag
        return self.canvas.mapFromScene(self.canvas.diagram_scene.arc_items[key].midpoint)

    def click(self, point, keys=NO_MODIFIER, widget=None):
        QTest.mouseClick(widget or self.canvas.viewport(), LEFT_BUTTON, keys, point)
        self.wait_until_idle()

    def double_click(self, point):
        # Through the window, so that Qt sends the whole press, release, double-click, release.
        QTest.mouseDClick(
            self.window.windowHandle(),
            LEFT_BUTTON,
            NO_MODIFIER,
            self.canvas.viewport().mapTo(self.window, point),
        )
        self.wait_until_idle()

    def drag(self, start, end, keys=NO_MODIFIER, button=LEFT_BUTTON, release=True):
        """Drag from `start` to `end` with the modifiers `keys`; `release` ends the drag."""
        viewport = self.canvas.viewport()
        QTest.mousePress(viewport, button, keys, start)
        for point in ((start + end) / 2, end):
            QTest.mouseMove(viewport, point)
        if release:
            QTest.mouseRelease(viewport, button, keys, end)
        self.wait_until_idle()

    def add_node(self, name, x, y):
        self.double_click(QPoint(x, y))
        self.type_text(name + "\n")

    def select_nodes(self, *names):
        """Click the first node, and Ctrl-click the others."""
        for index, name in enumerate(names):
            modifier = CTRL_MODIFIER if index > 0 else NO_MODIFIER
            self.click(self.get_node_point(name), modifier)

    def get_selected_names(self):
        return {node.name for node in self.session.selection.nodes}

    def fill_cpt(self, name, *entries):
        """Focus the node's table and type `entries` into consecutive cells."""
        self.select_nodes(name)
        self.press_keys("Ctrl+T")
        self.type_text("".join(f"{entry}\n" for entry in entries))

    def get_bar_percentages(self, name):
        """Return the text beside each of the node's bars, which must not be stale."""
        overlay = self.canvas.diagram_scene.overlay
        node = self.network[name]
        assert not overlay.has_stale_beliefs
        return overlay.format_state_values(node)

    def measure_bar_fraction(self, name, state):
        """Return the filled fraction of a bar's track, measured from the painted pixels."""
        item = self.get_node_item(name)
        state_row = item.node_layout.state_rows[item.node.states.index(state)]
        track = self.canvas.mapFromScene(state_row.track.translated(item.pos())).boundingRect()
        image = self.canvas.viewport().grab().toImage()
        pixels = [
            image.pixelColor(x, track.center().y()) for x in range(track.left(), track.right())
        ]

        bar_colour = self.canvas.diagram_scene.colours.bar
        filled_indices = [index for index, pixel in enumerate(pixels) if pixel == bar_colour]
        filled_width = max(filled_indices, default=-1) + 1
        return filled_width / len(pixels)

    def click_button(self, text):
        """Click the window's last push button that is labelled `text`."""
        buttons = self.window.findChildren(QPushButton)
        matches = [button for button in buttons if button.text() == text]
        matches[-1].click()
        self.wait_until_idle()

    def poll_files(self):
        """Check the monitored files for changes now, and wait for any reload."""
        self.session.file_monitor.poll_files(wait=True)
        self.wait_until_idle()


def select_combo_item(user, combo, data):
    """Activate the item of `combo` whose user data is `data`."""
    combo.setCurrentIndex(combo.findData(data))
    combo.activated.emit(combo.currentIndex())
    user.wait_until_idle()


def type_into_field(user, field, text):
    """Replace the text of `field` with `text` and press Return."""
    user.activate_window()
    field.setFocus()
    field.selectAll()
    user.type_text(text + "\n")


def type_required_cells(user, *values):
    """Type each value and Ctrl+Enter, which skips the cells that a grid fills in by itself."""
    for value in values:
        user.type_text(str(value))
        user.press_keys("Ctrl+Return")


def set_definition_type(user, title):
    """Select the definition type named `title`, and return the table editor."""
    combo = user.window.table_editor.definition_type_combo
    combo.setCurrentText(title)
    combo.activated.emit(combo.currentIndex())
    user.wait_until_idle()
    return user.window.table_editor


def select_columns(user, *names):
    """Select columns in the data workspace, and return the summary of the first."""
    workspace = user.window.data_workspace
    column_names = [summary.name for summary in workspace.column_summaries]
    first_item, *other_items = (
        workspace.column_list.topLevelItem(column_names.index(name)) for name in names
    )
    workspace.column_list.setCurrentItem(first_item)
    for item in other_items:
        item.setSelected(True)
    return workspace.column_summaries[column_names.index(names[0])]


def get_current_panel(user):
    return user.window.analysis_tabs.currentWidget()


def get_result_rows(user, view_index=0):
    """Return the rows of one view of the current analysis panel."""
    return list(get_current_panel(user).result_panel.views[view_index].iter_rows())


def turn_wheel(widget, notch_count):
    """Send a wheel event through the window, so that Qt handles focus and propagation as usual."""
    window = widget.window()
    position = widget.mapTo(window, widget.rect().center())
    QTest.wheelEvent(window.windowHandle(), position, QPoint(0, 120 * notch_count))
