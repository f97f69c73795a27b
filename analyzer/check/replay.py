"""A cell's job inside a report, so that the report alone is enough to run a witness again."""

import base64
import binascii
import hashlib
import json
import zlib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from ..errors import AvrleakError
from ..image.listing import disassemble
from ..image.model import Image
from ..result import ListingLine, Report, Result
from ..trace.job import Job

_LARGEST_JOB = 16 << 20


class _Stored(BaseModel):
    model_config = ConfigDict(ser_json_bytes="hex", val_json_bytes="hex", defer_build=True)

    version: Literal[1]
    job: Job


def pack(job: Job) -> tuple[str, str]:
    """The key and the text of an entry in `Report.replays`."""
    raw = _Stored(version=1, job=job).model_dump(mode="json")
    raw["job"]["mcu"]["features"].sort()
    text = json.dumps(raw, separators=(",", ":")).encode()
    return hashlib.sha256(text).hexdigest()[:16], base64.b64encode(zlib.compress(text)).decode()


def stored_job(report: Report, result: Result) -> Job:
    packed = report.replays.get(result.build.replay or "")
    if packed is None:
        raise AvrleakError(f"the report holds no code for {result.name}")
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(packed), _LARGEST_JOB)
        return _Stored.model_validate_json(text).job
    except (binascii.Error, zlib.error, ValidationError, ValueError):
        raise AvrleakError(f"the report's code for {result.name} is damaged") from None


def listing(job: Job, start: int, stop: int) -> tuple[ListingLine, ...]:
    image = Image(job.mcu, Path(), job.flash, (), job.stack_floor, (), ())
    lines = disassemble(image, start, min(stop, len(job.flash)))
    return tuple(ListingLine(address=address, text=text) for address, text in lines)


def function_listing(report: Report, result: Result, symbol: str) -> tuple[ListingLine, ...]:
    """The disassembly of one function of a cell; empty if the cell has no such function."""
    if result.build.replay is None:
        return ()
    job = stored_job(report, result)
    starts = [address for address, _ in job.functions]
    for (start, name), stop in zip(job.functions, [*starts[1:], len(job.flash)], strict=True):
        if name == symbol:
            return listing(job, start, stop)
    return ()
