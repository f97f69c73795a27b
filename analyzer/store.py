"""Entries and blobs on disk, shared by concurrent processes. Losing one only costs time.

Both are renamed into place, so writing needs no lock.
"""

import contextlib
import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .errors import AvrleakError
from .files import rename_into_place, write_atomically

BLOCK_BYTES = 4096
TALLY = "tally"  # a file with a byte for each block written, so that a store's size costs one stat

_SEAL_BYTES = hashlib.sha256().digest_size
_WORTH_COMPRESSING = 16 * BLOCK_BYTES

_Frozen = TypeVar("_Frozen")

_spares: "dict[str, tempfile.TemporaryDirectory[str]]" = {}


def digest(*parts: object) -> str:
    """Of plain values and dataclasses. Not of sets, whose order differs between processes."""
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        whole.update(len(data).to_bytes(8, "little"))
        whole.update(data)
    return whole.hexdigest()


def often_digested(kind: type[_Frozen]) -> type[_Frozen]:
    """For a frozen dataclass that is in the keys of many cells: each makes its `repr` once."""
    describe: Callable[[Any], str] = kind.__repr__

    def described(record: object) -> str:
        if "_repr" not in (attributes := vars(record)):
            attributes["_repr"] = describe(record)
        return str(attributes["_repr"])

    kind.__repr__ = described  # type: ignore[method-assign]
    return kind


def blob_name(content: bytes, suffix: str) -> str:
    return hashlib.sha256(content).hexdigest() + suffix


def blocks(size: int) -> int:
    return max(1, -(-size // BLOCK_BYTES))


class Store:
    """What the folder does not take, as on a full disk, is kept until this process ends."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._root = os.path.abspath(folder)

    def get(self, key: str) -> bytes | None:
        for root in self._roots():
            entry = _content(f"{root}/entries/{key[0]}/{key}") or b""
            packed = memoryview(entry)[_SEAL_BYTES:]
            if entry and entry.startswith(_seal(key, packed)):
                return zlib.decompress(packed[1:]) if packed[0] else bytes(packed[1:])
        return None

    def put(self, key: str, content: bytes) -> bool:
        """Whether the folder took it, so that other processes find it."""
        is_large = len(content) > _WORTH_COMPRESSING
        packed = bytes([is_large]) + (zlib.compress(content, 1) if is_large else content)
        name = f"entries/{key[0]}/{key}"
        try:
            return self._write(name, _seal(key, packed) + packed) == f"{self._root}/{name}"
        except AvrleakError:
            return False

    def add_blob(self, content: bytes, suffix: str) -> str:
        """The path of a file with this content, for a tool to read. Its name is its SHA-256."""
        name = _blob_place(blob_name(content, suffix))
        for root in self._roots():
            if _content(path := f"{root}/{name}") == content:
                return path
        return self._write(name, content)

    def find_blob(self, name: str) -> tuple[str, bytes] | None:
        """Its path and its content, unless it is absent or damaged."""
        for root in self._roots():
            content = _content(path := f"{root}/{_blob_place(name)}")
            if content is not None and name.startswith(hashlib.sha256(content).hexdigest()):
                return path, content
        return None

    def _roots(self) -> tuple[str, ...]:
        spare = _spares.get(self._root)
        return (self._root, spare.name) if spare else (self._root,)

    def _write(self, name: str, content: bytes) -> str:
        path = f"{self._root}/{name}"
        try:
            rename_into_place(path, content)
        except OSError:
            if self._root not in _spares:
                _spares[self._root] = temporary_folder()
            path = f"{_spares[self._root].name}/{name}"
            write_atomically(Path(path), content)
        else:
            with contextlib.suppress(OSError), open(f"{self._root}/{TALLY}", "ab", 0) as tally:
                tally.write(bytes(blocks(len(content))))
        return path


def _blob_place(name: str) -> str:
    return f"blobs/{name[0]}/{name}"


def _content(path: str) -> bytes | None:
    try:
        with open(path, "rb", 0) as file:
            return file.readall()
    except OSError:
        return None


def _seal(key: str, packed: bytes | memoryview) -> bytes:
    whole = hashlib.sha256(key.encode())
    whole.update(packed)
    return whole.digest()


def temporary_folder() -> "tempfile.TemporaryDirectory[str]":
    try:
        return tempfile.TemporaryDirectory(prefix="avrleak-", ignore_cleanup_errors=True)
    except OSError as error:
        raise AvrleakError(
            f"cannot make a temporary folder: {error.strerror}; set TMPDIR to one with room"
        ) from None
