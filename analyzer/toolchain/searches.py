"""Where the compiler, the assembler and the linker looked for files, found or not.

Only the linker says so itself. For the others, every name that they may have looked for is taken as
tried in every folder that they search: too many places cost a rebuild, and too few a wrong verdict.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..errors import AvrleakError
from ..files import read_bytes
from .inputs import Recorder, fingerprint, stamp
from .model import Compiler

_SEARCH_LIST = re.compile(r"search starts here:\n(.*?)^End of search list", re.S | re.M)
_IGNORED_FOLDER = re.compile(r'^ignoring (?:nonexistent|duplicate) directory "(.*)"$', re.M)
_NO_FOLDER = re.compile(r"warning: (.*): not a directory$", re.M)

_COMMENT_OR_LITERAL = re.compile(
    r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*.*?\*/""", re.S
)
_NAME = r'\s*(?:"([^"\n]+)"|<([^>\n]+)>)'
_DIRECTIVE = re.compile(rf"(?:#|%:)\s*(?:include(?:_next)?|import|embed){_NAME}")
_PROBE = r"__has_(?:include(?:_next)?|embed)(?:__)?\b"
_PROBE_BY_NAME = re.compile(rf"{_PROBE}\s*\({_NAME}")
_PROBE_NOT_ASKED = re.compile(rf"\b(?:defined[\s(]*|(?:(?:el)?ifn?def|define|undef)\s+){_PROBE}")
_EMBEDDING = re.compile(r'\.incbin\b|\.include(?:\s|\\t)*\\?"', re.I)

_LINKER_TRY = re.compile(
    r"\n(?:attempt to open (.*) (failed|succeeded)|(cannot find|opened) script file (.*))$", re.M
)
_THIN_MAGIC = b"!<thin>\n"
_MEMBER_HEADER_BYTES = 60

# With these a tool runs programs, or reads files, that nothing lists.
_UNTRACEABLE = re.compile(
    r"-wrapper|--config|-ivfsoverlay|-include-pch|--?plugin|-load$"
    r"|-f(plugin|pass-plugin|module|profile-(instr-|sample-)?use|auto-profile|branch-prob)"
)
_UNTRACEABLE_SPECS = re.compile(r"%include|%:|%s|@|-B|-I|-include|-imacros|plugin")
_MAX_RESPONSE_FILES = 2000  # gcc's own limit


class Flags:
    """Flags as the tools see them: with their response files read, and `-Wl,a,b` taken apart."""

    def __init__(self, flags: Iterable[str]) -> None:
        words = list(with_response_files(flags, ("-Wa,", "-Wl,", "-Wp,")))
        self.words = [word for word in words if not word.startswith("@")]
        self._response_files = [word[1:] for word in words if word.startswith("@")]

    def values(self, *options: str) -> list[str]:
        """Of `-Ia`, `-I a` and `--include=a` alike."""
        found = []
        for word, following in zip(self.words, [*self.words[1:], ""], strict=False):
            for option in filter(word.startswith, options) if word.startswith(options) else ():
                found.append(word.removeprefix(option).removeprefix("=") or following)
        return [value for value in found if value]

    def record(self, recorder: Recorder) -> None:
        """The files that flags name, which no tool lists among its inputs."""
        for path in self._response_files:
            recorder.read(path)
        # The driver looks here for its programs, its specs and the start-up code.
        for prefix in self.values("-B", "--prefix", "--sysroot"):
            recorder.read_tree(prefix)
        for path in self.values("-specs", "--specs"):
            recorder.read(path)
            if _UNTRACEABLE_SPECS.search(_code_of(path)):
                recorder.give_up()
        for word in self.words:
            if _UNTRACEABLE.match(word):
                recorder.give_up()
            for name in {word, word.partition("=")[2], word.removeprefix("-R")} - {""}:
                if os.access(name, os.F_OK) and os.path.isfile(name):  # the first raises nothing
                    recorder.read(name)


def with_response_files(flags: Iterable[str], passed_on: tuple[str, ...] = ()) -> Iterator[str]:
    """Each `@file` is followed by its words. Flags that start with `passed_on` are taken apart."""
    pending, files = list(flags)[::-1], 0
    while pending:
        flag = pending.pop()
        if flag.startswith(passed_on):
            pending += flag.split(",")[:0:-1]
            continue
        yield flag
        if flag.startswith("@") and files < _MAX_RESPONSE_FILES:
            files += 1
            pending += _response_words(flag[1:])[::-1]


def _response_words(path: str) -> list[str]:
    try:
        return shlex.split(os.fsdecode(read_bytes(Path(path))))
    except (AvrleakError, ValueError):
        return []  # the tool will say what is wrong with it


def record_headers(
    recorder: Recorder, compiler: Compiler, flags: Flags, read: Sequence[str], log: str
) -> None:
    """`read` is what the preprocessor read, the source first, and `log` what its -v printed."""
    listed = _SEARCH_LIST.search(log)
    if listed is None:
        recorder.give_up()
        return
    folders = [line[1:] for line in listed[1].splitlines() if line.startswith(" ")]
    folders += [*_IGNORED_FOLDER.findall(log), *_NO_FOLDER.findall(log)]
    folders += [*flags.values("-I", "--embed-dir"), *(os.path.dirname(path) for path in read)]
    forced = flags.values("-include", "--include", "-imacros", "--imacros")
    # A header that is found a second time, by another name, is missing from `read`.
    names = {*forced, *_names_below(folders, read[1:])}
    for path in read:
        included, probed, _ = _mentions(path)
        # avr/io.h alone names hundreds of headers, of which `read` has the one that counts.
        if not names.issuperset(included) and not _is_compilers(path, compiler):
            names.update(included)
        if probed is None:
            recorder.give_up()
        names.update(probed or ())
    if any(re.search(_PROBE, word) for word in flags.words if "__has_" in word):
        recorder.give_up()
    precompiled = [name + suffix for name in forced for suffix in (".gch", ".pch")]
    if compiler.family == "gcc":
        names |= {f"{name}.gch" for name in names}
    _record_search(recorder, folders, names)
    _record_search(recorder, ["."], [*forced, *precompiled])


def record_assembler_files(recorder: Recorder, flags: Flags, read: Sequence[str]) -> None:
    """GNU as looks for `.include` and `.incbin` in the working folder, and then where -I says."""
    folders = [".", *flags.values("-I")]
    _record_search(recorder, folders, set(_names_below(folders, read)) if read else ())


def may_embed_files(compiler: Compiler, flags: Flags, read: Sequence[str]) -> bool:
    """clang's own assembler does not say which files inline assembly made it read."""
    embedding = (path for path in read if _mentions(path).embeds)
    return any(map(_EMBEDDING.search, flags.words)) or any(
        not _is_compilers(path, compiler) for path in embedding
    )


def _record_search(recorder: Recorder, folders: Iterable[str], names: Collection[str]) -> None:
    recorder.searched(["/"], [name for name in names if name.startswith("/")])
    relative = [name for name in names if not name.startswith("/")]
    recorder.searched(list(dict.fromkeys(folder or "." for folder in folders)), relative)


def _names_below(folders: Iterable[str], paths: Iterable[str]) -> Iterator[str]:
    """The names by which a search in these folders can have led to these files."""
    spellings = {
        form for f in set(folders) for form in (f, os.path.normpath(f), _real_path(f, stamp(f)))
    }
    prefixes = tuple({os.path.join(folder, "") for folder in spellings} - {""})
    for path in paths:
        if not os.path.isabs(path):
            yield path
        yield from map(path.removeprefix, filter(path.startswith, prefixes))


def _is_compilers(path: str, compiler: Compiler) -> bool:
    return _real_path(path, stamp(path)).startswith(f"{compiler.libc_include}/")


@lru_cache(maxsize=4096)
def _real_path(path: str, _stamp: str) -> str:
    return os.path.realpath(path)


class _Mentions(NamedTuple):
    included: list[str]
    probed: list[str] | None  # with `__has_include`; None if a macro decides what
    embeds: bool


def _mentions(path: str) -> _Mentions:
    return _mentions_in(path, fingerprint(path))


@lru_cache(maxsize=4096)
def _mentions_in(path: str, _fingerprint: str) -> _Mentions:
    code = _code_of(path)
    included = [quoted or angled for quoted, angled in _DIRECTIVE.findall(code)]
    embeds = bool(_EMBEDDING.search(code))
    if "__has_" not in code:
        return _Mentions(included, [], embeds)
    probed = [quoted or angled for quoted, angled in _PROBE_BY_NAME.findall(code)]
    rest = _PROBE_NOT_ASKED.sub("", _PROBE_BY_NAME.sub("", code))
    return _Mentions(included, None if re.search(_PROBE, rest) else probed, embeds)


def _code_of(path: str) -> str:
    """With its lines joined, and without its comments."""
    try:
        text = os.fsdecode(read_bytes(Path(path)))
    except AvrleakError:
        return ""
    joined = re.sub(r"\\[ \t]*\r?\n", "", text)
    return _COMMENT_OR_LITERAL.sub(lambda found: found[1] or " ", joined)


def record_link(recorder: Recorder, log: str, objects: Collection[str]) -> list[str]:
    """`log` is what ld's --verbose printed. Returns the files that it opened beside `objects`."""
    opened: dict[str, None] = {}
    tries = dict.fromkeys(_LINKER_TRY.findall(f"\n{log}"))
    for file, outcome, script_outcome, script in tries:
        path = file or script
        if outcome == "failed" or script_outcome == "cannot find":
            if os.path.exists(path):
                recorder.read_library(path)  # it is there, but is of no use yet
            else:
                recorder.missed(path)
        elif path not in objects and os.path.exists(path):  # LTO's own objects are gone by now
            opened[path] = None
    for path in opened:
        for file in with_members(path):
            recorder.read_library(file)
    if not tries:
        recorder.give_up()
    return list(opened)


def with_members(path: str) -> list[str]:
    """A thin archive holds only the names of its objects, which may be archives in turn."""
    files, seen = [path], {os.path.normpath(path)}
    for file in files:
        for name in _thin_members(file):
            member = os.path.join(os.path.dirname(file), name)
            if os.path.normpath(member) not in seen:
                seen.add(os.path.normpath(member))
                files.append(member)
    return files


def _thin_members(path: str) -> list[str]:
    """The names are in the member `//`, before which only the index of symbols can stand."""
    try:
        with open(path, "rb", 0) as file:
            if file.read(len(_THIN_MAGIC)) != _THIN_MAGIC:
                return []
            while (header := file.read(_MEMBER_HEADER_BYTES)).startswith(b"/"):
                size = int(header[48:58])
                content = file.read(size + size % 2)
                if header.startswith(b"//"):
                    return [os.fsdecode(name) for name in content.split(b"/\n") if name.strip()]
    except (OSError, ValueError):
        pass  # the linker will say what is wrong with it
    return []


def parse_depfile(content: bytes) -> list[str]:
    """The prerequisites of the first rule, with make's escapes undone."""
    rule = os.fsdecode(content).replace("\\\n", " ").partition("\n")[0]
    listed = rule.partition(": ")[2]
    if "\\" not in listed and "$" not in listed:
        return re.findall(r"[^ \t]+", listed)
    words = re.findall(r"(?:\\[ \t]|[^ \t])+", listed)
    return [re.sub(r"\\([ \t#:])", r"\1", word).replace("$$", "$") for word in words]
