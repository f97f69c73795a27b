"""What the steps of a build made, kept under their commands for as long as their inputs hold."""

import contextlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from ..errors import AvrleakError
from ..store import Store, blob_name, digest
from .diagnostics import Diagnostic
from .inputs import Inputs, Moment, stamp
from .model import Assurance, BuildRequest, Compiler

_TRAIL = ".json"


@dataclass(frozen=True)
class Product:
    path: str  # of a blob
    inputs: Inputs
    commands: tuple[str, ...]
    warnings: tuple[Diagnostic, ...] = ()
    too_large: dict[str, int] | None = None  # kind of memory to bytes needed, in place of an image
    read: tuple[str, ...] = ()  # an object's source and headers
    assurance: Assurance = field(default_factory=Assurance)  # an image's
    assumptions: tuple[str, ...] = ()  # likewise

    def warning(self, text: str) -> Self:
        return replace(self, warnings=(*self.warnings, Diagnostic(text)))

    def assuming(self, text: str) -> Self:
        return replace(self, assumptions=(*self.assumptions, text))


def step_key(request: BuildRequest, *step: object, moment: Moment | None = None) -> str:
    compiler = request.compiler
    identity = (compiler.version, compiler.libgcc, _stamps(compiler, moment))
    return digest(_recipe(), identity, _working_folder(request), *step)


def tools_key(compiler: Compiler) -> str:
    """What a build's key holds beyond its request and the working folder."""
    return digest(_recipe(), compiler, _stamps(compiler))


def _stamps(compiler: Compiler, moment: Moment | None = None) -> list[str]:
    stamp_of = moment.stamp if moment else stamp
    return [stamp_of(str(tool)) for tool in (compiler.path, compiler.linker, compiler.nm)]


@cache
def _recipe() -> str:
    """A product is only as good as the code that chose its flags and listed its inputs."""
    return digest(*(file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))))


def _working_folder(request: BuildRequest) -> str:
    """Flags may hold relative paths, which debug information then has below this folder."""
    code = request.code
    paths = (*code.include, *(source.path for source in code.sources))
    has_flags = code.cflags or any(source.flags for source in code.sources)
    return os.getcwd() if has_flags or not all(path.is_absolute() for path in paths) else ""


def find_product(store: Store, key: str, moment: Moment | None = None) -> Product | None:
    """None if the entry is absent, stale or damaged."""
    if (entry := store.get(key)) is None:
        return None
    name, trails, commands, warnings, too_large, read, assured, assumed = json.loads(entry)
    moment = moment or Moment()
    if not confirm_trails(store, trails, moment) or (blob := store.find_blob(name)) is None:
        return None
    inputs = Inputs(tuple(moment.confirmed[trail] for trail in trails))
    diagnostics = tuple(Diagnostic(*warning) for warning in warnings)
    assurance = Assurance(*map(tuple, assured))
    facts = (too_large, tuple(read), assurance, tuple(assumed))
    return Product(blob[0], inputs, tuple(commands), diagnostics, *facts)


def confirm_trails(store: Store, names: Iterable[str], moment: Moment) -> bool:
    """Whether each is in the store, undamaged, and holds."""
    for name in names:
        if name not in moment.confirmed:
            found = store.find_blob(name)
            if found is None or not moment.holds(found[1]):
                return False
            moment.confirmed[name] = found[1]
    return True


def trail_names(inputs: Inputs) -> tuple[str, ...] | None:
    """Those of their blobs. None if the trails do not tell all."""
    return tuple(blob_name(trail, _TRAIL) for trail in inputs.trails) if inputs.complete else None


def remember_product(store: Store, key: str, product: Product) -> None:
    if not product.inputs.complete:
        return
    with contextlib.suppress(AvrleakError):  # no disk has room
        blobs = (store.add_blob(trail, _TRAIL) for trail in product.inputs.trails)
        blob, *trails = map(os.path.basename, (product.path, *blobs))
        entry = (blob, trails, product.commands, product.warnings, product.too_large, product.read)
        assured = tuple(vars(product.assurance).values())
        store.put(key, json.dumps((*entry, assured, product.assumptions)).encode())
