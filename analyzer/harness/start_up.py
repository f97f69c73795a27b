"""The state in which the image's own start-up code leaves the device.

The prover runs that code once. What it then knows is the memory that every run starts with, and
the rest counts as secret. Start-up code that deals in inputs is part of every run instead.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..chip.chips import chip_of
from ..chip.model import EEPROM, FLASH, Mcu
from ..errors import AvrleakError
from ..image.model import Image
from ..trace.core import Core
from ..trace.faults import explain
from ..trace.inputs import Field, InputSpace, Kind, Variable
from ..trace.job import Extent, Job, Phase
from ..trace.outside import RegisterUse
from ..trace.records import Fault, Proof
from .caveats import Caveats
from .declared_globals import Global
from .flash import Flash
from .reset_path import ResetPath, find_reset_path
from .surroundings import Surroundings

_CYCLE_BUDGET = 50_000_000
_PERIPHERALS_AT_START = "what the start-up code does to peripherals changes no memory and no map"


@dataclass(frozen=True)
class StartUp:
    mcu: Mcu  # with the memory map that it chose
    memory: bytes  # all of data space afterwards
    defined: tuple[Extent, ...]  # the parts of it that are known
    data_end: int  # the first address past static data
    caveats: Caveats = field(default_factory=Caveats)
    rerun: ResetPath | None = None  # if every run has to begin at reset
    stack: int = 0  # the bytes from the end of RAM down to the last that it takes then
    above_stack: int = 0  # those of them that it leaves free
    fed: int = 0  # the parts of the peripherals that it may leave a secret in
    written: tuple[int, ...] = ()  # the registers that it may write
    obstacle: str = ""  # why it could not be followed, so that static data has only guessed values


def start_up(
    image: Image,
    flash: Flash,
    entries: Sequence[int],
    declared: Sequence[Global],
    surroundings: Surroundings,
    is_own_build: bool,
) -> StartUp:
    """`entries` are those of the set-ups, and last that of the call."""
    job = bare_job(image, flash)
    path = find_reset_path(image, Core(job, 0), entries[-1])
    if image.mcu.is_arm:
        return _from_the_vectors(image, job, path, entries, declared, is_own_build)
    if path is None and image.is_raw:
        raise AvrleakError(
            f"{image.path.name}: no start-up code leads from its first byte to main, so it may be "
            "linked for another address. Give it one: avr-objcopy -I binary -O ihex "
            "--change-addresses ADDRESS"
        )
    if path is None:
        has_vectors = any(symbol.name == "__vectors" for symbol in image.symbols)
        return _without_start_up_code(image, job, is_own_build and not has_vectors)
    core = Core(replace(job, exit=path.end, phases=(path.phase,)), _CYCLE_BUDGET)
    proof = core.prove()
    if proof.stop and proof.stop.fault is Fault.PERIPHERAL:
        core = Core(replace(core.job, outside=surroundings.outside), _CYCLE_BUDGET)
        proof = core.prove()
    mcu = chip_of(image.mcu).after_start_up(proof.maps)
    if mcu is None:
        raise AvrleakError(
            f"{image.path.name}: its start-up code is not shown to choose one block of mapped "
            "flash, before it reads any"
        )
    if mcu != image.mcu:  # its constructors have read the wrong block
        return start_up(
            replace(image, mcu=mcu), flash, entries, declared, surroundings, is_own_build
        )
    if proof.stop and proof.stop.fault is Fault.PERIPHERAL:
        raise AvrleakError(
            f"{image.path.name}: its start-up code puts data at {proof.stop.detail:#x}, below the "
            f"RAM of {image.mcu.name} at {image.mcu.ram_start:#x}; name the MCU that it was built "
            "for with --mcu"
        )
    state = _as_loaded(image, job, True) if proof.stop else _as_proven(image, core.job, proof)
    if proof.stop or _takes_inputs(core.job, proof, state) or _reads(core.job, declared):
        return replace(_in_every_run(state, core, path), caveats=Caveats(), fed=0)
    return state


def _from_the_vectors(
    image: Image,
    job: Job,
    path: ResetPath | None,
    entries: Sequence[int],
    declared: Sequence[Global],
    is_own_build: bool,
) -> StartUp:
    """On ARM, where start-up code may well leave the model."""
    if path is None:
        if is_own_build and image.vector_table is None:
            return _without_start_up_code(image, job, has_none=True)
        return _not_followed(image, job, "no code is seen to lead from a vector table to main")
    core = Core(replace(job, exit=path.end, phases=(path.phase,), stack_floor=0), _CYCLE_BUDGET)
    proof = core.prove()
    if proof.stop:
        return _not_followed(image, job, explain(core.job, proof.stop, _CYCLE_BUDGET))
    assumptions = [] if is_own_build else [_PERIPHERALS_AT_START]
    if path.is_guessed:
        assumptions.append(f"the start-up code ends at {path.end:#x}, by calling main")
    state = replace(_as_proven(image, core.job, proof), caveats=Caveats((), tuple(assumptions)))
    if not (proof.marks_passed or _reads(core.job, declared)):
        return state
    if path.end in entries:  # every phase ends there
        return _not_followed(image, job, "it deals in inputs, and reaches main through a pointer")
    if stop := core.trace(b"").stop:
        return _not_followed(image, job, explain(core.job, stop, _CYCLE_BUDGET))
    return _in_every_run(state, core, path)


def _in_every_run(state: StartUp, core: Core, path: ResetPath) -> StartUp:
    empty = state.mcu.ram_end - core.job.chip.free_at_sp
    stack = empty - core.trace(b"").lowest_sp
    return replace(state, rerun=path, stack=stack, above_stack=empty - path.sp)


def reset_state(image: Image) -> tuple[bytes, tuple[Extent, ...]]:
    return bytes(image.mcu.ram_end), tuple((a, 1) for a in chip_of(image.mcu).zero_at_reset)


def bare_job(image: Image, flash: Flash) -> Job:
    memory, defined = reset_state(image)
    return Job(
        mcu=image.mcu,
        flash=bytes(flash.code),
        marks=tuple(flash.marks),
        exit=flash.exit,
        memory=memory,
        defined=defined,
        guards=(),
        stack_floor=image.data_end,
        phases=(Phase(flash.exit, image.mcu.ram_end - chip_of(image.mcu).free_at_sp, (), ()),),
        starts_timed=False,
        inputs=InputSpace((), b""),
        streams=((0, 0), (0, 0), (0, 0)),
        ram_code=flash.ram_code,
    )


def _takes_inputs(job: Job, proof: Proof, state: StartUp) -> bool:
    """Or changes the EEPROM, so that the state which it leaves is more than known RAM."""
    read = proof.outside_use.addresses(RegisterUse.READ)
    reads_a_secret = any(r.is_secret for a, r in job.outside.registers.items() if a in read)
    static = slice(job.mcu.ram_start, state.data_end)
    keeps_an_input = bool(read) and proof.unknown[static] != proof.secret[static]
    return bool(proof.marks_passed) or proof.writes_eeprom or reads_a_secret or keeps_an_input


def _reads(job: Job, declared: Sequence[Global]) -> bool:
    """Whether the start-up code may read one of them."""
    places = [one.places(job.mcu) for one in declared if not one.is_peripheral]
    # Start-up code that needs no peripherals cannot reach the EEPROM.
    places = [one for one in places if job.outside or not EEPROM <= one.start < FLASH]
    if not places:
        return False
    longest = max(map(len, places))
    inputs = InputSpace((Variable("", (Field(0, longest, Kind.SECRET),)),), bytes(longest))
    phase = replace(job.phases[0], copies=tuple((one.start, 0, len(one)) for one in places))
    held, in_flash = extents_of(declared, job.mcu)
    probe = replace(job, phases=(phase,), inputs=inputs, held=held, flash_inputs=in_flash)
    proof = Core(probe, _CYCLE_BUDGET).prove()
    in_registers = any(one.start < job.mcu.ram_start for one in places)  # which are not watched
    return proof.reads_held or proof.stop is not None or in_registers


def extents_of(declared: Sequence[Global], mcu: Mcu) -> tuple[tuple[Extent, ...], ...]:
    """Those in RAM, and those in flash."""
    places = [one.places(mcu) for one in declared]
    in_ram = ((one.start, len(one)) for one in places if mcu.ram_start <= one.start < mcu.ram_end)
    in_flash = ((one.start - FLASH, len(one)) for one in places if one.start >= FLASH)
    return tuple(in_ram), tuple(in_flash)


def _as_proven(image: Image, job: Job, proof: Proof) -> StartUp:
    mcu = image.mcu
    stack_top = job.phases[0].sp + job.chip.free_at_sp  # a linker script may put it anywhere
    end = stack_top if stack_top > image.data_end else mcu.ram_end
    data_end = _start_of_free_ram(proof, slice(image.data_end, end))
    storage = (*chip_of(mcu).zero_at_reset, *mcu.storage_registers)
    registers = [address for address in storage if not proof.unknown[address]]
    known = re.compile(rb"\0+").finditer(proof.unknown, mcu.ram_start, data_end)
    defined = (*((a, 1) for a in registers), *((m.start(), len(m[0])) for m in known))
    memory = bytearray(mcu.ram_end)
    for start, size in defined:
        memory[start : start + size] = proof.values[start : start + size]
    caveats, written = Caveats(), tuple(proof.outside_use.addresses(RegisterUse.WRITTEN))
    if used := sorted(proof.outside_use.registers):
        names = ", ".join(map(job.outside.name_of, used))
        caveats = Caveats(assumptions=(f"what the start-up code does to {names} costs no time",))
    return StartUp(mcu, bytes(memory), defined, data_end, caveats, fed=proof.fed, written=written)


def _start_of_free_ram(proof: Proof, ram: slice) -> int:
    """Between the data or the heap and the spent stack lies the longest stretch that nothing
    wrote, or that was painted with one value."""
    values, unknown = (np.frombuffer(b, np.uint8)[ram] for b in (proof.values, proof.unknown))
    if unknown.all():
        return int(ram.start)
    cells = np.where(unknown != 0, -1, values.astype(np.int16))
    edges = np.flatnonzero(np.concatenate(([True], cells[1:] != cells[:-1], [True])))
    starts = edges[:-1]
    lengths = (edges[1:] - starts) * (cells[starts] != 0)  # zeros are .bss
    return int(ram.start + starts[lengths.argmax()])


def _as_loaded(image: Image, job: Job, defined: bool) -> StartUp:
    memory = bytearray(image.mcu.ram_end)
    code = [(address - image.mcu.ram_origin, content) for address, content in job.ram_code]
    for address, content in (*image.data, *code):
        memory[address : address + len(content)] = content
    sections = ((address, len(content)) for address, content in image.data)
    return StartUp(
        image.mcu,
        bytes(memory),
        (*reset_state(image)[1], *sections) if defined else tuple((a, len(c)) for a, c in code),
        image.data_end,
    )


def _without_start_up_code(image: Image, job: Job, has_none: bool) -> StartUp:
    if has_none:
        assumption = "the link has no start-up code; static data has the values in its sections"
        return replace(_as_loaded(image, job, True), caveats=Caveats(assumptions=(assumption,)))
    warning = "no start-up code leads from reset to main, so all static data counts as secret"
    return replace(_as_loaded(image, job, False), caveats=Caveats(warnings=(warning,)))


def _not_followed(image: Image, job: Job, why: str) -> StartUp:
    warning = (
        "all static data counts as secret, unless --public-global names it, because the start-up "
        f"code cannot be followed: {why}"
    )
    assumed = ("the start-up code copies the functions that run from RAM",) * bool(job.ram_code)
    caveats = Caveats(assumptions=assumed, warnings=(warning,))
    return replace(_as_loaded(image, job, False), caveats=caveats, obstacle=why)
