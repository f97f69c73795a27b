"""Whatever the bytes, the loader gives an image or an AvrleakError."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image.programs import convert, link

from avrleak.errors import AvrleakError
from avrleak.image.dead_code import without_dead_code
from avrleak.image.elf import Elf
from avrleak.image.load import load_image
from avrleak.image.symbols import SymbolTable

SEEDED = settings(max_examples=300, derandomize=True, deadline=None, database=None)
PROGRAM = """#include <avrleak.h>
char d[2] = {1}, z;
__attribute__((constructor)) void f(void) { AVRLEAK_DECLASSIFY(d, 2, "why"); z = 100 / d[0]; }
"""
EDITS = st.lists(
    st.tuples(st.integers(0, 1 << 16), st.integers(0, 1 << 16), st.binary(min_size=1, max_size=4)),
    min_size=1,
    max_size=6,
)


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return link(tmp_path_factory.mktemp("damaged"), {"f.c": PROGRAM}, mcu="attiny85")


def check_loads_or_refuses(path, content):
    path.write_bytes(content)
    try:
        image = load_image(path)
    except AvrleakError as error:
        assert str(error).startswith(str(path))
        return
    table = SymbolTable(image)
    assert image.flash and table.function_at(0x30)
    with suppress(AvrleakError):
        table.address_value("f")


@SEEDED
@given(EDITS)
def test_damaged_elf(elf, edits):
    content = bytearray(elf.read_bytes())
    sections = Elf(elf, bytes(content)).sections
    table_size = 40 * len(sections)
    regions = [(0, 148), (len(content) - table_size, table_size)] * 6
    regions += [(section.offset, section.size) for section in sections if section.size]
    for region, offset, replacement in edits:
        start, size = regions[region % len(regions)]
        at = start + offset % size
        content[at : at + len(replacement)] = replacement
    check_loads_or_refuses(elf.with_name("damaged.elf"), content)
    with suppress(AvrleakError):
        mended = without_dead_code(Elf(elf, bytes(content)))
        assert mended is None or len(mended) == len(content)


def test_every_truncation_is_refused(elf):
    content = elf.read_bytes()
    for size in [*range(160), *range(160, len(content), 97)]:
        elf.with_name("cut.elf").write_bytes(content[:size])
        with pytest.raises(AvrleakError, match=r"cut\.elf"):
            load_image(elf.with_name("cut.elf"))


@SEEDED
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 0xFFFF), st.binary(max_size=4))))
def test_any_hex_records_with_good_checksums(elf, records):
    lines = []
    for kind, address, payload in [*records, (1, 0, b"")]:
        record = bytes([len(payload), address >> 8, address & 255, kind]) + payload
        lines.append(f":{record.hex()}{-sum(record) % 256:02x}\n")
    check_loads_or_refuses(elf.with_name("any.hex"), "".join(lines).encode())


def test_one_changed_digit_of_a_hex_file_is_always_noticed(elf):
    text = convert(elf, ".hex", "-O", "ihex").read_text()
    for at in (at for at, character in enumerate(text) if character.isalnum()):
        digit = "1" if text[at] == "0" else "0"
        elf.with_name("changed.hex").write_text(text[:at] + digit + text[at + 1 :])
        with pytest.raises(AvrleakError, match=r"changed\.hex:\d+"):
            load_image(elf.with_name("changed.hex"), load_image(elf).mcu)
