"""What identifies this analyzer. The version number alone does not: a checkout's never moves."""

import os
import shutil
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .. import __version__
from ..chip.model import Mcu
from ..store import digest

PACKAGE = Path(__file__).parents[1]

# Everything that a result passes through after the link. A test holds this to the imports.
ENGINE = (
    "check",
    "chip",
    "harness",
    "image",
    "spec",
    "stats",
    "symbolic",
    "trace",
    "child.py",
    "child_loop.py",
    "errors.py",
    "file_kinds.py",
    "files.py",
    "limits.py",
    "paths.py",
    "result.py",
    "store.py",
    "toolchain/model.py",
    "matrix/analysis.py",
    "matrix/building.py",
    "matrix/cell.py",
    "matrix/fingerprint.py",
    "matrix/finished.py",
)
_SOURCES = (".py", ".toml")
_LIBRARIES = ("numpy", "angr", "bitwuzla")


def tool_versions(parts: Iterable[Mcu] = ()) -> dict[str, str]:
    from ..trace.replay.simavr import version

    own = {name: release for mcu in set(parts) for name, release in tools_of(mcu).items()}
    return {"avrleak": __version__, "simavr": version(), **own}


@cache
def tools_of(mcu: Mcu) -> dict[str, str]:
    """The versions of what only this part's results pass through."""
    if not mcu.is_arm:
        return {}
    from importlib.metadata import PackageNotFoundError, version

    try:
        return {"unicorn": version("unicorn")}
    except PackageNotFoundError:
        return {}  # the replay says so


@cache
def release() -> str:
    """Equal on machines that run the same sources, wherever the native modules were compiled."""
    tools = tool_versions()
    sources = digest(*_contents(_SOURCES))[:12]
    simavr = tools["simavr"].partition(" ")[0]  # the rest names this machine's binding
    return f"avrleak {tools['avrleak']} (sources {sources}) with simavr {simavr}"


def installation() -> str:
    """Changes whenever a result on this machine might."""
    specs = [find_spec(name) for name in _LIBRARIES]
    outside = [spec and spec.origin for spec in specs] + [shutil.which("llvm-symbolizer")]
    sizes = [Path(path).stat().st_size if path else None for path in outside]
    return digest(release(), sizes, *_contents((".so",)))


def engine_files(suffixes: tuple[str, ...] = (*_SOURCES, ".so")) -> list[Path]:
    paths = []
    for name in ENGINE:
        paths.append(f"{PACKAGE}/{name}")
        for folder, _, files in sorted(os.walk(paths[-1])):
            paths += (f"{folder}/{file}" for file in sorted(files))
    return [Path(path) for path in paths if path.endswith(suffixes)]


def _contents(suffixes: tuple[str, ...]) -> list[bytes]:
    return [file.read_bytes() for file in engine_files(suffixes)]
