"""Detection of changes to a file since it was read."""

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from bnstudio.core.utils.path_types import PathLike

_LARGE_FILE_BYTES = 32 * 2**20


@dataclass(frozen=True)
class FileVersion:
    """A snapshot of a file's metadata, and a hash of its content.

    Attributes
    ----------
    signature
        The device, inode, size, modification time and change time, or None if the file is absent.
    digest
        The SHA-256 of the content in hexadecimal, or "" if the content was not hashed.
    """

    path: PathLike
    signature: tuple[int, ...] | None
    digest: str

    @classmethod
    def from_path(cls, path: PathLike, *, skip_large_digest: bool = False) -> Self:
        """Read the current version of `path`.

        Only a regular file is hashed and, with `skip_large_digest`, only one of up to 32 MB.
        """
        try:
            file_stat = Path(path).stat()
        except OSError:
            return cls(path, signature=None, digest="")

        is_too_large = skip_large_digest and file_stat.st_size > _LARGE_FILE_BYTES
        digest = ""
        if stat.S_ISREG(file_stat.st_mode) and not is_too_large:
            digest = _hash_file(path)
        return cls(path, _get_signature(file_stat), digest)

    def read_current_version(self) -> Self:
        """Return the current version, which is `self` if the file's metadata have not changed."""
        try:
            signature = _get_signature(Path(self.path).stat())
        except OSError:
            signature = None

        if signature == self.signature:
            return self
        return self.from_path(self.path, skip_large_digest=True)

    def has_same_content(self, other: FileVersion) -> bool:
        """Return whether the digests are equal or, if either lacks one, the signatures."""
        if self.digest and other.digest:
            return self.digest == other.digest
        return self.signature == other.signature


def _get_signature(file_stat: os.stat_result) -> tuple[int, ...]:
    return (
        file_stat.st_dev,
        file_stat.st_ino,
        file_stat.st_size,
        file_stat.st_mtime_ns,
        file_stat.st_ctime_ns,
    )


def _hash_file(path: PathLike) -> str:
    """Return the SHA-256 of a file in hexadecimal, or "" if it cannot be read."""
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
