"""What an angr state holds of the AVR: `state.avr`, and the views `state.regs` and `state.memory`.

angr's own memory is left out, because it picks one value for an address that has several.
"""

from typing import Any

from ..trace.job import SPH, SPL, SREG
from ..trace.records import Access, Stop
from .export import Exporter
from .formula import Value
from .interpreter import Interpreter
from .library import angr, claripy
from .machine import Machine

FLAGS = "CZNVSHTI"
PC_OFFSET = 0x10000  # in the register file, which is otherwise data space


class AvrState(angr.SimStatePlugin):  # type: ignore[misc]
    def __init__(self, machine: Machine, interpreter: Interpreter, exporter: Exporter) -> None:
        super().__init__()
        self.machine, self.interpreter, self.exporter = machine, interpreter, exporter

    def copy(self, memo: object = None) -> "AvrState":
        return AvrState(self.machine.fork(), self.interpreter, self.exporter)

    def merge(
        self, others: "list[AvrState]", conditions: object, common_ancestor: object = None
    ) -> bool:
        for other in others:
            mine, theirs = self.machine.path.condition, other.machine.path.condition
            if other.machine.place() != self.machine.place():
                raise angr.SimMergeError("the states differ in place, stack pointer or marks")
            if self.interpreter.ask.is_possible(self.machine.formulas.and_(mine, theirs)):
                raise angr.SimMergeError("only states that took different branches can merge")
            self.machine.absorb(other.machine)
        return True

    @property
    def cycles(self) -> Any:
        """The timed cycles so far, in 32 bits."""
        return self.exporter.vector(self.machine.cycles(), 32)

    @property
    def finished(self) -> bool:
        """Whether the call has returned."""
        return self.machine.finished

    @property
    def stop(self) -> Stop | None:
        """The fault, or what is not modelled, that ended this path."""
        return self.machine.stop

    def flag(self, name: str) -> Any:
        """One bit of SREG, by its letter."""
        return self.exporter.vector(self.machine.flag(FLAGS.index(name.upper())), 1)

    def input(self, name: str) -> Any:
        """A parameter at entry, as one little-endian number."""
        for variable in self.interpreter.job.inputs.variables:
            if variable.name == name:
                span = range(variable.span.start, variable.span.stop)
                return self.little_endian([self.interpreter.variables.byte(at) for at in span])
        raise KeyError(f"the call has no input named {name}")

    def buffer(self, name: str) -> Any:
        """A buffer as it is now, as one little-endian number."""
        for buffer, address, size in self.interpreter.job.buffers:
            if buffer == name:
                return self.little_endian([self.peek(address + i) for i in range(size)])
        raise KeyError(f"the call has no buffer named {name}")

    def little_endian(self, values: list[Value]) -> Any:
        trees = [self.exporter.vector(value, 8) for value in reversed(values)]
        return claripy.Concat(*trees) if len(trees) > 1 else trees[0]

    def peek(self, address: int) -> Value:
        if address >= PC_OFFSET:
            return self.machine.pc >> 8 * (address - PC_OFFSET) & 0xFF
        self._require_memory(address)
        return self.interpreter.bus.load(self.machine, address)

    def poke(self, address: int, byte: int) -> None:
        machine = self.machine
        if address >= PC_OFFSET:
            shift = 8 * (address - PC_OFFSET)
            machine.pc, machine.choice = machine.pc & ~(0xFF << shift) | byte << shift, None
        elif address in (SPL, SPH):
            shift = 8 * (address - SPL)
            machine.sp = machine.sp & ~(0xFF << shift) | byte << shift
        elif address == SREG:
            machine.set_sreg(byte)
        else:
            self._require_memory(address)
            machine.cells[address] = byte

    def _require_memory(self, address: int) -> None:
        if address < 0 or self.interpreter.core.access_map[address] > Access.STATUS:
            raise angr.SimMemoryError(f"there is no memory at the data address {address:#x}")


def _known(value: Any, what: str) -> int:
    if isinstance(value, int):
        return value
    if value.symbolic:
        raise angr.SimMemoryError(f"{what} must be concrete here; constrain an input instead")
    return int(value.concrete_value)


class DataSpace(angr.SimStatePlugin):  # type: ignore[misc]
    """Registers, SREG, SP and SRAM, by data address or by name. Flash is in `project.loader`."""

    def __init__(self, endness: str) -> None:
        super().__init__()
        self.endness = endness

    def copy(self, memo: object = None) -> "DataSpace":
        return DataSpace(self.endness)

    def merge(self, others: object, conditions: object, common_ancestor: object = None) -> bool:
        return False

    def _extent(self, address: Any, size: Any) -> range:
        if isinstance(address, str):
            address, size = self.state.arch.registers[address]
        start = _known(address, "an address")
        return range(start, start + _known(size, "a size"))

    def load(self, addr: Any, size: Any = 1, endness: str | None = None, **_: object) -> Any:
        avr = self.state.avr
        if isinstance(addr, str) and addr in ("ip", "pc"):
            return claripy.BVV(avr.machine.pc, 32)
        values = [avr.peek(address) for address in self._extent(addr, size)]
        return avr.little_endian(values if (endness or self.endness) == "Iend_LE" else values[::-1])

    def store(
        self, addr: Any, data: Any, size: Any = None, endness: str | None = None, **_: object
    ) -> None:
        if isinstance(data, bytes):
            data = claripy.BVV(data)
        extent = self._extent(addr, size or (1 if isinstance(data, int) else data.size() // 8))
        number = _known(data, "a value") % 256 ** len(extent)
        content = number.to_bytes(len(extent), "little")
        is_little = (endness or self.endness) == "Iend_LE"
        for address, byte in zip(extent, content if is_little else content[::-1], strict=True):
            self.state.avr.poke(address, byte)
