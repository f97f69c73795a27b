"""Decides a call from its entry. This module is light: angr is imported on first use."""

from ..trace.core import Core
from .budget import Budget
from .solution import Solution


def solve(core: Core, budget: Budget, *, extremes: bool = False) -> Solution:
    """With `extremes`, it also looks for the least and the most cycles of any input."""
    from .judge import Judge

    return Judge(core, budget, extremes).decide()
