"""Objects to a linked image."""

import io
import os
import re
import shlex
import time
from collections import Counter
from pathlib import Path

from ..spec.model import Source
from .flags import DATA_REGION_BYTES, files_named_by, link_command
from .model import BuildError, BuildRequest
from .objects import Unit, failure_message, make_unit
from .plan import LinkPlan
from .process import run_tool
from .store import Product, Store, fingerprints, stamp
from .symbols import matching, nearest_hint, read_symbols

# The filler is a reserved opcode, so a stub that nobody replaced faults when it runs.
_STUB = """\
.section .text.{name},"ax",@progbits
.weak {name}
.type {name}, @function
{name}: .fill 16, 1, 0xff
.size {name}, 16
"""


def link(request: BuildRequest, plan: LinkPlan, store: Store) -> Product:
    units = [*plan.units, *_stub_units(request, plan.stubs, store)]
    objects = [unit.path for unit in units]
    command = link_command(request, objects, plan.keep)
    names = _object_names(units)
    started = time.time_ns()
    image, too_large = b"", None
    with store.scratch() as scratch:
        output = scratch / "image.elf"
        result = run_tool([*command, "-Wl,--trace", "-o", output])
        libraries = _traced_files(result.stdout) - {os.path.realpath(path) for path in objects}
        if result.returncode == 0 and output.is_file():
            _require_kept(request, str(output), objects, sorted(libraries))
            image = output.read_bytes()
        elif not (too_large := _excess(request, command, result.stderr, output)):
            message = result.stderr
            for path, name in zip(objects, names, strict=True):
                message = message.replace(path, name)
            heading = f"{request.compiler.id} cannot link for {request.mcu}"
            raise BuildError(failure_message(heading, message, result.returncode))
    inputs = {path: stamp(path) for path in libraries}
    inputs |= fingerprints(files_named_by(request.code.cflags), started)
    for unit in units:
        for path, seen in unit.inputs.items():
            inputs[path] = seen if inputs.get(path, seen) == seen else "unstable"
    commands = [
        f"{step} -o {shlex.quote(name)}"
        for unit, name in zip(units, names, strict=True)
        for step in unit.commands
    ]
    commands.append(shlex.join([*link_command(request, names, plan.keep), "-o", "image.elf"]))
    return Product(store.add(image, ".elf"), inputs, commands, too_large)


def _stub_units(request: BuildRequest, stubs: list[str], store: Store) -> list[Unit]:
    plain = [name for name in stubs if re.fullmatch(r"[A-Za-z_][\w$]*", name, re.ASCII)]
    if not plain:
        return []
    text = "".join(_STUB.format(name=name) for name in plain)
    return [make_unit(request, Source(Path(store.add_text(text, ".s"))), store)]


def _object_names(units: list[Unit]) -> list[str]:
    """What the objects are called in the commands and messages that a user sees."""
    seen: Counter[str] = Counter()
    names = []
    for unit in units:
        stem = unit.source.path.stem.lstrip("-@")
        seen[stem] += 1
        suffix = f"-{seen[stem]}" if seen[stem] > 1 else ""
        names.append(f"{stem}{suffix}.o" if unit.language else unit.path)
    return names


def _traced_files(trace: str) -> set[str]:
    """ld prints `file`, `(archive)member` or `-lname (file)`, depending on its version."""
    files = set()
    for line in trace.splitlines():
        inner = re.fullmatch(r"(?:-l\S+ )?\((.*)\)[^()]*", line)
        if os.path.isfile(path := inner[1] if inner else line):
            files.add(os.path.realpath(path))
    return files


def _require_kept(request: BuildRequest, elf: str, own: list[str], libraries: list[str]) -> None:
    """The linker says nothing when a symbol that it was asked to keep does not exist."""
    image = read_symbols(request, [elf])[0]
    for wanted in request.keep:
        if matching(wanted, image.exported + image.local):
            continue
        tables = read_symbols(request, own)
        if matching(wanted, (name for table in tables for name in table.local)):
            raise BuildError(f"{wanted} is static, and the code under test never uses it")
        archives = read_symbols(request, [path for path in libraries if path.endswith(".a")])
        hint = nearest_hint(wanted, (name for one in tables for name in one.exported + one.local))
        hint = hint or nearest_hint(wanted, (name for one in archives for name in one.exported))
        raise BuildError(f"{wanted} is defined neither in the sources nor in the libraries.{hint}")


def _excess(
    request: BuildRequest, command: list[str], errors: str, output: Path
) -> dict[str, int] | None:
    """The memory that the program needs, if lack of it is why the link failed."""
    if "undefined reference" in errors:
        return None
    if overflow := re.search(r"region `data' overflowed by (\d+) byte", errors):
        return {"RAM": DATA_REGION_BYTES + int(overflow[1])}
    if not re.search(r"relocation truncated|region `(text|data)'|out of range", errors):
        return None
    run_tool([*command, "-Wl,--noinhibit-exec", "-o", output])
    if not output.is_file():
        return None
    from elftools.elf.elffile import ELFFile

    from ..image.mcu import find_mcu

    sections = ELFFile(io.BytesIO(output.read_bytes())).iter_sections()
    sizes = Counter({section.name: section["sh_size"] for section in sections})
    mcu = find_mcu(request.mcu)
    if (flash := sizes[".text"] + sizes[".data"]) > mcu.flash_size:
        return {"flash": flash}
    if (ram := sizes[".data"] + sizes[".bss"] + sizes[".noinit"]) > mcu.ram_size:
        return {"RAM": ram}
    return None
