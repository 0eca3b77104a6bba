"""Autosave: a recovery file of unsaved changes, which survives a crash."""

import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from PySide6.QtCore import QLockFile, QObject, QTimer

from bnstudio.core import formats
from bnstudio.core.errors import BnError, FileError
from bnstudio.core.project.project import Project
from bnstudio.core.utils.file_io import write_bytes
from bnstudio.core.utils.tasks import as_task
from bnstudio.gui.state import preferences
from bnstudio.gui.state.job_runner import LatestJobRunner
from bnstudio.gui.state.jobs import SerialExecutor
from bnstudio.gui.state.session import Session

DELAY_MS = 1500


class RecoveryInfo(msgspec.Struct, frozen=True):
    """Metadata of a recovery file. `base_digest` identifies the saved version that was edited."""

    summary: str = ""
    base_digest: str = ""


@dataclass(frozen=True)
class RecoveryFile:
    """An autosaved project. Its origin, `RecoveryInfo` and lock are in files beside it."""

    path: Path

    @property
    def origin_path(self) -> Path | None:
        """The file that the project was opened from or saved to, of whatever format."""
        with suppress(OSError, ValueError):
            if name := os.fsdecode(self.path.with_suffix(".origin").read_bytes()):
                return Path(name)
        return None

    def read_info(self) -> RecoveryInfo:
        """Read the metadata, or return empty metadata if the file is missing or damaged."""
        try:
            return msgspec.json.decode(
                self.path.with_suffix(".info").read_bytes(), type=RecoveryInfo
            )
        except OSError, msgspec.DecodeError:
            return RecoveryInfo()

    def read_modification_time(self) -> datetime:
        """Return the time of the last autosave, or the current time if the file is missing."""
        try:
            return datetime.fromtimestamp(self.path.stat().st_mtime)
        except OSError:
            return datetime.now()

    def describe(self) -> str:
        """Return a sentence that identifies the project and the time of the autosave."""
        origin = self.origin_path
        name = f"{origin.name} in {origin.parent}" if origin else "an untitled project"
        if summary := self.read_info().summary:
            name += f" ({summary})"
        return f"Unsaved changes to {name}, from {self.read_modification_time():%d %b %H:%M:%S}."

    def try_lock(self) -> QLockFile | None:
        """Take the lock, unless a running window holds it."""
        lock = QLockFile(str(self.path.with_suffix(".lock")))
        lock.setStaleLockTime(0)
        return lock if lock.tryLock(0) else None

    def write(self, project: Project, origin: Path | None, base_digest: str) -> None:
        """Write the project before its metadata, so that it is never older than `base_digest`."""
        summary = ": ".join(filter(None, [project.network.name, project.network.summary]))
        info = RecoveryInfo(summary.encode(errors="replace").decode(), base_digest)
        write_bytes(self.path.with_suffix(".origin"), os.fsencode(origin or ""))
        formats.save(project, self.path)
        write_bytes(self.path.with_suffix(".info"), msgspec.json.encode(info))

    def delete(self) -> None:
        """Delete the project and its metadata, ignoring errors."""
        for suffix in (self.path.suffix, ".origin", ".info"):
            with suppress(OSError):
                self.path.with_suffix(suffix).unlink()


def find_orphaned_recovery_files() -> list[RecoveryFile]:
    """Return the recovery files that no running window has locked, the newest first."""
    orphans = []
    for path in preferences.get_recovery_directory().glob("*.bnproj"):
        recovery_file = RecoveryFile(path)
        if lock := recovery_file.try_lock():
            lock.unlock()
            orphans.append(recovery_file)
    return sorted(orphans, key=RecoveryFile.read_modification_time, reverse=True)


class AutosaveController(QObject):
    """Writes the recovery file `DELAY_MS` after an edit, and deletes it after a save."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.document)
        self._session = session
        self._executor = SerialExecutor()
        self._recovery_file = RecoveryFile(
            preferences.get_recovery_directory() / f"{uuid.uuid4().hex}.bnproj"
        )
        self._lock: QLockFile | None = None
        self._runner = LatestJobRunner(session.jobs, self._executor)
        self._timer = QTimer(self, singleShot=True, interval=DELAY_MS)
        self._timer.timeout.connect(self._start_write)
        session.document.changed.connect(self._schedule_write)
        session.document.modified_changed.connect(self._schedule_write)

    def set_recovery_file(self, recovery_file: RecoveryFile) -> None:
        """Continue with a recovered file, which stays on disk until the project is saved."""
        self._release_lock()
        self._recovery_file = recovery_file
        self._lock = recovery_file.try_lock()

    def schedule_rewrite(self) -> None:
        """Rewrite the recovery file after a save that left later edits unsaved."""
        self._schedule_write()

    def close(self) -> None:
        """Delete the recovery file, after the user has saved or discarded the changes."""
        self._timer.stop()
        self._session.document.modified_changed.disconnect(self._schedule_write)
        self._executor.submit(self._recovery_file.delete)
        self._executor.shutdown(wait=True)
        self._release_lock()

    def _release_lock(self) -> None:
        if self._lock:
            self._lock.unlock()
        self._lock = None

    def _schedule_write(self) -> None:
        if not self._timer.isActive():
            self._timer.start()
        if self._lock and not self._session.document.is_modified:
            self._executor.submit(self._recovery_file.delete)

    def _start_write(self) -> None:
        document = self._session.document
        if not document.is_modified:
            return
        if self._runner.is_running:  # Writes of a large project must not queue up.
            self._timer.start()
            return
        try:
            preferences.get_recovery_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            self._show_error(FileError(preferences.get_recovery_directory(), f"{error.strerror}."))
            return
        self._lock = self._lock or self._recovery_file.try_lock()
        version = document.saved_version
        write = partial(
            self._recovery_file.write,
            document.project,
            document.path or document.source_path,
            version.digest if version else "",
        )
        self._runner.start(
            as_task(write),
            on_done=lambda _: self._session.messages.dismiss("autosave"),
            on_error=self._show_error,
        )

    def _show_error(self, error: BnError) -> None:
        self._session.messages.show_message(
            "autosave", f"Autosave is not working, so save often. {error}"
        )
