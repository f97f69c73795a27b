import errno
import os
from pathlib import Path

import pytest

from avrleak import AvrleakError, files, verify
from avrleak.matrix import store
from avrleak.store import Store, digest


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AVRLEAK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("AVRLEAK_CACHE_MB", "1")
    assert store.is_writable(store.builds_folder())


def add_blobs(count):
    """Of 100 kB each, the least recently read first."""
    paths = [Store(store.builds_folder()).add_blob(os.urandom(100_000), ".o") for _ in range(count)]
    for age, path in enumerate(paths):
        os.utime(path, (1000 + age, 1))
    return paths


def test_what_went_unread_longest_goes_and_compilers_stay(tmp_path):
    compiler = tmp_path / "cache" / "compilers" / "big"
    compiler.parent.mkdir()
    compiler.write_bytes(bytes(2_000_000))
    for _ in range(2):
        with store.in_use():
            paths = add_blobs(20)
            results = store.open_results("analyzer")
            results.put(digest("new"), b"proven")
        kept = list(map(os.path.exists, paths))
        assert kept == sorted(kept) and kept[-1]
        assert store.size_of(store.builds_folder()) < 1_000_000
        assert results.get(digest("new")) == b"proven" and compiler.exists()


def test_no_run_loses_a_file_to_another():
    with store.in_use():
        paths = add_blobs(20)
        with store.in_use():
            pass
        assert all(map(os.path.exists, paths))
    assert not all(map(os.path.exists, paths))


def test_files_from_before_the_tally_count():
    (store.builds_folder() / "blobs").mkdir()
    (store.builds_folder() / "blobs" / "old").write_bytes(bytes(2_000_000))
    with store.in_use():
        add_blobs(1)
    assert store.size_of(store.builds_folder()) < 1_000_000


def test_a_cache_within_its_size_is_not_walked(monkeypatch):
    monkeypatch.setattr(os, "walk", None)
    for _ in ("new", "used"):
        with store.in_use():
            assert os.path.exists(*add_blobs(1))


def test_a_size_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("AVRLEAK_CACHE_MB", "2G")
    with pytest.raises(AvrleakError, match="AVRLEAK_CACHE_MB=2G"):
        verify(calls="int abs(secret int x)", jobs=1)


def test_a_full_disk_costs_no_cell(tmp_path, monkeypatch):
    write, refused = files._write, tmp_path / "refused"

    def write_unless_cached(path, data):
        if Path(path).is_relative_to(tmp_path / "cache"):
            refused.touch()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    monkeypatch.setattr(files, "_write", write_unless_cached)
    Path("a.c").write_text("static char f(char x) { return ~x; } char g(char x) { return 1 << x; }")
    report = verify("a.c", calls=["char f(secret char x)", "char g(secret char x)"], jobs=1)
    assert [result.verdict for result in report.results] == ["proven", "leak"]
    assert refused.exists()
