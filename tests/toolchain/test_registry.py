"""Finding, naming, choosing and adding compilers."""

import json
import shlex
import shutil
import subprocess

import pytest
from toolchain.kit import gcc_script, write_program

from avrleak.errors import AvrleakError
from avrleak.toolchain.catalogue import catalogue
from avrleak.toolchain.registry import installed_compilers, select_compilers

ARDUINO = ".arduino15/packages/arduino/tools/avr-gcc/7.3.0-atmel3.6.1-arduino7/bin/avr-gcc"
PLATFORMIO = ".platformio/packages/toolchain-atmelavr/bin/avr-gcc"
MICROCHIP = "avr8-gnu-toolchain-linux_x86_64/bin/avr-gcc"


def ids(names):
    return [compiler.id for compiler in select_compilers(names)]


@pytest.fixture
def several(home):
    write_program(home / "bin/avr-gcc", gcc_script("14.1.0"))
    write_program(home / MICROCHIP, gcc_script("7.3.0"))
    (home / "bin/clang").symlink_to(shutil.which("clang"))
    return home


def test_the_catalogue_has_every_promised_release():
    entries = [entry for entry in catalogue().entries.values() if entry.target == "avr"]
    majors = {
        family: [e.major for e in entries if e.family == family] for family in ("gcc", "clang")
    }
    assert majors == {"gcc": [5, *range(9, 17)], "clang": [14, 15, 16, 17, 19, 20, 22, 23]}
    assert not any(entry.prebuilt and entry.route == "debian-source" for entry in entries)


def test_vendors_compilers_of_one_version_stand_side_by_side(home):
    for place in ("bin/avr-gcc", ARDUINO, PLATFORMIO, MICROCHIP):
        write_program(home / place, gcc_script("7.3.0"))
    assert {compiler.id: compiler.origin for compiler in installed_compilers()} == {
        "gcc-7": "PATH",
        "gcc-7.3.0": "Arduino",
        "gcc-7.3.0-platformio": "PlatformIO",
        "gcc-7.3.0-microchip": "Microchip",
    }


def test_a_moved_platformio_folder_is_found(home, monkeypatch):
    write_program(home / "else/packages/toolchain-atmelavr@1.5/bin/avr-gcc", gcc_script("4.8.2"))
    monkeypatch.setenv("PLATFORMIO_CORE_DIR", str(home / "else"))
    assert [(one.id, one.version) for one in installed_compilers()] == [("gcc-4", "4.8.2")]


def test_groups_letter_case_and_order(several):
    clang, *gccs = ids(["all"])
    assert clang.startswith("clang-")
    assert gccs == ids(["GCC-14", "avr-gcc-7", "gcc-14"]) == ["gcc-7", "gcc-14"]
    assert ids(["System"]) == ids(["gcc-14.1.0"]) == ["gcc-14"]
    assert "gcc-7" not in ids(["prebuilt"])
    assert select_compilers([clang])[0].libgcc == "gcc-14 14.1.0"


@pytest.mark.parametrize(
    ("name", "message"),
    [("gcc-16", "run: avrleak compilers install gcc-16"), ("gcc14", r"Did you mean gcc-14\?")],
)
def test_a_missing_compiler_is_an_error(several, name, message):
    with pytest.raises(AvrleakError, match=message):
        select_compilers(["gcc-7", name])


@pytest.mark.parametrize("group", ["all", "prebuilt", "system"])
def test_an_empty_group_is_an_error(home, group):
    with pytest.raises(AvrleakError, match="compilers install"):
        select_compilers([group])


def test_programs_are_asked_once_and_again_when_they_change(several, monkeypatch):
    first = installed_compilers()
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "Popen", None)
        assert installed_compilers() == first
    write_program(several / "bin/avr-gcc", gcc_script("14.2.0"))
    assert select_compilers(["gcc-14"])[0].version == "14.2.0"


@pytest.mark.parametrize("damage", ["", "[]", '{"a": 1}', '{"a": {"family": 1, "version": 2}}'])
def test_damaged_answers_are_asked_again(several, damage):
    first = installed_compilers()
    (file,) = (several / "cache/compilers").glob("probes*")
    file.write_text(damage)
    assert installed_compilers() == first


def test_the_answers_of_a_program_that_was_replaced_are_dropped(several):
    installed_compilers()
    write_program(several / "bin/avr-gcc", gcc_script("14.2.0"))
    installed_compilers()
    (file,) = (several / "cache/compilers").glob("probes*")
    assert "14.2.0" in file.read_text() and "14.1.0" not in file.read_text()


def test_a_broken_program_is_passed_over(several):
    write_program(several / ARDUINO, "#!/no/such/loader")
    assert ids(["all"])[1:] == ["gcc-7", "gcc-14"]


def test_list_shows_installed_and_missing_compilers(several, compilers):
    rows = {row["id"]: row for row in json.loads(compilers("list", "--json").stdout)}
    assert (rows["gcc-7"]["version"], rows["gcc-7"]["installed"]) == ("7.3.0", True)
    assert (rows["gcc-9"]["version"], rows["gcc-9"]["installed"]) == (None, False)
    assert str(several / MICROCHIP) in compilers("list").stdout


def test_an_added_compiler_takes_the_id_and_the_found_one_stays(several, compilers):
    program = write_program(several / "my tools/bin/avr-gcc", gcc_script("7.5.0"))
    compilers("add", "GCC-7", program.parent.parent)
    assert [(one.id, one.version) for one in installed_compilers()][1:3] == [
        ("gcc-7.3.0", "7.3.0"),
        ("gcc-7", "7.5.0"),
    ]
    compilers("add", "paper", program)
    program.unlink()
    with pytest.raises(AvrleakError, match="no longer runs"):
        select_compilers(["paper"])


@pytest.mark.parametrize(
    ("name", "script", "message"),
    [
        ("../up", gcc_script("7.3.0"), "cannot be a compiler's id"),
        ("all", gcc_script("7.3.0"), "cannot be a compiler's id"),
        ("gcc-8", gcc_script("7.3.0"), "call it gcc-7"),
        ("host", '#!/bin/sh\nexec gcc "$@"', "neither avr-gcc nor clang"),
        ("text", "no program", "cannot run"),
        ("wrong", gcc_script("7.3.0").replace('"$@"', '"$@" -Dvolatile=union/'), "cannot compile"),
        ("none", None, "no such file"),
    ],
)
def test_add_refuses_and_records_nothing(home, compilers, name, script, message):
    program = write_program(home / "cc", script) if script else home / "cc"
    with pytest.raises(AvrleakError, match=message):
        compilers("add", name, program)
    assert installed_compilers() == ()


def test_add_refuses_a_compiler_whose_code_computes_something_else(home, compilers):
    library = write_program(home / "own.c", "unsigned strspn() { return 0; }")
    extra = f'case "$*" in *--gc-sections*) set -- "$@" {shlex.quote(str(library))};; esac\nexec'
    program = write_program(home / "cc", gcc_script("7.3.0").replace("exec", extra))
    with pytest.raises(AvrleakError, match="test program returned"):
        compilers("add", "gcc-7", program)
