"""Inputs that take one branch of a recorded run the other way. It needs no angr."""

from ..trace.job import Job
from ..trace.terms import Listing
from .armv6m import operations as words
from .budget import Meter
from .formula import Formulas, Value, candidates, cone, facts
from .operations import compute, word
from .questions import QUICK, Questions
from .variables import Variables

_LONGEST_TABLE, _MOST_ENTRIES = 512, 100_000
_NEAREST, _MANY_KEPT = 8, 32  # of the earlier choices, which a listing gives nearest first


class Flipper:
    def __init__(self, job: Job, inputs: bytes, memory: bytes, meter: Meter, effort: int) -> None:
        """`memory` is what the run left. Its tables are taken to have been the same all along."""
        self._job, self._inputs, self._meter, self._effort = job, inputs, meter, effort
        self._entries_left = _MOST_ENTRIES
        self._data_space = memory[: job.mcu.ram_end]
        if window := job.mcu.mapped_flash:
            shown = job.flash[window.offset :][: window.size]
            self._data_space = self._data_space.ljust(window.start, b"\0") + shown

    def flipped(self, listing: Listing, values: list[tuple[int, int]]) -> bytes | None:
        """`values` pairs lines with what they were in the run. Only the first is to change."""
        f, self._entries_left = Formulas(), _MOST_ENTRIES
        variables, lines = Variables(self._job, f), list[Value]()
        is_arm = self._job.mcu.is_arm
        width, computed, loaded = (
            (32, words.compute, self._load_word) if is_arm else (8, compute, self._load_byte)
        )
        for op, arguments, number in listing:
            operands = [lines[index] for index in arguments]
            if op == "variable":
                lines.append(f.resize(variables.byte(number), width))
            elif op in ("load", "load_flash"):
                lines.append(loaded(f, op, number, operands))
            else:
                lines.append(computed(f, op, number, operands))
        chosen, *kept = (f.equal(lines[line], value) for line, value in values)
        questions, nearest = Questions(f, self._meter), f.all_of([f.not_(chosen), *kept[:_NEAREST]])
        # Where there is no way, the nearest choices usually tell, in a tenth of the time.
        if len(kept) > _MANY_KEPT and not questions.may_be_possible(nearest, QUICK):
            return None
        condition = f.all_of([nearest, *kept[_NEAREST:]])
        model = questions.model(condition, self._effort)
        if model is None:
            return None
        used = (term for term in cone([condition]) if not term.args)
        return variables.inputs({term: model.get(term, 0) for term in used}, self._inputs)

    def _load_byte(self, f: Formulas, op: str, number: int, operands: list[Value]) -> Value:
        low, high, loaded = operands
        table, start = (
            (self._data_space, number) if op == "load" else (self._job.flash, number << 16)
        )
        entry = self._entry(f, word(f, low, high), 1, table, start)
        return loaded if entry is None else entry

    def _load_word(self, f: Formulas, _: str, size: int, operands: list[Value]) -> Value:
        (pointer, loaded), mcu = operands, self._job.mcu
        is_in_ram = facts(pointer)[0] >= mcu.ram_origin
        table, origin = (
            (self._data_space, mcu.ram_origin) if is_in_ram else (self._job.flash, mcu.flash_origin)
        )
        entry = self._entry(f, pointer, size, table, -origin)
        return loaded if entry is None else f.resize(entry, 32)

    def _entry(
        self, f: Formulas, pointer: Value, size: int, table: bytes, start: int
    ) -> Value | None:
        """None if the table is too large. `start` leads from a pointer to its index there."""
        first, last = facts(pointer)[:2]
        entries = (last - first) // size
        is_inside = start + first >= 0 and start + last + size <= len(table)
        if entries >= min(_LONGEST_TABLE, self._entries_left) or not is_inside:
            return None
        self._entries_left -= entries
        reached = [
            (at, int.from_bytes(table[start + at : start + at + size], "little"))
            for at in candidates(pointer, first, last)
            if at % size == 0
        ]
        return f.look_up(pointer, reached, 8 * size)
