"""A content-addressed cache of objects and linked images, shared by concurrent processes.

A blob is named by its SHA-256. An entry maps the key of a step (its command) to a blob, and lists
the fingerprint of every file that the step read. Both are renamed into place, so no lock is needed.
"""

import hashlib
import json
import os
import stat
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from ..files import write_atomically
from .model import BuildError

_FORMAT = 1
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inc")

# A file changed within a tick of the file system's clock can change again under the same stamp.
_SETTLED_NS = 2_000_000_000

_digests: dict[str, tuple[str, str]] = {}


def stamp(path: str) -> str:
    """A fingerprint that reads no content, for compilers and their libraries."""
    try:
        return _stamp_of(os.stat(path))
    except OSError:
        return "stat:absent"


def _stamp_of(status: os.stat_result) -> str:
    return f"stat:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def digest(path: str) -> str:
    """Of a file's content, or of the names of a folder's headers: a new one can hide another."""
    try:
        status = os.stat(path)
        now = _stamp_of(status)
        if (known := _digests.get(path)) and known[0] == now:
            return known[1]
        if stat.S_ISDIR(status.st_mode):
            headers = sorted(name for name in os.listdir(path) if name.endswith(_HEADER_SUFFIXES))
            value = key_of(headers)
        elif stat.S_ISREG(status.st_mode):
            with open(path, "rb") as file:
                value = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            return "special"
    except OSError:
        return "absent"
    if time.time_ns() - status.st_ctime_ns > _SETTLED_NS:
        _digests[path] = (now, value)
    return value


def key_of(*parts: object) -> str:
    return hashlib.sha256(ascii((_FORMAT, parts)).encode()).hexdigest()


def fingerprints(paths: Iterable[str], started_ns: int) -> dict[str, str]:
    """A file that changed while the step ran gets a fingerprint that never matches."""
    return {path: _fingerprint(path, started_ns) for path in paths}


def _fingerprint(path: str, started_ns: int) -> str:
    value = digest(path)
    try:
        status = os.stat(path)
    except OSError:
        return value
    changed = stat.S_ISREG(status.st_mode) and status.st_ctime_ns > started_ns
    return "unstable" if changed else value


@dataclass(frozen=True)
class Product:
    """What a step made, and from what."""

    blob: str  # the name of the file: its digest and a suffix
    inputs: dict[str, str]  # path to fingerprint
    commands: list[str]
    too_large: dict[str, int] | None = None  # kind of memory to bytes needed, in place of an image


class Store:
    def __init__(self, root: Path) -> None:
        self._root = os.path.abspath(root)

    def path(self, blob: str) -> str:
        return f"{self._root}/blobs/{blob[:2]}/{blob}"

    def add(self, content: bytes, suffix: str) -> str:
        name = hashlib.sha256(content).hexdigest()
        if digest(self.path(name + suffix)) != name:
            write_atomically(Path(self.path(name + suffix)), content)
        return name + suffix

    def add_text(self, text: str, suffix: str) -> str:
        """Returns the file's path."""
        return self.path(self.add(text.encode(), suffix))

    def find(self, key: str) -> Product | None:
        """None if the entry is absent, stale or damaged."""
        try:
            with open(self._entry(key), "rb") as file:
                checksum, _, text = file.read().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(key, text):
            return None
        product = Product(**json.loads(text))
        for path, expected in product.inputs.items():
            if (stamp if expected.startswith("stat:") else digest)(path) != expected:
                return None
        intact = digest(self.path(product.blob)) == product.blob.partition(".")[0]
        return product if intact else None

    def remember(self, key: str, product: Product) -> None:
        text = json.dumps(asdict(product)).encode()
        write_atomically(Path(self._entry(key)), _checksum(key, text) + b"\n" + text)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        try:
            folder = tempfile.TemporaryDirectory(prefix="avrleak-")
        except OSError as error:
            raise BuildError(f"cannot make a temporary folder: {error.strerror}") from None
        with folder:
            yield Path(folder.name)

    def _entry(self, key: str) -> str:
        return f"{self._root}/entries/{key[:2]}/{key}"


def _checksum(key: str, text: bytes) -> bytes:
    return hashlib.sha256(key.encode() + text).hexdigest().encode()
