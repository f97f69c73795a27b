"""A spent budget gives `unknown` with its flag, and loses no leak that was already found."""

from dataclasses import replace

import pytest
from symbolic.kit import BUDGET, core_of, link

from avrleak.symbolic.budget import Meter, TooHard
from avrleak.symbolic.formula import Formulas
from avrleak.symbolic.smt import satisfy
from avrleak.symbolic.solve import solve

SOURCE = """
#include <stdint.h>
volatile uint8_t sink;
void count(uint32_t n) { while (n--) sink = 1; }
void spin(uint8_t s) { if (s == 7) sink = 1; if (s == 9) for (;;) sink = 2; }
void preimage(uint32_t a, uint32_t b) {
    uint32_t x = a, y = b;
    for (uint8_t i = 0; i < 24; i++) { x = x * (y | 1) + (x >> 8); y += x ^ x * x >> 8; }
    if (((x ^ a ^ 0x12345678) | (y ^ b ^ 0x9abcdef0)) == 0) sink = 1;
}
"""
HARD = "void preimage(secret uint32_t a, secret uint32_t b)"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return link(tmp_path_factory.mktemp("budgets"), {"a.c": SOURCE})


@pytest.mark.parametrize(
    ("prototype", "limit", "flag"),
    [
        ("void count(public uint32_t n)", {"steps": 300}, "--solver-steps"),
        (HARD, {"steps": 50}, "--solver-steps"),
        (HARD, {"seconds": 0}, "--solver-seconds"),
        (HARD, {"seconds": 2}, "--solver-seconds"),
        (HARD, {"memory_mb": 1}, "--solver-memory"),  # while the formula is built
        (HARD, {"memory_mb": 30}, "--solver-memory"),  # in the SMT solver
    ],
)
def test_running_out(image, prototype, limit, flag):
    solution = solve(core_of(image, prototype), replace(BUDGET, **limit))
    assert (solution.outcome, solution.spent_budget) == ("unknown", True)
    assert flag in solution.reason
    assert solution.address is not None
    assert solve(core_of(image, "void count(secret uint32_t n in 0..1)"), BUDGET).outcome == "leak"


@pytest.mark.parametrize(
    "prototype", ["void count(secret uint32_t n)", "void spin(secret uint8_t s)"]
)
def test_a_leak_on_some_paths_is_a_leak(image, prototype):
    core, budget = core_of(image, prototype), replace(BUDGET, steps=300)
    assert solve(core, budget).outcome == "leak"
    solution = solve(core, budget, extremes=True)
    assert (solution.outcome, solution.maximum, solution.spent_budget) == ("leak", None, True)


def test_effort_bounds_one_question():
    f = Formulas()
    a, b = (f.resize(f.variable(2**31 - 1, secret=True), 62) for _ in range(2))
    with pytest.raises(TooHard):
        satisfy(f.equal(f.multiply(a, b, 62), 1_999_999_973 * 1_500_000_001), Meter(BUDGET), 100)
