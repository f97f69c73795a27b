"""A linked ELF file, or what a programmer takes, to an `Image`."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..chip.chips import chip_of
from ..chip.model import Mcu
from ..chip.parts import DEFAULT_MCU, all_mcus, every_mcu, find_mcu, stand_in
from ..errors import AvrleakError
from ..file_kinds import ELF_MAGIC
from ..files import read_bytes
from .armv6m.load import is_for_arm, load_arm_elf, load_arm_records
from .classify import classify_symbols
from .elf import (
    DATA_BASE,
    DATA_LIMIT,
    ET_EXEC,
    ET_REL,
    FLMAP_BASE,
    SHT_NOBITS,
    Elf,
    Section,
    parsed_elf,
)
from .marks import read_marks
from .memories import (
    as_programmed,
    eeprom_of,
    flash_of,
    is_raw,
    programmed_eeprom,
    programmers_chunks,
    unused_records,
)
from .model import Image, UnnamedPart
from .sections import load_address, memory_sections, stored_chunks

__all__ = ["UnnamedPart", "load_image", "recorded_mcu"]

_DEVICE_NOTE = ".note.gnu.avr.deviceinfo"
_DEVICE_NAME_OFFSET = 49  # past the note's header, six memory figures and an offset table
_ARCHITECTURE_MASK = 0x7F
_LARGEST_RAW_FILE = 1 << 20
_REDUCED_CORE = 100  # the higher architecture numbers are avrxmega1 and up


def load_image(path: Path, mcu: Mcu | None = None, eeprom: Path | None = None) -> Image:
    """Without `mcu`: the one that the ELF records, or else its architecture's default, if any.

    `eeprom` is an .eep file, which is programmed after the image.
    """
    content = read_bytes(path)
    if content.startswith(ELF_MAGIC):
        image = _load_elf(parsed_elf(path, content), mcu)
    else:
        image = _load_bare(path, content, mcu)
    if image.mcu.is_arm and eeprom:
        raise AvrleakError(f"{eeprom}: {image.mcu.name} has no EEPROM; leave the file out")
    start = image.mcu.flash_start
    if image.flash[:start].strip(b"\xff"):
        raise AvrleakError(
            f"{path}: holds code below {start:#x}, where {image.mcu.name} has its ROM; "
            "name the part that it was built for with --mcu"
        )
    return _with_eeprom(image, programmed_eeprom(image.eeprom, eeprom) if eeprom else image.eeprom)


def _with_eeprom(image: Image, content: bytes) -> Image:
    """A call that leaves EEPROM alone still gets its verdict on a part that has too little."""
    size, used = image.mcu.eeprom_size, len(content.rstrip(b"\xff"))
    excess = (
        f"the program has {used:,} bytes for EEPROM, and {image.mcu.name} holds {size:,}; "
        "the rest is not loaded"
    )
    warnings = (*image.warnings, excess) if used > size else image.warnings
    return replace(image, eeprom=content[:size], warnings=warnings)


def _load_bare(path: Path, content: bytes, mcu: Mcu | None) -> Image:
    part = mcu or find_mcu(DEFAULT_MCU)
    records = programmers_chunks(path, content, raw_start=part.flash_start)
    chunks, overwritten = as_programmed(records)
    if part.is_arm or is_for_arm(chunks):
        image = load_arm_records(path, chunks, mcu, is_raw(path, content))
        return replace(image, warnings=(*overwritten, *image.warnings))
    if is_raw(path, content) and len(content) > _LARGEST_RAW_FILE:
        raise AvrleakError(
            f"{path}: {len(content):,} bytes are more than any AVR's flash. objcopy fills the "
            "gap up to EEPROM or the fuses; make the file with -j .text -j .data -j .rodata, "
            "or -R .eeprom -R .fuse -R .lock -R .signature, or check the ELF"
        )
    image = Image(
        mcu=part,
        path=path,
        flash=flash_of(path, chunks),
        data=(),
        data_end=part.ram_start,
        symbols=(),
        eeprom=eeprom_of(chunks),
        is_raw=is_raw(path, content),
        warnings=(*overwritten, *unused_records(records, part)),
    )
    if mcu is None and chip_of(image.mcu).starts_like_another_core(image.flash):
        raise UnnamedPart(
            f"{path}: its start-up code is for a newer core than that of {image.mcu.name}; "
            "name the part that it was built for with --mcu"
        )
    return image


def recorded_mcu(path: Path) -> str | None:
    """The MCU that avr-libc's start-up file wrote into an ELF. It need not be a supported one."""
    content = read_bytes(path)
    return _device_name(Elf(path, content)) if content.startswith(ELF_MAGIC) else None


def _load_elf(elf: Elf, wanted: Mcu | None) -> Image:
    if elf.file_type == ET_REL:
        raise AvrleakError(f"{elf.path}: an object file, not a linked image; give it as a source")
    if elf.file_type != ET_EXEC:
        raise elf.damaged("the ELF header", f"file type {elf.file_type} is not an executable")
    if elf.is_arm:
        return load_arm_elf(elf, wanted)
    if wanted and wanted.is_arm:
        raise AvrleakError(
            f"{elf.path}: built for an AVR, but {wanted.name} is a {wanted.family}; "
            "leave out --mcu, or rebuild"
        )
    mcu = _choose_mcu(elf, wanted)
    chip, sections = chip_of(mcu), memory_sections(elf)
    chunks = list(stored_chunks(elf, sections))
    flash = flash_of(elf.path, chunks)
    raw_symbols = elf.symbols()
    landmarks = {raw.name: raw.value for raw in raw_symbols if raw.name.startswith("__")}
    in_ram = [section for section in sections if DATA_BASE <= section.address < DATA_LIMIT]
    for section in in_ram:
        if section.address + section.size > DATA_LIMIT:
            raise elf.damaged(f"section {section.name!r}", "it runs past the 64 KiB of data space")
    mapped = {section for section in sections if _is_mapped_flash(elf, section, mcu)}
    image = Image(
        mcu=mcu,
        path=elf.path,
        flash=flash,
        data=_startup_data(elf, in_ram, landmarks),
        data_end=max([mcu.ram_start, *(s.address + s.size - DATA_BASE for s in in_ram)]),
        symbols=classify_symbols(elf, raw_symbols, partial(chip.call_targets, flash), mapped),
        relaxed=chip.is_relaxed(flash),
        eeprom=eeprom_of(chunks),
    )
    return replace(image, marks=read_marks(elf, image))


def _device_name(elf: Elf) -> str | None:
    note = elf.section(_DEVICE_NOTE)
    if note is None:
        return None
    name = re.match(rb"([\w-]+)\0", elf.section_bytes(note)[_DEVICE_NAME_OFFSET:])
    if name is None:
        raise elf.damaged(f"section {_DEVICE_NOTE}", "it names no MCU")
    return name[1].decode().lower()


def _choose_mcu(elf: Elf, wanted: Mcu | None) -> Mcu:
    recorded = _device_name(elf)
    if recorded is not None:
        try:
            mcu = find_mcu(recorded)
        except AvrleakError as error:
            raise AvrleakError(f"{elf.path}: built for {recorded}: {error}") from None
        if wanted is not None and mcu.name not in (wanted.name, stand_in(wanted.name)):
            raise AvrleakError(
                f"{elf.path}: built for {mcu.name}, not {wanted.name}; leave out --mcu, or rebuild"
            )
        return wanted or mcu
    return _by_architecture(elf, wanted)


def _by_architecture(elf: Elf, wanted: Mcu | None) -> Mcu:
    number = elf.flags & _ARCHITECTURE_MASK
    architecture = f"avrxmega{number - _REDUCED_CORE}" if number > _REDUCED_CORE else f"avr{number}"
    architecture = "avrtiny" if number == _REDUCED_CORE else architecture
    if wanted and wanted.architecture == architecture:
        return wanted
    if architecture in ("avr1", "avrxmega1"):
        raise AvrleakError(f"{elf.path}: built for {architecture}, which avrleak does not model")
    usual = [mcu for mcu in all_mcus() if mcu.architecture == architecture]
    fitting = usual or [mcu for mcu in every_mcu() if mcu.architecture == architecture]
    if not fitting:
        raise elf.damaged("the ELF header", f"avr{number} is no AVR architecture")
    advice = f"such as {', '.join(mcu.name for mcu in fitting[:4])}"
    if wanted:
        raise AvrleakError(
            f"{elf.path}: built for the {architecture} architecture, but {wanted.name} is "
            f"{wanted.architecture}; choose a part {advice}"
        )
    if not usual:
        # The parts of one such architecture differ in their memory maps, and even in timing.
        raise UnnamedPart(
            f"{elf.path}: built for the {architecture} architecture, and names no part; "
            f"give one with --mcu, {advice}"
        )
    return max(usual, key=lambda mcu: (mcu.name == DEFAULT_MCU, mcu.flash_size, mcu.ram_size))


def _is_mapped_flash(elf: Elf, section: Section, mcu: Mcu) -> bool:
    """Whether it is stored in flash, and linked for the addresses at which data space shows it."""
    if mcu.mapped_flash is None or section.kind == SHT_NOBITS:
        return False
    start, size, _ = mcu.mapped_flash
    stored_at = load_address(elf, section)
    if section.address >= FLMAP_BASE:
        return start <= section.address - FLMAP_BASE < start + size
    return section.address < DATA_BASE and section.address == start + stored_at


def _startup_data(
    elf: Elf, in_ram: list[Section], landmarks: dict[str, int]
) -> tuple[tuple[int, bytes], ...]:
    """What the start-up code copies and clears. It leaves every other section uninitialised."""

    def belongs_to(section: Section, part: str) -> bool:
        start, end = landmarks.get(f"__{part}_start", 0), landmarks.get(f"__{part}_end", 0)
        inside = start <= section.address and section.address + section.size <= end
        return inside or section.name == f".{part}"

    data = []
    for section in in_ram:
        if belongs_to(section, "bss"):
            data.append((section.address - DATA_BASE, bytes(section.size)))
        elif belongs_to(section, "data") and section.kind != SHT_NOBITS:
            data.append((section.address - DATA_BASE, elf.section_bytes(section)))
    return tuple(sorted(data))
