"""One source file to one object, through the cache."""

import os
import re
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files import read_bytes
from ..spec.model import Source
from .flags import Language, compile_command, files_named_by, language_of, search_folders, uses_lto
from .model import BuildError, BuildRequest
from .process import run_tool
from .store import Product, Store, fingerprints, key_of, stamp

_MESSAGE_LINES = 12


@dataclass(frozen=True)
class Unit:
    """A file for the linker."""

    source: Source
    language: Language | None
    path: str
    inputs: dict[str, str]
    commands: list[str]  # without the output


@dataclass(frozen=True)
class Framing:
    """Text that is compiled as if it stood before and after a source."""

    before: str = ""
    after: str = ""


_UNFRAMED = Framing()


def compiler_identity(request: BuildRequest) -> tuple[str, ...]:
    compiler = request.compiler
    tools = (compiler.path, compiler.linker, compiler.nm)
    return (compiler.version, compiler.libgcc, *(stamp(str(tool)) for tool in tools))


def working_folder(request: BuildRequest) -> str:
    """Part of a key only where it can matter: flags may hold relative paths."""
    code = request.code
    paths = (*code.include, *(source.path for source in code.sources))
    has_flags = code.cflags or any(source.flags for source in code.sources)
    return os.getcwd() if has_flags or not all(path.is_absolute() for path in paths) else ""


def make_unit(
    request: BuildRequest, source: Source, store: Store, framing: Framing = _UNFRAMED
) -> Unit:
    path = str(source.path.absolute())
    if not os.path.isfile(path):
        cause = "not a regular file" if os.path.exists(path) else "no such file"
        raise BuildError(f"{source.path}: {cause}")
    language = language_of(source.path)
    if language is None:
        return Unit(source, None, path, fingerprints([path], time.time_ns()), [])
    command = compile_command(request, source, language)
    if framing != _UNFRAMED and uses_lto(command):
        command.append("-fno-lto")  # it would undo the framing: rename a static, inline a weak
    key = key_of(compiler_identity(request), working_folder(request), command, path, framing)
    product = store.find(key)
    if product is None:
        command += ["-c", *_input_arguments(path, language, framing, store)]
        product = _compile(request, source, language, command, store)
        store.remember(key, product)
    return Unit(source, language, store.path(product.blob), product.inputs, product.commands)


def _input_arguments(path: str, language: Language, framing: Framing, store: Store) -> list[str]:
    if language.is_assembly:
        extra = ["-Xassembler", store.add_text(framing.after, ".s")] if framing.after else []
        return [*extra, "-x", language, path]
    before = ["-include", store.add_text(framing.before, ".h")] if framing.before else []
    # Drivers pass the bare file name on, where a leading @ would make it a response file.
    if framing.after or os.path.basename(path).startswith("@"):
        wrapper = store.add_text(framing.after + "\n", ".c")
        return [*before, "-w", "-include", path, "-x", language, wrapper]
    return [*before, "-x", language, path]


def _compile(
    request: BuildRequest, source: Source, language: Language, command: list[str], store: Store
) -> Product:
    path = str(source.path.absolute())
    uses_gnu_as = request.compiler.family == "gcc" or language.is_assembly
    started = time.time_ns()
    with store.scratch() as scratch:
        output, headers, included = scratch / "unit.o", scratch / "cpp.d", scratch / "as.d"
        listing = ["-MD", "-MT", "unit", "-MF", str(headers)]
        if uses_gnu_as:
            listing += ["-Xassembler", "--MD", "-Xassembler", str(included)]
        result = run_tool([*command, *listing, "-o", output])
        if result.returncode or not output.is_file():
            heading = f"{request.compiler.id} cannot compile {source.path.name}"
            raise BuildError(failure_message(heading, result.stderr, result.returncode))
        blob = store.add(output.read_bytes(), ".o")
        read = [path, *_prerequisites(headers)]
        # The assembler also lists its own temporary input, and the name in each `.file`.
        assembled = [name for name in _prerequisites(included) if os.path.isfile(name)]
    complete = all(map(os.path.exists, read)) and (uses_gnu_as or not _embeds_files(path))
    read += [*assembled, *files_named_by((*source.flags, *request.code.cflags))]
    read += [os.path.dirname(path), *search_folders(command)]
    inputs = fingerprints(read, started) | ({} if complete else {path: "unstable"})
    return Product(blob, inputs, [shlex.join(command)])


def _embeds_files(path: str) -> bool:
    """clang's own assembler does not say which files inline assembly made it read."""
    return bool(re.search(rb"\.(incbin|include)\s", read_bytes(Path(path))))


def _prerequisites(depfile: Path) -> list[str]:
    if not depfile.is_file():
        return []
    return [os.path.join(os.getcwd(), name) for name in parse_depfile(depfile.read_bytes())]


def parse_depfile(content: bytes) -> list[str]:
    """The prerequisites of the first rule, with make's escapes undone."""
    rule = os.fsdecode(content).replace("\\\n", " ").partition("\n")[0]
    words = re.findall(r"(?:\\[ \t]|[^ \t])+", rule.partition(": ")[2])
    return [re.sub(r"\\([ \t#:])", r"\1", word).replace("$$", "$") for word in words]


def failure_message(heading: str, output: str, status: int) -> str:
    """The first error on the first line, since a summary shows only that, and then what follows."""
    lines = [line.rstrip()[:400] for line in output.splitlines() if line.strip()]
    lines = [line for line in lines if "ld returned 1 exit status" not in line]
    if not lines:
        return f"{heading}: exit status {status}"
    shown: Sequence[str] = lines
    for index, line in enumerate(lines):
        if re.search(r"[Ee]rror:|ERROR|undefined reference|multiple definition|truncated", line):
            shown = lines[index:]
            break
    return f"{heading}: " + "\n".join(shown[:_MESSAGE_LINES])
