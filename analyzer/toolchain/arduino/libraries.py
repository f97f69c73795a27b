"""Arduino libraries, and which one an `#include` means."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...spec.model import HEADER_SUFFIXES, Code
from ...spec.sketches import entries, sources_in
from .boards import Board
from .installs import bundled_library_folders, users_library_folders
from .properties import Properties, read_properties

_DESCRIPTIONS = ("library.properties", "library.json")


@dataclass(frozen=True)
class Library:
    folder: Path
    root: Path  # of its headers: `src`, or in the older layout the folder itself
    headers: tuple[str, ...]
    is_named: bool  # by the user, and not merely installed
    properties: Properties

    @property
    def include(self) -> list[Path]:
        """Beyond `root`, for its own sources alone."""
        utility = self.folder / "utility"
        return [utility] if self.root == self.folder and utility.is_dir() else []

    @property
    def is_archived(self) -> bool:
        """So that only the objects that the sketch uses are linked."""
        return self.properties.get("dot_a_linkage") == "true"

    def sources(self) -> list[Path]:
        if self.root != self.folder:
            return sources_in(self.root, at_any_depth=True)
        return [path for folder in (self.root, *self.include) for path in sources_in(folder)]

    def precompiled(self, mcu: str) -> list[Path]:
        is_meant = self.properties.get("precompiled") in ("true", "full")
        return [path for path in entries(self.root / mcu) if is_meant and path.suffix == ".a"]


def library_folders(code: Code, board: Board) -> list[Path]:
    """Each is a library or holds some. Of two that fit equally, the earlier one is taken."""
    own = [sketch.parent for sketch in code.main_tabs]
    own = own or [source.path.parent for source in code.sources]
    cores = [platform.folder / "libraries" for platform in (board.platform, board.core_platform)]
    folders = (
        *code.libraries,
        *(near for folder in dict.fromkeys(own) for near in _of_the_project(folder)),
        *users_library_folders(),
        *cores,
        *bundled_library_folders(),
    )
    return list(dict.fromkeys(folders))


def find_libraries(code: Code, board: Board) -> list[Library]:
    found = []
    for place in library_folders(code, board):
        is_named = place in code.libraries
        is_one = _is_described(place) or (is_named and _headers(place))
        for folder in [place] if is_one else entries(place):
            root = folder / "src" if _headers(folder / "src") else folder
            if headers := _headers(root):
                properties = read_properties(folder / "library.properties")
                found.append(Library(folder, root, headers, is_named, properties))
    return found


def library_for(header: str, libraries: Sequence[Library], architecture: str) -> Library | None:
    """By Arduino's priorities: the user's choice, the architecture, the name, then the place."""
    stem = _letters(Path(header).stem)

    def rank(library: Library) -> tuple[bool, ...]:
        listed = library.properties.get("architectures", "*").replace(" ", "").split(",")
        names = [_letters(library.folder.name), _letters(library.properties.get("name", ""))]
        return (
            library.is_named,
            "*" in listed or architecture in listed,
            stem in names,
            f"{stem}master" in names or f"{stem}main" in names,
            names[0].startswith(stem),
            stem in names[0],
        )

    return max((one for one in libraries if header in one.headers), key=rank, default=None)


def _of_the_project(folder: Path) -> Iterator[Path]:
    """A sketch may lie in a sketchbook, in a PlatformIO project, or among a library's examples."""
    yield folder / "libraries"
    yield folder.parent / "libraries"
    for parent in (folder, *folder.parents):
        if os.path.isfile(parent / "platformio.ini"):
            yield parent / "lib"
            yield from entries(parent / ".pio" / "libdeps")
        if parent.name == "examples" and _is_described(parent.parent):
            yield parent.parent


def _is_described(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in _DESCRIPTIONS)


def _headers(folder: Path) -> tuple[str, ...]:
    return tuple(path.name for path in entries(folder) if path.suffix.lower() in HEADER_SUFFIXES)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
