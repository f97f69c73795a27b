"""SARIF, JUnit and Markdown."""

import json
import os
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt
from report.samples import MARKUP, account, cell, finding, full_of_markup, matrix, report

from avrleak.report.baseline import Baseline, Entry, entry_of
from avrleak.report.bundle import write_formats
from avrleak.report.cells import release
from avrleak.report.commands import Commands
from avrleak.report.html import render_html
from avrleak.report.json_format import ResultTexts, report_text
from avrleak.report.junit import render_junit
from avrleak.report.markdown import render_markdown
from avrleak.report.sarif import render_sarif
from avrleak.result import Verdict

SARIF_SCHEMA = Path(
    os.environ.get("AVRLEAK_SARIF_SCHEMA")
    or Path(__file__).parents[3] / "shared/formats/sarif-schema-2.1.0.json"
)
FIFTY = report(*(cell("leak", cc=f"gcc-{n}", findings=[finding(address=2 * n)]) for n in range(50)))
EVERY_VERDICT = report(*(cell(verdict, name=verdict.value) for verdict in Verdict))


def sarif(*arguments, **request):
    return json.loads(render_sarif(account(*arguments, **request), Commands()))


def sarif_run(*arguments, **request):
    return sarif(*arguments, **request)["runs"][0]


def junit(*arguments, **request):
    return render_junit(account(*arguments, **request))


def markdown(*arguments, **request):
    return render_markdown(account(*arguments, **request))


def gated():
    """One accepted leak, one new leak in the same cell, and a cell that is gone."""
    run = report(cell("leak", findings=[finding(), finding(line=9, helper="__mulhi3")]))
    known = replace(entry_of(cell("leak")), reason="blinded")
    cells = {cell("leak").key: known, cell("proven", name="gone").key: Entry(Verdict.PROVEN)}
    return run, Baseline(cells)


def test_one_leak_in_fifty_cells_is_one_entry():
    assert [result["occurrenceCount"] for result in sarif_run(FIFTY)["results"]] == [50]
    assert len(ElementTree.fromstring(junit(FIFTY)).findall(".//failure")) == 1
    assert markdown(FIFTY).count("src/mod3.c:3") == 1


@pytest.mark.parametrize("room", [0, 5_000, 10**9])
def test_the_page_is_the_same_whichever_texts_were_kept(room):
    judged, texts = account(FIFTY), ResultTexts(room)
    assert list(report_text(judged.report, texts)) == list(report_text(judged.report))
    assert render_html(judged, Commands(), texts) == render_html(judged, Commands())


def test_every_format_tells_the_history_of_an_upgrade(tmp_path):
    old = cell("proven")
    from_old = Baseline({old.key: entry_of(old)}, {"gcc-5": release("gcc-5")})
    run = report(cell("leak", cc="gcc-16"))
    paths = write_formats(account(run, from_old), tmp_path / "new folder")
    names = ["report.json", "index.html", "report.sarif", "junit.xml", "summary.md"]
    assert [path.name for path in paths] == names
    assert '"first_bad":"gcc-16"' in paths[0].read_text()
    for path in paths[1:]:
        assert "the first bad compiler is gcc-16" in path.read_text()


@pytest.mark.skipif(not SARIF_SCHEMA.exists(), reason="set AVRLEAK_SARIF_SCHEMA to OASIS's schema")
def test_sarif_meets_its_schema():
    schema = json.loads(SARIF_SCHEMA.read_text())
    validator = jsonschema.validators.validator_for(schema)(schema)
    odd = [finding(line=0), finding(file=None), finding(file="/opt/a b/c.h")]
    runs = [report(), EVERY_VERDICT, full_of_markup(), report(cell("leak", findings=odd))]
    for run, baseline in [*((run, None) for run in runs), gated()]:
        validator.validate(sarif(run, baseline, strict=True))


@pytest.mark.parametrize(
    ("file", "path"), [("my src/é#1:a.c", "my src/é#1:a.c"), ("/usr/include/util.h", "util.h")]
)
def test_sarif_paths_are_relative_uris(file, path):
    (result,) = sarif_run(report(cell("leak", findings=[finding(file=file)])))["results"]
    location = result["locations"][0]["physicalLocation"]
    assert unquote(uri := location["artifactLocation"]["uri"]) == path
    assert uri.isascii()
    assert not set(uri) & set(" #:")
    assert location["region"]["startLine"] == 3


@pytest.mark.parametrize("findings", [[], [finding(file=None)], [finding(line=0)]])
@pytest.mark.parametrize("verdict", ["leak", "unknown", "balanced"])
def test_every_sarif_result_has_a_file_and_a_line(verdict, findings):
    (result,) = sarif_run(report(cell(verdict, findings=findings)), strict=True)["results"]
    location = result["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"]
    assert location["region"]["startLine"] == 1
    assert "only stands in" in result["message"]["text"]


def test_a_place_that_is_accepted_in_one_cell_and_new_in_another_is_open():
    run = report(cell("leak"), cell("leak", opt="O2"))
    (result,) = sarif_run(run, Baseline({cell("leak").key: entry_of(cell("leak"))}))["results"]
    assert (result["suppressions"], result["properties"]["builds"]) == ([], "gcc-5 -O2 attiny45")


def test_fingerprints_survive_edits_and_tell_equal_lines_apart():
    def fingerprints(cc, *lines):
        findings = [finding(line=line, address=10 * line) for line in lines]
        results = sarif_run(report(cell("leak", cc=cc, findings=findings)))["results"]
        return [result["partialFingerprints"]["avrleak/v1"] for result in results]

    assert fingerprints("gcc-5", 3, 7) == fingerprints("clang-19", 9, 13)
    assert len(set(fingerprints("gcc-5", 3, 7))) == 2


def test_sarif_suppresses_only_what_the_baseline_accepts():
    run = sarif_run(*gated())
    old, new = run["results"]
    assert old["suppressions"][0]["justification"] == "blinded"
    assert (new["baselineState"], new["suppressions"]) == ("new", [])
    assert "gone" in str(run["invocations"][0]["toolExecutionNotifications"])


@pytest.mark.parametrize(
    "run", [report(), report(cell("error")), report(cell("proven"), interrupted=True)]
)
def test_an_incomplete_run_looks_clean_in_no_format(run):
    assert not sarif_run(run)["invocations"][0]["executionSuccessful"]
    assert ElementTree.fromstring(junit(run)).get("errors") == "1"
    assert "passed" not in markdown(run).lower()


def outcomes(xml):
    cases = ElementTree.fromstring(xml).iter("testcase")
    return {case.get("name"): case[0].tag for case in cases if case[0].tag != "system-out"}


def test_junit_follows_the_exit_status():
    usual = {"leak": "failure", "unknown": "failure", "error": "error", "skipped": "skipped"}
    assert outcomes(junit(EVERY_VERDICT)) == usual
    assert outcomes(junit(EVERY_VERDICT, strict=True)) == usual | {"balanced": "failure"}
    assert outcomes(junit(*gated())) == {"mod3": "failure", "gone": "failure"}
    run = report(cell("leak", expected=["leak"]))
    assert outcomes(junit(run, expect=True)) == {}
    accepting = Baseline({cell("leak").key: entry_of(cell("leak"))})
    assert outcomes(junit(run, accepting)) == {}
    totals = {"name": "avrleak", "tests": "6", "failures": "2", "errors": "1", "skipped": "1"}
    assert ElementTree.fromstring(junit(EVERY_VERDICT)).attrib == totals


def test_a_test_case_tells_of_its_own_call_though_others_share_the_leak():
    cases = ElementTree.fromstring(junit(report(cell("leak"), cell("leak", name="other"))))
    first, second = (failure.text for failure in cases.iter("failure"))
    assert first.startswith("leak in 1 cell of mod3:")
    assert second.startswith("leak in 1 cell of other:")


def test_users_text_stays_text_in_junit_and_sarif():
    (name,) = outcomes(junit(full_of_markup()))
    assert name == MARKUP.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")
    message = sarif_run(full_of_markup())["results"][0]["message"]["text"]
    assert r"\[a\](b)" in message
    assert "{{0}}" in message


def test_users_text_stays_text_in_markdown():
    run = full_of_markup()
    text = markdown(run, Baseline())
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {
        "text",
        "code_inline",
        "strong_open",
        "strong_close",
    }
    assert not any(set(child.content) & set("@<`*[") for child in inline if child.type == "text")
    assert all("img" not in token.content for token in tokens if token.type == "html_block")
    rows = [line.replace("\\|", "") for line in text.splitlines() if line.startswith("|")]
    assert {row.count("|") for row in rows} == {4}


def test_the_summary_fits_a_pull_request():
    wordy = [cell("error", name=f"{n}é" * 99, reason=f"{n} é_" * 999) for n in range(200)]
    run = report(*wordy, *matrix(200, ["gcc-14"]).results)
    assert len(markdown(run, Baseline()).encode()) < 65_536
