"""Which of an ELF file's symbols are functions, variables or mere labels."""

import re
from bisect import bisect_right
from collections.abc import Callable, Container
from functools import lru_cache
from itertools import accumulate

from .elf import (
    DATA_BASE,
    DATA_LIMIT,
    EEPROM_BASE,
    EEPROM_LIMIT,
    SHF_ALLOC,
    SHF_EXECINSTR,
    STT_FUNC,
    STT_NOTYPE,
    Elf,
    RawSymbol,
    Section,
)
from .model import Memory, Symbol
from .names import demangle_all

# The linker script's boundaries and the start-up file's aliases hold no code or data of their own.
_BOUNDARY = re.compile(
    r"__(ctors|dtors|trampolines|data|data_load|rodata|bss|noinit|heap|eeprom)_(start|end)"
    r"|_e(text|data|nd)"
)
# Switch tables, vtables and the like, which compilers emit as constants.
_CONSTANT = re.compile(r"CSWTCH\.|_ZT[VTIS]|C\.\d|__(func|FUNCTION|PRETTY_FUNCTION)__|__clz_tab$")
_LOCAL, _GLOBAL = 0, 1
_Targets = Callable[[], set[int]]


def classify_symbols(
    elf: Elf, raw_symbols: list[RawSymbol], call_targets: _Targets, mapped: Container[Section]
) -> tuple[Symbol, ...]:
    """Sorted by address; of several names for one address the best comes first.

    `mapped` are the sections in mapped flash.
    """
    loaded = [
        raw
        for raw in raw_symbols
        if 0 < raw.section < len(elf.sections) and elf.sections[raw.section].flags & SHF_ALLOC
    ]
    in_mapped = {number for number, section in enumerate(elf.sections) if section in mapped}
    placed = [
        raw._replace(value=DATA_BASE + raw.value % (DATA_LIMIT - DATA_BASE))
        if raw.section in in_mapped
        else raw
        for raw in loaded
        if raw.section in in_mapped or raw.value < EEPROM_LIMIT
    ]
    placed.sort(key=lambda raw: (raw.value, raw.size == 0, raw.binding != _GLOBAL, raw.name))
    functions = _functions(elf, placed, call_targets)
    return tuple(
        _symbol(raw, display_name, raw in functions, raw.section in in_mapped)
        for raw, display_name in zip(placed, demangle_all(raw.name for raw in placed), strict=True)
    )


@lru_cache(maxsize=1024)  # most are the start-up file's, which a part's images share
def _symbol(raw: RawSymbol, display_name: str, is_function: bool, is_mapped: bool) -> Symbol:
    memory = _memory_at(raw.value)
    is_fixed = is_mapped or is_boundary(raw.name) or is_constant(raw.name)
    return Symbol(
        name=raw.name,
        display_name=display_name,
        address=raw.value % (EEPROM_BASE if raw.value >= EEPROM_BASE else DATA_BASE),
        size=raw.size,
        memory=memory,
        is_function=is_function,
        writable=memory is Memory.RAM and not is_fixed,
        is_local=raw.binding == _LOCAL,
    )


def _memory_at(address: int) -> Memory:
    if address < DATA_BASE:
        return Memory.FLASH
    return Memory.RAM if address < EEPROM_BASE else Memory.EEPROM


def is_boundary(name: str) -> bool:
    return _BOUNDARY.fullmatch(name) is not None


def is_constant(name: str) -> bool:
    return _CONSTANT.match(name) is not None


def _functions(elf: Elf, placed: list[RawSymbol], call_targets: _Targets) -> set[RawSymbol]:
    """Assembly often has no .type or .size, so untyped symbols are judged by where they stand."""
    # The linker script puts PROGMEM tables between the vectors and the constructors.
    tables_end = next((raw.value for raw in placed if raw.name == "__ctors_start"), 0)
    functions = {raw for raw in placed if raw.kind == STT_FUNC and raw.value < DATA_BASE}
    labels = []
    for raw in placed:
        section = elf.sections[raw.section]
        is_table = section.name == ".text" and raw.value < tables_end and raw.name != "__vectors"
        is_code = raw.value < DATA_BASE and section.flags & SHF_EXECINSTR and not is_table
        if raw.kind != STT_NOTYPE or not is_code or is_boundary(raw.name):
            continue
        if raw.size or raw.binding != _LOCAL:
            functions.add(raw)
        else:
            labels.append(raw)
    return functions | called_labels(labels, functions, call_targets)


def called_labels(
    labels: list[RawSymbol], functions: set[RawSymbol], call_targets: _Targets
) -> set[RawSymbol]:
    """Those that a call leads to, and that lie in no function."""
    spans = sorted((raw.value, raw.value + raw.size) for raw in functions)
    starts = [start for start, _ in spans]
    covered_until = [0, *accumulate((end for _, end in spans), max)]
    loose = [raw for raw in labels if raw.value >= covered_until[bisect_right(starts, raw.value)]]
    called = call_targets() - set(starts) if loose else set()
    return {raw for raw in loose if raw.value in called}
