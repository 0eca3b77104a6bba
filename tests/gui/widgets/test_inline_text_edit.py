"""When `InlineTextEdit` commits, and when it closes."""

import pytest
from PySide6.QtCore import QRect, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from bnstudio.gui.widgets import inline_text_edit
from bnstudio.gui.widgets.inline_text_edit import InlineTextEdit


@pytest.fixture
def commits():
    return []


@pytest.fixture
def open_editor(qtbot, commits):
    """Return a factory of editors that start with "old", and whose commit refuses "invalid"."""
    host = QWidget()
    qtbot.addWidget(host)
    host.show()

    def commit(text):
        commits.append(text)
        return text != "invalid"

    return lambda is_multiline=False: InlineTextEdit(
        host, QRect(), "old", commit, is_multiline=is_multiline
    )


def test_enter_commits_the_text_with_whitespace_collapsed(open_editor, commits):
    editor = open_editor()
    QTest.keyClicks(editor, " new   name ")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    assert commits == ["new name"]
    assert editor.isHidden()


def test_editor_stays_open_when_enter_is_refused(open_editor, commits):
    editor = open_editor()
    QTest.keyClicks(editor, "invalid")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    assert not editor.isHidden()

    editor.setPlainText("valid")
    QTest.keyClick(editor, Qt.Key.Key_Return)
    assert commits == ["invalid", "valid"]


def test_finish_editing_closes_the_editor_even_if_refused(open_editor, commits):
    editor = open_editor()
    QTest.keyClicks(editor, "invalid")
    editor.finish_editing()
    assert commits == ["invalid"]
    assert editor.isHidden()


def test_escape_commits_nothing(open_editor, commits):
    editor = open_editor()
    QTest.keyClicks(editor, "new")
    QTest.keyClick(editor, Qt.Key.Key_Escape)
    assert commits == []
    assert editor.isHidden()


def test_escape_restores_the_text_that_a_draft_replaced(open_editor, commits, qtbot, monkeypatch):
    monkeypatch.setattr(inline_text_edit, "_DRAFT_INTERVAL_MS", 0)
    editor = open_editor(is_multiline=True)
    QTest.keyClicks(editor, "draft")
    qtbot.waitUntil(lambda: commits == ["draft"])
    QTest.keyClick(editor, Qt.Key.Key_Escape)
    assert commits == ["draft", "old"]
