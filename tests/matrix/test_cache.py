"""The real pipeline, with a log of which steps ran in the workers."""

import ast
import json
import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pytest
from toolchain.kit import write_program

from avrleak import verify
from avrleak.check import cell as engine
from avrleak.check.options import Options
from avrleak.image import load
from avrleak.matrix import fingerprint, store
from avrleak.matrix import run as running
from avrleak.matrix.plan import Choice, make_plan
from avrleak.result import Verdict
from avrleak.spec.inputs import load_inputs
from avrleak.spec.model import Example, Matrix
from avrleak.symbolic.budget import Budget, GaveUp, Meter
from avrleak.trace.replay.simavr import SimavrError

CALL = "uint8_t f(secret uint8_t x)"
SOURCE = '#include "body.h"\nunsigned char f(unsigned char x) { return BODY; } // first\n'
METER = Meter(Budget(1, 1, 1))
LEAKY = "#define BODY 1 << (x & 7)\n"


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """A function that gives the steps since it was last called."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AVRLEAK_CACHE", str(tmp_path / "cache"))
    (tmp_path / "f.c").write_text(SOURCE)
    (tmp_path / "body.h").write_text("#define BODY ~x\n")
    log = tmp_path / "log"
    log.touch()

    def logged(step, function):
        def wrapper(*arguments):
            with log.open("a") as file:
                print(step, file=file)
            return function(*arguments)

        return wrapper

    monkeypatch.setattr(engine, "analyse", logged("analyse", engine.analyse))
    monkeypatch.setattr(load, "load_image", logged("load", load.load_image))

    def taken():
        found = log.read_text().split()
        log.write_text("")
        return found

    return taken


def checked(**settings):
    return verify("f.c", **{"calls": CALL, "jobs": 1} | settings).results


def test_a_warm_run_loads_no_image(steps):
    cold = checked()
    assert steps() == ["load", "analyse"]
    assert checked() == cold
    assert steps() == []


def test_a_warm_run_starts_no_worker(steps, monkeypatch):
    cold = checked(opt="O1,Os")
    monkeypatch.delattr(os, "fork")
    assert checked(opt="O1,Os") == cold


def test_a_header_that_cells_share_is_in_the_key_of_each(steps, tmp_path):
    checked(opt="O1")
    (tmp_path / "body.h").write_text(LEAKY)
    checked(opt="O2")
    assert [result.verdict for result in checked(opt="O1,O2")] == ["leak", "leak"]
    (tmp_path / "body.h").write_text("#define BODY ~x\n")
    checked(opt="O1")
    assert [result.verdict for result in checked(opt="O1,O2")] == ["proven", "proven"]


def test_a_finished_cell_needs_no_image_and_a_damaged_one_is_never_analysed(steps):
    cold = checked()
    (image,) = store.builds_folder().glob("blobs/*/*.elf")
    sound = image.read_bytes()
    image.write_bytes(b"damaged")
    steps()
    assert checked() == cold and steps() == []
    assert checked(seed=1)[0].verdict == "proven"
    assert image.read_bytes() == sound


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("[{}, {}, {}]")])
def test_without_the_list_of_what_it_read_no_build_is_reused(steps, tmp_path, monkeypatch, damage):
    checked()
    trails = list(store.builds_folder().glob("blobs/*/*.json"))
    assert trails
    for trail in trails:
        damage(trail)
    (tmp_path / "body.h").write_text(LEAKY)
    assert checked()[0].verdict == "leak"
    monkeypatch.delattr(os, "fork")
    assert checked()[0].verdict == "leak"


def test_an_edit_that_leaves_the_image_costs_one_build(steps, tmp_path, monkeypatch):
    cold = checked()
    steps()
    (tmp_path / "body.h").write_text("#define BODY ~x // again\n")
    assert checked() == cold and steps() == []
    monkeypatch.delattr(os, "fork")
    assert checked() == cold


def test_a_compiler_that_is_replaced_builds_again(steps, tmp_path, monkeypatch):
    (tmp_path / "body.h").write_text("")
    gcc = shutil.which("avr-gcc")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    for body, verdict in (("~x", "proven"), ("1<<(x&7)", "leak")):
        write_program(tmp_path / "bin/avr-gcc", f'#!/bin/sh\nexec {gcc} "-DBODY={body}" "$@"\n')
        assert checked()[0].verdict == verdict


def test_a_program_that_is_too_large_needs_no_worker_until_it_changes(steps, tmp_path, monkeypatch):
    large = "#define BODY a[x] + b[x] + c[x]\nchar a[30000], b[30000], c[30000];\n"
    (tmp_path / "body.h").write_text(large)
    cold = checked()
    assert cold[0].verdict == "skipped" and steps() == []
    with monkeypatch.context() as patch:
        patch.delattr(os, "fork")
        assert checked() == cold
    (tmp_path / "body.h").write_text(LEAKY)
    assert checked()[0].verdict == "leak"


def test_each_build_that_a_list_asks_for_is_watched(steps, tmp_path):
    (tmp_path / "body.h").rename(tmp_path / "one.h")
    (tmp_path / "two.h").write_text("#define BODY ~x\n")
    (tmp_path / "body.h").write_text("")
    commands = [f"avr-gcc -Os -include {name}.h -c f.c" for name in ("one", "two")]
    entries = [{"directory": ".", "file": "f.c", "command": command} for command in commands]
    Path("compile_commands.json").write_text(json.dumps(entries))
    for text, verdict in (("#define BODY ~x\n", "proven"), (LEAKY, "error")):
        (tmp_path / "two.h").write_text(text)
        assert verify("compile_commands.json", calls=CALL, jobs=1).results[0].verdict == verdict


def test_every_byte_of_the_examples_is_in_the_key(steps):
    (call,) = load_inputs(["f.c"], calls=[CALL])[0].calls
    one, two = Example(rng=b"1"), Example(rng=b"2")
    choices = [(), (one,), (two,), (one, two), (two, one), (replace(one, returns=b"1"),)]
    assert len({replace(call, examples=examples).fingerprint for examples in choices * 2}) == 6


def test_only_an_earlier_runs_analysis_counts_as_cached(steps):
    class Counting(running.Observer):
        def finished(self, result, cached):
            seen.append(cached)

    seen = []
    for levels in (("O1", "O2"), ("Os",)):
        plan = make_plan(load_inputs(["f.c"], calls=[CALL]), Choice(matrix=Matrix(opt=levels)))
        running.run_plan(plan, Options(), running.Execution(1), observer=Counting())
    assert seen == [False, False, True] and steps().count("analyse") == 1


def test_no_cache_neither_reads_nor_writes(steps, tmp_path):
    checked(cache=False)
    assert not store.results_folder().exists() and not store.builds_folder().exists()
    checked()
    checked(cache=False)
    assert steps().count("analyse") == 3


@pytest.mark.parametrize("jobs", [1, 3])
def test_identical_machine_code_is_analysed_once(steps, jobs):
    results = checked(opt="O1,O2,Os", jobs=jobs, cache=False)
    assert [result.verdict for result in results] == ["proven"] * 3
    assert steps().count("analyse") == 1


def test_a_header_is_in_the_key(steps, tmp_path):
    assert checked()[0].verdict == "proven"
    (tmp_path / "body.h").write_text(LEAKY)
    assert checked()[0].verdict == "leak"


def test_flags_options_the_call_and_the_mcu_are_in_the_key(steps, tmp_path):
    (tmp_path / "body.h").write_text("#ifndef BODY\n#define BODY ~x\n#endif\n")
    checked()
    changes = {"defines": "BODY=-x", "seed": 1, "mcu": "atmega644p", "calls": "void f(char x = 1)"}
    for name, value in changes.items():
        steps()
        checked(**{name: value})
        assert "analyse" in steps(), name


def test_a_new_comment_is_quoted_without_a_new_analysis(steps, tmp_path):
    (tmp_path / "body.h").write_text(LEAKY)
    checked()
    steps()
    (tmp_path / "f.c").write_text(SOURCE.replace("first", "other"))
    assert any("// other" in line.text for line in checked()[0].findings[0].source)
    assert "analyse" not in steps()


def test_another_analyzer_does_not_reuse_results_and_old_ones_go(steps, monkeypatch):
    checked()
    (old,) = store.results_folder().iterdir()
    os.utime(old, (0, 0))
    monkeypatch.setattr(running, "installation", lambda: "another")
    checked()
    assert steps().count("analyse") == 2
    assert not old.exists()


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[:-1], lambda data: data[:-9] + b"x" + data[-8:] + b"y"],
)
def test_damaged_entries_are_recomputed(steps, damage):
    cold = checked()
    for folder in (store.results_folder(), store.builds_folder()):
        for entry in [path for path in folder.rglob("*") if path.is_file()]:
            entry.write_bytes(damage(entry.read_bytes()))
    assert checked() == checked() == cold
    assert steps().count("analyse") == 2


@pytest.mark.parametrize("size", [0, 10, 1_000_000])
def test_an_entry_of_any_size_comes_back_whole_or_not_at_all(tmp_path, size):
    entries, content = store.Store(tmp_path), (b"proven" * size)[:size]
    assert entries.put("aa11", content) and entries.get("aa11") == content
    (file,) = tmp_path.glob("entries/*/*")
    sound = file.read_bytes()
    assert len(sound) < 100_000
    for length in (0, 32, len(sound) - 1):
        file.write_bytes(sound[:length])
        assert entries.get("aa11") is None


def test_an_entry_under_another_key_is_refused(tmp_path):
    entries = store.Store(tmp_path)
    entries.put("aa11", b"proven")
    (tmp_path / "entries/a/aa11").rename(tmp_path / "entries/a/aa22")
    assert entries.get("aa22") is None


def test_a_cache_that_cannot_be_written_only_costs_time(steps, monkeypatch, tmp_path):
    monkeypatch.setenv("AVRLEAK_CACHE", str(tmp_path / "f.c" / "cache"))
    assert checked()[0].verdict == "proven"


def test_a_dead_worker_costs_its_cell_and_is_not_remembered(steps, monkeypatch):
    analyse = engine.analyse

    def die_on_attiny(image, *others):
        if image.mcu.name == "attiny45":
            os.kill(os.getpid(), signal.SIGKILL)
        return analyse(image, *others)

    mcus = "atmega88,attiny45,attiny85"
    monkeypatch.setattr(engine, "analyse", die_on_attiny)
    results = checked(mcu=mcus)
    assert [result.verdict for result in results] == ["proven", "error", "proven"]
    assert "signal 9" in results[1].reason
    monkeypatch.setattr(engine, "analyse", analyse)
    assert {result.verdict for result in checked(mcu=mcus)} == {"proven"}


RARE_LEAK = "volatile char sink; void f(long s) { if (s == 0x5a17c3e9) sink = 1, sink = 2; }"


@pytest.mark.parametrize(
    ("module", "name", "error", "verdict", "analyses"),
    [
        ("trace.replay.simavr", "run", SimavrError("any words"), Verdict.ERROR, 2),
        ("symbolic.judge.Judge", "_tries", METER.out_of_time(), Verdict.UNKNOWN, 2),
        ("symbolic.judge.Judge", "_tries", METER.out_of_memory(), Verdict.UNKNOWN, 2),
        ("symbolic.judge.Judge", "_tries", GaveUp("any words"), Verdict.UNKNOWN, 2),
        ("symbolic.judge.Judge", "_tries", METER.out_of_steps(), Verdict.UNKNOWN, 1),
    ],
)
def test_only_what_would_recur_is_kept(steps, monkeypatch, module, name, error, verdict, analyses):
    def fail(*_):
        raise error

    monkeypatch.setattr(f"avrleak.{module}.{name}", fail)
    monkeypatch.setattr("avrleak.symbolic.flipping.Flipper.flipped", lambda *_: None)
    Path("rare.c").write_text(RARE_LEAK)
    plan = make_plan(load_inputs(["rare.c"], calls=["void f(secret long s)"]), Choice())
    for _ in range(2):
        report = running.run_plan(plan, Options(), running.Execution(1))
        assert report.results[0].verdict == verdict
    assert steps().count("analyse") == analyses


def imported_files(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for name in (module, *(module / alias.name for alias in node.names)):
                if name.with_suffix(".py").is_file():
                    yield name.with_suffix(".py")


def test_the_fingerprint_covers_every_native_module():
    files = fingerprint.engine_files()
    built = {file.name.partition(".")[0] for file in files if file.suffix == ".so"}
    assert built == {"_core", "_simavr", "_stepper", "_unicorn"}


def test_the_fingerprint_covers_all_that_the_engines_import():
    entries = ("image/load.py", "check/cell.py", "check/sources.py")
    reached, new = set(), {fingerprint.PACKAGE / name for name in entries}
    while new:
        reached |= new
        new = {other for file in new for other in imported_files(file)} - reached
    assert fingerprint.PACKAGE / "symbolic" / "solve.py" in reached
    assert reached - set(fingerprint.engine_files()) == set()
