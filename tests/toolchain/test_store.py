"""The build cache never gives stale code, and never compiles twice."""

import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from toolchain.kit import (
    SYSTEM_GCC,
    on_both_ends,
    section,
    symbols,
)

from avrleak.toolchain import inputs, objects
from avrleak.toolchain.model import TooLarge


def data(built):
    return section(built, ".data")[1][0]


@on_both_ends
def test_a_warm_build_starts_no_process(project, spawned, compiler):
    project.write(
        "a b.c", "#include <avr/io.h>\nint rng(void); static int f(void) { return rng(); }"
    )
    project.write("c.S", "#include <avr/io.h>\n")
    project.write("d.s", "\n")
    names = ["a b.c", "c.S", "d.s"]
    cold = project.build(names, ["f"], compiler, stubs=("rng",))
    spawned.clear()
    assert project.build(names, ["f"], compiler, stubs=("rng",)) == cold
    assert spawned == []


def test_too_large_is_remembered(project, spawned):
    project.write("a.c", "char a[30000], b[30000], c[30000];")
    for _ in ("cold", "warm"):
        spawned.clear()
        with pytest.raises(TooLarge):
            project.build(["a.c"], ["a", "b", "c"])
    assert spawned == []


def test_calls_share_objects(project, spawned):
    project.write("a.c", "int f(void) { return 1; } int g(void) { return 2; }")
    assert "g" not in symbols(project.build(["a.c"], ["f"]))
    assert "f" not in symbols(project.build(["a.c"], ["g"]))
    assert sum("-c" in command for command in spawned) == 1


@on_both_ends
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.c", 'char x =\n#include "value"\n;'),
        ("a.S", '.data\n.global x\nx: .incbin "{folder}/value"\n'),
        ("a.c", r'asm(".data\n.global x\nx: .incbin \"{folder}/value\"\n.text");'),
    ],
)
def test_an_edit_that_keeps_size_and_time_is_seen(project, monkeypatch, compiler, name, text):
    monkeypatch.setattr(inputs, "_SETTLED_NS", 0)
    project.write(name, text.format(folder=project.folder))
    seen = []
    for digit in "12":
        os.utime(project.write("value", digit), (1, 1))
        seen.append(data(project.build([name], ["x"], compiler)) & 15)
    assert seen == [1, 2]


def test_a_new_header_that_hides_another_is_seen(project):
    project.write("a.c", "#include <v.h>\nchar x = V;")
    project.write("late/v.h", "#define V 1")
    include = (project.folder / "early", project.folder / "late")
    assert data(project.build(["a.c"], ["x"], include=include)) == 1
    project.write("early/v.h", "#define V 2")
    assert data(project.build(["a.c"], ["x"], include=include)) == 2


def test_flags_their_files_and_their_folder_are_in_the_key(project, monkeypatch):
    project.write("a.c", "char x = V;")
    assert [data(project.build(["a.c"], ["x"], defines=(f"V={n}",))) for n in (1, 2)] == [1, 2]
    for folder, value in (("one", 3), ("two", 4), ("two", 5)):
        monkeypatch.chdir(project.write(f"{folder}/flags", f"-DV={value}").parent)
        assert data(project.build(["a.c"], ["x"], cflags=("@flags",))) == value


@on_both_ends
def test_a_library_named_by_a_flag_is_watched(project, compiler):
    for value in (1, 2):
        project.write("x.c", f"char x = {value};")
        subprocess.run([SYSTEM_GCC.path, "-mmcu=avr5", "-c", "x.c"], cwd=project.folder, check=True)
        subprocess.run(["ar", "rcs", "libx.a", "x.o"], cwd=project.folder, check=True)
        flags = (f"-L{project.folder}", "-lx")
        assert data(project.build([], ["x"], compiler, cflags=flags)) == value


def test_an_edit_during_the_compile_is_not_taken_for_compiled(project, monkeypatch):
    source = project.write("a.c", "char x = 1;")
    real = objects.run_tool

    def edit_meanwhile(command):
        result = real(command)
        source.write_text("char x = 2;")
        return result

    with monkeypatch.context() as patch:
        patch.setattr(objects, "run_tool", edit_meanwhile)
        assert data(project.build(["a.c"], ["x"])) == 1
    assert data(project.build(["a.c"], ["x"])) == 2


def test_objects_that_saw_a_header_in_two_states_give_no_lasting_image(project, monkeypatch):
    header = project.write("v.h", "#define V 1")
    project.write("a.c", '#include "v.h"\nchar x = V;')
    project.write("b.c", '#include "v.h"\nchar y = V;')
    real = objects._compile

    def edit_between(request, source, *others):
        if source.path.name == "b.c":
            header.write_text("#define V 2")
        return real(request, source, *others)

    def values():
        return sorted(section(project.build(["a.c", "b.c"], "xy"), ".data")[1])

    with monkeypatch.context() as patch:
        patch.setattr(objects, "_compile", edit_between)
        assert values() == [1, 2]
    assert values() == [2, 2]


def test_builds_that_read_the_same_files_list_them_once(project):
    project.write("a.c", "char x = V;")
    counts = []
    for value in (1, 2):
        assert data(project.build(["a.c"], ["x"], defines=(f"V={value}",))) == value
        counts.append(len(list(project.store.glob("blobs/*/*.json"))))
    assert counts == [2, 2]  # the compile's and the link's


@pytest.mark.parametrize("files", ["blobs/*/*", "entries/*/*", "*/*/*"])
@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9] + b"0" + b[-8:], None])
def test_damaged_entries_are_rebuilt(project, files, damage):
    project.write("a.c", "char x = 7;")
    sound = project.build(["a.c"], ["x"]).elf.read_bytes()
    for file in project.store.glob(files):
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    assert project.build(["a.c"], ["x"]).elf.read_bytes() == sound


def test_processes_share_a_store(project):
    project.write("a.c", "char x = 7;")
    with ProcessPoolExecutor(4, get_context("fork")) as pool:
        builds = list(pool.map(project.build, [["a.c"]] * 8, [["x"]] * 8))
    assert {data(built) for built in builds} == {7}
    assert len(set(builds)) == 1
