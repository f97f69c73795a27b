"""The symbols of objects, and matching them with the names that a user wrote."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from os.path import getsize

from ..errors import did_you_mean
from ..image.names import demangle_all, is_mangled, matches, plain_name
from .diagnostics import failure_message
from .model import BuildError, BuildRequest
from .process import run_tool
from .symbol_letters import is_label, symbol_letters

_NM_LINE = re.compile(r"(\S+) ([A-Za-z?])(?: +[0-9a-f]+){0,2} *")
_MAX_BYTES_READ_HERE = 1 << 20


@dataclass(frozen=True)
class ObjectSymbols:
    kinds: dict[str, str]  # name to nm's letter

    @cached_property
    def exported(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind.isupper() and kind != "U"]

    @cached_property
    def undefined(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in "Uvw"]

    @cached_property
    def local(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in "tdbr"]


def read_symbols(request: BuildRequest, paths: Sequence[str]) -> list[ObjectSymbols]:
    """One table for each object, archive or image."""
    tables = {path: table for path in paths if (table := _read_here(path))}
    if others := [path for path in dict.fromkeys(paths) if path not in tables]:
        tables |= ask_nm(request, others)
    return [tables[path] for path in paths]


def _read_here(path: str) -> ObjectSymbols | None:
    try:
        if getsize(path) > _MAX_BYTES_READ_HERE:
            return None
        with open(path, "rb", 0) as file:
            return _table_of(file.readall())
    except OSError:
        return None


@lru_cache(maxsize=64)
def _table_of(content: bytes) -> ObjectSymbols | None:
    letters = symbol_letters(content)
    return None if letters is None else _merged(letters)


def ask_nm(request: BuildRequest, paths: Sequence[str]) -> dict[str, ObjectSymbols]:
    nm = request.compiler.nm or request.compiler.linker.with_name("avr-nm")
    result = run_tool([nm, "--portability", "--print-file-name", *paths])
    if result.returncode:
        # For an empty file, some versions of nm fail in silence.
        cause = result.stderr or "".join(f"{p}: empty\n" for p in paths if not getsize(p))
        raise BuildError(failure_message("cannot read an object", cause, result.returncode))
    listed: dict[str, list[tuple[str, str]]] = {path: [] for path in paths}
    for line in result.stdout.splitlines():
        place, _, rest = line.rpartition(": ")
        letters = listed.get(place, listed.get(place.rpartition("[")[0]))
        found = _NM_LINE.fullmatch(rest)
        if letters is not None and found and not is_label(found[1], found[2]):
            letters.append((found[1], found[2]))
    return {path: _merged(letters) for path, letters in listed.items()}


def _merged(letters: Iterable[tuple[str, str]]) -> ObjectSymbols:
    """In an archive, one member's definition outranks another's reference."""
    kinds: dict[str, str] = {}
    for name, kind in letters:
        if kinds.get(name, "U") in "Uvw" or (kind.isupper() and kind != "U"):
            kinds[name] = kind
    return ObjectSymbols(kinds)


def matching(wanted: str, symbols: Iterable[str]) -> list[str]:
    names = dict.fromkeys(symbols)
    if wanted in names:
        return [wanted]
    mangled = [name for name in names if is_mangled(name)]
    demangle_all(mangled)  # one process for all of them
    return [name for name in mangled if matches(wanted, name)]


def nearest_hint(wanted: str, symbols: Iterable[str]) -> str:
    """With a parameter list in `wanted`, the mistake may be in the list."""
    names = demangle_all(sorted(set(symbols)))
    return did_you_mean(wanted, names if "(" in wanted else map(plain_name, names))
