"""From sources to the linked image of one cell."""

import io
import os
import re
import shlex
import time
from collections import Counter
from pathlib import Path

from ..spec.model import Source
from .flags import DATA_REGION_BYTES, files_named_by, link_command, relaxes
from .model import Build, BuildError, BuildRequest, Compiler, TooLarge
from .objects import Unit, compiler_identity, failure_message, make_unit, working_folder
from .process import run_tool
from .store import Product, Store, digest, fingerprints, key_of, stamp
from .symbols import LinkPlan, matching, not_found, plan_link, read_symbols

# The filler is a reserved opcode, so a stub that nobody replaced faults when it runs.
_STUB = """\
.section .text.{name},"ax",@progbits
.weak {name}
.type {name}, @function
{name}: .fill 16, 1, 0xff
.size {name}, 16
"""

# A cached image is only as good as the code that chose its flags and symbols.
_RECIPE = [str(Path(__file__).with_name(f"{name}.py")) for name in ("build", "flags", "symbols")]


def build(request: BuildRequest, store: Path) -> Build:
    """Raises BuildError, or TooLarge where the size alone prevents a link."""
    if request.code.image is not None:
        return Build(request.code.image, ())
    cache = Store(store)
    recipe = [digest(path) for path in _RECIPE]
    key = key_of(request, compiler_identity(request), working_folder(request), recipe)
    product = cache.find(key)
    if product is None:
        units = [make_unit(request, source, cache) for source in request.code.sources]
        product = _link(request, plan_link(request, units, cache), cache)
        cache.remember(key, product)
    spoilt = relaxes(request.code.cflags) and _relaxing_spoils_lines(request.compiler)
    return Build(Path(cache.path(product.blob)), tuple(product.commands), not spoilt)


def _relaxing_spoils_lines(compiler: Compiler) -> bool:
    return True


def _link(request: BuildRequest, plan: LinkPlan, store: Store) -> Product:
    units = [*plan.units, *_stub_units(request, plan.stubs, store)]
    command = link_command(request, [unit.path for unit in units], plan.keep)
    names = _object_names(units)
    started = time.time_ns()
    with store.scratch() as scratch:
        output = scratch / "image.elf"
        result = run_tool([*command, "-Wl,--trace", "-o", output])
        if result.returncode or not output.is_file():
            _refuse_if_too_large(request, command, result.stderr, output)
            message = result.stderr
            for unit, name in zip(units, names, strict=True):
                message = message.replace(unit.path, name)
            heading = f"{request.compiler.id} cannot link for {request.mcu}"
            raise BuildError(failure_message(heading, message, result.returncode))
        libraries = _traced_files(result.stdout) - {unit.path for unit in units}
        _require_kept(request, str(output), [unit.path for unit in units], sorted(libraries))
        blob = store.add(output.read_bytes(), ".elf")
    inputs = {path: stamp(path) for path in libraries}
    inputs |= fingerprints(files_named_by(request.code.cflags), started)
    for unit in units:
        for path, fingerprint in unit.inputs.items():
            inputs[path] = fingerprint if inputs.get(path, fingerprint) == fingerprint else "mixed"
    commands = [
        f"{step} -o {shlex.quote(name)}"
        for unit, name in zip(units, names, strict=True)
        for step in unit.commands
    ]
    commands.append(shlex.join([*link_command(request, names, plan.keep), "-o", "image.elf"]))
    return Product(blob, inputs, commands)


def _stub_units(request: BuildRequest, stubs: list[str], store: Store) -> list[Unit]:
    plain = [name for name in stubs if re.fullmatch(r"[A-Za-z_][\w$]*", name)]
    if not plain:
        return []
    text = "".join(_STUB.format(name=name) for name in plain)
    return [make_unit(request, Source(Path(store.path(store.add(text.encode(), ".s")))), store)]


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
        if not matching(wanted, image.exported + image.local):
            tables = read_symbols(request, own)
            if matching(wanted, (name for table in tables for name in table.local)):
                raise BuildError(f"{wanted} is static, and the code under test never uses it")
            known = [name for table in tables for name in table.exported + table.local]
            archives = [path for path in libraries if path.endswith(".a")]
            known += [name for one in read_symbols(request, archives) for name in one.exported]
            raise not_found(wanted, known)


def _refuse_if_too_large(
    request: BuildRequest, command: list[str], errors: str, output: Path
) -> None:
    if "undefined reference" in errors:
        return
    if not re.search(r"relocation truncated|region `(text|data)'|out of range", errors):
        return
    run_tool([*command, "-Wl,--noinhibit-exec", "-o", output])
    if overflow := re.search(r"region `data' overflowed by (\d+) byte", errors):
        raise TooLarge(DATA_REGION_BYTES + int(overflow[1]), "RAM")
    if not output.is_file():
        return
    from elftools.elf.elffile import ELFFile

    from ..image.mcu import find_mcu

    sections = ELFFile(io.BytesIO(output.read_bytes())).iter_sections()
    sizes = Counter({section.name: section["sh_size"] for section in sections})
    mcu = find_mcu(request.mcu)
    if (flash := sizes[".text"] + sizes[".data"]) > mcu.flash_size:
        raise TooLarge(flash, "flash")
    if (ram := sizes[".data"] + sizes[".bss"] + sizes[".noinit"]) > mcu.ram_size:
        raise TooLarge(ram, "RAM")
