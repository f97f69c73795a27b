"""What becomes of a report: the gate, files, the terminal, and the exit status."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from ..errors import AvrleakError
from ..file_kinds import EEPROM_SUFFIX, IMAGE_SUFFIXES
from ..files import read_text
from ..report.account import Account, Request, judge
from ..report.baseline import existing_baseline, read_baseline, write_baseline
from ..report.console import say
from ..report.json_format import report_text, write_report
from ..report.terminal import print_report
from ..result import Report

_STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))
_REPORT_START = '{"schema"'
_SOURCE_SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".h", ".s", ".o", ".a", ".toml", ".ino", ".pde"),
    *IMAGE_SUFFIXES,
    EEPROM_SUFFIX,
)


@dataclass(frozen=True)
class Outputs:
    json: Path | None
    out: Path | None
    baseline: Path | None
    write_baseline: Path | None
    strict: bool
    expect: bool
    verbose: bool

    def prepare(self, inputs: Iterable[str | Path]) -> Request:
        """Refuses now what would fail, or destroy a file, after a long run."""
        files = tuple(map(Path, inputs))
        baselines = [path for path in (self.baseline, self.write_baseline) if path]
        if self.json and self.json not in _STANDARD_OUTPUT:
            _require_writable(self.json, "--json", is_folder=False)
            _require_distinct(self.json, "--json", [*files, *baselines])
            _require_nothing_precious(self.json, "--json")
        if self.out:
            _require_writable(self.out, "--out", is_folder=True)
            _require_distinct(self.out / "report.json", "--out", baselines)
            _require_nothing_precious(self.out / "report.json", "--out")
        if self.write_baseline:
            _require_writable(self.write_baseline, "--write-baseline", is_folder=False)
            existing_baseline(self.write_baseline)
        return Request(
            strict=self.strict,
            expect=self.expect,
            baseline=read_baseline(self.baseline) if self.baseline else None,
            baseline_file=self.baseline,
            writing_baseline=self.write_baseline is not None,
            inputs=files,
        )

    def deliver(self, report: Report, request: Request) -> int:
        account = judge(report, request)
        # Files come first, as the terminal may be a closed pipe; yet a full disk hides no verdict.
        # The folder comes last of them, so that its headlines can tell of the others' failure.
        trouble = _trouble_in(self._write_json, account) or _trouble_in(
            self._write_baseline, account
        )
        if trouble:
            # The baseline is as it was, so it has accepted nothing.
            account = judge(report, replace(request, writing_baseline=False))
            account = replace(account, unwritten=True)
        if in_folder := _trouble_in(self._write_folder, account):
            trouble, account = trouble or in_folder, replace(account, unwritten=True)
        console = Console(stderr=self.json in _STANDARD_OUTPUT)
        print_report(account, console, verbose=self.verbose)
        if trouble:
            raise trouble
        if self.out:
            say(console, f"Reports are in {self.out}; open {self.out / 'index.html'}")
        if self.write_baseline:
            say(console, f"Wrote the baseline {self.write_baseline}")
        return account.status

    def _write_json(self, account: Account) -> None:
        if self.json in _STANDARD_OUTPUT:
            sys.stdout.buffer.writelines(piece.encode() for piece in report_text(account.report))
        elif self.json:
            write_report(account.report, self.json)

    def _write_baseline(self, account: Account) -> None:
        if self.write_baseline:
            write_baseline(account.report, self.write_baseline, expect=self.expect)

    def _write_folder(self, account: Account) -> None:
        if self.out:
            from ..report.bundle import write_formats

            write_formats(account, self.out)


def _trouble_in(write: Callable[[Account], None], account: Account) -> Exception | None:
    try:
        write(account)
    except (AvrleakError, OSError) as trouble:
        return trouble
    return None


def _require_writable(path: Path, flag: str, is_folder: bool) -> None:
    if os.path.exists(path) and os.path.isdir(path) != is_folder:
        raise AvrleakError(f"{flag} {path}: this is {'not ' * is_folder}a folder")
    if os.path.exists(path) and not (is_folder or os.path.isfile(path)):
        return  # a device or a pipe
    target = Path(os.path.realpath(path))
    folders = [target, *target.parents] if is_folder else target.parents
    nearest = next(folder for folder in folders if os.path.exists(folder))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise AvrleakError(f"{flag} {path}: cannot write in {nearest}")


def _require_distinct(path: Path, flag: str, precious: Iterable[Path]) -> None:
    for other in precious:
        if os.path.realpath(path) == os.path.realpath(other):
            raise AvrleakError(f"{flag} would overwrite {other}; choose another name")


def _require_nothing_precious(path: Path, flag: str) -> None:
    """`--json *.c` and a baseline's name in the wrong place must not cost a file."""
    if os.path.isfile(path) and (path.suffix.lower() in _SOURCE_SUFFIXES or _is_baseline(path)):
        raise AvrleakError(f"{flag} would overwrite {path}, which is not a report")


def _is_baseline(path: Path) -> bool:
    """In any encoding that `--baseline` reads, with its keys in any order, and even if damaged."""
    try:
        with open(path, "rb") as file:
            if file.read(len(_REPORT_START)) == _REPORT_START.encode():
                return False  # and the rest, which may be long, stays unread
        text = read_text(path)
    except (AvrleakError, OSError):
        return False
    return bool(re.search(r'"baseline"\s*:\s*[0-9]', text)) and not text.startswith(_REPORT_START)
