"""`avrleak replay` and `avrleak trace`."""

import json
import subprocess
import sys

import pytest


def avrleak(folder, *arguments):
    command = [sys.executable, "-m", "avrleak", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


FLAGS = ["mod3.c", "--call", "unsigned mod3(secret unsigned x)"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AVRLEAK_CACHE", str(tmp_path / "cache"))
    (tmp_path / "mod3.c").write_text("unsigned mod3(unsigned x) {\n  return x % 3;\n}\n")
    return tmp_path


def test_the_report_alone_replays_and_a_changed_one_does_not(folder):
    assert avrleak(folder, "check", *FLAGS, "--json", "report.json").returncode == 1
    (folder / "mod3.c").unlink()
    replayed = avrleak(folder, "replay", "report.json", "mod3", "--opt", "-Os")
    assert replayed.returncode == 0
    assert "x = 49149: 217 cycles in simavr" in replayed.stdout
    assert "part after 42 cycles, at __udivmodhi4+0x10" in replayed.stdout
    assert "Did you mean mod3?" in avrleak(folder, "replay", "report.json", "mod4").stderr

    report = json.loads((folder / "report.json").read_text())
    report["results"][0]["witness"][1]["inputs"]["x"] = "0100"
    (folder / "changed.json").write_text(json.dumps(report))
    report["replays"] = dict.fromkeys(report["replays"], "AAAA")
    (folder / "damaged.json").write_text(json.dumps(report))
    for name, words in [("changed.json", "simavr counts 203"), ("damaged.json", "damaged")]:
        refused = avrleak(folder, "replay", name, "mod3")
        assert (refused.returncode, words in refused.stderr) == (2, True)


def test_trace_shows_the_function_that_sees_the_secret(folder):
    traced = avrleak(folder, "trace", *FLAGS)
    rows = [line.split() for line in traced.stdout.splitlines()]
    assert ["__udivmodhi4", "1", "193", "193", "sees", "a", "secret"] in rows
    assert ["mod3", "1", "203", "10"] in rows
