import pytest
from image.programs import convert, link

from avrleak.errors import AvrleakError
from avrleak.image.lines import source_frames
from avrleak.image.load import load_image
from avrleak.image.symbols import SymbolTable

LIVE = """volatile char v;
static inline __attribute__((always_inline)) void put(char c) {
    v = c;
}
__attribute__((noinline)) void far(char c) { v = c; }
void live(void) {
    put(1);
    far(2);
    far(3);
    put(4);
}
"""
# Functions of many sizes, so that some of them end inside the live one.
DEAD = "".join(f"void dead{n}(void) {{\n" + "    put(5);\n" * n + "}\n" for n in range(30, 60, 2))


def lines_of(elf, name="live"):
    """The distinct stacks of (function, line), in the order of the code."""
    image = load_image(elf)
    symbol = next(symbol for symbol in image.symbols if symbol.name == name)
    frames = source_frames(image, range(symbol.address, symbol.address + symbol.size, 2))
    return list(dict.fromkeys(tuple((f.function, f.line) for f in s) for s in frames.values()))


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("dwarf", ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5"])
def test_discarded_code_does_not_lend_its_lines(tmp_path, cc, dwarf):
    elf = link(tmp_path, {"f.c": LIVE + DEAD}, keep=["live"], cc=cc, flags=[dwarf])
    found = [stack for stack in lines_of(elf) if stack not in [(), (("live", 6),), (("live", 11),)]]
    assert found == [
        (("put", 3), ("live", 7)),
        (("live", 8),),
        (("live", 9),),
        (("put", 3), ("live", 10)),
    ]


def test_frames_name_the_file(tmp_path):
    image = load_image(link(tmp_path / "é x", {"f.c": LIVE}))
    address = SymbolTable(image).function("far")
    assert [f.file for f in source_frames(image, [address])[address]] == [tmp_path / "é x" / "f.c"]


def test_library_code_has_no_lines(firmware, tmp_path):
    assert lines_of(firmware, "__udivmodhi4") == [()]
    text = "#include <util/crc16.h>\nint live(int c, char d) { return _crc16_update(c, d); }"
    assert lines_of(link(tmp_path, {"f.c": text})) == [(("live", 2),)]


def test_relaxed_code_has_no_lines(tmp_path):
    elf = link(tmp_path, {"f.c": LIVE}, link_flags=["-mrelax"])
    assert lines_of(elf) in ([()], lines_of(link(tmp_path / "plain", {"f.c": LIVE})))


def test_relaxation_is_noticed_without_its_sign_in_the_vectors(tmp_path):
    elf = link(tmp_path, {"f.c": LIVE}, link_flags=["-mrelax", "-nostartfiles"])
    assert not load_image(elf).relaxed
    assert lines_of(elf) in ([()], lines_of(link(tmp_path / "plain", {"f.c": LIVE})))


def test_code_above_64_kib_does_not_lend_its_lines_to_code_below(tmp_path):
    high = 'extern volatile char v; __attribute__((section(".high"))) void high(void) { v = 1; }'
    files = {"high.c": high, "f.c": LIVE}
    low = SymbolTable(load_image(link(tmp_path, {"f.c": LIVE}, cc="clang"))).function("live")
    place = f"-Wl,--section-start=.high={0x10000 + low:#x}"
    stacks = lines_of(link(tmp_path, files, cc="clang", link_flags=[place]))
    assert all(line > 1 for stack in stacks for _, line in stack)


@pytest.mark.parametrize("flags", [["-S"], ["-O", "ihex"]])
def test_an_image_without_debug_information_has_no_lines(firmware, flags):
    assert source_frames(load_image(convert(firmware, ".copy", *flags)), [0x90]) == {0x90: ()}


def test_a_missing_symbolizer_is_an_error(firmware, tmp_path, monkeypatch):
    image = load_image(firmware)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("AVRLEAK_CACHE", str(tmp_path))
    with pytest.raises(AvrleakError, match="llvm-symbolizer is missing"):
        source_frames(image, [0x90])
