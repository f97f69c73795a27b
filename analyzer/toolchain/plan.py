"""From the names that a call needs to the objects and symbols that the linker is given."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ..store import Store
from .edits import hiding, keeping_opaque, keeping_out_of_line
from .flags import Language
from .inputs import Moment
from .model import AVR, Assurance, BuildError, BuildRequest
from .object_code import has_same_code
from .objects import Framing, Unit, make_unit
from .parts import Part, last_word, source_name
from .secrets import copies_value, has_lost_marks
from .symbols import matching, read_symbols

_QUALIFIED_NAME = re.compile(r"[A-Za-z_$][\w$]*(::[A-Za-z_$][\w$]*)*", re.ASCII)
_TEMPLATE_ARGUMENTS = re.compile(r"<[\w$:, <>-]*>", re.ASCII)
# Compilers ask for these themselves. Assembly counts on the C in its program to do so.
_DATA_SETTERS = ("__do_copy_data", "__do_clear_bss")


@dataclass(frozen=True)
class LinkPlan:
    units: list[Unit]
    keep: list[str]
    stubs: list[str]
    assurance: Assurance


@dataclass(frozen=True)
class _Static:
    index: int  # of the part that defines it
    exposing_text: str
    anchor: str  # the global symbol that keeps it in the image
    files: set[Path]  # those that spell out its name


def plan_link(request: BuildRequest, store: Store) -> LinkPlan:
    needs, planner = request.needs, _Planner(request, store)
    stubs = [symbol for wanted in needs.stubs for symbol in planner.stubs_for(wanted)]
    others = [wanted for wanted in needs.keep if wanted not in needs.secrets]
    keep = [symbol for wanted in others for symbol in planner.symbols_keeping(wanted)]
    changed = [wanted for wanted in needs.apart if planner.keep_apart(wanted)]
    before = planner.parts.copy()
    keep += [symbol for wanted in needs.secrets for symbol in planner.symbols_keeping(wanted)]
    if request.compiler.target == AVR and not all(part.is_c for part in planner.parts):
        keep += _DATA_SETTERS
    pairs = list(zip(before, planner.parts, strict=True))
    copied = {wanted: copies_value(wanted, pairs) for wanted in needs.secrets}
    assurance = Assurance(
        pinned=tuple(filter(planner.is_compiled_here, dict.fromkeys((*needs.stubs, *others)))),
        named=tuple(filter(planner.is_named, needs.stubs)),
        kept_out_of_line=tuple(dict.fromkeys((*changed, *planner.left_defined))),
        uncopied=tuple(wanted for wanted, answer in copied.items() if answer is False),
        copied=tuple(wanted for wanted, answer in copied.items() if answer),
        precompiled=tuple(part.name for part in planner.parts if not part.plain.commands),
        unmarked=tuple(part.name for part in planner.parts if has_lost_marks(part)),
    )
    units = [part.unit() for part in planner.parts]
    return LinkPlan(units, keep, list(dict.fromkeys(stubs)), assurance)


class _Planner:
    def __init__(self, request: BuildRequest, store: Store) -> None:
        self._request = request
        sources, moment = dict.fromkeys(request.code.sources), Moment()
        units = [make_unit(request, source, store, moment=moment) for source in sources]
        tables = read_symbols(request, [unit.path for unit in units])
        self.parts = [Part(request, store, *both) for both in zip(units, tables, strict=True)]
        self._exposed: dict[str, int] = {}  # the part of each static
        self.left_defined: list[str] = []  # stubs whose bodies the compiler has seen

    def is_compiled_here(self, wanted: str) -> bool:
        """Or defined by nothing, so that no other compiler has seen into it."""
        foreign = (part.table for part in self.parts if part.plain.language is None)
        if any(matching(wanted, table.exported + table.local) for table in foreign):
            return False
        if wanted in self.left_defined:
            return False
        return wanted in self._request.needs.stubs or bool(self._defining(wanted))

    def is_named(self, wanted: str) -> bool:
        tables = (part.table for part in self.parts if part.plain.language is not None)
        is_seen = self.is_compiled_here(wanted) or wanted in self.left_defined
        return is_seen and any(matching(wanted, t.kinds) for t in tables)

    def symbols_keeping(self, wanted: str) -> list[str]:
        if found := matching(wanted, (name for part in self.parts for name in part.table.exported)):
            return found
        if wanted in self._request.needs.stubs:
            return self._references(wanted)
        # A static comes before the libraries, or a user's own `square` would be avr-libc's.
        if static := self._find_static(wanted):
            self.parts[static.index] = self.parts[static.index].followed_by(static.exposing_text)
            self._exposed[wanted] = static.index
            return [static.anchor]
        for part in self.parts:
            for symbol in matching(wanted, part.table.local):
                if part.table.kinds[symbol] != "t":
                    return []  # a static variable is linked if the code uses it
                raise BuildError(
                    f"{wanted} is static in {part.name} and cannot be exposed, so its "
                    "compiler may have changed how it is called; check a function that calls it"
                )
        return [wanted]

    def stubs_for(self, wanted: str) -> list[str]:
        """The caller replaces this function, so no compiler may see what its body does."""
        word = re.escape(last_word(wanted))
        for index, part in enumerate(self.parts):
            if not part.is_c:
                continue
            is_defined = matching(wanted, part.table.exported + part.table.local)
            if is_defined or part.files_with(rf"\b{word}\s*\([^;{{}}]*\{{"):
                self.parts[index] = self._without_body(part, wanted)
        tables = [part.table for part in self.parts]
        if any(matching(wanted, table.exported) for table in tables):
            return []
        if not any(matching(wanted, table.undefined) for table in tables):
            for path in (
                p for part in self.parts for p in part.files_with(rf"#\s*define\s+{word}\b")
            ):
                raise BuildError(f"{wanted} is a macro in {path.name}; name the function behind it")
        return self._references(wanted)

    def keep_apart(self, wanted: str) -> bool:
        """Neither inlined nor folded into another function. True if that changed the code."""
        edit = partial(keeping_out_of_line, name=last_word(wanted))
        flags = ("-fno-ipa-icf",) if self._request.compiler.family == "gcc" else ()
        changed = False
        for index in self._defining(wanted):
            part = self.parts[index]
            if part.is_c:
                pinned = part.edited(edit, *flags)
                if not has_same_code(part.unit().path, pinned.unit().path):
                    self.parts[index], changed = pinned, True
        return changed

    def _defining(self, wanted: str) -> list[int]:
        if wanted in self._exposed:
            return [self._exposed[wanted]]
        return [i for i, part in enumerate(self.parts) if matching(wanted, part.table.exported)]

    def _references(self, wanted: str) -> list[str]:
        undefined = (name for part in self.parts for name in part.table.undefined)
        return matching(wanted, undefined) or [wanted]

    def _without_body(self, part: Part, wanted: str) -> Part:
        hide = partial(hiding, name=last_word(wanted), is_function=True)
        try:
            hidden = part.edited(hide) if part.is_changed_by(hide) else part
            table = hidden.symbols()
        except BuildError:
            table = None
        if table is not None and not matching(wanted, table.exported + table.local):
            return replace(hidden, table=table)
        if "::" in source_name(wanted):
            with suppress(BuildError):
                opaque = part.edited(partial(keeping_opaque, name=last_word(wanted)))
                table = opaque.symbols()
                self.left_defined.append(wanted)
                return replace(opaque, table=table)
        raise BuildError(
            f"{wanted} is to be replaced, but {part.name} may have inlined it; "
            "make it a global function, or leave its definition out"
        )

    def _find_static(self, wanted: str) -> _Static | None:
        if not _QUALIFIED_NAME.fullmatch(_TEMPLATE_ARGUMENTS.sub("", source_name(wanted))):
            return None
        tried = (self._try_exposing(index, wanted) for index in range(len(self.parts)))
        found = [static for static in tried if static]
        # Copies of one header's function are the same function.
        if len(found) > 1 and not set.intersection(*(static.files for static in found)):
            places = ", ".join(self.parts[static.index].name for static in found)
            raise BuildError(f"{wanted} is static in several files ({places}); give only one")
        return found[0] if found else None

    def _try_exposing(self, index: int, wanted: str) -> _Static | None:
        part, name = self.parts[index], source_name(wanted)
        language = part.plain.language
        if language is None or matching(wanted, part.table.undefined):
            return None
        word = last_word(_TEMPLATE_ARGUMENTS.sub("", name))
        files = part.files_with(rf"\b{re.escape(word)}\b")
        if not files and not matching(wanted, part.table.local):
            return None
        anchor = name if language.is_assembly else "__avrleak_keep_" + re.sub(r"[^\w$]", "_", name)
        text = _exposing_text(name, anchor, language, self._request.compiler.target)
        try:
            exposed = replace(part, framing=Framing(after=text), edits=()).symbols()
        except BuildError:
            return None  # not declared at file scope here, or overloaded
        is_defined = matching(wanted, exposed.local + exposed.exported)
        return _Static(index, text, anchor, files) if is_defined else None


def _exposing_text(name: str, anchor: str, language: Language, target: str) -> str:
    """Taking its address keeps a function whole, with the standard calling convention."""
    if language.is_assembly:
        return f".global {name}\n"
    linkage = 'extern "C" ' if language is Language.CXX else ""
    section = ".progmem.avrleak" if target == AVR else ".rodata.avrleak"
    attributes = f'__attribute__((used, section("{section}")))'
    kind = "auto" if name.endswith(">") else f"__typeof__(&{name})"  # gcc 5 finds no type for those
    return f"{linkage}{kind} const {anchor} {attributes} = &{name};\n"
