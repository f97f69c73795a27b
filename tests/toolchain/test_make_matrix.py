"""What `make` installs. `make matrix` runs on a system that has no packages, with stand-ins."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from toolchain.kit import write_program

from avrleak.toolchain.gcc_source import BUILD_PACKAGES

ROOT = Path(__file__).parents[2]


@pytest.fixture
def make_matrix(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")

    def run(apt_status):
        programs = {
            "bin/dpkg-query": "exit 1",
            "bin/sudo": 'shift; exec "$@"',
            "bin/apt-get": f'echo apt-get "$@" >> log; [ "$1" = update ] || exit {apt_status}',
            ".venv/bin/avrleak": 'echo avrleak "$@" >> log',
        }
        for name, script in programs.items():
            write_program(tmp_path / name, f"#!/bin/sh\n{script}\n")
        done = subprocess.run(
            ["make", "--assume-old=ready", "matrix"],
            cwd=tmp_path,
            env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"},
            capture_output=True,
        )
        return done.returncode, [
            line.split() for line in (tmp_path / "log").read_text().splitlines()
        ]

    return run


def test_it_installs_what_the_source_builds_need_before_the_compilers(make_matrix):
    status, (_, packages, compilers, _) = make_matrix(apt_status=0)
    assert status == 0
    assert packages[:2] == ["apt-get", "install"]
    assert {"flex", *BUILD_PACKAGES} <= set(packages)
    assert compilers[:3] == ["avrleak", "compilers", "install"]


def test_it_stops_if_they_cannot_be_installed(make_matrix):
    status, commands = make_matrix(apt_status=100)
    assert status != 0
    assert [command[0] for command in commands] == ["apt-get", "apt-get"]


@pytest.mark.parametrize(("goal", "browses"), [("gate", False), ("bench", False), ("test", True)])
def test_only_the_tests_install_a_browser(goal, browses):
    command = ["make", "--dry-run", "--assume-old=ready", goal]
    planned = subprocess.check_output(command, cwd=ROOT, text=True)
    assert "install arm-gcc-12" in planned and ("chromium" in planned) == browses
