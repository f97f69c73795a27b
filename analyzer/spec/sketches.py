"""Which files make up an Arduino sketch. The main tab stands for all of them."""

import os
import re
from pathlib import Path

from ..errors import AvrleakError
from ..files import read_bytes
from .model import SKETCH_SUFFIXES, SOURCE_SUFFIXES, Code

_ENTRY = re.compile(rb"\bvoid\s+setup\s*\(\s*(void\s*)?\)[^;{]*\{|\bint\s+main\s*\(")


def is_tab(path: Path) -> bool:
    return path.suffix.lower() in SKETCH_SUFFIXES


def is_for_arduino(code: Code) -> bool:
    return bool(code.board or code.main_tabs)


def main_tab(folder: Path) -> Path | None:
    """The one with the folder's name, as the IDE wants, or else the only one with a `setup`.

    None if the folder is no sketch: it has no tabs, or those of several sketches.
    """
    tabs = [path for path in _files(folder) if is_tab(path)]
    named = [tab for tab in tabs if tab.stem.lower() == folder.name.lower()]
    found = named[:1] or [tab for tab in tabs if len(tabs) == 1 or _ENTRY.search(read_bytes(tab))]
    return found[0] if len(found) == 1 else None


def sketch_of(tab: Path) -> Path:
    """Among several sketches in one folder, each file is one."""
    return main_tab(tab.parent) or tab


def tabs_of(sketch: Path) -> list[Path]:
    """In the order in which Arduino joins them."""
    if main_tab(sketch.parent) != sketch:
        return [sketch]
    return [sketch, *(path for path in _files(sketch.parent) if is_tab(path) and path != sketch)]


def sources_beside(sketch: Path) -> list[Path]:
    """C, C++ and assembly in the sketch's folder, and at any depth in its `src`."""
    if main_tab(sketch.parent) != sketch:
        return []
    return [*sources_in(sketch.parent), *sources_in(sketch.parent / "src", at_any_depth=True)]


def sources_in(folder: Path, at_any_depth: bool = False) -> list[Path]:
    found = [path for path in _files(folder) if path.suffix.lower() in SOURCE_SUFFIXES]
    for path in entries(folder) if at_any_depth else ():
        if os.path.isdir(path) and not os.path.islink(path):
            found += sources_in(path, at_any_depth)
    return found


def entries(folder: Path) -> list[Path]:
    """Sorted, without the hidden ones; nothing if there is no such folder."""
    try:
        return [folder / name for name in sorted(os.listdir(folder)) if not name.startswith(".")]
    except OSError:
        return []


def require_one_sketch(code: Code) -> None:
    if len(sketches := code.main_tabs) > 1:
        raise AvrleakError(f"{sketches[0]} and {sketches[1]} are two sketches; check one at a time")


def _files(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if os.path.isfile(path)]
