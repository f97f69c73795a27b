"""The compilers that avrleak can install, read from compilers/catalogue.toml."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources


@dataclass(frozen=True)
class Entry:
    id: str
    route: str
    suites: tuple[str, ...]
    prebuilt: bool

    @property
    def family(self) -> str:
        return self.id.partition("-")[0]

    @property
    def major(self) -> int:
        return int(self.id.partition("-")[2])


@dataclass(frozen=True)
class Catalogue:
    entries: dict[str, Entry]
    binutils_suite: str


@cache
def catalogue() -> Catalogue:
    text = resources.files("avrleak.compilers").joinpath("catalogue.toml").read_text("utf-8")
    data = tomllib.loads(text)
    entries = {
        name: Entry(name, row["route"], tuple(row.get("suites", ())), row.get("prebuilt", False))
        for name, row in data["compilers"].items()
    }
    return Catalogue(entries, data["binutils_suite"])
