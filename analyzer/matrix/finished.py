"""A cell's last result, with all that it rests on beyond its key."""

import json
from typing import NamedTuple, Self

from ..store import digest
from ..toolchain.model import Build
from .analysis import Outcome


class Finished(NamedTuple):
    build: str  # `build_digest`
    trails: list[str] | None  # while they hold, so does the build; None if only building tells
    quoted: dict[str, str]  # a new comment changes a file that is quoted, though the image stays
    outcome: Outcome

    @classmethod
    def unpack(cls, entry: bytes) -> Self:
        header, _, outcome = entry.partition(b"\n")
        build, trails, quoted = json.loads(header.decode())
        return cls(build, trails, quoted, Outcome.unpack(outcome))

    def pack(self) -> bytes:
        header = json.dumps((self.build, self.trails, self.quoted))
        return b"%s\n%s" % (header.encode(), self.outcome.pack())


def build_digest(built: Build) -> str:
    """The image is a blob of the store, so its name is its SHA-256, and has been checked."""
    return digest(vars(built) | {"elf": built.elf.name, "trails": None})
