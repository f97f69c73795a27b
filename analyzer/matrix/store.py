"""The cache's folders, and keeping them within their size."""

import contextlib
import fcntl
import glob
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from ..errors import AvrleakError
from ..files import cache_home
from ..store import BLOCK_BYTES, TALLY, Store, blocks

DEFAULT_MEGABYTES = 2000

_UNUSED_SECONDS = 14 * 24 * 3600
_COUNTED = "counted"  # marks a cache whose tallies include what it held before it had any
_KEPT_SHARE = 0.8  # of the limit, so that the next run need not trim again


def builds_folder() -> Path:
    return cache_home() / "builds"


def results_folder() -> Path:
    return cache_home() / "results"


def size_limit() -> int:
    """In bytes."""
    text = os.environ.get("AVRLEAK_CACHE_MB", "").strip() or str(DEFAULT_MEGABYTES)
    if not (text.isascii() and text.isdigit() and len(text) < 13):
        raise AvrleakError(f"AVRLEAK_CACHE_MB={text}: expected a whole number of megabytes")
    return int(text) * 1_000_000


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


@contextlib.contextmanager
def in_use() -> Iterator[None]:
    """The last run to leave trims the cache, so that no run loses a file that it is using."""
    limit = size_limit()
    with contextlib.ExitStack() as stack:
        lock = None
        with contextlib.suppress(OSError):  # some network disks have no locks
            lock = os.open(builds_folder(), os.O_RDONLY)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_SH)
        with contextlib.suppress(OSError):
            if not any(map(os.listdir, _stores())):
                (builds_folder() / _COUNTED).touch()
        try:
            yield
        finally:
            if _may_exceed(limit) and (lock is None or _is_alone(lock)):
                _trim(limit)


def _is_alone(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


def _stores() -> list[Path]:
    names = glob.glob("*/", root_dir=results_folder())
    return [builds_folder(), *(results_folder() / name for name in names)]


def _may_exceed(limit: int) -> bool:
    try:
        tallied = sum((folder / TALLY).stat().st_size for folder in _stores())
        return tallied * BLOCK_BYTES > limit or not (builds_folder() / _COUNTED).exists()
    except OSError:
        return True


def _trim(limit: int) -> None:
    """Deletes what has gone unread for longest, and sets the tallies right."""
    sizes = dict.fromkeys(_stores(), 0)
    files = sorted(
        (max(status.st_atime, status.st_mtime), blocks(status.st_size), path, folder)
        for folder in sizes
        for path, status in _files_below(folder)
        if path.parent != folder
    )
    total = sum(size for _, size, _, _ in files) * BLOCK_BYTES
    target = limit * _KEPT_SHARE if total > limit else limit
    for _, size, path, folder in files:
        if total <= target:
            sizes[folder] += size
            continue
        total -= size * BLOCK_BYTES
        with contextlib.suppress(OSError):
            path.unlink()
            path.parent.rmdir()  # if that was its last file
    for folder, size in sizes.items():
        with contextlib.suppress(OSError), open(folder / TALLY, "wb") as tally:
            tally.truncate(size)
    with contextlib.suppress(OSError):
        (builds_folder() / _COUNTED).touch()


def is_writable(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)


def _files_below(folder: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with contextlib.suppress(OSError):  # another run may be renaming it
                yield path, path.lstat()


def size_of(folder: Path) -> int:
    return sum(status.st_size for _, status in _files_below(folder))


def clear() -> None:
    """Deletes builds and results. Installed compilers stay."""
    for folder in (builds_folder(), results_folder()):
        try:
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise AvrleakError(f"{folder}: cannot delete: {error.strerror or error}") from None
