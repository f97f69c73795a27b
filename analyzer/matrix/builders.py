"""Which compiler builds a cell, and what becomes of one that it cannot build."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..chip.parts import find_mcu
from ..result import NOT_BUILT
from ..toolchain.model import ARM, BuildError, Compiler, Skipped, target_of
from ..toolchain.registry import USUAL_GCC
from ..toolchain.support import first_able, needs_other_libraries, obstacle, with_libraries_for


class Obstacle(NamedTuple):
    reason: str
    is_error: bool  # this very pair was named; one that a list or a group gives is skipped

    def error(self) -> BuildError:
        return BuildError(self.reason) if self.is_error else Skipped(f"{NOT_BUILT}{self.reason}")


class Builders:
    def __init__(self, installed: Callable[[str], Iterable[Compiler]]) -> None:
        """`installed` gives the compilers for a target."""
        self._installed = installed

    def default(self, system: Compiler, mcu: str, opt: str, flags: tuple[str, ...]) -> Compiler:
        """The system's, or if that cannot build the cell, the oldest gcc that can."""
        if not obstacle(system, mcu, opt, flags):
            return system
        return self._able(mcu, opt, flags) or system

    def equipped(self, compiler: Compiler, mcu: str) -> Compiler:
        if needs_other_libraries(compiler, mcu):
            return with_libraries_for(compiler, mcu, self._installed(compiler.target))
        return compiler

    def obstacle(
        self, compiler: Compiler, mcu: str, opt: str, flags: tuple[str, ...], is_named: bool
    ) -> Obstacle | None:
        reason = obstacle(compiler, mcu, opt, flags)
        if reason is None:
            return None
        if is_named:
            able = self._able(mcu, opt, flags)
            wanted = USUAL_GCC[ARM] if find_mcu(mcu).is_arm else "gcc-16"
            cure = f"Use --cc {able.id}" if able else f"Run: avrleak compilers install {wanted}"
            reason = f"{reason}. {cure}"
        return Obstacle(reason, is_named)

    def _able(self, mcu: str, opt: str, flags: tuple[str, ...]) -> Compiler | None:
        """The registry lists each family from its oldest release."""
        installed = sorted(
            self._installed(target_of(find_mcu(mcu))),
            key=lambda one: (one.family != "gcc", one.id != USUAL_GCC[ARM]),
        )
        return first_able((self.equipped(one, mcu) for one in installed), mcu, opt, flags)
