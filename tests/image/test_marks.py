import pytest
from image.programs import convert, link, run

from avrleak.errors import AvrleakError
from avrleak.image.load import load_image
from avrleak.image.symbols import SymbolTable

HARNESS = r"""
#include <avrleak.h>
#ifdef __cplusplus
extern "C" {
#endif
static inline __attribute__((always_inline)) void reveal(char *p) {
    AVRLEAK_DECLASSIFY(p, 1, "the \"status\"; " "100%% public");
}
void live(char *p, char *q, unsigned n) {
    AVRLEAK_RANDOM(p, n);
    AVRLEAK_SECRET(p, n);
    AVRLEAK_PUBLIC(q, n);
    AVRLEAK_BEGIN();
    reveal(p);
    reveal(q);
    AVRLEAK_END();
}
void undefined(void);
void dead(char *p) { AVRLEAK_SECRET(p, 2); undefined(); }
#ifdef __cplusplus
}
#endif
"""
KINDS = ["random", "secret", "public", "begin", "declassify", "declassify", "end"]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("name", ["h.c", "h.cpp"])
@pytest.mark.parametrize("level", ["-O0", "-Os"])
def test_marks_of_live_code_survive_collection_and_strip(tmp_path, cc, name, level):
    elf = link(tmp_path, {name: HARNESS}, keep=["live"], cc=cc, flags=[level])
    image = load_image(elf)
    assert [mark.kind for mark in image.marks] == KINDS
    assert {SymbolTable(image).function_at(mark.address) for mark in image.marks} == {"live"}
    assert image.marks[4].why == 'the "status"; 100% public'
    own_nops = int(cc == "gcc" and level == "-O0")
    assert run("avr-objdump", "-dz", elf).count("\tnop") == len(KINDS) + own_nops
    assert load_image(convert(elf, ".stripped", "-S")).marks == image.marks


def test_registers_are_those_of_the_calling_convention(tmp_path):
    marks = load_image(link(tmp_path, {"h.c": HARNESS}, keep=["live"])).marks
    assert [(m.pointer_register, m.length_register) for m in marks[1:3]] == [(24, 20), (22, 20)]


@pytest.mark.parametrize("cc", ["gcc", "clang"])
@pytest.mark.parametrize("keep", [[], ["_Z1aPc", "_Z1bPc"]])
def test_an_inline_function_in_two_files_has_one_mark(tmp_path, cc, keep):
    text = """#include <avrleak.h>
        inline __attribute__((noinline)) void shared(char *p) { AVRLEAK_SECRET(p, 1); }
        void NAME(char *p) { shared(p); }"""
    files = {f"{name}.cpp": text.replace("NAME", name) for name in "ab"}
    assert len(load_image(link(tmp_path, files, keep=keep, cc=cc)).marks) == 1


@pytest.mark.parametrize("cc", ["gcc", "clang"])
def test_a_production_build_has_no_trace_of_marks(tmp_path, cc):
    text = HARNESS.replace("undefined();", "")
    flags = ["-Wall", "-Wextra", "-Werror"]
    marked = link(tmp_path / "a", {"h.c": "#undef AVRLEAK\n" + text}, cc=cc, flags=flags)
    plain = "void live(void) {} void dead(void) {}"
    assert load_image(marked).marks == ()
    assert load_image(marked).flash == load_image(link(tmp_path / "b", {"h.c": plain}, cc=cc)).flash


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"\0\0001 begin", b"\1\0001 begin", "does not point at a nop"),
        (b"1 begin", b"1 bogus", "no kind of mark"),
        (b"1 begin", b"2 begin", "newer avrleak.h"),
        (b"1 secret r24 r25", b"1 secret r24 r26", "two register pairs"),
        (b"1 end:", b"1 end?", "no mark of avrleak.h can be read"),
    ],
)
def test_a_mark_that_cannot_be_read_is_an_error(tmp_path, old, new, message):
    elf = link(tmp_path, {"h.c": HARNESS}, keep=["live"])
    elf.write_bytes(elf.read_bytes().replace(old, new))
    with pytest.raises(AvrleakError, match=message):
        load_image(elf)
