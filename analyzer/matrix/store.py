"""Content-addressed entries on disk. A missing, damaged or unwritable entry only costs time."""

import contextlib
import hashlib
import os
import shutil
import time
import zlib
from dataclasses import dataclass
from pathlib import Path

from ..errors import AvrleakError
from ..files import cache_home, write_atomically

_UNUSED_SECONDS = 14 * 24 * 3600
_SEAL_BYTES = hashlib.sha256().digest_size


def builds_folder() -> Path:
    return cache_home() / "builds"


def results_folder() -> Path:
    return cache_home() / "results"


def digest(*parts: object) -> str:
    """Of plain values and dataclasses. Not of sets, whose order differs between processes."""
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        whole.update(len(data).to_bytes(8, "little") + data)
    return whole.hexdigest()


@dataclass(frozen=True)
class Store:
    folder: Path

    def get(self, key: str) -> bytes | None:
        try:
            entry = self._path(key).read_bytes()
        except OSError:
            return None
        seal, packed = entry[:_SEAL_BYTES], entry[_SEAL_BYTES:]
        return zlib.decompress(packed) if seal == _seal(key, packed) else None

    def put(self, key: str, content: bytes) -> None:
        packed = zlib.compress(content, 1)
        with contextlib.suppress(AvrleakError):
            write_atomically(self._path(key), _seal(key, packed) + packed)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key[2:]


def _seal(key: str, packed: bytes) -> bytes:
    return hashlib.sha256(key.encode() + packed).digest()


def open_results(fingerprint: str) -> Store:
    """The results of this analyzer. Those of analyzers that have not run for a while go."""
    folder = results_folder() / fingerprint[:16]
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        os.utime(folder)
        for other in results_folder().iterdir():
            if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
    return Store(folder)


def is_writable(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # another run may be renaming it
                total += Path(parent, name).lstat().st_size
    return total


def clear() -> None:
    """Deletes builds and results. Installed compilers stay."""
    for folder in (builds_folder(), results_folder()):
        try:
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise AvrleakError(f"{folder}: cannot delete: {error.strerror or error}") from None
