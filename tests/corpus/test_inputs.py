"""One port, handed over in every form that an auditor may get, through the real command."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from cli.running import Project

HERE = Path(__file__).parent
MCU = "atmega328p"
FLAGS = ("-I", "port/include", "-D", "TAG_BYTES=4")
SOURCES = ("port/cipher.c", "port/device.c")
WHITEN = "void {}(secret uint8_t block[4], secret uint8_t key[4])"
CHECK_TAG = "uint8_t {}(public uint8_t tag[4], secret uint8_t expected[4])"
BOTH = ("--call", WHITEN.format("whiten"), "--call", CHECK_TAG.format("check_tag"))


@pytest.fixture
def project(tmp_path):
    shutil.copytree(HERE / "port", tmp_path / "port")
    return Project(tmp_path)


def tool(project, *command):
    return subprocess.run(
        command, cwd=project.folder, check=True, capture_output=True, text=True
    ).stdout


def gcc(project, *arguments, mcu=MCU):
    tool(project, "avr-gcc", f"-mmcu={mcu}", "-Os", *FLAGS, *arguments)


def addresses(project, elf):
    rows = (line.split() for line in tool(project, "avr-nm", elf).splitlines())
    return {row[2]: hex(int(row[0], 16) & 0x7FFFFF) for row in rows if len(row) == 3}


def by_name(report):
    return {result["name"]: result for result in report["results"]}


def assert_tag_check_leaks(report, place=("port/cipher.c", 9)):
    results = by_name(report)
    assert results["whiten"]["verdict"] == "proven"
    assert results["check_tag"]["verdict"] == "leak"
    found = {(f["symbol"], f.get("file"), f.get("line")) for f in results["check_tag"]["findings"]}
    assert found == {("check_tag", *place)}


def test_a_source_tree(project):
    assert_tag_check_leaks(project.check("port", "-D", "TAG_BYTES=4", *BOTH, status=1))


def test_compile_commands_supply_the_flags(project):
    entries = [
        {
            "directory": str(project.folder / "port"),
            "command": f"avr-gcc -mmcu={MCU} -O2 -Wall -Iinclude -DTAG_BYTES=4 -c {name} -o x.o",
            "file": name,
        }
        for name in ("cipher.c", "device.c")
    ]
    project.write("build/compile_commands.json", json.dumps(entries))
    assert_tag_check_leaks(project.check("build/compile_commands.json", *BOTH, status=1))


@pytest.mark.parametrize("inputs", [("cipher.o", "device.o"), ("libport.a",)])
def test_objects_and_static_libraries(project, inputs):
    gcc(project, "-gdwarf-4", "-c", *SOURCES)
    tool(project, "avr-ar", "rcs", "libport.a", "cipher.o", "device.o")
    assert_tag_check_leaks(project.check(*inputs, "--mcu", MCU, *BOTH, status=1))


def test_an_elf_without_debug_information_names_its_mcu(project):
    gcc(project, *SOURCES, "-o", "firmware.elf")
    report = project.check("firmware.elf", *BOTH, status=1)
    assert_tag_check_leaks(report, (None, None))
    assert {result["mcu"] for result in report["results"]} == {MCU}
    assert MCU in project.run("check", "firmware.elf", *BOTH, "--mcu", "attiny85", status=2)


@pytest.mark.parametrize("image", ["stripped.elf", "firmware.hex"])
def test_an_image_without_names_gives_the_same_cycles(project, image):
    gcc(project, *SOURCES, "-o", "firmware.elf")
    tool(project, "avr-strip", "-o", "stripped.elf", "firmware.elf")
    tool(project, "avr-objcopy", "-O", "ihex", "firmware.elf", "firmware.hex")
    at = addresses(project, "firmware.elf")

    def check(image, whiten, unlock, key):
        calls = [WHITEN.format(whiten), f"uint8_t {unlock}(public uint8_t tag[4])"]
        arguments = [word for call in calls for word in ("--call", call)]
        report = project.check(image, "--mcu", MCU, "--secret-global", key, *arguments, status=1)
        return [by_name(report)[name] for name in (whiten, unlock)]

    named = check("firmware.elf", "whiten", "unlock", "device_key")
    nameless = check(image, at["whiten"], at["unlock"], f"{at['device_key']}:4")
    assert [result["verdict"] for result in nameless] == ["proven", "leak"]
    for ours, theirs in zip(nameless, named, strict=True):
        assert ours["cycles"] == theirs["cycles"]
        assert [f["address"] for f in ours["findings"]] == [
            f["address"] for f in theirs["findings"]
        ]
    project.run("replay", "report.json", at["unlock"])


@pytest.mark.parametrize("image", ["far.elf", "far.hex"])
def test_code_and_tables_above_64_kib(project, image):
    located = "-Wl,--section-start=.far_table=0x1fffe,--section-start=.far_code=0x30000"
    gcc(project, "-gdwarf-4", str(HERE / "far.c"), located, "-o", "far.elf", mcu="atmega2560")
    tool(project, "avr-objcopy", "-O", "ihex", "far.elf", "far.hex")
    at = addresses(project, "far.elf")
    project.write(
        "far.toml",
        f"""version = 1
        image = "{image}"
        [[call]]
        name = "lookup"
        prototype = "uint8_t {at["far_lookup"]}(secret uint8_t s)"
        examples = [{{ s = 0, returns = 9 }}, {{ s = 2, returns = 7 }}]
        [[call]]
        name = "delay"
        prototype = "void {at["far_delay"]}(secret uint8_t s)"
        """,
    )
    results = by_name(project.check("far.toml", "--mcu", "atmega2560", status=1))
    assert results["lookup"]["verdict"] == "proven"
    assert [run["values"]["s"] & 3 for run in results["delay"]["witness"]] == [1, 0]
    (finding,) = results["delay"]["findings"]
    assert finding["address"] > 0x30000
    assert finding.get("line") == (13 if image == "far.elf" else None)


def test_cpp_names_are_written_and_shown_demangled(project):
    source = HERE.parents[1] / "corpus" / "traps" / "classes.cpp"
    call = "void vault::Lock::wait(secret uint8_t self[1])"
    (result,) = project.check(str(source), "--call", call, status=1)["results"]
    assert result["name"] == "vault::Lock::wait"
    (finding,) = result["findings"]
    assert finding["call_stack"][-1]["symbol"] == "vault::Lock::wait() const"


def test_a_finding_in_an_inline_function_names_its_use(project):
    project.write(
        "inline.c",
        """static inline __attribute__((always_inline)) void wait(char count) {
            for (volatile char left = count; left;) left--;
        }
        void twice(char known, char hidden) {
            wait(known);
            wait(hidden);
        }
        """,
    )
    call = ("inline.c", "--call", "void twice(char known = 2, secret char hidden)")
    output = project.run("check", *call, "--json", "report.json", status=1)
    (finding,) = project.read("report.json")["results"][0]["findings"]
    assert (finding["line"], finding["call_stack"][0]["inlined_at"]) == (2, ["inline.c:6"])
    assert "inlined at inline.c:6" in output


def test_a_forgotten_global_is_pointed_out(project):
    call = (*SOURCES, *FLAGS, "--call", "uint8_t unlock(public uint8_t tag[4])")
    (forgotten,) = project.check(*call)["results"]
    assert any("device_key" in line for line in forgotten["assumptions"])
    assert any("never reads a secret" in line for line in forgotten["warnings"])
    (marked,) = project.check(*call, "--secret-global", "device_key", status=1)["results"]
    assert "device_key" in marked["witness"][0]["inputs"]


@pytest.mark.parametrize(
    ("key", "more", "verdict"),
    [
        ("", (), "leak"),
        ("{ public [0] }", (), "proven"),
        ("", ("--setup", "void expand(out uint8_t key[5], secret uint8_t seed[4])"), "proven"),
    ],
)
def test_the_public_header_of_a_key(project, key, more, verdict):
    call = f"void encrypt(secret uint8_t block[4], secret uint8_t key[5] {key})"
    report = project.check(*SOURCES, *FLAGS, "--call", call, *more, status=verdict == "leak")
    assert report["results"][0]["verdict"] == verdict


def test_an_rng_callback_gives_secret_bytes(project):
    (result,) = project.check(
        *(*SOURCES, *FLAGS),
        *("--call", "uint8_t guess(int (*rng)(void *, uint8_t *, size_t) = &noise, void *c = 0)"),
        *("--random", "int noise(void *context, secret uint8_t out[n], size_t n) = 1"),
        status=1,
    )["results"]
    assert {finding["symbol"] for finding in result["findings"]} == {"check_tag"}
    assert list(result["witness"][0]["inputs"]) == ["rng"]


def test_a_suite_declassifies_in_a_linked_image(project):
    gcc(project, *SOURCES, "-o", "firmware.elf")
    project.write(
        "audit.toml",
        """version = 1
        image = "firmware.elf"
        [[call]]
        name = "${name}"
        prototype = "void open_message(secret uint8_t block[4], public uint8_t tag[4])"
        secret_globals = "device_key"
        declassify = "${rules}"
        for = [
            { name = "as is", rules = [] },
            { name = "told", rules = [{ function = "uint8_t difference()", why = "it is sent" }] },
        ]
        """,
    )
    results = by_name(project.check("audit.toml", status=1))
    assert (results["as is"]["verdict"], results["told"]["verdict"]) == ("leak", "proven")
    assert any("it is sent" in line for line in results["told"]["assumptions"])


def test_a_draft_is_refused_until_its_roles_are_filled_in(project):
    project.run("init", "port", "-D", "TAG_BYTES=4", "--only", "whiten,check_tag")
    assert "ROLE" in project.run("check", "avrleak.toml", status=2)
    draft = (project.folder / "avrleak.toml").read_text()
    project.write("avrleak.toml", draft.replace("ROLE", "secret").replace("LENGTH", "4"))
    assert_tag_check_leaks(project.check("avrleak.toml", status=1))
