"""What the steps of a build made, kept under their commands for as long as their inputs hold."""

import contextlib
import json
import os
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Self

from ..errors import AvrleakError
from ..store import Store, digest
from .diagnostics import Diagnostic
from .inputs import Inputs, Moment, stamp
from .model import Assurance, BuildRequest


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
    compiler, stamp_of = request.compiler, moment.stamp if moment else stamp
    tools = [stamp_of(str(tool)) for tool in (compiler.path, compiler.linker, compiler.nm)]
    identity = (compiler.version, compiler.libgcc, tools)
    return digest(_recipe(), identity, _working_folder(request), *step)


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
    product = find_record(store, key, moment or Moment())
    blob = product and store.find_blob(product.path)
    return replace(product, path=blob[0]) if product and blob else None


def find_record(store: Store, key: str, moment: Moment) -> Product | None:
    """For a caller that does not open the blob: `path` is only its name, and it may be gone."""
    if (entry := store.get(key)) is None:
        return None
    blob, trails, commands, warnings, too_large, read, assured, assumed = json.loads(entry)
    for name in trails:
        if name not in moment.confirmed:
            found = store.find_blob(name)
            if found is None or not moment.holds(found[1]):
                return None
            moment.confirmed[name] = found[1]
    inputs = Inputs(tuple(map(moment.confirmed.__getitem__, trails)))
    diagnostics = tuple(Diagnostic(*warning) for warning in warnings)
    assurance = Assurance(*map(tuple, assured))
    facts = (too_large, tuple(read), assurance, tuple(assumed))
    return Product(blob, inputs, tuple(commands), diagnostics, *facts)


def remember_product(store: Store, key: str, product: Product) -> None:
    if not product.inputs.complete:
        return
    with contextlib.suppress(AvrleakError):  # no disk has room
        blobs = (store.add_blob(trail, ".json") for trail in product.inputs.trails)
        blob, *trails = map(os.path.basename, (product.path, *blobs))
        entry = (blob, trails, product.commands, product.warnings, product.too_large, product.read)
        assured = tuple(vars(product.assurance).values())
        store.put(key, json.dumps((*entry, assured, product.assumptions)).encode())
