"""The start screen: new, open, recent files, examples, and work to recover."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMargins, QSize, Qt, Signal
from PySide6.QtWidgets import QFrame, QLayout, QListWidget, QListWidgetItem, QScrollArea, QWidget

from bnstudio import package_data
from bnstudio.gui.state import preferences
from bnstudio.gui.state.autosave import RecoveryFile, find_orphaned_recovery_files
from bnstudio.gui.widgets import builders

EXAMPLE_DESCRIPTIONS = {
    "asia": ("Chest clinic", "The classic eight-node diagnosis"),
    "wet-grass": ("Wet grass", "One cause explains away another"),
    "burglar": ("Burglar", "Rare causes, and uncertain evidence"),
    "forest-fire": ("Forest fire", "From effects back to causes"),
    "pump": ("Pump diagnosis", "Faults, signs, work orders and a repair decision"),
    "oil-wildcatter": ("Oil wildcatter", "Two decisions, and what a test is worth"),
    "waste-incinerator": ("Waste incinerator", "Discrete and continuous nodes together"),
    "umbrella": ("Umbrella", "A hidden Markov model of the weather"),
    "tracker": ("Kalman tracker", "A position from noisy readings with a gap"),
    "leaking-tank": ("Leaking tank", "A switching model finds when it leaked"),
}

_MAX_UNSCROLLED_BANNERS = 2
_RECOVERY_LIST_HEIGHT = 150
_FILE_LIST_HEIGHT = 280
_CONTENT_WIDTH = 720
_MAX_ENTRY_SIZE = QSize(300, 99)
_PATH_ROLE = Qt.ItemDataRole.UserRole


class StartPage(QWidget):
    """The page shown until a project is open. It emits the user's choice as a signal."""

    new_project_requested = Signal()
    open_dialog_requested = Signal()
    data_dialog_requested = Signal()
    template_dialog_requested = Signal()
    file_selected = Signal(object)
    """Emitted with the `Path` of an example or a recent file."""
    recovery_requested = Signal(object)
    """Emitted with a `RecoveryFile`."""

    def __init__(self) -> None:
        super().__init__()
        self.example_list = _create_file_list("Examples", self.file_selected.emit)
        for name, (title, description) in EXAMPLE_DESCRIPTIONS.items():
            _add_file_entry(self.example_list, title, description, package_data.example(name))

        self.recent_file_list = _create_file_list("Recent files", self.file_selected.emit)
        for path in preferences.get_recent_files():
            _add_file_entry(self.recent_file_list, path.name, str(path.parent), path)

        tagline = "Draw a Bayesian network, click what you know, and watch the beliefs move."
        content_layout = builders.create_vbox(
            builders.create_label("bnstudio", "title"),
            builders.create_label(tagline, "muted"),
            *self._build_recovery_list(),
            self._build_button_row(),
            self._build_file_columns(),
            spacing=16,
        )
        content = builders.create_container(content_layout)
        content.setFixedWidth(_CONTENT_WIDTH)
        centred_row = builders.create_hbox(builders.STRETCH, content, builders.STRETCH)
        self.setLayout(builders.create_vbox(builders.STRETCH, centred_row, builders.STRETCH))

    def _build_button_row(self) -> QLayout:
        new_button = builders.create_push_button("New network", self.new_project_requested.emit)
        new_button.setProperty("primary", True)
        return builders.create_hbox(
            new_button,
            builders.create_push_button("Open…", self.open_dialog_requested.emit),
            builders.create_push_button("Learn from data…", self.data_dialog_requested.emit),
            builders.create_push_button("From a template…", self.template_dialog_requested.emit),
            builders.create_label("or drop a file here", "muted"),
            builders.STRETCH,
            spacing=10,
        )

    def _build_file_columns(self) -> QLayout:
        recent_widget: QWidget = self.recent_file_list
        if not self.recent_file_list.count():
            recent_widget = builders.create_placeholder(
                "Files that you open or save will be listed here."
            )

        columns = builders.create_hbox(spacing=20)
        for heading, widget in (("Examples", self.example_list), ("Recent files", recent_widget)):
            widget.setFixedHeight(_FILE_LIST_HEIGHT)
            heading_label = builders.create_label(heading, "strong")
            columns.addLayout(builders.create_vbox(heading_label, widget), 1)
        return columns

    def _build_recovery_list(self) -> list[QWidget]:
        """Return a banner for each orphaned recovery file, in a scroll area if there are many."""
        banners = [
            self._create_recovery_banner(recovery_file)
            for recovery_file in find_orphaned_recovery_files()
        ]
        if len(banners) <= _MAX_UNSCROLLED_BANNERS:
            return banners

        scroll_area = builders.configure_widget(
            QScrollArea(widgetResizable=True), "Unsaved changes"
        )
        scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        layout = builders.create_vbox(*banners, builders.STRETCH)
        scroll_area.setWidget(builders.create_container(layout))
        scroll_area.setFixedHeight(_RECOVERY_LIST_HEIGHT)
        heading = builders.create_label(f"{len(banners)} projects can be recovered", "strong")
        return [heading, scroll_area]

    def _create_recovery_banner(self, recovery_file: RecoveryFile) -> QWidget:
        banner = QFrame()
        banner.setProperty("role", "warning")

        def discard_changes() -> None:
            question = "Discard the recovered changes?"
            if not builders.ask_question(self, question, "This cannot be undone.", "Discard"):
                return
            # Another window may have claimed the file since the banner was created.
            if recovery_file in find_orphaned_recovery_files():
                recovery_file.delete()
            banner.hide()

        request_recovery = partial(self.recovery_requested.emit, recovery_file)
        layout = builders.create_hbox(
            builders.create_label(recovery_file.describe(), word_wrap=True),
            builders.create_push_button("Recover", request_recovery),
            builders.create_push_button("Discard", discard_changes),
            margin=8,
        )
        layout.setStretch(0, 1)
        banner.setLayout(layout)
        return banner


def _create_file_list(name: str, open_path: Callable[[Path], None]) -> QListWidget:
    file_list = builders.configure_widget(QListWidget(), name, spacing=4)
    file_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    file_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
    file_list.setCursor(Qt.CursorShape.PointingHandCursor)
    for signal in (file_list.itemClicked, file_list.itemActivated):
        signal.connect(lambda item: open_path(Path(item.data(_PATH_ROLE))))
    return file_list


def _add_file_entry(file_list: QListWidget, title: str, description: str, path: Path) -> None:
    item = QListWidgetItem(file_list)
    item.setData(_PATH_ROLE, str(path))
    item.setData(Qt.ItemDataRole.AccessibleTextRole, title)

    title_label = builders.create_label(title, "strong")
    description_label = builders.create_label(description, "muted")
    layout = builders.create_vbox(title_label, description_label, margin=3, spacing=1)
    card = builders.create_container(layout)
    card.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    padded_size = card.sizeHint().grownBy(QMargins(0, 4, 0, 4))
    item.setSizeHint(padded_size.boundedTo(_MAX_ENTRY_SIZE))
    file_list.setItemWidget(item, card)
