"""What a step of a build depended on: the files that it read, and those that it did not find.

A relative path stays relative, so that from another working folder it means another file.
"""

import glob
import hashlib
import json
import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress, starmap
from typing import Self

from ..store import digest

# A file changed within a tick of the file system's clock can change again under the same stamp.
_SETTLED_NS = 2_000_000_000
_MAX_TREE_ENTRIES = 2000
_PIECE_BYTES = 1 << 16

_contents: dict[str, tuple[str, str]] = {}
_listings: dict[str, tuple[str, frozenset[str]]] = {}


def stamp(path: str) -> str:
    """A fingerprint that reads no content, for compilers and their libraries."""
    status = _status(path)
    return _stamp_of(status) if status else "stat:absent"


def fingerprint(path: str) -> str:
    """Of a file's content."""
    status = _status(path)
    if status is None or not stat.S_ISREG(status.st_mode):
        return "no file" if status else "absent"
    if known := _known_fingerprint(path, status):
        return known
    try:
        with open(path, "rb", 0) as file:
            whole = hashlib.sha256()
            while piece := file.read(_PIECE_BYTES):
                whole.update(piece)
    except OSError:
        return "unreadable"
    if _is_settled(status, time.time_ns()):
        _contents[path] = (_stamp_of(status), whole.hexdigest())
    return whole.hexdigest()


def _known_fingerprint(path: str, status: os.stat_result | None) -> str | None:
    known = _contents.get(path)
    return known[1] if known and status and known[0] == _stamp_of(status) else None


def _tree(prefix: str) -> dict[str, os.stat_result] | None:
    """The files whose paths start with `prefix`; None if they are too many to watch."""
    files, paths = {}, sorted(glob.glob(f"{glob.escape(prefix)}*"))
    for path in paths:
        if len(paths) > _MAX_TREE_ENTRIES:
            return None
        if (status := _status(path)) and stat.S_ISDIR(status.st_mode):
            paths += sorted(glob.glob(f"{glob.escape(path)}/*"))
        elif status:
            files[path] = status
    return files


def _tree_stamp(files: dict[str, os.stat_result] | None) -> str:
    return digest(files and {path: _stamp_of(status) for path, status in files.items()})


def _listing(folder: str) -> frozenset[str] | None:
    """In lower case, which some disks ignore. None if the folder may hold any name."""
    status = _status(folder)
    if status is None or not stat.S_ISDIR(status.st_mode):
        return frozenset()
    known = _listings.get(folder)
    if known is None or known[0] != _stamp_of(status):
        try:
            listed = [*os.listdir(folder), ".", ".."]
        except OSError:
            return None
        known = _stamp_of(status), frozenset(name.lower() for name in listed)
        if _is_settled(status, time.time_ns()):
            _listings[folder] = known
    return known[1]


def _likely(names: Collection[str], listing: frozenset[str] | None) -> Iterable[str]:
    """The folder's listing spares a system call for each name that is not there."""
    if listing is None:
        return names
    return compress(names, map(listing.__contains__, map(str.lower, names)))


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except (OSError, ValueError):
        return None


def _stamp_of(status: os.stat_result) -> str:
    return f"stat:{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _is_settled(status: os.stat_result, now_ns: int) -> bool:
    return now_ns - status.st_ctime_ns > _SETTLED_NS


@dataclass(frozen=True)
class Inputs:
    """A trail is what one step saw, as JSON. Many steps leave the same one."""

    trails: tuple[bytes, ...] = ()
    complete: bool = True  # False if a step may have depended on more, so it is never reused

    @classmethod
    def joined(cls, parts: Iterable["Inputs"]) -> Self:
        """Trails that saw one file in two states never hold at the same moment."""
        listed = list(parts)
        trails = dict.fromkeys(trail for part in listed for trail in part.trails)
        return cls(tuple(trails), all(part.complete for part in listed))


class Moment:
    """The files as they are now. It looks at each one once, however many steps ask."""

    def __init__(self) -> None:
        self.stamp: Callable[[str], str] = cache(stamp)
        self.confirmed: dict[str, bytes] = {}  # the trails that hold, by their names in a store
        self._fingerprint = cache(fingerprint)
        self._listing = cache(_listing)
        self._unchanged: set[tuple[str, str]] = set()
        self._lacking: set[tuple[str, str]] = set()

    def holds(self, trail: bytes) -> bool:
        """Whether the step would see the same again."""
        files, absent, trees = json.loads(trail)
        return (
            all(starmap(self._is_unchanged, files.items() - self._unchanged))
            and all(starmap(self._lacks, absent.items() - self._lacking))
            and all(_tree_stamp(_tree(prefix)) == seen for prefix, seen in trees.items())
        )

    def _is_unchanged(self, path: str, seen: str) -> bool:
        if seen != (self.stamp if seen.startswith("stat:") else self._fingerprint)(path):
            return False
        self._unchanged.add((path, seen))
        return True

    def _lacks(self, folder: str, names: str) -> bool:
        likely = _likely(names.split("/"), self._listing(folder))
        if any(os.path.exists(os.path.join(folder, name)) for name in likely):
            return False
        self._lacking.add((folder, names))
        return True


class Recorder:
    """Made before a step starts, and told afterwards what the step did."""

    def __init__(self) -> None:
        self._started_ns = time.time_ns()
        self._files: dict[str, str] = {}  # path to fingerprint or stamp
        self._absent: dict[str, set[str]] = defaultdict(set)  # folder to names that it lacked
        self._trees: dict[str, str] = {}  # the start of paths to their stamps
        self._complete = True
        self._listing = cache(_listing)

    def read(self, path: str) -> None:
        status = _status(path)
        if (known := _known_fingerprint(path, status)) is None:
            known = fingerprint(path)
            status = _status(path)
        self._files[path] = known
        if status is None or (
            stat.S_ISREG(status.st_mode) and status.st_ctime_ns > self._started_ns
        ):
            self.give_up()  # it changed while the step ran

    def read_library(self, path: str) -> None:
        """Libraries are large and seldom change, so their stamp stands for their content."""
        status = _status(path)
        if status and _is_settled(status, self._started_ns):
            self._files[path] = _stamp_of(status)
        else:
            self.read(path)

    def read_tree(self, prefix: str) -> None:
        files = _tree(prefix)
        self._trees[prefix] = _tree_stamp(files)
        if files is None:
            self.give_up()
        for path, status in (files or {}).items():
            if not _is_settled(status, self._started_ns):
                self.read(path)

    def missed(self, path: str) -> None:
        folder, name = os.path.split(path)
        self._absent[folder or "."].add(name)

    def searched(self, folders: Sequence[str], names: Iterable[str]) -> None:
        """Each name, which may lead through subfolders, may have been tried in each folder."""
        below: dict[str, list[str]] = defaultdict(list)
        for name in names:
            first, _, rest = name.lstrip("/").partition("/")
            below[first].append(rest)
        for folder in folders if below else ():
            present = []
            for first in _likely(below, self._listing(folder)):
                path = os.path.join(folder, first)
                is_read = self._files.get(path, "absent") != "absent"
                if not is_read and not os.path.exists(path):
                    continue
                present.append(first)
                if "" in below[first]:
                    if not is_read:
                        self.read(path)
                    if first.endswith(".gch") and os.path.isdir(path):
                        self.give_up()  # gcc tries every precompiled header in such a folder
                if any(below[first]):
                    self.searched([path], filter(None, below[first]))
            self._absent[folder].update(below.keys() - present)

    def give_up(self) -> None:
        self._complete = False

    def inputs(self) -> Inputs:
        absent = {path: "/".join(sorted(names)) for path, names in self._absent.items() if names}
        trail = json.dumps((self._files, absent, self._trees), sort_keys=True)
        return Inputs((trail.encode(),), self._complete)
