"""A temporary text editor that floats over the item being edited."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QPlainTextEdit, QWidget

_DRAFT_INTERVAL_MS = 500
_MIN_WIDTH = 170
_MIN_MULTILINE_HEIGHT = 90
_MULTILINE_PADDING = 8
_SINGLE_LINE_PADDING = 16


class InlineTextEdit(QPlainTextEdit):
    """An editor that commits on Enter or loss of focus, cancels on Escape, and deletes itself.

    Parameters
    ----------
    host
        The parent widget, which gets the focus back afterwards.
    rect
        The area to cover, in the coordinates of `host`. It is enlarged and moved to fit.
    commit
        Called with the stripped text; returns whether it was accepted. If it is refused on Enter,
        the editor stays open so that it can be corrected.
    is_multiline
        If True, Shift+Enter starts a new line, and drafts are committed during typing so that
        autosave includes them.
    """

    def __init__(
        self,
        host: QWidget,
        rect: QRect,
        text: str,
        commit: Callable[[str], bool],
        *,
        is_multiline: bool,
    ) -> None:
        super().__init__(text, host)
        self._host = host
        self._commit = commit
        self._is_multiline = is_multiline
        self._original_text = text
        self._is_open = True
        self._has_committed_draft = False

        self.setTabChangesFocus(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(2)
        if is_multiline:
            self._draft_timer = QTimer(self, singleShot=True, interval=_DRAFT_INTERVAL_MS)
            self._draft_timer.timeout.connect(self._commit_draft)
            self.textChanged.connect(self._schedule_draft)
            self.setPlaceholderText("Type a note. Shift+Enter starts a new line.")
        else:
            self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)

        self.setGeometry(self._compute_geometry(rect))
        self.selectAll()
        self.show()
        self.setFocus()

    def finish_editing(self) -> None:
        """Commit the text, and close the editor even if the text is refused."""
        if self._is_open:
            self._commit_final_text(self.toPlainText())
            self.discard()

    def discard(self) -> None:
        """Close the editor without committing its text."""
        self._is_open = False
        if self.hasFocus():
            self._host.setFocus()
        self.hide()
        self.deleteLater()

    @override
    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        has_shift = Qt.KeyboardModifier.ShiftModifier in event.modifiers()
        if event.key() == Qt.Key.Key_Escape:
            self._cancel_editing()
        elif is_enter and not (self._is_multiline and has_shift):
            self._finish_if_accepted()
        else:
            super().keyPressEvent(event)

    @override
    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if event.reason() != Qt.FocusReason.PopupFocusReason:
            self.finish_editing()

    def _compute_geometry(self, rect: QRect) -> QRect:
        width = max(rect.width(), _MIN_WIDTH)
        if self._is_multiline:
            height = max(rect.height() + _MULTILINE_PADDING, _MIN_MULTILINE_HEIGHT)
        else:
            height = self.fontMetrics().height() + _SINGLE_LINE_PADDING
        left = max(0, min(rect.left(), self._host.width() - width))
        top = max(0, min(rect.top(), self._host.height() - height))
        return QRect(left, top, width, height)

    def _finish_if_accepted(self) -> None:
        if not self._is_open:
            return
        if self._commit_final_text(self.toPlainText()):
            self.discard()
        else:
            self._is_open = True

    def _cancel_editing(self) -> None:
        """Close the editor, and restore the original text if a draft has replaced it."""
        if not self._is_open:
            return
        if self._has_committed_draft:
            self._commit_final_text(self._original_text)
        self.discard()

    def _commit_final_text(self, text: str) -> bool:
        # The commit may move the focus or scroll the host, either of which would commit again.
        self._is_open = False
        if self._is_multiline:
            return self._commit(text.strip())
        return self._commit(" ".join(text.split()))

    def _schedule_draft(self) -> None:
        if not self._draft_timer.isActive():
            self._draft_timer.start()

    def _commit_draft(self) -> None:
        text = self.toPlainText().strip()
        if self._is_open and text:
            self._has_committed_draft = self._commit(text)
