"""One source file to one object, through the cache."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..chip.parts import find_mcu
from ..files import read_bytes
from ..image.objects import other_instruction_set
from ..spec.model import Source
from ..store import Store, digest
from .diagnostics import Diagnostic, arithmetic_warnings, clang_faults, failure_message
from .flags import Language, adds_system_folders, compile_command, language_of, uses_lto
from .inputs import Inputs, Moment, Recorder
from .model import AVR, BuildError, BuildRequest, WrittenSource
from .process import run_tool, scratch_folder
from .products import Product, find_product, remember_product, step_key
from .searches import (
    Flags,
    may_embed_files,
    parse_depfile,
    record_assembler_files,
    record_headers,
    with_members,
)

# What `_questions` add to the compiler's messages.
_ANSWERS = re.compile(
    r"^(clang -cc1 version |ignoring \w+ directory |  as it is a non-system )[^\n]*"
    r"|^# \*\*\* IR Dump [^\n]*"
    r'|^#include "\.\.\." search starts here:.*?^End of search list\.'
    r"|^# Machine code for .*?^# End machine code[^\n]*",
    re.M | re.S,
)


@dataclass(frozen=True)
class Unit:
    """A file for the linker."""

    source: Source
    language: Language | None
    path: str
    inputs: Inputs
    commands: tuple[str, ...] = ()  # the last one compiles, and lacks its output
    warnings: tuple[Diagnostic, ...] = ()
    read: tuple[str, ...] = ()  # the source and its headers


@dataclass(frozen=True)
class BuiltArchive(Source):
    """A static library that this build has made. `path` is only what it is called."""

    blob: str = ""
    recipe: tuple[str, ...] = ()
    inputs: Inputs = field(default_factory=Inputs, compare=False)


@dataclass(frozen=True)
class Framing:
    """Text that is compiled as if it stood after a source."""

    after: str = ""


_UNFRAMED = Framing()


class _Texts:
    """Files that we write for a compile. The reported commands write them too."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.texts: dict[str, str] = {}  # by path
        self._made: dict[str, WrittenSource] = {}  # those with a recipe of their own

    def add(self, text: str, suffix: str) -> str:
        path = self._store.add_blob(os.fsencode(text), suffix)
        self.texts[path] = text
        return path

    def file_of(self, source: Source) -> str:
        """What the compiler is given for a source."""
        if not isinstance(source, WrittenSource):
            return str(source.path.absolute())
        path = self.add(source.text, Path(source.name or source.path).suffix)
        self._made |= {path: source} if source.recipe else {}
        return path

    def name(self, path: str) -> str:
        if path in self._made:
            return self._made[path].name
        return f"avrleak-{digest(self.texts[path])[:8]}{Path(path).suffix}"

    def commands(self, command: list[str]) -> tuple[str, ...]:
        writes = (
            writing_command(text, self.name(path))
            for path, text in self.texts.items()
            if path not in self._made
        )
        recipes = (step for source in self._made.values() for step in source.recipe)
        shown = shlex.join(self.name(w) if w in self.texts else w for w in command)
        return *recipes, *writes, shown


def writing_command(text: str, name: str) -> str:
    return f"printf '%s\\n' {shlex.join(text.splitlines() or [''])} > {name}"


def make_unit(
    request: BuildRequest,
    source: Source,
    store: Store,
    framing: Framing = _UNFRAMED,
    moment: Moment | None = None,
) -> Unit:
    if isinstance(source, BuiltArchive):
        return Unit(source, None, source.blob, source.inputs, source.recipe)
    path = str(source.path.absolute())
    if not isinstance(source, WrittenSource) and not os.path.isfile(path):
        cause = "not a regular file" if os.path.exists(path) else "no such file"
        raise BuildError(f"{source.path}: {cause}")
    language = language_of(source, request.code.cflags)
    if language is None:
        content, mcu = read_bytes(source.path), find_mcu(request.mcu)
        if refusal := other_instruction_set(Path(source.path.name), content, mcu):
            raise BuildError(refusal)
        recorder = Recorder()
        for file in with_members(path):
            recorder.read(file)
        return Unit(source, None, path, recorder.inputs())
    return _unit(request, source, language, store, framing, _Texts(store), moment)


def preprocessed(request: BuildRequest, source: Source, store: Store) -> str:
    language, texts = language_of(source, request.code.cflags), _Texts(store)
    assert language is not None
    arguments = _input_arguments(texts.file_of(source), language, _UNFRAMED, texts)
    command = [*compile_command(request, source, language), "-E", *arguments]
    result = run_tool(command)
    if result.returncode:
        heading = f"{request.compiler.id} cannot compile {source.path.name}"
        message = failure_message(heading, result.stderr, result.returncode)
        raise BuildError(message, commands=texts.commands(command))
    return result.stdout


def object_names(units: Sequence[Unit]) -> list[str]:
    """What the objects are called in the commands and messages that a user sees."""
    seen: Counter[str] = Counter()
    names = []
    for unit in units:
        stem = unit.source.path.stem.lstrip("-@")
        seen[stem] += 1
        suffix = f"-{seen[stem]}" if seen[stem] > 1 else ""
        file = str(unit.source.path) if isinstance(unit.source, BuiltArchive) else unit.path
        names.append(f"{stem}{suffix}.o" if unit.language else file)
    return names


def compile_commands(units: Sequence[Unit], names: Sequence[str]) -> Iterator[str]:
    """Those that make the objects under these names."""
    for unit, name in zip(units, names, strict=True):
        yield from unit.commands[:-1]
        for last in unit.commands[-1:]:
            yield f"{last} -o {shlex.quote(name)}" if unit.language else last


def assembly_unit(request: BuildRequest, text: str, store: Store) -> Unit:
    """Of assembly that we write ourselves."""
    texts = _Texts(store)
    path = texts.add(text, ".s")
    unit = _unit(request, Source(Path(path)), Language.ASSEMBLY, store, _UNFRAMED, texts)
    return replace(unit, source=Source(Path(texts.name(path))))


def _unit(
    request: BuildRequest,
    source: Source,
    language: Language,
    store: Store,
    framing: Framing,
    texts: _Texts,
    moment: Moment | None = None,
) -> Unit:
    path = texts.file_of(source)
    command = compile_command(request, source, language)
    if framing != _UNFRAMED and uses_lto(command):
        command.append("-fno-lto")  # it would undo the framing: rename a static, inline a weak
    key = step_key(_by_its_builder(request, language), command, path, framing, moment=moment)
    product = find_product(store, key, moment)
    if product is None:
        inputs = ["-c", *_input_arguments(path, language, framing, texts)]
        product = _compile(request, source, language, command, inputs, store, texts)
        remember_product(store, key, product)
    return Unit(
        source,
        language,
        product.path,
        product.inputs,
        product.commands,
        product.warnings,
        product.read,
    )


def _by_its_builder(request: BuildRequest, language: Language) -> BuildRequest:
    """Assembly goes to the gcc that links, which shares it with each clang that borrows from it."""
    if not language.is_assembly:
        return request
    gcc = replace(request.compiler, family="gcc", version="", path=request.compiler.linker)
    return replace(request, compiler=gcc)  # `libgcc` has its version


def framed_arguments(
    unit: Unit, framing: Framing, store: Store
) -> tuple[list[str], Callable[[list[str]], tuple[str, ...]]]:
    """What names a unit's source to the compiler, and how to show a command that has them."""
    assert unit.language is not None
    texts = _Texts(store)
    path = texts.file_of(unit.source)
    return _input_arguments(path, unit.language, framing, texts), texts.commands


def _input_arguments(path: str, language: Language, framing: Framing, texts: _Texts) -> list[str]:
    if language.is_assembly:
        extra = ["-Xassembler", texts.add(framing.after, ".s")] if framing.after else []
        return [*extra, "-x", language, path]
    # Drivers pass the bare file name on, where a leading @ would make it a response file.
    if framing.after or os.path.basename(path).startswith("@"):
        quiet = ["-w"] if framing.after else []  # or -Werror might refuse our text
        wrapper = texts.add(framing.after + "\n", ".c")
        return [*quiet, "-include", path, "-x", language, wrapper]
    return ["-x", language, path]


def _compile(
    request: BuildRequest,
    source: Source,
    language: Language,
    options: list[str],
    arguments: list[str],
    store: Store,
    texts: _Texts,
) -> Product:
    compiler, path = request.compiler, texts.file_of(source)
    command = [*options, *arguments]
    is_clang = compiler.family == "clang" and not language.is_assembly
    recorder = Recorder()
    with scratch_folder() as scratch:
        try:
            log = _run(request, source, command, _questions(request, is_clang, scratch), scratch)
        except BuildError as error:
            raise BuildError(str(error), commands=texts.commands(command)) from None
        made = (_content(f"{scratch}/{name}") for name in ("unit.o", "cpp.d", "as.d", "unit.su"))
        code, headers, assembled, frames = made
    blob = store.add_blob(code, ".o")

    # What we wrote is in the key. The assembler also lists its temporary input, and each `.file`.
    own = source.origins if isinstance(source, WrittenSource) else [path]
    read = [p for p in dict.fromkeys([*own, *parse_depfile(headers)]) if p not in texts.texts]
    listed = {*texts.texts, *read, *(() if language.is_assembly else [source.path.name])}
    included = [p for p in parse_depfile(assembled) if p not in listed and os.path.isfile(p)]
    flags = Flags(options[1:])
    flags.record(recorder)
    for file in (*read, *included):
        recorder.read(file)
    if language is not Language.ASSEMBLY:
        record_headers(recorder, _by_its_builder(request, language).compiler, flags, read, log)
    record_assembler_files(recorder, flags, included)
    if is_clang and may_embed_files(compiler, flags, read):
        recorder.give_up()

    has_faults = is_clang and compiler.target == AVR
    faults = clang_faults(os.fsdecode(frames), log, read) if has_faults else ()
    warnings = (*faults, *dict.fromkeys(arithmetic_warnings(log)))
    commands = texts.commands(command)
    return Product(blob, recorder.inputs(), commands, warnings, read=(*read, *included))


def _questions(request: BuildRequest, is_clang: bool, scratch: str) -> list[str]:
    """Flags that make the tools say what they read and what they made. They change no code."""
    flags = ["-MD", "-MT", "unit", "-MF", f"{scratch}/cpp.d", "-Wp,-v", "-fmessage-length=0"]
    if not is_clang:
        # Old assemblers spend half of their time on clearing hash tables that stay empty.
        flags.append("-Wa,--reduce-memory-overheads")
        return [*flags, "-Xassembler", "--MD", "-Xassembler", f"{scratch}/as.d"]
    if find_mcu(request.mcu).pc_bytes > 2:
        flags += ["-mllvm", "-print-after=finalize-isel"]
    return [*flags, "-fstack-usage"]


def _run(
    request: BuildRequest, source: Source, command: list[str], questions: list[str], scratch: str
) -> str:
    """Leaves unit.o in `scratch`, and returns what the compiler printed."""
    output = f"{scratch}/unit.o"
    # A compiler keeps quiet about system headers, but the user's may be among them. Asking it to
    # speak can make an error of a warning, so the second try does not.
    loud = adds_system_folders((*source.flags, *request.code.cflags))
    for extra in (["-Wsystem-headers"], []) if loud else ([],):
        result = run_tool([*command, *questions, *extra, "-o", output])
        if result.returncode == 0 and os.path.isfile(output):
            return result.stderr
    heading = f"{request.compiler.id} cannot compile {source.path.name}"
    raise BuildError(failure_message(heading, _ANSWERS.sub("", result.stderr), result.returncode))


def _content(path: str) -> bytes:
    try:
        with open(path, "rb", 0) as file:
            return file.readall()
    except FileNotFoundError:
        return b""
