"""Reading of input files, with decompression and decoding, and atomic writing of output files."""

import codecs
import errno
import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast
lazy import locale
lazy import shutil
lazy import tempfile
lazy import uuid

lazy import chardet

from bnstudio.core.errors import FileError
from bnstudio.core.utils import limits, output_policy
from bnstudio.core.utils.formatting import format_byte_size
from bnstudio.core.utils.path_types import PathLike

_BLOCK_BYTES = 2**20
_ENCODING_SAMPLE_BYTES = 4 * _BLOCK_BYTES
_GZIP_MAGIC = b"\x1f\x8b"
_IMAGE_FORMATS = ("png", "svg", "pdf")

# Another single-byte code page is a candidate only if it is the system's. In short Western
# European text, chardet would read "£5" as Windows-1250 and "café" as Windows-1251.
_CANDIDATE_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1252", "iso8859-1"),
    *("cp932", "euc-jp", "cp949", "gb18030", "big5"),
)
_WINDOWS_CODE_PAGES = frozenset(f"cp{code_page}" for code_page in range(1250, 1259))


class _BufferedPipe(NamedTuple):
    """The path of a pipe, and the descriptor of the temporary file that holds its content."""

    path: PathLike
    descriptor: int


_buffered_pipe: ContextVar[_BufferedPipe | None] = ContextVar("buffered_pipe", default=None)


@contextmanager
def open_input(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file for binary reading, and decompress it if its content is gzipped.

    The path is recorded as an input (see `output_policy`). I/O errors, including those raised
    while the caller reads, become `FileError`.
    """
    output_policy.record_input(path)
    try:
        with _open_binary(path) as file:
            if file.peek(len(_GZIP_MAGIC)).startswith(_GZIP_MAGIC):
                yield cast(BinaryIO, gzip.GzipFile(fileobj=file))
            else:
                yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(path, "The compressed file is damaged or truncated.") from error
    except OSError as error:
        raise FileError(path, f"{error.strerror}.") from error


@contextmanager
def buffer_pipe(path: PathLike) -> Iterator[bool]:
    """Let `open_input` read `path` repeatedly in this context, and yield whether it is a pipe.

    A pipe or a socket can be read only once, so its content is copied to a temporary file.
    """
    if not (Path(path).is_fifo() or Path(path).is_socket()):
        yield False
        return

    with tempfile.TemporaryFile() as buffer_file:
        with open_input(path) as pipe:
            while block := pipe.read(_BLOCK_BYTES):
                buffer_file.write(block)
                _check_file_size(path, buffer_file.tell(), limits.MAX_DATA_BYTES)
        buffer_file.flush()

        with _buffered_pipe.set(_BufferedPipe(path, buffer_file.fileno())):
            yield True


def _open_binary(path: PathLike) -> BufferedReader:
    """Open `path` or, if `buffer_pipe` has copied it, rewind and open the copy."""
    pipe = _buffered_pipe.get()
    if pipe is None or pipe.path != path:
        return Path(path).open("rb")
    os.lseek(pipe.descriptor, 0, os.SEEK_SET)
    return open(pipe.descriptor, "rb", closefd=False)


def _check_file_size(path: PathLike, byte_count: int, max_bytes: int) -> None:
    if byte_count > max_bytes:
        raise FileError(path, f"The file holds more than the limit, {format_byte_size(max_bytes)}.")


def read_text(path: PathLike) -> str:
    """Return the text of a file, gzipped or not, with its line endings converted to LF.

    The encoding is detected. A file that is empty, binary or too large raises `FileError`.
    """
    with open_input(path) as file:
        data = file.read(limits.MAX_FILE_BYTES + 1)
    _check_file_size(path, len(data), limits.MAX_FILE_BYTES)

    try:
        text = data.decode(_detect_encoding(path, data))
    except UnicodeError as error:
        raise FileError(path, f"The text cannot be decoded ({error}).") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def detect_file_encoding(path: PathLike) -> str:
    """Return the encoding of a file that may be too large to hold in memory.

    It is detected from a sample: the first block, and later blocks that are not pure ASCII.
    """
    with open_input(path) as file:
        sample = file.read(_BLOCK_BYTES)
        if not sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            sample = _extend_encoding_sample(path, file, sample)
    return _detect_encoding(path, sample)


def _extend_encoding_sample(path: PathLike, file: BinaryIO, first_block: bytes) -> bytes:
    """Return `first_block` followed by the next non-ASCII blocks of `file`."""
    # Each block is extended to the end of a line, so that no multibyte character is split.
    sample = first_block + file.readline(_BLOCK_BYTES)
    byte_count = _BLOCK_BYTES
    while len(sample) < _ENCODING_SAMPLE_BYTES:
        block = file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES)
        if not block:
            break
        byte_count += len(block)
        _check_file_size(path, byte_count, limits.MAX_DATA_BYTES)
        if not block.isascii():
            sample += block
    return sample


def _detect_encoding(path: PathLike, data: bytes) -> str:
    """Return the codec name for `data`, or raise `FileError` if it is binary or empty."""
    system_encodings = _WINDOWS_CODE_PAGES & {locale.getencoding()}
    detection = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=[*_CANDIDATE_ENCODINGS, *system_encodings],
        no_match_encoding="iso8859-1",
        prefer_superset=not data.isascii(),
        compat_names=False,
    )
    encoding = detection["encoding"]
    if encoding is None:
        raise FileError(path, "This is not a text file.")

    text = data.decode(encoding, "replace")
    if "\0" in text:
        raise FileError(path, "This is not a text file.")
    if not text.strip():
        raise FileError(path, "The file is empty.")
    return encoding


def is_legacy_encoding(encoding: str) -> bool:
    """Return whether `encoding` is a code page, which can only be guessed from the content."""
    return not encoding.startswith(("ascii", "utf"))


def get_format_suffix(path: PathLike) -> str:
    """Return the lower-case extension that names a file's format: '.bif' for 'Alarm.BIF.gz'."""
    uncompressed_name = Path(path).name.lower().removesuffix(".gz")
    return Path(uncompressed_name).suffix


def get_image_format(path: PathLike) -> str:
    """Return 'png', 'svg' or 'pdf' by the extension of `path`, or raise `FileError`."""
    image_format = Path(path).suffix.lower().removeprefix(".")
    if image_format not in _IMAGE_FORMATS:
        raise FileError(path, "The extension must be .png, .svg or .pdf.")
    return image_format


@contextmanager
def atomic_write(path: PathLike, *, is_project: bool = False) -> Iterator[BinaryIO | gzip.GzipFile]:
    """Open a binary file whose content replaces that of `path` once it is complete and on disk.

    Until then the content is in an anonymous temporary file, which the operating system removes
    even if the process is killed.

    Parameters
    ----------
    path
        The file to write. A symbolic link is followed, and a name that ends in .gz is compressed.
    is_project
        Whether the content is a project. No other content may have the extension of one.

    Raises
    ------
    FileError
        If `output_policy` forbids writing `path`, or if an I/O error occurs.
    """
    output_policy.check_output(path)
    if not is_project:
        output_policy.check_not_project(path)

    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise PermissionError(errno.EACCES, "It is read-only, or not a regular file")

        with tempfile.TemporaryFile(dir=target.parent) as temporary_file:
            content = cast(BinaryIO, temporary_file)
            if Path(path).suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", compresslevel=6, fileobj=content, mtime=0) as file:
                    yield file
            else:
                yield content
            _replace_content(target, content)
    except OSError as error:
        raise FileError(path, f"Could not write the file. {error.strerror}.") from error


def write_bytes(path: PathLike, data: bytes) -> None:
    """Write `data` to `path` through `atomic_write`."""
    with atomic_write(path) as file:
        file.write(data)


def _replace_content(target: Path, content: BinaryIO) -> None:
    """Write `content` to `target`, keeping its owner, group, mode, attributes and hard links.

    A rename is atomic, but cannot keep hard links or another user's ownership. Such a file is
    overwritten in place instead.
    """
    staging_path = target.with_name(f".bnstudio-{uuid.uuid4().hex}.tmp")
    try:
        with staging_path.open("xb") as staging_file:
            can_rename = not target.exists() or _copy_metadata(target, staging_path)
            _copy_and_sync(content, staging_file)

        if can_rename:
            staging_path.replace(target)
        else:
            _overwrite_in_place(target, content, staging_path)
    finally:
        with suppress(OSError):
            staging_path.unlink()


def _overwrite_in_place(target: Path, content: BinaryIO, staging_path: Path) -> None:
    """Overwrite `target`, and keep the complete copy at `staging_path` until that succeeds."""
    backup_path = target.with_name(f"{target.name}{staging_path.stem}.new")
    with target.open("r+b") as file:
        staging_path.replace(backup_path)
        try:
            _copy_and_sync(content, file)
        except OSError as error:
            reason = f"{error.strerror}. The new content is in {backup_path.name}"
            raise OSError(error.errno, reason) from error
    backup_path.unlink()


def _copy_metadata(source: Path, destination: Path) -> bool:
    """Copy ownership, mode and attributes, and return whether a rename would lose nothing."""
    source_stat = source.stat()
    destination_stat = destination.stat()
    can_rename = source_stat.st_nlink <= 1

    source_owner = (source_stat.st_uid, source_stat.st_gid)
    if (destination_stat.st_uid, destination_stat.st_gid) != source_owner:
        try:
            shutil.chown(destination, *source_owner)
        except OSError:
            can_rename = False

    shutil.copystat(source, destination)
    os.utime(destination)  # `copystat` copied the old modification time too.
    return can_rename


def _copy_and_sync(source: BinaryIO, destination: BinaryIO) -> None:
    """Copy all of `source` over `destination`, and wait until it is on disk."""
    source.seek(0)
    shutil.copyfileobj(source, destination, _BLOCK_BYTES)
    destination.truncate()
    destination.flush()
    os.fsync(destination.fileno())
