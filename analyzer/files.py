"""Reading users' files, and writing ours so that a crash loses nothing."""

import codecs
import contextlib
import os
import stat
from collections.abc import Iterable
from pathlib import Path

from .errors import AvrleakError, backslash_advice
from .limits import MAX_BINARY_BYTES, MAX_TEXT_BYTES

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def read_bytes(path: Path, limit: int = MAX_BINARY_BYTES) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise AvrleakError(f"{path}: not a regular file")
        if status.st_size > limit:
            raise AvrleakError(f"{path}: {status.st_size:,} bytes; the limit is {limit:,}")
        with open(path, "rb", 0) as file:
            return file.readall()
    except OSError as error:
        advice = backslash_advice(path) if isinstance(error, FileNotFoundError) else ""
        raise AvrleakError(f"{path}: {error.strerror}{advice and '.'}{advice}") from None
    except ValueError:
        raise AvrleakError(f"{str(path)!r} is not a possible file name") from None


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    return decode_text(path, read_bytes(path, limit))


def read_utf8(path: Path, limit: int) -> bytes:
    """As `read_text`, in less memory. It is for the caller to check that the bytes are UTF-8."""
    data = read_bytes(path, limit)
    if data.startswith(_UTF16_MARKS):
        return decode_text(path, data).encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")


def decode_text(path: Path, data: bytes) -> str:
    """UTF-8, or UTF-16 with a byte-order mark; any line ending becomes a line feed."""
    try:
        text = data.decode("utf-16" if data.startswith(_UTF16_MARKS) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AvrleakError(f"{path}:{line}: not UTF-8 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_source(data: bytes) -> str:
    """For showing: a line that is not UTF-8 is taken as Windows-1252, as old editors wrote it."""
    return "".join(map(_decode_line, data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)))


def _decode_line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


def write_atomically(path: Path, content: str | bytes | Iterable[str]) -> None:
    try:
        # Renaming over a device or a pipe, such as /dev/stdout, would replace it.
        if path.exists() and not path.is_file():
            _write(path, content)
        else:
            rename_into_place(path.resolve(), content)
    except OSError as error:
        raise AvrleakError(f"{path}: cannot write: {error.strerror}") from None


def rename_into_place(path: str | Path, content: str | bytes | Iterable[str]) -> None:
    """Replaces whatever has that absolute name, a link too. Raises OSError."""
    folder = os.fspath(path).rpartition("/")[0]
    partial = f"{folder}/.{os.urandom(16).hex()}.partial"
    try:
        try:
            _write(partial, content)
        except FileNotFoundError:  # on opening, so none of the content is used up
            os.makedirs(folder, exist_ok=True)
            _write(partial, content)
        os.replace(partial, path)
    except BaseException:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(partial)
        raise


def _write(path: str | Path, content: str | bytes | Iterable[str]) -> None:
    if isinstance(content, bytes):
        with open(path, "wb") as binary:
            binary.write(content)
        return
    with open(path, "w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines([content] if isinstance(content, str) else content)


def cache_home() -> Path:
    """The folder of installed compilers and of cached builds and results."""
    if chosen := os.environ.get("AVRLEAK_CACHE"):
        return Path(chosen).absolute()
    if chosen := os.environ.get("XDG_CACHE_HOME"):
        return Path(chosen, "avrleak")
    try:
        return Path.home() / ".cache" / "avrleak"
    except RuntimeError:  # a user without a home, as in some containers
        return Path(os.devnull, "avrleak")  # nothing is found there, and nothing can be written
