"""The costly step, which depends on machine code alone and can run on any machine."""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

from ..check.options import Options
from ..errors import AvrleakError
from ..result import Result, Verdict
from ..spec.model import Call, Code, Matrix
from ..store import digest
from .fingerprint import tools_of

if TYPE_CHECKING:
    from ..harness.caveats import Vetting
    from ..image.model import Image


@dataclass(frozen=True)
class Outcome:
    """A result as it is stored and sent between processes."""

    result: bytes  # JSON, on one line
    replay: str = ""
    lasting: bool = True  # False if trying again might give another answer

    @classmethod
    def of(cls, result: Result, replay: str = "", lasting: bool = True) -> Self:
        return cls(result.model_dump_json().encode(), replay, lasting)

    @classmethod
    def failed(cls, reason: str) -> Self:
        return cls.of(bare_result(Verdict.ERROR, reason), lasting=False)

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        lasting, result, replay = data.split(b"\n", 2)
        return cls(result, replay.decode(), lasting == b"1")

    def pack(self) -> bytes:
        return b"%d\n%s\n%s" % (self.lasting, self.result, self.replay.encode())

    def parsed(self) -> Result:
        return Result.model_validate_json(self.result)


def bare_result(verdict: Verdict, reason: str) -> Result:
    # A file name that is not UTF-8 reaches us with surrogates, which JSON cannot hold.
    text = reason.encode(errors="replace").decode()
    return Result(name="", compiler="", mcu="", opt="", verdict=verdict, reason=text)


@dataclass(frozen=True)
class Task:
    key: str
    image: "Image"
    call: Call
    options: Options
    vetting: "Vetting"
    tools: dict[str, str]  # their versions are in the key

    @classmethod
    def of(cls, image: "Image", call: Call, options: Options, vetting: "Vetting") -> Self:
        """Drops from the call what the key leaves out, so that no result can depend on it."""
        call = replace(
            call,
            name=call.prototype.function,
            code=Code(),
            matrix=Matrix(),
            expect=(),
            why="",
            explain=False,
        )
        mcu = vars(image.mcu) | {"features": sorted(image.mcu.features)}
        symbols = json.dumps([[*vars(one).values()] for one in image.symbols])  # `repr` is slow
        program = (image.data, image.data_end, symbols, image.marks, image.is_raw)
        memories = (image.flash, image.eeprom, (image.ram_code, image.vector_table))
        tools = tools_of(image.mcu)
        key = digest("analysis", mcu, *memories, program, call.fingerprint, options, vetting, tools)
        return cls(key, image, call, options, vetting, tools)

    def __call__(self) -> Outcome:
        from ..check.cell import analyse

        if (here := tools_of(self.image.mcu)) != self.tools:
            return Outcome.failed(f"the Dask worker has {here}, and this machine {self.tools}")
        try:
            analysis = analyse(self.image, self.call, self.options, self.vetting)
        except AvrleakError as error:
            return Outcome.failed(str(error))
        return Outcome.of(analysis.result, analysis.replay, analysis.repeats)
