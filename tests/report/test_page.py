"""index.html in headless Chromium."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from report.samples import cell, full_of_markup, matrix, report

from avrleak.report.baseline import Baseline, Entry, entry_of
from avrleak.report.gate import compare
from avrleak.report.history import with_history
from avrleak.report.html import render_html
from avrleak.report.json_format import read_report
from avrleak.result import Cycles, Verdict, WitnessRun

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("Chromium is not on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield launched
        launched.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report offline. The test fails on any script error, or any request but the file's."""
    context = browser.new_context(offline=True)
    page, path, faults = context.new_page(), tmp_path / "index.html", []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith((path.as_uri(), "blob:")) or faults.append(r.url))

    def opened(run, gate=None):
        path.write_text(render_html(with_history(run), gate), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert faults == []


def test_it_opens_with_what_needs_attention_and_a_cell_holds_all_its_evidence(show):
    leak = cell("leak", cc="gcc-14", assumptions=["n = 761"], warnings=["lines may be wrong"])
    page = show(report(cell("proven"), leak))
    expect(page.locator("main section").first).to_contain_text("src/mod3.c:3 return x % 3;")
    page.locator("#attention .open").click()
    shown = {
        ".source mark": "return x % 3;",
        ".disassembly mark": "brcs 0x64",
        ".stack": "mod3 m.c:3",
        ".witness": "49149",
        ".command": "avrleak replay report.json mod3 --cc gcc-14 --mcu attiny45 --opt Os",
        ".classes": "max |t| = 858.2",
        ".functions tbody tr:first-child": "__udivmodhi4● yes",
        ".history": "the first bad compiler is gcc-14",
        ".hint": "Division is a library loop",
        ".warning": "lines may be wrong",
        "ul": "n = 761",
    }
    for selector, text in shown.items():
        expect(page.locator(f"#cell {selector}")).to_contain_text(text)
    bars = ["202 cycles: 3 runs", "209 cycles: 900 runs", "216 cycles: 3 runs"]
    assert page.locator(".histogram rect").all_text_contents() == bars
    assert page.locator(".classes rect.fixed").all_text_contents() == ["202 cycles: 500 runs"]
    assert page.locator(".classes rect.random").count() == 2

    page.reload()
    expect(page.locator("#cell header")).to_contain_text("gcc-14 -Os attiny45")
    page.locator("#cell .versions button").first.click()
    expect(page.locator("#cell header")).to_contain_text("proven")
    page.keyboard.press("Escape")
    expect(page.locator("#cell")).to_be_hidden()


def test_twenty_thousand_cells_filter_and_open(show):
    page = show(matrix(200))
    shown = page.locator("#shown")
    expect(shown).to_have_text("20,000 cells of 200 calls")
    assert page.locator("*").count() < 6000
    page.locator("#more").click()
    expect(page.locator("#heatmap tbody tr")).to_have_count(200)
    page.select_option("#verdict", label="leak")
    expect(shown).to_have_text("320 cells of 20 calls")
    page.select_option("#mcu", label="attiny85")
    page.select_option("#level", label="O2")
    page.fill("#search", "CALL190")
    expect(shown).to_have_text("2 cells of 1 call")
    page.locator("#heatmap button").last.click()
    expect(page.locator("#cell header")).to_contain_text("call190gcc-16 -O2 attiny85")
    expect(page.locator("#cell .finding summary")).to_contain_text("src/mod3.c:192")
    page.select_option("#level", label="O0")
    expect(shown).to_have_text("No cell matches.")


def test_the_heat_map_needs_no_colour(show):
    page = show(report(*(cell(verdict, name=verdict.value) for verdict in Verdict)))
    assert len(set(page.locator("#heatmap button").all_text_contents())) == len(Verdict)
    assert page.locator("#heatmap tbody th").all_text_contents()[:3] == ["leak", "error", "unknown"]


def test_the_gate_comes_first(show):
    known, new = cell("leak", name="known"), cell("unknown", name="new")
    cells = {known.key: Entry(Verdict.LEAK, entry_of(known).sites, "blinded")}
    page = show(run := report(known, new), compare(run, Baseline(cells)))
    expect(page.locator("main h1")).to_contain_text("Gate failed: 1 cell")
    expect(page.locator("main section").first).to_contain_text("new cell -> unknown")
    expect(page.locator("#accepted")).to_contain_text("Accepted: blinded")
    expect(page.locator("#heatmap tbody tr").first.locator(".fails")).to_have_text("?")


def test_users_text_stays_text(show):
    run = full_of_markup()
    page = show(run, compare(run, Baseline()))
    for square in page.locator("#heatmap button").all():
        square.click()
        expect(page.locator("#cell .reason")).to_contain_text('</script><img src=x onerror="')
        assert page.locator("img, a").count() == 0
        page.keyboard.press("Escape")
    assert "\u202e" not in page.locator("body").inner_text()


def test_huge_numbers_stay_exact(show):
    witness = [WitnessRun(inputs={"x": "ff" * 8}, values={"x": 2**64 - 1}, cycles=5)] * 2
    cycles = Cycles(min=5, max=10**10, exact=False, histogram={5: 1, 10**10: 1})
    page = show(report(cell("leak", witness=witness, cycles=cycles)))
    page.locator("#heatmap button").click()
    expect(page.locator(".witness")).to_contain_text("18446744073709551615")
    assert page.locator(".histogram rect").count() == 2


def test_a_minimal_report_and_an_empty_one(show):
    page = show(read_report(Path(__file__).parent / "stored/report-v1-minimal.json"))
    page.locator("#heatmap button").click()
    expect(page.locator("#cell")).to_contain_text("mod3.c:3")
    page.keyboard.press("Escape")
    expect(show(report()).locator("h1")).to_have_text("Nothing was checked")
