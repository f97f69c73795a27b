"""Formulas as claripy's trees, for those who use angr themselves."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

from .formula import Term, Value, cone
from .library import claripy
from .smt import argument_widths


def _bit(condition: Any) -> Any:
    return claripy.If(condition, claripy.BVV(1, 1), claripy.BVV(0, 1))


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "not": operator.invert,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "concat": claripy.Concat,
    "equal": lambda a, b: _bit(a == b),
    "less": lambda a, b: _bit(claripy.ULT(a, b)),
    "select": lambda condition, a, b: claripy.If(condition == 1, a, b),
}


class Exporter:
    def __init__(self, names: Mapping[Term, str]) -> None:
        self._names = names
        self._trees: dict[Term, Any] = {}

    def vector(self, value: Value, width: int) -> Any:
        if isinstance(value, int):
            return claripy.BVV(value, width)
        for term in cone([value], self._trees):
            self._trees[term] = self._tree(term)
        tree = self._trees[value]
        return tree if width == value.width else claripy.ZeroExt(width - value.width, tree)

    def condition(self, value: Value) -> Any:
        return self.vector(value, 1) == 1

    def _tree(self, term: Term) -> Any:
        if not term.args:
            variable, greatest = claripy.BVS(self._names[term], term.width), term.facts[1]
            if greatest == (1 << term.width) - 1:
                return variable
            # A range needs no constraint that a state could lose.
            return claripy.If(claripy.ULE(variable, greatest), variable, claripy.BVV(0, term.width))
        args = [
            self._trees[arg] if isinstance(arg, Term) else claripy.BVV(arg, width)
            for arg, width in zip(term.args, argument_widths(term), strict=True)
        ]
        if term.op == "extract":
            return claripy.Extract(term.number + term.width - 1, term.number, args[0])
        if term.op == "sign_extend":
            return claripy.SignExt(term.width - term.number, args[0])
        return _OPERATIONS[term.op](*args)
