"""Compiler flags that come from files: a suite's `cflags`, and compile_commands.json."""

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import AvrleakError
from ..files import read_text
from .model import Source
from .places import inside, quoted

_PATH_FLAGS = ("-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-I", "-L", "-T")
_SEARCHED = ("-include", "-imacros", "-T")  # these may also name a file on a search path
_WITH_ARGUMENT = frozenset(
    (*_PATH_FLAGS, "-D", "-U", "-x", "-o", "-MF", "-MT", "-MQ", "-target", "--param", "-Xlinker")
)
_SECTION_START = re.compile(r"-T(text|data|bss)\b")
# What shapes the code stays. The matrix sets the MCU and the level; the rest only steers output.
_KEPT = re.compile(r"-([DUIfm]|std=|include|imacros|isystem|iquote|idirafter|ansi$|x$|-param)")
_DROPPED = re.compile(
    r"-(mmcu|mrelax|mllvm|f(no-)?(lto|fat-lto|use-linker|use-ld|diagnostics|color|dump|stack-usage"
    r"|plugin|pass-plugin|profile|syntax-only|whole-program|(debug|file|macro)-prefix-map|opt-info"
    r"|callgraph-info|save-optimization|time-|deps-|module))"
)


def split_flags(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise AvrleakError(f"{quoted(text)}: {str(error).lower()}") from None


def anchor_flags(flags: Iterable[str], base: Path) -> tuple[str, ...]:
    """Makes the paths in flags absolute, so that they hold from any folder."""
    return tuple(word for group in _groups(flags, base) for word in group)


def read_compile_commands(path: Path) -> tuple[Source, ...]:
    """Each file once, with the flags of its first entry."""
    try:
        entries = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise AvrleakError(f"{path}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise AvrleakError(f"{path}: nested too deeply, or a number is too long") from None
    if not isinstance(entries, list) or not entries:
        raise AvrleakError(f"{path}: not a compile_commands.json, which is a list of commands")
    sources: dict[Path, Source] = {}
    for number, entry in enumerate(entries, 1):
        with inside(f"{path}: entry {number}"):
            source = _entry(entry, path.absolute().parent)
        sources.setdefault(source.path, source)
    return tuple(sources.values())


def _entry(entry: object, home: Path) -> Source:
    if not isinstance(entry, dict):
        raise AvrleakError("expected an object with `directory`, `file` and `command`")
    file, directory = entry.get("file"), entry.get("directory", ".")
    words = entry.get("arguments", entry.get("command"))
    words = split_flags(words) if isinstance(words, str) else words
    if not isinstance(file, str) or not isinstance(directory, str) or not isinstance(words, list):
        raise AvrleakError("it needs `file`, and `command` or `arguments`")
    if not all(isinstance(word, str) and "\0" not in word for word in words):
        raise AvrleakError("`arguments` must be strings without null characters")
    if len(words) < 2:
        raise AvrleakError(f"{quoted(''.join(words))} is not a compiler with its arguments")
    base = home / directory
    source = Path(os.path.normpath(base / file))
    if not os.path.isfile(source):
        raise AvrleakError(f"{source}: no such file; was the list written on another machine?")
    groups = _groups(_with_response_files(words[1:], base), base)
    kept = (group for group in groups if _KEPT.match(group[0]) and not _DROPPED.match(group[0]))
    return Source(source, tuple(word for group in kept for word in group))


def _with_response_files(words: list[str], base: Path) -> Iterator[str]:
    for word in words:
        yield from split_flags(read_text(base / word[1:])) if word.startswith("@") else [word]


def _groups(flags: Iterable[str], base: Path) -> Iterator[tuple[str, ...]]:
    """Each flag with its argument, if it has one."""
    words = iter(flags)
    for word in words:
        flag, argument = word, None
        if word in _WITH_ARGUMENT or word in ("-Xclang", "-mllvm"):
            argument = next(words, None)
            if argument is None:
                raise AvrleakError(f"{word} needs an argument")
        elif not _SECTION_START.match(word):
            for prefix in filter(word.startswith, _PATH_FLAGS):
                flag, argument = prefix, word.removeprefix(prefix)
        if argument is None:
            yield (word,)
            continue
        if flag in _PATH_FLAGS and (flag not in _SEARCHED or os.path.exists(base / argument)):
            argument = os.path.normpath(base / argument)
        yield (flag + argument,) if flag in ("-I", "-L", "-D", "-U") else (flag, argument)
