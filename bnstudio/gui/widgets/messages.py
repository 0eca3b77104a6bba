"""Non-modal messages, overlaid on the central widget so that they do not move its content."""

import traceback
from collections.abc import Callable, Sequence
from typing import Literal, override

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication, QFrame, QWidget

from bnstudio.core.errors import BnError
from bnstudio.gui.widgets import builders, theme

type MessageLevel = Literal["info", "warning", "error"]

_ICONS = {"info": "info", "warning": "warning", "error": "warning-octagon"}
_MAX_WIDTH = 640
_MARGIN = 10
_MAX_LINE_COUNT = 3
_MAX_LINE_LENGTH = 300
_NOTICE_DURATION_MS = 7000


def _truncate_line(line: str) -> str:
    return line[:_MAX_LINE_LENGTH] + "…" if len(line) > _MAX_LINE_LENGTH else line


class _MessageCard(QFrame):
    def __init__(
        self, host: QWidget, text: str, level: MessageLevel, buttons: list[QWidget]
    ) -> None:
        super().__init__(host)
        self.text = text
        self.setProperty("role", level)
        self._level = level
        self._icon_label = builders.create_label()
        self._text_label = builders.create_label(text, word_wrap=True)
        self._text_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = builders.create_hbox(
            self._icon_label, self._text_label, *buttons, margin=7, spacing=9
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.apply_theme()

    def apply_theme(self) -> None:
        self._icon_label.setPixmap(theme.create_icon(_ICONS[self._level]).pixmap(20, 20))


class MessageOverlay(QObject):
    """A stack of messages. Each has a topic, and replaces the previous one with that topic."""

    def __init__(self, host: QWidget) -> None:
        super().__init__(host)
        self._host = host
        self._cards: dict[str, _MessageCard] = {}
        self._notice_timer = QTimer(self, singleShot=True, interval=_NOTICE_DURATION_MS)
        self._notice_timer.timeout.connect(lambda: self.dismiss("notice"))
        host.installEventFilter(self)

    def get_texts(self) -> dict[str, str]:
        """Return the visible messages by topic."""
        return {topic: card.text for topic, card in self._cards.items()}

    def show_message(
        self,
        topic: str,
        text: str,
        level: MessageLevel = "warning",
        action: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        """Show a message until it is dismissed. `action` is a button's text and callback."""
        if self.get_texts().get(topic) == text:
            return
        self.dismiss(topic)
        buttons: list[QWidget] = [builders.create_push_button(*action)] if action else []
        buttons.append(builders.create_icon_button("x", "Dismiss", lambda: self.dismiss(topic)))
        self._cards[topic] = _MessageCard(self._host, text, level, buttons)
        self.update_layout()

    def show_warnings(self, topic: str, lines: Sequence[str]) -> None:
        """Show `lines`, or dismiss `topic` if there are none. A truncated list can be copied."""
        if not lines:
            self.dismiss(topic)
            return
        visible_lines = [_truncate_line(line) for line in lines[:_MAX_LINE_COUNT]]
        if len(lines) > _MAX_LINE_COUNT:
            visible_lines.append(f"And {len(lines) - _MAX_LINE_COUNT:,} more.")
        action = None
        if visible_lines != list(lines):
            action = ("Copy all", lambda: QApplication.clipboard().setText("\n".join(lines)))
        self.show_message(topic, "\n".join(visible_lines), action=action)

    def show_notice(self, text: str, level: MessageLevel = "info") -> None:
        """Show a message that is dismissed after a few seconds."""
        self.show_message("notice", text, level)
        self._notice_timer.start()

    def show_error(self, error: BnError) -> None:
        """Show a user error as a notice."""
        self.show_notice(str(error), "warning")

    def show_uncaught_exception(self, error: BaseException) -> None:
        """Report an internal error, with a button that copies its traceback."""
        details = "".join(traceback.format_exception(error))
        self.show_message(
            "fault",
            f"Something went wrong inside bnstudio ({type(error).__name__}: {str(error)[:200]}). "
            "Your project is unharmed, and you can go on working or save it.",
            "error",
            ("Copy details", lambda: QApplication.clipboard().setText(details)),
        )

    def dismiss_all(self) -> None:
        """Remove every message."""
        for topic in list(self._cards):
            self.dismiss(topic)

    def dismiss(self, topic: str) -> None:
        """Remove the message with `topic`, if there is one."""
        if card := self._cards.pop(topic, None):
            card.hide()
            card.deleteLater()
            self.update_layout()

    @override
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.update_layout()
        return False

    def update_layout(self) -> None:
        """Stack the messages at the top centre of the host widget."""
        width = min(_MAX_WIDTH, self._host.width() - 2 * _MARGIN)
        top = _MARGIN
        for card in self._cards.values():
            card.show()
            card.setGeometry(
                (self._host.width() - width) // 2, top, width, card.heightForWidth(width)
            )
            card.raise_()
            top += card.height() + 6
