"""Small AVR programs for the tests of the loader, built without avrleak's own toolchain code."""

import subprocess
from pathlib import Path

import avrleak

INCLUDE = Path(avrleak.__file__).parent / "include"
DRIVERS = {
    "gcc": ["avr-gcc"],
    "clang": ["clang", "--target=avr", "-ffreestanding", "-Wno-avr-rtlib-linking-quirks"],
}


def run(*command, cwd=None):
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, cwd=cwd
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def link(folder, files, *, keep=(), mcu="atmega1284p", cc="gcc", flags=(), link_flags=()):
    """`files` maps names to their text. With `keep`, everything else is discarded."""
    folder.mkdir(exist_ok=True)
    common = [f"-mmcu={mcu}", "-Os", "-gdwarf-4", "-ffunction-sections", "-fdata-sections", *flags]
    objects = []
    for name, text in files.items():
        (folder / name).write_text(text)
        driver = DRIVERS["gcc" if name.endswith(".S") else cc]
        objects.append(folder / f"{name}.o")
        run(*driver, *common, "-DAVRLEAK", f"-I{INCLUDE}", "-c", folder / name, "-o", objects[-1])
    roots = ["-Wl,--gc-sections", *(f"-Wl,-u,{name}" for name in keep)] if keep else []
    elf = folder / "program.elf"
    run("avr-gcc", f"-mmcu={mcu}", *objects, *roots, "-Wl,--defsym=main=0", *link_flags, "-o", elf)
    return elf


def convert(elf, suffix, *flags):
    run("avr-objcopy", *flags, elf, elf.with_suffix(suffix))
    return elf.with_suffix(suffix)


FIRMWARE = {
    "main.cpp": """
volatile char log[4];
char next;
struct Logger { Logger(char c) { log[next++] = c; } };
Logger first(1);
Logger second(2);
unsigned char key[4] = {1, 2, 3, 4};
int kept __attribute__((section(".noinit")));
char stored __attribute__((section(".eeprom"))) = 9;
namespace ns {
int once(int x) { static volatile char calls; calls++; return x + 1; }
int twice(int x) { return x * 2; }
int twice(long x) { return x * 3; }
template <int n> int scaled(char x) { return x * n; }
template int scaled<3>(char);
}
extern "C" unsigned mod3(unsigned x, unsigned y) { return x % y; }
""",
    "bare.S": """
    .section .progmem.data,"a"
    .global table
table: .byte 1, 2, 3, 4
    .text
    .global bare
bare:   ldi r24, 3
again:  dec r24
        brne again
        rcall helper
        rcall .+0
after:  ret
helper: nop
inner:  ret
""",
}
