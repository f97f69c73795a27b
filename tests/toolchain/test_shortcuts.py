"""What a build does without the driver, nm or a further shell gives what they would."""

import os
import shlex
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from toolchain.kit import (
    EVERY_COMPILER,
    SYSTEM_GCC,
    on_both_ends,
    on_every_gcc,
    section,
    write_program,
)

from avrleak.toolchain import direct_link, process
from avrleak.toolchain.model import BuildError
from avrleak.toolchain.symbol_letters import symbol_letters
from avrleak.toolchain.symbols import ask_nm, read_symbols

EVERY_KIND = """
int initialised = 1, zeroed = 0, common __attribute__((common));
const int constant = 2;
static volatile int own = 3, own_zero;
static const volatile char own_constant[] = "c";
const char in_flash[] __attribute__((progmem)) = "f";
char kept __attribute__((section(".noinit"))), stored __attribute__((section(".eeprom"))) = 1;
__attribute__((weak)) int weak_variable = 4;
__attribute__((weak)) int weak_function(void) { return 5; }
extern int absent(void) __attribute__((weak));
__attribute__((noinline)) static int helper(int i) { return own + own_zero + own_constant[i]; }
int f(int i) { return helper(i) % i + absent() + weak_variable + common + kept + stored; }
asm(".global absolute\\nabsolute = 7\\nown_absolute = 8");
"""


def same_as_nm(compiler, path):
    request = SimpleNamespace(compiler=compiler)
    (ours,) = read_symbols(request, [str(path)])
    assert list(ours.kinds.items()) == list(ask_nm(request, [str(path)])[str(path)].kinds.items())
    return set(ours.kinds.values())


@on_every_gcc
def test_symbols_are_those_of_nm(project, compiler):
    project.write("a.c", EVERY_KIND)
    image = project.build(["a.c"], ["f"], compiler).elf
    (unit,) = project.store.glob("blobs/*/*.o")
    assert symbol_letters(unit.read_bytes()) and symbol_letters(image.read_bytes())
    assert same_as_nm(compiler, unit) >= set("ABCDRTUVWabdtw")
    assert same_as_nm(compiler, image) >= set("ABDTVWbdt")


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("a.s", '.section .init9x,"aw"\nx: .byte 1', []),
        ("a.s", '.section .notes,""\nx: .byte 1', []),
        ("a.c", "int x = 1;", ["-flto"]),
    ],
)
def test_doubtful_symbols_are_left_to_nm(project, name, text, flags):
    unit = project.folder / "a.o"
    source = project.write(name, text + "\n")
    subprocess.run([SYSTEM_GCC.path, "-mmcu=avr5", *flags, "-c", source, "-o", unit], check=True)
    assert symbol_letters(unit.read_bytes()) is None
    assert same_as_nm(SYSTEM_GCC, unit)


@on_both_ends
def test_a_further_link_starts_only_the_linker_and_gives_the_drivers_image(
    project, spawned, compiler
):
    project.write("a.c", "int f(int x) { return x % 3; } long g(long x) { return x / 7; }")
    project.build(["a.c"], ["f"], compiler)
    spawned.clear()
    built = project.build(["a.c"], ["g"], compiler)
    # The shell leads the tools' process group, and a worker has one already.
    assert [Path(command[0]).name for command in spawned] in (["sh", "ld"], ["ld"])
    (unit,) = project.store.glob("blobs/*/*.o")
    compiling = shlex.split(built.commands[0])  # gcc records the added flag in DWARF
    subprocess.run([*compiling[:-1], project.folder / "a.o", "-fmessage-length=0"], check=True)
    assert (project.folder / "a.o").read_bytes() == unit.read_bytes()
    link = [str(unit) if word == "a.o" else word for word in shlex.split(built.commands[-1])]
    subprocess.run(link, cwd=project.folder, check=True)
    assert (project.folder / "image.elf").read_bytes() == built.elf.read_bytes()


def test_a_script_that_chooses_flags_by_its_arguments_does_every_link(project):
    script = (
        '#!/bin/sh\ncase "$*" in *--undefined=second*) set -- "$@" -Wl,--defsym=chosen=1;; esac\n'
        f'exec {SYSTEM_GCC.path} "$@"\n'
    )
    driver = write_program(project.folder / "avr-gcc", script)
    compiler = replace(SYSTEM_GCC, path=driver, linker=driver)
    project.write("a.c", "char first = 1, second = 2;")
    images = [project.build(["a.c"], [name], compiler).elf for name in ("first", "second")]
    assert [b"chosen" in image.read_bytes() for image in images] == [False, True]


def test_a_driver_that_does_more_than_it_says_does_every_link(project, monkeypatch):
    monkeypatch.setattr(direct_link, "_is_script", lambda _: False)  # as a compiled wrapper
    script = (
        f'#!/bin/sh\n{SYSTEM_GCC.path} "$@" || exit\nfor last; do :; done\n'
        'case "$last" in *.elf) printf signed >> "$last";; esac\n'
    )
    driver = write_program(project.folder / "avr-gcc", script)
    compiler = replace(SYSTEM_GCC, path=driver, linker=driver)
    project.write("a.c", "char x = 1, y = 2;")
    for name in "xy":
        assert project.build(["a.c"], [name], compiler).elf.read_bytes().endswith(b"signed")


def test_a_clang_takes_the_assembly_that_its_gcc_has_built(project, spawned):
    clang = next(one for one in EVERY_COMPILER if one.family == "clang")
    gcc = next(one for one in EVERY_COMPILER if one.path == clang.linker)
    project.write("a.S", '#include "value.h"\n.data\n.global x\nx: .byte V\n')
    for value, order in ((1, (gcc, clang)), (2, (clang, gcc))):
        project.write("value.h", f"#define V {value}\n")
        spawned.clear()
        assert {section(project.build(["a.S"], ["x"], cc), ".data")[1][0] for cc in order} == {
            value
        }
        assert sum("-c" in command for command in spawned) == 1


@pytest.fixture
def as_a_worker(monkeypatch):
    monkeypatch.setattr(process, "_lastings", {})
    process.serve_many_tools()


def test_a_folder_is_used_again_only_empty_and_after_a_step_that_ended(as_a_worker):
    with process.scratch_folder() as first:
        Path(first, "unit.o").touch()
    with suppress(BuildError), process.scratch_folder() as second:
        found = os.listdir(second)
        raise BuildError
    assert (second, found) == (first, [])
    with process.scratch_folder() as third:
        Path(third, "folder").mkdir()
    assert third != first
    assert not os.path.exists(first) and not os.path.exists(third)


def test_tools_share_a_group_until_one_is_cut_short(as_a_worker):
    def group():
        return process.run_tool(["cat", "/proc/self/stat"]).stdout.split()[4]

    first = group()
    assert group() == first != str(os.getpgrp())
    with pytest.raises(BuildError, match="did not finish"):
        process.run_tool(["sh", "-c", "sleep 60; :"], timeout=0.05)
    second = group()
    assert second != first
    process.kill_group(int(second))
    os.waitid(os.P_PID, int(second), os.WEXITED | os.WNOWAIT)
    assert group() != second
    with pytest.raises(BuildError, match="cannot run"):
        process.run_tool(["/nowhere"])


def test_a_tool_may_say_more_than_its_pipes_hold():
    done = process.run_tool(["sh", "-c", "head -c 300000 /dev/zero | tee /dev/stderr; exit 3"])
    assert (done.returncode, len(done.stdout), len(done.stderr)) == (3, 300_000, 300_000)
