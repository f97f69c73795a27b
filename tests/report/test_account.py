"""Every format gives the same account of a run, and it is true."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report.runs import RUNS
from report.samples import accepting, account, cell, finding, printed, report, schemes, terminal

import avrleak
from avrleak import ct_runtime
from avrleak.report import outline
from avrleak.report.advice import advice
from avrleak.report.baseline import Baseline
from avrleak.report.bundle import write_formats
from avrleak.report.commands import Commands
from avrleak.report.diff import print_diff
from avrleak.report.families import families
from avrleak.report.hints import EXAMPLES
from avrleak.report.junit import render_junit
from avrleak.report.recipes import recipe
from avrleak.report.sarif import render_sarif
from avrleak.report.terminal import print_report
from avrleak.result import Provenance, Verdict
from avrleak.testing import assert_constant_time

FUZZ = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def every_format(judged, folder):
    """But report.json, which holds results and no account of them."""
    texts = {path.name: path.read_text() for path in write_formats(judged, folder)[1:]}
    return texts | {"terminal": printed(print_report, judged)}


def sarif_run(judged):
    return json.loads(render_sarif(judged, Commands()))["runs"][0]


def sarif_objects(judged):
    run = sarif_run(judged)
    is_open = any(not result.get("suppressions") for result in run["results"])
    return is_open or not run["invocations"][0]["executionSuccessful"]


def junit_objects(judged):
    totals = ElementTree.fromstring(render_junit(judged)).attrib
    return (totals["failures"], totals["errors"]) != ("0", "0")


@pytest.mark.parametrize("name", RUNS)
def test_every_format_has_the_headline_of_the_exit_status(name, tmp_path):
    run = RUNS[name]
    judged = account(run.report, **run.request)
    assert judged.status == run.status
    for format_name, text in every_format(judged, tmp_path).items():
        assert run.headline in text, format_name
        assert all(culprit in text for culprit in run.culprits), format_name
    assert sarif_run(judged)["invocations"][0]["exitCode"] == run.status


@st.composite
def runs(draw):
    verdicts = st.sampled_from([verdict.value for verdict in Verdict])
    sites = st.sampled_from([[], [finding()], [finding(), finding(line=9, helper="__mulhi3")]])

    def cells(verdicts):
        keys = draw(st.sets(st.tuples(st.sampled_from("fg"), st.sampled_from(["gcc-5", "gcc-9"]))))
        return [
            cell(
                draw(verdicts),
                name,
                cc,
                findings=draw(sites),
                expected=draw(st.lists(verdicts, max_size=1)),
            )
            for name, cc in sorted(keys)
        ]

    run = report(*cells(verdicts), interrupted=draw(st.integers(0, 9)) == 0)
    baseline = accepting(*cells(verdicts.filter(lambda verdict: verdict != "error")))
    flags = {flag: draw(st.booleans()) for flag in ("strict", "expect", "writing_baseline")}
    return account(run, draw(st.sampled_from([None, baseline])), **flags)


@FUZZ
@given(runs())
def test_each_format_objects_exactly_when_the_run_fails(judged):
    fails = judged.status != 0
    assert ("passed" not in outline.headline(judged).lower()) == fails
    assert bool(judged.causes) == sarif_objects(judged) == junit_objects(judged) == fails
    topics = [topic for section in outline.failures(judged) for topic in section.topics]
    assert {key for topic in topics for key in topic.keys} >= judged.failing.keys()
    assert all(topic.hints for topic in topics)


@pytest.mark.parametrize("verdict", ["unknown", "error"])
@pytest.mark.parametrize("kind", ["branch", "store"])
@pytest.mark.parametrize("baseline", [None, accepting(cell("proven"))])
def test_only_a_leak_blames_the_secret(verdict, kind, baseline, tmp_path):
    run = report(cell(verdict, findings=[finding(helper=None, kind=kind)]))
    texts = every_format(account(run, baseline), tmp_path)
    texts["diff"] = printed(print_diff, report(cell("proven")), run)
    for name, text in texts.items():
        assert f"why it is {verdict}" in text, name
        assert "on the secret" not in text, name


@pytest.mark.parametrize("verdict", Verdict)
@pytest.mark.parametrize("known", [None, "proven", "the same"])
def test_every_format_shows_the_warnings_of_any_cell(verdict, known, tmp_path):
    warned = cell(verdict, warnings=["shift count is too large"])
    before = cell("proven") if known == "proven" or verdict == "error" else warned
    judged = account(report(warned, cell("proven", name="f")), known and accepting(before))
    for name, text in every_format(judged, tmp_path).items():
        assert "shift count is too large" in text, name


def test_warnings_come_before_a_wrong_answer(tmp_path):
    run = report(cell("error", reason="wrong answer in example 1", warnings=["it overflows"]))
    for name, text in every_format(account(run), tmp_path).items():
        body = text.partition("<error ")[2].partition(">")[2] if name == "junit.xml" else text
        assert body.index("it overflows") < body.index("wrong answer"), name


def test_a_build_error_comes_with_its_command(tmp_path):
    build = Provenance(commands=["avr-gcc -Os -c m.c"])
    run = report(cell("error", reason="gcc-5 cannot compile m.c: m.c:1: error: no", build=build))
    for name, text in every_format(account(run), tmp_path).items():
        assert "avr-gcc -Os -c m.c" in text, name


def test_no_file_points_at_a_page_that_is_not_in_the_folder(tmp_path):
    texts = every_format(account(report(*(cell(v, name=v) for v in Verdict))), tmp_path)
    assert [name for name, text in texts.items() if "docs/" in text] == ["terminal"]


@pytest.mark.parametrize(
    ("verdict", "reason", "words"),
    [
        ("skipped", "it needs 9,000 bytes of flash, and there are 4,096", "more flash"),
        ("skipped", "it needs 900 bytes of RAM, and there are 256", "smaller buffers"),
        ("unknown", "`sleep` is outside the model at f+0x0", "with --stub"),
        ("unknown", "the call never returns: it loops for ever", "with --until"),
        ("unknown", "the budget of 9 cycles (--max-cycles) runs out", "Raise --max-cycles"),
        ("unknown", "a store is not shown to stay inside one buffer", "Mask the index"),
        ("unknown", "longer than its budget of 9 steps (--solver-steps)", "raise the budget"),
        ("unknown", "something new", "a call of its own"),
        ("error", "gcc-5 cannot compile m.c: wrong answer", "needs -I"),
        ("error", "gcc-5 cannot link for attiny45: undefined reference", "Add the source"),
        ("error", "clang-22 cannot link for a: p.c:10: relocation truncated to", "another level"),
        ("error", "gcc-5 cannot link: undefined reference\nrelocation truncated", "Add the source"),
        ("error", "wrong answer in example 1: r is 3", "16 bits"),
        ("error", "two engines disagree: 3 and 4", "defect in avrleak"),
        ("error", "an access goes past the end of r, which has 4 bytes", "Declare the buffer"),
        ("error", "something new", "avrleak trace"),
    ],
)
def test_a_cell_that_did_not_pass_gives_something_to_try(verdict, reason, words):
    (hint,) = advice(cell(verdict, reason=reason), [finding()])
    assert words in hint.text


@pytest.mark.parametrize("example", sorted(EXAMPLES))
def test_a_hints_example_compiles_as_shown(example):
    code, helpers = recipe(example)
    assert f" {example}(" in code
    command = ["avr-gcc", "-mmcu=attiny45", "-std=c11", "-Werror", "-fsyntax-only", "-xc", "-"]
    command.append(f"-I{ct_runtime.FOLDER}")
    subprocess.run(command, input=f"{helpers}\n{code}", text=True, check=True)


def test_calls_fall_into_families_by_the_parts_of_their_names():
    names = [f"{leak}/{form}" for leak in "abcd" for form in ("plain", "fixed")]
    names += [f"traps/{trap}" for trap in "uvw"] + ["s[1]/ct/x", "s[1]/ct/y", "alone", "main"]
    found = families(cell("proven", name=name) for name in names)
    sizes = {"s[[]1]/ct/*": 2, "*/fixed": 4, "*/plain": 4, "traps/*": 3, "": 2}
    assert {family.glob: family.calls for family in found} == sizes
    assert families(cell("proven", name=f"f{n}") for n in range(50)) == []


def test_accepted_leaks_are_printed_only_with_verbose():
    for run in (report(cell("leak"), cell("proven", name="f")), schemes()):
        for baseline, expect in ((accepting(*run.results), False), (None, True)):
            if baseline or run.results[0].expected:
                assert "mod3.c" not in terminal(run, baseline, expect=expect)
                assert "mod3.c:3" in terminal(run, baseline, expect=expect, verbose=True)


@settings(FUZZ, max_examples=60)
@given(
    calls=st.sampled_from([1, 6, 12, 13, 40, 41, 130]),
    name=st.sampled_from(["f{}", "f{}/plain", "scheme{}/ct/f", "s{0}/{0}"]),
    verdicts=st.lists(st.sampled_from(["proven", "balanced", "leak", "skipped"]), min_size=1),
    notes=st.sampled_from([0, 1, 9]),
    was=st.sampled_from(["leak", "the same", "absent"]),
)
def test_a_run_that_passes_prints_at_most_80_lines(calls, name, verdicts, notes, was):
    results = [cell("proven", name="first")]
    for number in range(calls):
        texts = [f"note {n}\nof {number}" for n in range(notes)]
        named = name.format(number // 2) + "_" * (number % 2)
        verdict = verdicts[number % len(verdicts)]
        results.append(cell(verdict, named, mcu=f"m{number}", warnings=texts, assumptions=texts))
    baseline = Baseline() if was == "absent" else accepting(*results)
    if was == "leak":
        baseline = accepting(*(cell("leak", *r.key) for r in results if r.verdict != "skipped"))
    text = terminal(report(*results), baseline, writing_baseline=was == "absent")
    assert "assed: " in text
    assert len(text.splitlines()) <= 64  # the rest is for progress
    assert not notes or "warning: note 0" in text


def test_a_few_cells_keep_their_warnings_even_when_they_do_not_fit_in_full():
    texts = [[f"shift {number}.{n}" for n in range(4)] for number in range(12)]
    run = report(*(cell("proven", name=f"f{n}", warnings=texts[n]) for n in range(12)))
    text = terminal(run)
    assert all(f"warning: {warning} " in text for warnings in texts for warning in warnings)


def test_a_shard_that_checked_nothing_fails_a_test():
    with pytest.raises(AssertionError, match="Nothing was checked"):
        assert_constant_time(RUNS["idle shard"].report)


@pytest.mark.parametrize("on_path", [False, True])
def test_the_replay_command_runs_in_the_reports_folder(tmp_path, monkeypatch, on_path):
    scripts = Path(sysconfig.get_path("scripts"))
    monkeypatch.setenv("PATH", f"{scripts}{os.pathsep}" * on_path + os.defpath)
    stored = avrleak.read_report(Path(__file__).parent / "stored/report-v1.json")
    avrleak.write_reports(stored, tmp_path)
    (result,) = json.loads((tmp_path / "report.sarif").read_text())["runs"][0]["results"]
    command = result["properties"]["replay"]
    assert command.startswith("avrleak ") == on_path
    assert "216" in subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)


def test_commands_name_the_projects_files_by_relative_paths(tmp_path, monkeypatch):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/avrleak").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sysconfig.get_path", lambda _: str(tmp_path / ".venv/bin"))
    assert Commands(Path("build/out")).accept(Path("my base.json"), expect=True) == (
        "../../.venv/bin/avrleak report report.json --expect --write-baseline '../../my base.json'"
    )
