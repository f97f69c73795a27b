"""From the names that a user wrote to the symbols that the linker must keep."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import did_you_mean
from .flags import Language
from .model import BuildError, BuildRequest
from .objects import Unit, failure_message, make_unit
from .process import run_tool
from .store import Store

_NM_LINE = re.compile(r"(\S+) ([A-Za-z?])(?: +[0-9a-f]+){0,2} *")
_QUALIFIED_NAME = re.compile(r"[A-Za-z_$][\w$]*(::[A-Za-z_$][\w$]*)*")


@dataclass(frozen=True)
class SymbolTable:
    kinds: dict[str, str]  # name to nm's letter

    @property
    def exported(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind.isupper() and kind != "U"]

    @property
    def undefined(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in "Uvw"]

    @property
    def local(self) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in "tdbr"]


def read_symbols(request: BuildRequest, paths: Sequence[str]) -> list[SymbolTable]:
    """One table for each object, archive or image."""
    if not paths:
        return []
    nm = request.compiler.nm or request.compiler.linker.with_name("avr-nm")
    distinct = list(dict.fromkeys(paths))
    result = run_tool([nm, "--portability", "--print-file-name", *distinct])
    if result.returncode:
        raise BuildError(failure_message("not an AVR object", result.stderr, result.returncode))
    kinds: dict[str, dict[str, str]] = {path: {} for path in distinct}
    for line in result.stdout.splitlines():
        place, _, rest = line.rpartition(": ")
        table = kinds.get(place, kinds.get(place.rpartition("[")[0]))
        # In an archive, one member's definition outranks another's reference.
        if table is not None and (found := _NM_LINE.fullmatch(rest)):
            name, kind = found.groups()
            if table.get(name, "U") in "Uvw" or (kind.isupper() and kind != "U"):
                table[name] = kind
    return [SymbolTable(kinds[path]) for path in paths]


def matching(wanted: str, symbols: Iterable[str]) -> list[str]:
    names = list(dict.fromkeys(symbols))
    if wanted in names:
        return [wanted]
    mangled = [name for name in names if name.startswith("_Z")]
    if not mangled:
        return []
    from ..image.names import matches

    return [name for name in mangled if matches(wanted, name)]


def not_found(wanted: str, symbols: Iterable[str]) -> BuildError:
    from ..image.names import demangle

    names = {
        demangle(name).partition("(")[0] if name.startswith("_Z") else name for name in symbols
    }
    hint = did_you_mean(wanted.partition("(")[0], sorted(names))
    return BuildError(f"{wanted} is defined neither in the sources nor in the libraries.{hint}")


@dataclass(frozen=True)
class LinkPlan:
    units: list[Unit]
    keep: list[str]
    stubs: list[str]


def plan_link(request: BuildRequest, units: list[Unit], store: Store) -> LinkPlan:
    tables = read_symbols(request, [unit.path for unit in units])
    exported = [name for table in tables for name in table.exported]
    undefined = [name for table in tables for name in table.undefined]
    keep: list[str] = []
    appendices: dict[int, str] = {}
    for number, wanted in enumerate(request.keep):
        if found := matching(wanted, exported):
            keep += found
        elif wanted in request.stubs and (found := matching(wanted, undefined)):
            keep += found
        # A static comes before the libraries, or a user's own `square` would be avr-libc's.
        elif static := _find_static(request, wanted, f"__avrleak_keep_{number}", units, store):
            index, appendix, anchor = static
            appendices[index] = appendices.get(index, "") + appendix
            keep.append(anchor)
        elif not _is_private(wanted, units, tables):
            keep.append(wanted)
    stubs = [
        symbol
        for wanted in request.stubs
        if not matching(wanted, exported)
        for symbol in matching(wanted, undefined) or [wanted]
        if symbol in undefined or symbol in keep
    ]
    linked = [
        make_unit(request, unit.source, store, appendices[index]) if index in appendices else unit
        for index, unit in enumerate(units)
    ]
    return LinkPlan(linked, keep, list(dict.fromkeys(stubs)))


def _is_private(wanted: str, units: list[Unit], tables: list[SymbolTable]) -> bool:
    """True of a static variable that cannot be exposed. It is linked if the code uses it."""
    for unit, table in zip(units, tables, strict=True):
        for symbol in matching(wanted, table.local):
            if table.kinds[symbol] == "t":
                raise BuildError(
                    f"{wanted} is static in {unit.source.path.name} and cannot be exposed, so its "
                    "compiler may have changed how it is called; check a function that calls it"
                )
            return True
    return False


def _find_static(
    request: BuildRequest, wanted: str, anchor: str, units: list[Unit], store: Store
) -> tuple[int, str, str] | None:
    """The unit that defines it, the text that exposes it, and the symbol to keep."""
    name = wanted.replace("(anonymous namespace)::", "").partition("(")[0].strip()
    if not _QUALIFIED_NAME.fullmatch(name):
        return None
    mention = re.compile(rb"\b%s\b" % re.escape(name.rpartition("::")[2].encode()))
    libc = str(request.compiler.libc_include)
    found = []
    for index, unit in enumerate(units):
        own = (Path(path) for path in unit.inputs if Path(path).is_file())
        files = {
            path
            for path in own
            if unit.language and not path.resolve().is_relative_to(libc)
            if mention.search(path.read_bytes())
        }
        # A local symbol that no file spells out has a name that a macro pasted together.
        if unit.language is None or not (files or _has_local(request, unit, wanted)):
            continue
        appendix = _exposing_text(name, anchor, unit.language)
        try:
            exposed = make_unit(request, unit.source, store, appendix)
        except BuildError:
            continue  # not declared at file scope here
        table = read_symbols(request, [exposed.path])[0]
        if matching(wanted, table.local + table.exported):
            found.append((index, appendix, name if unit.language.is_assembly else anchor, files))
    if len(found) > 1 and not set.intersection(*(files for *_, files in found)):
        places = ", ".join(units[index].source.path.name for index, *_ in found)
        raise BuildError(f"{wanted} is static in several files ({places}); give only one of them")
    return found[0][:3] if found else None


def _has_local(request: BuildRequest, unit: Unit, wanted: str) -> bool:
    return bool(matching(wanted, read_symbols(request, [unit.path])[0].local))


def _exposing_text(name: str, anchor: str, language: Language) -> str:
    """Taking its address keeps a function whole, with the standard calling convention."""
    if language.is_assembly:
        return f".global {name}\n"
    linkage = 'extern "C" ' if language is Language.CXX else ""
    attributes = '__attribute__((used, section(".progmem.avrleak")))'
    return f"{linkage}__typeof__(&{name}) const {anchor} {attributes} = &{name};\n"
