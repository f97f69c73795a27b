"""The text of a suite to start from. Roles stay open: nothing here guesses what is public."""

import json
import os
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from ..chip.model import Mcu
from ..chip.parts import DEFAULT_ARM_MCU, DEFAULT_MCU, find_mcu
from ..errors import AvrleakError, did_you_mean
from ..image.exported import Exported
from ..image.load import UnnamedPart, load_image
from ..image.names import demangle_all, plain_name
from ..matrix import listed, sketches
from ..spec.flags import level_of
from ..spec.inputs import flag_code, load_code
from ..spec.model import Code
from ..spec.sources import absolute, find_sources, merge_code
from ..spec.suite import VERSION
from ..toolchain.model import ARM
from ..toolchain.registry import targets_named
from .drafted_prototypes import DraftedPrototype, NeedsHarness, draft_prototype
from .survey import Survey, survey_code

_INTRODUCTION = """\
# A draft. Delete the calls that you do not need, and in the others replace
#   ROLE    by secret, public or out, or drop it and fix a value: size_t n = 32
#   LENGTH  by the number of elements
#   &SYMBOL by a symbol's address, or 0
# In braces, a member takes a role or a value of its own: { secret .key, .rounds = 10 }
# Delete a pointer there that the code does not follow.
# Then run `avrleak check` on this file."""
_TEMPLATE = "void {}(ROLE uint8_t buffer[LENGTH])"
# Start-up code, interrupt handlers, static constructors, thunks, and symbols of the linker's own.
_NOT_CALLED = re.compile(
    r"main$|__vector|_GLOBAL__|_ZT|_(e?text|exit)$|exit$|SystemInit$"
    r"|(Reset|Default|Dummy|NMI|HardFault|SVC|PendSV|SysTick)_Handler$|\w+_IRQHandler$"
)
_WRITABLE_NAME = re.compile(r"[A-Za-z_]\w*(::~?[A-Za-z_]\w*)*", re.ASCII)


@dataclass(frozen=True)
class Draft:
    text: str
    failures: Mapping[Path, str]  # sources that were left out because they do not compile


def draft_suite(
    inputs: Sequence[str],
    folder: Path,
    *,
    only: Sequence[str] = (),
    cc: str = "system",
    mcu: str | None = None,
    include: Sequence[Path] = (),
    defines: Sequence[str] = (),
    cflags: Sequence[str] = (),
    board: str | None = None,
    libraries: Sequence[Path] = (),
) -> Draft:
    """`folder` is where the suite will lie; its paths are relative to that."""
    code = merge_code(load_code(inputs), flag_code(include, defines, cflags, board, libraries))
    mcu = mcu and find_mcu(mcu).name
    implied = None if mcu else next(iter(listed.implied_mcus(code)), None)
    level = next(filter(None, map(level_of, code.cflags)), "O0")
    part = _part(code, cc, mcu or implied or sketches.usual_mcu(code))
    survey = survey_code(code, cc, part.name, level)
    mcu = mcu or (implied if survey.failures else None)  # then the draft does not name the list
    blocks = [_INTRODUCTION, "\n".join(_code_lines(inputs, code, survey, absolute(folder)))]
    axes = {"cc": None if cc == "system" else cc, "mcu": mcu}
    if chosen := [f"{axis} = [{_string(name)}]" for axis, name in axes.items() if name]:
        blocks.append("\n".join(["[matrix]", *chosen]))

    names = _written_names(survey, is_linked=code.image is not None)
    if only:
        names = _select(names, only)
    calls = [
        _call(name, function, part)
        for symbol, name in names.items()
        if (function := survey.functions[symbol]) is not None
    ]
    blocks += calls
    if bare := [name for symbol, name in names.items() if survey.functions[symbol] is None]:
        blocks.append(_comment(f"No debug information describes these: {', '.join(bare)}"))
    if not calls:
        name = bare[0] if bare else f"{part.flash_origin + 0x1A4:#x}"
        hint = "" if bare else "# No function has a symbol. Name one by its byte address.\n"
        blocks.append(f"{hint}[[call]]\nprototype = {_string(_TEMPLATE.format(name))}")
    return Draft("\n\n".join(blocks) + "\n", survey.failures)


def _part(code: Code, cc: str, name: str | None) -> Mcu:
    """It gives the types their sizes, so an ARM image must not get an AVR."""
    if code.image is not None:
        with suppress(UnnamedPart):
            if load_image(code.image).mcu.is_arm:
                return load_image(code.image, find_mcu(name) if name else None).mcu
    return find_mcu(name or (DEFAULT_ARM_MCU if targets_named(cc) == (ARM,) else DEFAULT_MCU))


def _code_lines(inputs: Sequence[str], code: Code, survey: Survey, folder: Path) -> list[str]:
    def relative(path: Path) -> str:
        return os.path.relpath(absolute(path), folder)

    lines = [f"version = {VERSION}"]
    if code.image is not None:
        files = {"image": code.image, "eeprom": code.eeprom}.items()
        return [*lines, *(f"{key} = {_string(relative(file))}" for key, file in files if file)]
    sources = [relative(Path(text)) for text in inputs]
    cflags = list(code.cflags)
    include = [relative(path) for path in code.include]
    if survey.failures and not code.main_tabs:
        # Name the good files one by one, with the flags that their folder or list gave them.
        found = [source for text in inputs for source in find_sources(text, Path.cwd())]
        good = [source for source in found if source.path not in survey.failures]
        sources = list(dict.fromkeys(relative(source.path) for source in good))
        cflags[:0] = [word for flags in dict.fromkeys(s.flags for s in good) for word in flags]
        left_out = ", ".join(map(relative, survey.failures))
        lines.append(_comment(f"Left out, because they do not compile: {left_out}"))
    cflags = [relative(Path(word)) if os.path.isabs(word) else word for word in cflags]
    lists = {"sources": sources, "include": include, "defines": code.defines, "cflags": cflags}
    lists["libraries"] = [relative(path) for path in code.libraries]
    lines += [f"board = {_string(code.board)}"] if code.board else []
    return lines + [f"{key} = {_list(items)}" for key, items in lists.items() if items]


def _written_names(survey: Survey, is_linked: bool) -> dict[str, str]:
    """Each symbol's name in a prototype: demangled, unless that is ambiguous or an operator."""
    shown = dict(zip(survey.functions, demangle_all(survey.functions), strict=True))
    described = {shown[symbol] for symbol, function in survey.functions.items() if function}
    symbols = [
        symbol
        for symbol, function in survey.functions.items()
        if not _NOT_CALLED.match(symbol)
        # ARM's libgcc has debug information.
        and not (is_linked and symbol.startswith("__") and (not function or function.elf.is_arm))
        # A constructor has a second symbol.
        and not (function is None and shown[symbol] in described)
    ]
    plain = [plain_name(name) for name in demangle_all(symbols)]
    uses = Counter(plain)
    return {
        symbol: name if uses[name] == 1 and _WRITABLE_NAME.fullmatch(name) else symbol
        for symbol, name in zip(symbols, plain, strict=True)
    }


def _select(names: Mapping[str, str], patterns: Sequence[str]) -> dict[str, str]:
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names.values()):
            nearest = did_you_mean(pattern, names.values())
            raise AvrleakError(f"--only: no function matches {pattern}.{nearest}")
    return {s: name for s, name in names.items() if any(fnmatchcase(name, p) for p in patterns)}


def _call(name: str, function: Exported, mcu: Mcu) -> str:
    try:
        drafted = draft_prototype(name, function, mcu)
    except NeedsHarness as cause:
        return _comment(f"{name} {cause}; call it from a harness with avrleak.h.")
    notes = [display] if (display := demangle_all([name])[0]) != name else []
    lines = ["[[call]]", *map(_comment, (*notes, *drafted.notes)), _prototype_key(drafted)]
    if drafted.parameters:
        return "\n".join(lines)
    # With no role to fill in, the call would pass unedited and seem to have checked something.
    return "\n".join(f"# {line}" for line in [*lines, 'secret_globals = ["SYMBOL"]'])


def _prototype_key(drafted: DraftedPrototype) -> str:
    """A long one with braces gets a line for each parameter."""
    text = f"{drafted.head}({', '.join(drafted.parameters) or 'void'})"
    if len(text) <= 86 or "{" not in text or _string(text) != f'"{text}"':
        return f"prototype = {_string(text)}"
    parameters = ",\n    ".join(
        one.replace(", ", ",\n        ") if len(one) > 96 else one for one in drafted.parameters
    )
    return f'prototype = """{drafted.head}(\n    {parameters})"""'


def _string(text: str) -> str:
    """JSON's escapes are TOML's. A name from a stranger's file may hold control codes."""
    written = json.dumps(text, ensure_ascii=False)
    return "".join(one if one.isprintable() else _escaped(one) for one in written)


def _escaped(character: str) -> str:
    is_surrogate = 0xD800 <= ord(character) <= 0xDFFF  # of a name that is not UTF-8
    return "?" if is_surrogate else f"\\U{ord(character):08x}"


def _list(items: Iterable[str]) -> str:
    strings = [_string(item) for item in items]
    if len(one_line := ", ".join(strings)) <= 80:
        return f"[{one_line}]"
    return "[\n" + "".join(f"    {string},\n" for string in strings) + "]"


def _comment(text: str) -> str:
    printable = "".join(character if character.isprintable() else "?" for character in text)
    return textwrap.fill(printable, 100, initial_indent="# ", subsequent_indent="# ")
