"""Factory functions for common widgets and layouts. Users' text is always shown as plain text."""

import html
from collections.abc import Callable, Mapping
from typing import Any, override

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from bnstudio.gui.widgets import theme

STRETCH = None
"""An item for `create_hbox` and `create_vbox` that adds stretchable space."""

_COMBO_CHARACTER_WIDTH = 7
_COMBO_POPUP_PADDING = 40
_MAX_COMBO_POPUP_WIDTH = 420


def configure_widget[WidgetT: QWidget](widget: WidgetT, name: str, **properties: object) -> WidgetT:
    """Set the accessible name and some Qt properties of `widget`, and return it."""
    widget.setAccessibleName(name)
    for key, value in properties.items():
        if not widget.setProperty(key, value):
            raise AttributeError(f"{type(widget).__name__} has no property {key}")
    return widget


def create_label(text: str = "", role: str = "", *, word_wrap: bool = False) -> QLabel:
    """Create a plain-text label. `role` selects its rule in the style sheet."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=word_wrap)
    label.setProperty("role", role)
    return label


class HeadingLabel(QLabel):
    """A bold single-line label that is elided on the right."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", "strong")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, text)


def create_placeholder(text: str) -> QLabel:
    """Create the centred label that an empty view shows."""
    label = create_label(text, "muted", word_wrap=True)
    label.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return label


def set_style_property(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def format_tooltip(text: str) -> str:
    """Escape `text` as HTML, so that Qt does not guess whether it is markup."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def escape_menu_text(text: str) -> str:
    """Put `text` on one line, and escape ampersands, which would become mnemonics."""
    return " ".join(text.replace("&", "&&").split())


def create_icon_button(icon: str, name: str, on_click: Callable[[], object]) -> QToolButton:
    """Create a tool button with a themed icon, and `name` as its tooltip."""
    button = QToolButton()
    theme.set_icon(button, icon)
    button.setToolTip(name)
    button.setAccessibleName(name)
    button.clicked.connect(lambda: on_click())
    return button


def create_action_button(action: QAction, *, show_text: bool = False) -> QToolButton:
    """Create a tool button that triggers `action`."""
    button = QToolButton()
    button.setDefaultAction(action)
    if show_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def create_push_button(text: str, on_click: Callable[[], object]) -> QPushButton:
    """Create a push button that does not become a dialog's default."""
    button = QPushButton(text, autoDefault=False)
    button.clicked.connect(lambda: on_click())
    return button


def create_spin_box(
    name: str, minimum: int, maximum: int, on_change: Callable[[int], object], **properties: object
) -> QSpinBox:
    """Create an integer field without arrows, which calls `on_change` once typing has ended."""
    box = configure_widget(
        QSpinBox(minimum=minimum, maximum=maximum), name, keyboardTracking=False, **properties
    )
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.valueChanged.connect(on_change)
    return box


def create_compact_combo(
    name: str, character_count: int, choices: Mapping[Any, str] | None = None
) -> QComboBox:
    """Create a combo box that is `character_count` wide, whatever its longest item."""
    box = configure_widget(
        QComboBox(), name, toolTip=name, minimumContentsLength=character_count, maxVisibleItems=20
    )
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    populate_combo(box, choices or {})
    return box


def populate_combo(box: QComboBox, choices: Mapping[Any, str]) -> None:
    """Replace the items with `choices` (data to text), keeping the selection if possible."""
    with QSignalBlocker(box):
        current_data = box.currentData()
        box.clear()
        for data, text in choices.items():
            box.addItem(" ".join(text.split()), data)
        box.setCurrentIndex(max(box.findData(current_data), 0))
    max_length = max(map(len, choices.values()), default=0)
    popup_width = _COMBO_CHARACTER_WIDTH * max_length + _COMBO_POPUP_PADDING
    box.view().setMinimumWidth(min(popup_width, _MAX_COMBO_POPUP_WIDTH))


def create_dialog_buttons(
    dialog: QDialog, accept_text: str
) -> tuple[QDialogButtonBox, QPushButton]:
    """Create a button box with Cancel and an accept button. Return the box and that button."""
    box = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    button = box.addButton(accept_text, QDialogButtonBox.ButtonRole.AcceptRole)
    button.setDefault(True)
    box.accepted.connect(dialog.accept)
    box.rejected.connect(dialog.reject)
    return box, button


def ask_question(parent: QWidget, question: str, detail: str, *answers: str) -> str | None:
    """Show a modal question, and return the chosen answer or None. The first is the default."""
    box = QMessageBox(
        QMessageBox.Icon.Question, "bnstudio", f"{question}\n\n{detail}", parent=parent
    )
    box.setTextFormat(Qt.TextFormat.PlainText)
    roles = (QMessageBox.ButtonRole.AcceptRole, QMessageBox.ButtonRole.DestructiveRole)
    buttons = [box.addButton(answer, role) for answer, role in zip(answers, roles, strict=False)]
    box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(buttons[0])
    box.exec()
    clicked = box.clickedButton()
    box.deleteLater()
    return answers[buttons.index(clicked)] if clicked in buttons else None


def create_hbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    """Create a horizontal layout of widgets, layouts and `STRETCH`."""
    return _populate_box(QHBoxLayout(), items, margin, spacing)


def create_vbox(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    """Create a vertical layout of widgets, layouts and `STRETCH`."""
    return _populate_box(QVBoxLayout(), items, margin, spacing)


def create_two_column_layout(left: QWidget | QLayout, right: QWidget | QLayout) -> QHBoxLayout:
    """Create a horizontal layout whose columns' widths are in the ratio 2:3."""
    layout = create_hbox(left, right, spacing=10)
    layout.setStretch(0, 2)
    layout.setStretch(1, 3)
    return layout


def create_container(layout: QLayout) -> QWidget:
    """Create a widget that has `layout`."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def _populate_box[BoxT: QBoxLayout](
    box: BoxT, items: tuple[QWidget | QLayout | None, ...], margin: int, spacing: int
) -> BoxT:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(spacing)
    for item in items:
        if item is None:
            box.addStretch(1)
        elif isinstance(item, QLayout):
            box.addLayout(item)
        else:
            box.addWidget(item)
    return box
