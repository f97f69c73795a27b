from report.samples import cell, report

from avrleak.report.history import history_lines, with_history
from avrleak.result import History, Provenance


def histories(*results):
    return {(r.compiler, r.opt): r.history for r in with_history(report(*results)).results}


def test_a_leak_appears_and_goes_away():
    verdicts = {"15": "leak", "9": "proven", "19": "balanced", "17": "leak", "14": "proven"}
    found = histories(*(cell(v, cc=f"clang-{major}") for major, v in verdicts.items()))
    story = History(
        last_clean="clang-14", first_bad="clang-15", last_bad="clang-17", fixed_in="clang-19"
    )
    assert found["clang-15", "Os"] == found["clang-17", "Os"] == story
    assert found["clang-14", "Os"] is None


def test_only_proven_and_balanced_are_clean():
    others = [cell(v, cc=f"gcc-{9 + i}") for i, v in enumerate(["unknown", "error", "skipped"])]
    levels = [cell("unknown", cc="gcc-14", opt="O1"), cell("balanced", cc="gcc-14", opt="O2")]
    found = histories(*others, *levels, cell("leak", cc="gcc-14"))
    assert found["gcc-14", "Os"] == History(clean_levels=["O2"])
    found = histories(cell("proven"), *others, cell("leak", cc="gcc-14"))
    assert found["gcc-14", "Os"] == History(last_clean="gcc-5", first_bad="gcc-14")


def test_families_calls_and_mcus_are_apart():
    clean = [cell("proven", cc="clang-11"), cell("proven", mcu="m"), cell("proven", name="g")]
    assert histories(*clean, cell("leak", cc="gcc-14"))["gcc-14", "Os"] == History()


def test_a_named_compiler_is_placed_by_the_version_that_it_prints():
    build = Provenance(compiler_version="7.3.0", compiler_family="gcc")
    found = histories(
        cell("leak", cc="gcc-14"), cell("leak", cc="arduino", build=build), cell("proven")
    )
    assert found["gcc-14", "Os"].first_bad == "arduino"


def test_a_sentence_names_its_cells_unless_it_holds_for_all():
    results = [cell("proven"), cell("leak", cc="gcc-14"), cell("leak", cc="gcc-14", opt="O2")]
    leaks = with_history(report(*results)).results[1:]
    sentence = "Appeared after gcc-5: the first bad compiler is gcc-14"
    assert history_lines(leaks[:1]) == [f"{sentence}."]
    assert history_lines(leaks) == [f"{sentence} (-Os attiny45)."]
