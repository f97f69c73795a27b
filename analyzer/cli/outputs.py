"""What becomes of a report: the gate, files, the terminal, and the exit status."""

import codecs
import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from ..errors import AvrleakError
from ..report.baseline import Baseline, existing_baseline, read_baseline, write_baseline
from ..report.console import say
from ..report.gate import Gate, compare, print_gate
from ..report.history import with_history
from ..report.json_format import write_report
from ..report.status import PASSED, exit_status, print_mismatches
from ..report.terminal import print_report
from ..result import Report, Verdict

_STANDARD_OUTPUT = (Path("-"), Path("/dev/stdout"))
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".s", ".o", ".a", ".elf", ".hex", ".toml")


@dataclass(frozen=True)
class Outputs:
    json: Path | None
    out: Path | None
    baseline: Path | None
    write_baseline: Path | None
    strict: bool
    expect: bool
    verbose: bool

    def prepare(self, inputs: Iterable[str | Path]) -> Baseline | None:
        """Refuses now what would fail, or destroy a file, after a long run."""
        baselines = [path for path in (self.baseline, self.write_baseline) if path]
        if self.json and self.json not in _STANDARD_OUTPUT:
            _require_writable(self.json, "--json", is_folder=False)
            _require_distinct(self.json, "--json", [*map(Path, inputs), *baselines])
            _require_no_source(self.json)
        if self.out:
            _require_writable(self.out, "--out", is_folder=True)
            _require_distinct(self.out / "report.json", "--out", baselines)
        if self.write_baseline:
            _require_writable(self.write_baseline, "--write-baseline", is_folder=False)
            existing_baseline(self.write_baseline)
        return read_baseline(self.baseline) if self.baseline else None

    def deliver(self, report: Report, accepted: Baseline | None) -> int:
        gate = compare(report, accepted, strict=self.strict) if accepted else None
        report = with_history(report, gate)
        # Files come first, as the terminal may be a closed pipe; yet a full disk hides no verdict.
        try:
            self._write(report, gate)
        finally:
            console = Console(stderr=self.json in _STANDARD_OUTPUT)
            print_report(report, console, verbose=self.verbose)
            if self.expect:
                print_mismatches(report, console)
            if gate:
                print_gate(gate, console)
        if self.out:
            say(console, f"Reports are in {self.out}; open {self.out / 'index.html'}")
        if self.write_baseline:
            say(console, f"Wrote the baseline {self.write_baseline}")
        return self._status(report, gate)

    def _status(self, report: Report, gate: Gate | None) -> int:
        idle = all(result.verdict is Verdict.SKIPPED for result in report.results)
        if idle and report.shard and not report.interrupted:
            # Which cells a shard gets is chance. Whether any was checked is for `merge` to say.
            return gate.status if gate else PASSED
        return exit_status(
            report,
            strict=self.strict,
            gate=gate,
            writing_baseline=self.write_baseline is not None,
            expect=self.expect,
        )

    def _write(self, report: Report, gate: Gate | None) -> None:
        if self.json in _STANDARD_OUTPUT:
            with tempfile.TemporaryDirectory() as folder:
                write_report(report, copy := Path(folder, "report.json"))
                sys.stdout.buffer.write(copy.read_bytes())
        elif self.json:
            write_report(report, self.json)
        if self.out:
            from ..report.bundle import write_all

            write_all(report, self.out, gate, strict=self.strict, expect=self.expect)
        if self.write_baseline:
            write_baseline(report, self.write_baseline, expect=self.expect)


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


def _require_no_source(path: Path) -> None:
    """`--json *.c` and a baseline's name in the wrong place must not cost a file."""
    if not os.path.isfile(path):
        return
    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(64).removeprefix(codecs.BOM_UTF8)
        if re.match(rb'\s*\{\s*"baseline"', start) or path.suffix.lower() in _SOURCE_SUFFIXES:
            raise AvrleakError(f"--json would overwrite {path}, which is not a report")
