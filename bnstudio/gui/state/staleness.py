"""Notices when a result, a running job or a dialog no longer matches its inputs."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QDialog, QWidget

from bnstudio.gui.state.session import Session

type IsCurrent = Callable[[], bool]


def capture_inputs(get_inputs: Callable[[], object]) -> IsCurrent:
    """Return a predicate that holds while `get_inputs` returns what it returns now."""
    captured = get_inputs()
    return lambda: get_inputs() == captured


class StalenessWatcher(QObject):
    """Calls `on_stale` once, when the watched predicate fails or another project is opened.

    The predicate is tested after every change to the project or to a linked file, whether or not
    `parent` is visible. The watcher is destroyed with `parent`.
    """

    def __init__(self, session: Session, parent: QObject, on_stale: Callable[[], object]) -> None:
        super().__init__(parent)
        self._on_stale = on_stale
        self._is_current: IsCurrent | None = None
        session.document.replaced.connect(self._expire)
        for source in (
            session.document,
            session.data_link,
            session.tagging.corpus_link,
            session.tagging.tagger_link,
        ):
            source.changed.connect(self._check_inputs)

    def watch(self, is_current: IsCurrent | None) -> None:
        """Replace the predicate, and test it at once. None stops watching."""
        self._is_current = is_current
        self._check_inputs()

    def _check_inputs(self) -> None:
        if self._is_current is not None and not self._is_current():
            self._expire()

    def _expire(self) -> None:
        if self._is_current is not None:
            self._is_current = None
            self._on_stale()


def reject_when_stale(dialog: QDialog, session: Session, get_inputs: Callable[[], object]) -> None:
    """Cancel `dialog`, with a notice, if the value of `get_inputs` changes while it is open."""

    def reject_dialog() -> None:
        if dialog.isVisible():
            _cancel_dialog(dialog)
            session.messages.show_notice(
                f"“{dialog.windowTitle()}” was closed because its inputs changed.", "warning"
            )

    watcher = StalenessWatcher(session, dialog, reject_dialog)
    watcher.watch(capture_inputs(get_inputs))
    dialog.finished.connect(lambda: watcher.watch(None))


def reject_open_dialogs(window: QWidget) -> None:
    """Cancel every dialog of `window`, so that none applies its contents to another project."""
    for dialog in window.findChildren(QDialog):
        if dialog.isVisible():
            _cancel_dialog(dialog)


def _cancel_dialog(dialog: QDialog) -> None:
    """Bypass overrides of `done`, which may commit pending input. `finished` is still emitted."""
    QDialog.done(dialog, QDialog.DialogCode.Rejected)
