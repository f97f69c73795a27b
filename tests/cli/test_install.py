"""Installing outside the checkout. The new environment borrows this one's dependencies."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from cli.running import MOD3

CHECKOUT = Path(__file__).parents[2]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet"]

pytestmark = pytest.mark.slow


def run(*command, folder=None):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The checkout's files as they are now, committed, without what git ignores."""
    copy = tmp_path_factory.mktemp("repository")
    listed = run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=CHECKOUT
    )
    for name in filter(lambda name: (CHECKOUT / name).is_file(), listed.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(CHECKOUT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "-m", "Snapshot"]):
        run(*git, *step, folder=copy)
    return copy


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installation_checks_a_file_and_a_built_in_suite(project, repository, origin):
    home = project.folder / "environment"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    packages = run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    # A folder named in a .pth file has its own .pth files ignored, so the editable install too.
    Path(packages, "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    requirement = f"git+{repository.as_uri()}"
    if origin == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", project.folder, repository)
        (requirement,) = project.folder.glob("avrleak-*.whl")
    run(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", requirement)

    found = run(python, "-c", "import avrleak; print(avrleak.__file__)", folder=project.folder)
    assert found.startswith(packages)
    project.command = [home / "bin" / "avrleak"]
    output = project.run("check", "code.c", "--call", MOD3, "--mcu", "attiny45", status=1)
    assert "__udivmodhi4" in output and "code.c:3" in output
    one_build = ["--cc", "system", "--mcu", "atmega1284p", "-Os", "--expect"]
    report = project.check("sntrup", "--only", "sntrup653/*/mod3", *one_build)
    assert {"leak", "proven"} <= {result["verdict"] for result in report["results"]}
