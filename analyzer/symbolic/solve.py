"""Decides a call from its entry. This module is light: angr is imported on first use."""

from ..trace.core import Core
from .budget import Budget
from .solution import Solution


def solve(core: Core, budget: Budget, *, extremes: bool = False) -> Solution:
    return Solution("unknown", reason="the solver is not built yet")
