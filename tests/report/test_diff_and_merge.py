import pytest
from report.samples import cell, matrix, printed, report

from avrleak.errors import AvrleakError
from avrleak.report.diff import print_diff
from avrleak.report.history import with_history
from avrleak.report.merge import merge
from avrleak.result import Cycles, ListingLine, Shard


def diff(old, new, **options):
    worse = []

    def run(console):
        worse.append(print_diff(report(*old), report(*new), console, **options))

    text = printed(run)
    return worse[0], text


def test_a_new_leak_is_shown_with_both_disassemblies():
    def listing(_, result, symbol):
        text = "rcall __udivmodhi4" if result.verdict == "leak" else "mul r24, r18"
        return [ListingLine(address=0x40, text=text)] if symbol == "mod3" else []

    worse, text = diff([cell("proven")], [cell("leak", cc="gcc-16")], listing=listing)
    assert worse
    assert "src/mod3.c:3" in text
    assert "old: gcc-5 -Os attiny45 | new: gcc-16 -Os attiny45" in text
    assert "40  mul r24, r18    | >   40  rcall __udivmodhi4" in text


def test_without_an_image_the_findings_excerpt_is_shown():
    def listing(*_):
        raise AvrleakError("no image")

    assert ">   5e  brcs 0x64" in diff([cell("proven")], [cell("leak")], listing=listing)[1]


@pytest.mark.parametrize(
    ("old", "new", "worse", "words"),
    [
        (cell("leak"), cell("leak"), False, "no change"),
        (cell("error"), cell("error"), False, "no change"),
        (cell("leak"), cell("proven"), False, "leak -> proven"),
        (cell("proven"), cell("error"), True, "proven -> error"),
        (cell("error"), cell("proven"), False, "error -> proven"),
        (cell("proven"), cell("proven", name="renamed"), True, "proven -> gone"),
        (
            cell("proven"),
            cell("proven", cycles=Cycles(min=44, max=44, exact=True)),
            False,
            "40 cycles -> 44 cycles",
        ),
    ],
)
def test_what_changed(old, new, worse, words):
    outcome, text = diff([old], [new])
    assert outcome is worse
    assert words in text


def shards(whole, count=3, plan="p"):
    return [
        with_history(
            report(
                *whole.results[index::count],
                shard=Shard(index=index + 1, count=count, plan=plan),
                replays={f"image{index}": "x"},
            )
        )
        for index in range(count)
    ]


def test_merged_shards_equal_the_whole_run():
    whole = matrix(1)
    merged = merge(shards(whole)[::-1])
    assert list(merged.results) == sorted(with_history(whole).results, key=lambda r: r.key)
    assert merged.shard is None
    assert list(merged.replays) == ["image0", "image1", "image2"]


def test_one_interrupted_shard_interrupts_the_whole():
    first, *rest = shards(matrix(1))
    assert merge([*rest, first.model_copy(update={"interrupted": True})]).interrupted


def test_merge_refuses_anything_but_every_shard_once():
    a, b, c = shards(whole := matrix(1))
    refusals = {
        "no reports": [],
        "missing shard 2/3": [a, c],
        "report 3: shard 2/3 is given twice": [a, b, b, c],
        "report 3: shard 3/3 belongs to another run": [a, b, shards(whole, plan="q")[2]],
        "belongs to another run": [a, b, shards(whole, count=4)[2]],
        "not a shard": [a, b, whole],
        "no shard 4/3": [a, b, c, report(shard=Shard(index=4, count=3, plan="p"))],
        "is in two shards": [a, b, c.model_copy(update={"results": a.results})],
    }
    for message, reports in refusals.items():
        with pytest.raises(AvrleakError, match=message):
            merge(reports)
