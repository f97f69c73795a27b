"""The computing lines of a listing (trace/terms.py), on bytes that may be formulas."""

from collections.abc import Callable

from ..trace.terms import OPERATIONS
from .formula import Formulas, Term, Value


def compute(f: Formulas, op: str, number: int, arguments: list[Value]) -> Value:
    for argument in arguments:
        if type(argument) is Term:
            return _SYMBOLIC[op](f, number, *arguments)
    return OPERATIONS[op](number, *arguments) & 0xFF


def word(f: Formulas, low: Value, high: Value) -> Value:
    return f.concat(high, low, 8, 16)


def _sum(f: Formulas, a: Value, b: Value, carry: Value) -> Value:
    """Nine bits."""
    carry = f.extract(carry, 0, 1)
    if a is b:
        return f.concat(a, carry, 1, 9)
    return f.add(f.add(f.resize(a, 9), f.resize(b, 9), 9), f.resize(carry, 9), 9)


def _difference(f: Formulas, a: Value, b: Value, borrow: Value) -> Value:
    partial = f.subtract(f.resize(a, 9), f.resize(b, 9), 9)
    return f.subtract(partial, f.resize(f.extract(borrow, 0, 1), 9), 9)


def _carries(f: Formulas, result: Value, a: Value, b: Value) -> Value:
    # The top one stands apart, so that the carry flag is one bit of the result and no more.
    inner = f.extract(f.xor(f.extract(result, 0, 8), f.xor(a, b)), 1, 7)
    return f.concat(f.extract(result, 8, 1), inner, 7, 8)


def _product(f: Formulas, signs: int, a: Value, b: Value) -> Value:
    a = f.sign_extend(a, 8, 16) if signs & 1 else f.resize(a, 16)
    b = f.sign_extend(b, 8, 16) if signs >> 1 else f.resize(b, 16)
    return f.multiply(a, b, 16)


def _within(f: Formulas, bounds: int, low: Value, high: Value) -> Value:
    start, width, value = bounds & 0xFFFF, bounds >> 16, word(f, low, high)
    return f.select(f.less(f.subtract(value, start, 16), width + 1), value, start, 16)


_SYMBOLIC: dict[str, Callable[..., Value]] = {
    "and": lambda f, _, a, b: f.and_(a, b),
    "or": lambda f, _, a, b: f.or_(a, b),
    "xor": lambda f, _, a, b: f.xor(a, b),
    "not": lambda f, _, a: f.not_(a, 8),
    "shift_left": lambda f, n, a: f.concat(f.extract(a, 0, 8 - n), 0, n, 8) if n else a,
    "shift_right": lambda f, n, a: f.resize(f.extract(a, n, 8 - n), 8),
    "spread": lambda f, n, a: f.sign_extend(f.extract(a, n, 1), 1, 8),
    "is_zero": lambda f, _, a: f.sign_extend(f.equal(a, 0), 1, 8),
    "add": lambda f, _, a, b, c: f.extract(_sum(f, a, b, c), 0, 8),
    "carries": lambda f, _, a, b, c: _carries(f, _sum(f, a, b, c), a, b),
    "subtract": lambda f, _, a, b, c: f.extract(_difference(f, a, b, c), 0, 8),
    "borrows": lambda f, _, a, b, c: _carries(f, _difference(f, a, b, c), a, b),
    "product_low": lambda f, n, a, b: f.extract(_product(f, n, a, b), 0, 8),
    "product_high": lambda f, n, a, b: f.extract(_product(f, n, a, b), 8, 8),
    "select": lambda f, _, c, a, b: f.select(f.extract(c, 0, 1), a, b, 8),
    "within_low": lambda f, n, low, high: f.extract(_within(f, n, low, high), 0, 8),
    "within_high": lambda f, n, low, high: f.extract(_within(f, n, low, high), 8, 8),
}
