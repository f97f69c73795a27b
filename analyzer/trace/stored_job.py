"""The formats in which a report holds a job. They change only by getting a new version."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..chip.model import REGISTERS, Mcu, Window
from ..chip.peripherals import Peripherals, Register, RegisterKind
from . import inputs
from .job import Job, JobMark, Marking, Phase
from .outside import Channel, Outside, Wait

_Count = Annotated[int, Field(ge=0, lt=1 << 24)]
_Address = Annotated[int, Field(ge=0, le=0xFFFF)]
_Byte = Annotated[int, Field(ge=0, le=0xFF)]
_Place = Annotated[int, Field(ge=0, lt=1 << 25)]
_Parts = Annotated[int, Field(ge=0, lt=1 << 64)]
_Extent = tuple[_Count, _Count]
_Wide = Annotated[int, Field(ge=0, lt=1 << 32)]
_RET = b"\x08\x95"


def _moved(place: int) -> int:
    """Before version 4, the registers and then the EEPROM followed 64 KiB of data space."""
    memory, address = divmod(place, 1 << 16)
    return memory * REGISTERS + address if memory in (1, 2) else place


def _with_moved_places(job: Job) -> Job:
    marks = (replace(mark, address=_moved(mark.address)) for mark in job.marks)
    phases = (
        replace(
            phase,
            constants=tuple((_moved(place), byte) for place, byte in phase.constants),
            copies=tuple((_moved(place), start, size) for place, start, size in phase.copies),
        )
        for phase in job.phases
    )
    return replace(job, marks=tuple(marks), phases=tuple(phases))


class _Record(BaseModel):
    model_config = ConfigDict(
        ser_json_bytes="hex", val_json_bytes="hex", from_attributes=True, defer_build=True
    )


class _Mcu1(_Record):
    name: str
    architecture: str
    family: str
    flash_size: _Count
    ram_start: _Address
    ram_size: _Address
    pc_bytes: Literal[2, 3]
    features: list[str]
    storage_registers: tuple[_Address, ...]
    simavr_name: str

    def opened(self) -> Mcu:
        return Mcu(**{**dict(self), "features": frozenset(self.features)})


class _Field(_Record):
    offset: _Count
    count: _Count
    kind: inputs.Kind
    element_size: Literal[1, 2, 3, 4, 8]
    signed: bool
    bounds: tuple[int, int] | None


class _Variable(_Record):
    name: str
    fields: Annotated[tuple[_Field, ...], Field(min_length=1)]
    scalar: bool
    residue: bool


class _Inputs(_Record):
    variables: tuple[_Variable, ...]
    example: bytes

    @model_validator(mode="after")
    def _fields_tile_the_example(self) -> Self:
        end = 0
        for field in (field for variable in self.variables for field in variable.fields):
            if field.offset != end:
                raise ValueError("the fields overlap or leave a gap")
            end += field.count * field.element_size
        if end != len(self.example):
            raise ValueError("the fields do not cover the example")
        return self

    def opened(self) -> inputs.InputSpace:
        variables = (
            inputs.Variable(
                v.name, tuple(inputs.Field(**dict(f)) for f in v.fields), v.scalar, v.residue
            )
            for v in self.variables
        )
        return inputs.InputSpace(tuple(variables), self.example)


class _Mark1(_Record):
    kind: Marking
    at: _Count
    pointer_register: Annotated[int, Field(ge=0, lt=31)]
    length_register: Annotated[int, Field(ge=0, lt=31)]
    address: _Address
    length: _Address
    short_length: bool
    why: str


class _Phase1(_Record):
    entry: _Count
    sp: _Address
    constants: tuple[tuple[_Address, _Byte], ...]
    copies: tuple[tuple[_Address, _Count, _Count], ...]


class _Job1(_Record):
    mcu: _Mcu1
    flash: bytes
    marks: tuple[_Mark1, ...]
    exit: _Count
    memory: bytes
    defined: tuple[_Extent, ...]
    guards: tuple[_Extent, ...]
    stack_floor: _Count
    phases: Annotated[tuple[_Phase1, ...], Field(min_length=1, max_length=4096)]
    starts_timed: bool
    inputs: _Inputs
    streams: tuple[_Extent, _Extent, _Extent]
    buffers: tuple[tuple[str, _Address, _Count], ...]
    functions: tuple[tuple[_Count, str], ...]

    def opened(self) -> Job:
        # Version 1 declassified at each `ret`. Such a mark changes neither state nor time.
        marks = (m for m in self.marks if not self._stands_at_ret(m))
        parts: dict[str, Any] = {
            "mcu": self.mcu.opened(),
            "marks": tuple(JobMark(**dict(mark)) for mark in marks),
            "phases": tuple(Phase(**dict(phase)) for phase in self.phases),
            "inputs": self.inputs.opened(),
        }
        return Job(**(dict(self) | parts))

    def _stands_at_ret(self, mark: _Mark1) -> bool:
        return self.flash[mark.at : mark.at + 2] == _RET and not isinstance(mark, _Mark2)


class _Mcu2(_Mcu1):
    mapped_flash: Window | None
    flash_start: _Count = 0


class _Mark2(_Mark1):
    address: _Count
    on_return: bool
    element_size: Literal[1, 2, 3, 4, 8]


class _Phase2(_Phase1):
    constants: tuple[tuple[_Count, _Byte], ...]
    copies: tuple[tuple[_Count, _Count, _Count], ...]
    is_start_up: bool


class _Job2(_Job1):
    mcu: _Mcu2
    marks: tuple[_Mark2, ...]
    phases: Annotated[tuple[_Phase2, ...], Field(min_length=1, max_length=4096)]
    held: tuple[_Extent, ...]


class _Mark3(_Mark2):
    count: _Address
    channel: _Count


class _Phase3(_Phase2):
    copies: tuple[tuple[_Place, _Count, _Count], ...]


class _Register(_Record):
    name: str
    address: _Address
    kind: RegisterKind
    forbidden: _Byte
    is_secret: bool
    feeds: _Parts
    hears: _Parts
    wait_hears: _Parts


class _Peripherals(_Record):
    registers: tuple[_Register, ...]
    eeprom_commands: tuple[_Byte, ...]
    read_command: Annotated[int, Field(ge=-1, le=0xFF)]
    write_command: Annotated[int, Field(ge=-1, le=0xFF)]
    eeprom_status: Annotated[int, Field(ge=-1, le=0xFFFF)] = -1

    def opened(self) -> Peripherals:
        registers = tuple(Register(**dict(register)) for register in self.registers)
        return Peripherals(**{**dict(self), "registers": registers})


class _Outside(_Record):
    peripherals: _Peripherals
    waits: tuple[tuple[_Count, _Byte, _Byte], ...]
    eeprom: bytes
    mapped_eeprom: _Address
    fed_at_start: _Parts

    def opened(self) -> Outside:
        waits = tuple(Wait(*wait) for wait in self.waits)
        return Outside(**{**dict(self), "peripherals": self.peripherals.opened(), "waits": waits})


class _Job3(_Job2):
    marks: tuple[_Mark3, ...]
    phases: Annotated[tuple[_Phase3, ...], Field(min_length=1, max_length=4096)]
    outside: _Outside
    flash_inputs: tuple[_Extent, ...]
    channels: tuple[tuple[_Count, _Count, _Count, str], ...]
    timed_until: tuple[_Address, _Count]

    @model_validator(mode="after")
    def _channels_are_inputs(self) -> Self:
        variables = self.inputs.opened().variables if self.channels else ()
        spans = [(variable.name, variable.span) for variable in variables]
        for _, start, length, name in self.channels:
            if (name, slice(start, start + length)) not in spans:
                raise ValueError("a channel is none of the inputs")
        return self

    def opened(self) -> Job:
        channels = tuple(Channel(*channel) for channel in self.channels)
        return replace(super().opened(), outside=self.outside.opened(), channels=channels)


class _Mcu4(_Mcu2):
    flash_size: _Wide
    ram_size: Annotated[int, Field(ge=0, le=REGISTERS)]
    pc_bytes: Literal[0, 2, 3]  # type: ignore[assignment]
    flash_origin: _Wide
    ram_origin: _Wide


class _Mark4(_Mark3):
    at: _Wide
    length: _Count
    count: _Count


class _Phase4(_Phase3):
    entry: _Wide
    sp: _Count
    copies: tuple[tuple[_Wide, _Count, _Count], ...]
    sign_extended: tuple[_Extent, ...]


class _Job4(_Job3):
    mcu: _Mcu4
    marks: tuple[_Mark4, ...]
    exit: _Wide
    phases: Annotated[tuple[_Phase4, ...], Field(min_length=1, max_length=4096)]
    buffers: tuple[tuple[str, _Count, _Count], ...]
    functions: tuple[tuple[_Wide, str], ...]
    flash_inputs: tuple[tuple[_Wide, _Count], ...]
    channels: tuple[tuple[_Wide, _Count, _Count, str], ...]
    ram_code: tuple[tuple[_Wide, bytes], ...]


class _Version1(_Record):
    version: Literal[1]
    job: _Job1


class _Version2(_Record):
    version: Literal[2]
    job: _Job2


class _Version3(_Record):
    version: Literal[3]
    job: _Job3


class _Version4(_Record):
    version: Literal[4]
    job: _Job4


_Version = _Version1 | _Version2 | _Version3 | _Version4
_VERSIONS: dict[int, type[_Version]] = {1: _Version1, 2: _Version2, 3: _Version3, 4: _Version4}


class _Header(_Record):
    version: int


class LaterVersion(ValueError):
    pass


def job_to_json(job: Job) -> bytes:
    stored = _Version4(version=4, job=_Job4.model_validate(job))
    stored.job.mcu.features.sort()
    return stored.model_dump_json().encode()


def job_from_json(text: bytes) -> Job:
    """Raises ValueError for whatever is not a job."""
    version = _Header.model_validate_json(text).version
    if version > max(_VERSIONS):
        raise LaterVersion
    job = _VERSIONS.get(version, _Version1).model_validate_json(text).job.opened()
    return job if version >= 4 else _with_moved_places(job)
