"""The on-disk cache of compiled kernels. Any failure to read or write it is a cache miss."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
lazy from filelock import FileLock

_ENTRY_SUFFIX = ".kernel"
_LOCK_SUFFIX = ".lock"
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_MAX_UNUSED_SECONDS = 60 * 24 * 3600


def get_cache_directory() -> Path:
    """Return the directory of the cache, which is inside NUMBA_CACHE_DIR if that is set."""
    if numba_directory := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(numba_directory, "bnstudio-kernels").absolute()
    return platformdirs.user_cache_path("bnstudio", appauthor=False) / "kernels"


class CacheEntry:
    """One file in the cache: a SHA-256 checksum of its name and payload, then the payload.

    A file that is truncated, corrupt, renamed or still being written fails the checksum.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.path = get_cache_directory() / f"{name}{_ENTRY_SUFFIX}"

    def read(self) -> bytes | None:
        """Return the payload, or None if there is no valid one."""
        try:
            content = self.path.read_bytes()
        except OSError:
            return None

        checksum = content[:_CHECKSUM_BYTES]
        payload = content[_CHECKSUM_BYTES:]
        if checksum != self._compute_checksum(payload):
            return None

        with suppress(OSError):
            os.utime(self.path)  # `remove_unused_entries` takes this as the time of last use.
        return payload

    def write(self, payload: bytes) -> bool:
        """Store `payload`, and return whether that succeeded."""
        try:
            self._create_directory()
            self.path.write_bytes(self._compute_checksum(payload) + payload)
        except OSError:
            return False
        return True

    @contextmanager
    def lock(self, timeout: float) -> Iterator[bool]:
        """Exclude other processes and threads, and yield whether the lock was acquired.

        `timeout` is in seconds. The lock only prevents duplicate compilation, so a caller may
        continue without it.
        """
        with ExitStack() as stack:
            is_acquired = False
            with suppress(OSError):  # filelock.Timeout is an OSError too.
                self._create_directory()
                file_lock = FileLock(self.path.with_suffix(_LOCK_SUFFIX), timeout=timeout)
                stack.enter_context(file_lock)
                is_acquired = True
            yield is_acquired

    def _create_directory(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def _compute_checksum(self, payload: bytes) -> bytes:
        return hashlib.sha256(self.name.encode() + payload).digest()


def remove_unused_entries() -> None:
    """Delete the entries that have not been read for 60 days, such as an older version's."""
    cutoff_time = time.time() - _MAX_UNUSED_SECONDS
    for path in get_cache_directory().glob(f"*{_ENTRY_SUFFIX}"):
        with suppress(OSError):
            if path.stat().st_mtime < cutoff_time:
                path.unlink()
                path.with_suffix(_LOCK_SUFFIX).unlink()
