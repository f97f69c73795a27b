"""From a sketch, or other sources with a board, to the plain sources of one cell."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ...spec.model import Code, Source
from ...spec.sketches import is_tab, sources_beside, sources_in, tabs_of
from ...store import Store
from ..archives import archive_of
from ..flags import Language, language_of, uses_lto
from ..inputs import Inputs, Recorder
from ..model import BuildError, BuildRequest, WrittenSource
from ..objects import make_unit, preprocessed
from ..symbols import read_symbols
from .boards import find_board
from .libraries import Library, find_libraries, library_for
from .recipes import Recipes
from .sketch import Sketch

_MISSING_HEADER = re.compile(r"error: (?:(\S+): No such file|'(.+)' file not found)")
_SHARED_FLAG = re.compile(r"-([DUI]|f(no-)?(short-enums|pack-struct|(un)?signed-char))")
# The first object's constructor runs last, which is where the core's main would make these calls.
# Interrupts are not modelled, and with them off the core waits for none.
_START = """\
#include <avr/interrupt.h>
void init(void);
void initVariant(void);
__attribute__((constructor)) static void before_setup(void) { init(); initVariant(); cli(); }
"""


@dataclass(frozen=True)
class Expansion:
    code: Code
    inputs: Inputs  # beyond those of the sources' compiles
    warning: str


class Arduino:
    """What is installed and what the sketch's folder holds, which its `state` describes."""

    def __init__(self, request: BuildRequest, store: Store) -> None:
        self._request, self._store = request, store
        self._board = board = find_board(request.code.board, request.mcu)
        self._recipes = Recipes(board, request.compiler)
        self._installed = find_libraries(request.code, board)
        self._tabs = [tab for sketch in request.code.main_tabs for tab in tabs_of(sketch)]
        self._own = self._own_sources()
        self._core = sources_in(board.core, at_any_depth=True)
        self._variant = sources_in(board.variant, at_any_depth=True) if board.variant else []
        self._used: list[Library] = []

    @property
    def state(self) -> object:
        return self._board, self._installed, self._tabs, self._own, self._core, self._variant

    def expand(self) -> Expansion:
        recorder = Recorder()
        sketch = [self._sketch(recorder)] if self._tabs else []
        for source in self._own:
            self._find_libraries_of(source)
        for library in self._used:  # it grows
            recorder.read_tree(f"{library.root}/")
            for source in self._sources_of(library):
                self._find_libraries_of(source)

        own = self._with_libraries([*sketch, *self._own])
        sources = [*self._start(own), *own]
        for library in self._used:
            members = self._with_libraries(self._sources_of(library))
            is_archived = library.is_archived and members
            sources += [self._archive(library.folder.name, members)] if is_archived else members
            sources += map(Source, library.precompiled(self._request.mcu))
        sources += map(self._on_the_core, map(self._recipes.source, self._variant))
        sources.append(self._core_archive())
        code = replace(self._request.code, sources=tuple(sources), board="", libraries=())
        return Expansion(code, recorder.inputs(), self._warning())

    def own_code(self) -> Code:
        """The user's own sources, as they compile."""
        sketch = [self._sketch(Recorder())] if self._tabs else []
        for source in self._own:
            self._find_libraries_of(source)
        sources = tuple(self._with_libraries([*sketch, *self._own]))
        return replace(self._request.code, sources=sources, board="", libraries=())

    def inline_functions(self) -> list[str]:
        """The symbols of those that the core's headers define, and any source may hold."""
        flags = (*self._recipes.flags(Language.CXX), "-fkeep-inline-functions")
        source = WrittenSource(Path("avrleak-inline.cpp"), flags, text="#include <Arduino.h>\n")
        unit = make_unit(_with_its_gcc(self._request), self._on_the_core(source), self._store)
        return list(read_symbols(self._request, [unit.path])[0].kinds)

    def _own_sources(self) -> list[Source]:
        code = self._request.code
        beside = {path: Source(path) for s in code.main_tabs for path in sources_beside(s)}
        given = {source.path: source for source in code.sources if not is_tab(source.path)}
        return [
            replace(source, flags=(*self._recipes.source(source.path).flags, *source.flags))
            for source in (beside | given).values()
        ]

    def _sketch(self, recorder: Recorder) -> Source:
        sketch = Sketch(self._tabs)
        for tab in self._tabs:
            recorder.read(str(tab))
        flags = (*self._recipes.flags(Language.CXX), "-xc++", "-iquote", str(self._tabs[0].parent))
        return sketch.source(flags, self._preprocessed(sketch.source(flags)))

    def _sources_of(self, library: Library) -> list[Source]:
        if library.properties.get("precompiled") == "full" and library.precompiled(self._board.mcu):
            return []
        own = {source.path for source in self._own}
        sources = (self._recipes.source(path) for path in library.sources() if path not in own)
        return [_searching(source, library.include) for source in sources]

    def _find_libraries_of(self, source: Source) -> None:
        if language_of(source, self._request.code.cflags) not in (None, Language.ASSEMBLY):
            try:
                self._preprocessed(source)
            except BuildError:
                return  # its compile says the same, if the call needs it

    def _preprocessed(self, source: Source) -> str:
        """As Arduino does: each header that is not found brings its library in."""
        while True:
            try:
                return preprocessed(self._request, self._with_libraries([source])[0], self._store)
            except BuildError as error:
                if not (missing := _MISSING_HEADER.search(str(error))):
                    raise
                header, unused = missing[1] or missing[2], self._unused()
                library = library_for(header, unused, self._board.platform.architecture)
                if library is None:
                    raise BuildError(
                        f"{error}\nNo installed library has {header}. Give its folder with "
                        f"--libraries, or try `arduino-cli lib search {Path(header).stem}`",
                        commands=error.commands,
                    ) from None
                self._used.append(library)

    def _unused(self) -> list[Library]:
        return [library for library in self._installed if library not in self._used]

    def _on_the_core(self, source: Source) -> Source:
        return _searching(source, filter(None, (self._board.core, self._board.variant)))

    def _with_libraries(self, sources: Iterable[Source]) -> list[Source]:
        roots = [library.root for library in self._used]
        return [_searching(self._on_the_core(source), roots) for source in sources]

    def _archive(self, name: str, members: Iterable[Source]) -> Source:
        return archive_of(self._request, f"{name}.a", members, self._store)

    def _core_archive(self) -> Source:
        """clang cannot compile all of it, so it borrows this too from its avr-gcc."""
        request = _with_its_gcc(self._request)
        recipes = Recipes(self._board, request.compiler)
        members = (self._on_the_core(recipes.source(path)) for path in self._core)
        return archive_of(request, "core.a", members, self._store)

    def _start(self, own: list[Source]) -> list[Source]:
        """Nothing if the core's `main` is the call, or the sketch has one of its own."""
        if "main" in self._request.needs.keep or any(map(self._defines_main, own)):
            return []
        return [WrittenSource(Path("avrleak-start.c"), ("-g0",), text=_START)]

    def _defines_main(self, source: Source) -> bool:
        try:
            unit = make_unit(self._request, source, self._store)
        except BuildError:
            return False
        return "main" in read_symbols(self._request, [unit.path])[0].exported

    def _warning(self) -> str:
        board, given = self._board, self._request.code.cflags
        core = f"{board.platform.vendor}:{board.platform.architecture}"
        built = f"built for the board {board.id} with {core} {board.properties['version']}".strip()
        if self._used:
            built += f" and {', '.join(library.folder.name for library in self._used)}"
        if self._request.compiler.family == "clang":
            built += f" (the core by {self._request.compiler.libgcc.partition(' ')[0]})"
        if uses_lto(given):
            built += ", where under -flto no serial input arrives and no time passes"
        lacking = [flag for flag in self._recipes.left_out if flag not in given]
        how = f"without Arduino's {' '.join(lacking)}" if lacking else "not by Arduino's builder"
        return f"{built}, but {how}; check its ELF too, which is what you ship"


def _with_its_gcc(request: BuildRequest) -> BuildRequest:
    """Of the user's flags for clang it gets those on which two objects must agree."""
    clang, code = request.compiler, request.code
    if clang.family == "gcc":
        return request
    name, _, version = clang.libgcc.rpartition(" ")
    gcc = replace(clang, id=name, family="gcc", version=version, path=clang.linker)
    shared = tuple(filter(_SHARED_FLAG.match, code.cflags))
    opt = "Os" if request.opt == "Oz" else request.opt
    return replace(request, code=replace(code, cflags=shared), compiler=gcc, opt=opt)


def _searching(source: Source, folders: Iterable[Path]) -> Source:
    return replace(source, flags=(*source.flags, *(f"-I{folder}" for folder in folders)))
