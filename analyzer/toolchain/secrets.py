"""Shows that a compiler has not copied a secret variable's value into the code.

The source is compiled again with a mere declaration of the variable. Equal code holds no value.
"""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ..files import read_bytes
from .edits import Editor, hiding
from .flags import compile_command, uses_lto
from .model import ARM, BuildError, WrittenSource
from .object_code import has_constructors, has_marks, has_same_code, variables_of
from .parts import Part, last_word
from .symbols import ObjectSymbols, matching

_WRITABLE_KINDS = "bdBDC"
_MARK = re.compile(rb"^(?![ \t]*(?:[#*]|/[/*])).*\bAVRLEAK_(?:SECRET|RANDOM)\s*\(", re.MULTILINE)


def copies_value(wanted: str, parts: Sequence[tuple[Part, Part]]) -> bool | None:
    """Each part comes without and with the text that keeps the variable in the image.

    None if the variable is not ours to test.
    """
    word = last_word(wanted)
    hide = partial(hiding, name=word, is_function=False)
    answers = []
    for part, keeping in parts:
        is_defined = bool(_symbols_of(wanted, part.table, defined=True))
        if not part.is_c or not (is_defined or part.files_with(rf"\b{re.escape(word)}\b")):
            if is_defined:
                return None
            continue
        if not part.is_changed_by(hide):
            if is_defined:
                return None
            continue
        assert part.plain.language is not None
        if uses_lto(compile_command(part.request, part.plain.source, part.plain.language)):
            return None  # the link would make the code
        try:
            answers.append(_copies(wanted, part, keeping) and _copies_apart(wanted, part, keeping))
        except BuildError:
            return True  # it is needed as a constant expression
    return any(answers) if answers else None


def has_lost_marks(part: Part) -> bool:
    """Whether the source spells out a mark that makes a secret, and its object has no mark."""
    source = part.plain.source
    files = map(Path, source.origins) if isinstance(source, WrittenSource) else [source.path]
    if not part.is_c or not any(map(_spells_a_mark, map(read_bytes, files))):
        return False
    return not has_marks(part.plain.path)


def _spells_a_mark(text: bytes) -> bool:
    return b"AVRLEAK_" in text and bool(_MARK.search(text))


def _copies(wanted: str, part: Part, keeping: Part) -> bool:
    if _is_same_when_hidden(wanted, part):
        return False
    # A static whose address is never taken gives other code, since no pointer can reach it.
    # Compilers leave it among the writable data only if they saw it written.
    table = part.symbols()
    kinds = [table.kinds[name] for name in _symbols_of(wanted, table, defined=True)]
    if not kinds or any(kind not in _WRITABLE_KINDS for kind in kinds):
        return True
    if _is_const(wanted, part):
        return True  # a section of the user's choice makes it look writable
    if all(kind.isupper() for kind in kinds):
        # Only clang uses a global's first value: it runs constructors at compile time.
        hidden = part.edited(partial(hiding, name=last_word(wanted), is_function=False))
        return part.request.compiler.family == "clang" and has_constructors(hidden.unit().path)
    return not _is_same_when_hidden(wanted, keeping)


def _copies_apart(wanted: str, *parts: Part) -> bool:
    """On ARM clang joins globals, to reach them from one address, so a hidden one changes the code.

    That comes after all folding of values, and copies none.
    """
    compiler = parts[0].request.compiler
    if (compiler.family, compiler.target) != ("clang", ARM):
        return True
    return _copies(wanted, *(part.edited(lambda _: (), "-mno-global-merge") for part in parts))


def _is_const(wanted: str, part: Part) -> bool:
    word = last_word(wanted)
    if variable := variables_of(part.unit().path).get(word):
        return variable.is_const and not variable.is_volatile
    # Without DWARF, a typedef can hide the `const`.
    definitions = Editor(part.request, part.plain, part.framing, part.store).text.variables(word)
    is_spelt = any(t.text in ("const", "constexpr") for d in definitions for t in d.head)
    return is_spelt or bool(part.files_with(r"\b(__)?section(__)?\b"))


def _is_same_when_hidden(wanted: str, part: Part) -> bool:
    hidden = part.edited(partial(hiding, name=last_word(wanted), is_function=False))
    seen, unseen = part.symbols(), hidden.symbols()
    if _symbols_of(wanted, unseen, defined=True):
        return False
    names = {*_symbols_of(wanted, seen), *_symbols_of(wanted, unseen)}
    return has_same_code(part.unit().path, hidden.unit().path, names)


def _symbols_of(wanted: str, table: ObjectSymbols, defined: bool = False) -> list[str]:
    """A function's static `key` is key.1234 to gcc, and f.key to clang."""
    names = [*table.exported, *table.local, *([] if defined else table.undefined)]
    local = re.compile(rf"{re.escape(wanted)}\.\d+|\w+\.{re.escape(wanted)}")
    return [*matching(wanted, names), *filter(local.fullmatch, names)]
