"""The sentences that every format uses for a result."""

from itertools import compress
from operator import ne

from ..result import Finding, ReplayedIn, Result, WitnessRun, without_clone_suffix
from .cores import cycle_noun
from .text import count, shorten

_ACTION = {
    "branch": "branches on the secret",
    "skip": "skips an instruction on the secret",
    "jump": "jumps to an address that depends on the secret",
    "return": "returns to an address that depends on the secret",
    "load": "loads from a memory that the secret chooses",
    "store": "stores at an address that depends on the secret",
}
_SHOWN_BYTES = 8
_CONFIRMATIONS = {
    ReplayedIn.SIMAVR: "replayed in simavr",
    ReplayedIn.SECOND_ENGINE: "a second engine confirmed path and results; cycles are priced from "
    "the manual's table",
    ReplayedIn.UNICORN: "unicorn confirmed path and results; a second table gave the same cycles",
}


def caller_of(finding: Finding) -> str:
    return without_clone_suffix(finding.caller or finding.symbol)


def place(finding: Finding) -> str:
    if finding.file:
        return f"{finding.file}:{finding.line}" if finding.line else finding.file
    return f"in {caller_of(finding)}"


def site_name(finding: Finding) -> str:
    """What `avrleak replay --site` takes."""
    return place(finding) if finding.file and finding.line else f"{finding.address:#x}"


def source_text(finding: Finding) -> str:
    return next((line.text.strip() for line in finding.source if line.line == finding.line), "")


def action(finding: Finding, is_seen: bool = True) -> str:
    """What the instruction does with the secret, or may do."""
    # The line of a small inline function says little without the place that uses it.
    uses = next((frame.inlined_at for frame in finding.call_stack if frame.line), ())
    return _action(finding, is_seen) + (f"; inlined at {', from '.join(uses)}" if uses else "")


def _action(finding: Finding, is_seen: bool) -> str:
    action = _ACTION[finding.kind]
    if not is_seen and finding.kind == "load":  # with a cache, one memory has several speeds
        action = "may load at an address that depends on the secret"
    elif not is_seen:  # a kind is the plain form of its verb
        action = f"may {finding.kind} {action.partition(' ')[2]}"
    if finding.helper is None:
        at = f"{finding.instruction} at " if finding.instruction else "at "
        return f"{finding.symbol} {action} ({' '.join(at.split())} {finding.address:#x})"
    if finding.helper == finding.caller:
        return f"{finding.helper} {action}"
    inner = "" if finding.symbol == finding.helper else f" in {finding.symbol}"
    return f"calls {finding.helper}, which {action}{inner}"


def cycles_text(result: Result) -> str:
    if (cycles := result.cycles) is None:
        return ""
    if cycles.min == cycles.max:
        return count(cycles.min, cycle_noun(result))
    return f"{cycles.min:,}..{cycles.max:,} {cycle_noun(result)}s{'' if cycles.exact else ' seen'}"


def witness_text(result: Result, finding: Finding | None = None) -> str:
    """A finding without a witness of its own has its cell's."""
    if len(runs := (finding and finding.witness) or result.witness) < 2:
        return ""
    first, second = runs[:2]
    return (
        f"{_inputs(first, second) or 'one run'} takes {count(first.cycles, cycle_noun(result))}, "
        f"{_inputs(second, first) or 'another'} takes {second.cycles:,} ({confirmation(result)})"
    )


def confirmation(result: Result) -> str:
    return confirmed_by(result.replayed_in or ReplayedIn.SIMAVR)


def confirmed_by(replayer: str) -> str:
    return _CONFIRMATIONS[ReplayedIn(replayer)]


def _inputs(run: WitnessRun, other: WitnessRun) -> str:
    """The inputs in which this run differs from the other."""
    differing = [name for name, data in run.inputs.items() if other.inputs.get(name) != data]
    shown = [_input(name, run, other.inputs.get(name, "")) for name in differing[:3]]
    return " and ".join(shown + ["more"] * (len(differing) > 3))


def _input(name: str, run: WitnessRun, other: str) -> str:
    data = run.inputs[name]
    if name in run.values:
        return f"{name} = {run.values[name]}"
    if len(data) <= 2 * _SHOWN_BYTES:
        return f"{name} = hex:{data}"
    digit = next(compress(range(len(data)), map(ne, data, other)), 0)
    start = digit // 2
    excerpt = shorten(data[2 * start :], 2 * _SHOWN_BYTES + 3)
    return f"{name}{f' from byte {start}' if start else ''} = hex:{excerpt}"
