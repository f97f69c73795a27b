"""How a verdict is reached: prove, measure, enumerate, solve, each only if still needed."""

from dataclasses import dataclass
from typing import Literal

from ..result import Cycles, Stats, Verdict
from ..stats import classes
from ..symbolic.budget import Budget
from ..trace.core import Core
from ..trace.records import Fault, Proof
from . import enumeration
from .faults import explain, free_public_inputs
from .sampling import Sampler
from .subject import Run, Subject, WrongResult, confirm, confirm_cycles

Method = Literal["", "prover", "sampling", "enumeration", "solver"]


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    method: Method
    runs: int
    cycles: Cycles
    stats: Stats | None = None
    witness: tuple[Run, Run] | None = None
    comparable: tuple[bytes, ...] = ()  # more inputs with the witness's public values
    stopped_at: int | None = None
    unbounded_loads: tuple[int, ...] = ()
    varies_publicly: bool = False


class Decider:
    def __init__(self, subject: Subject) -> None:
        self.subject, self.core, self.options = subject, subject.core, subject.options
        self.sampler = Sampler(subject, self.core, subject.usual.inputs)
        self.budget = Budget(
            self.options.solver_seconds, self.options.solver_steps, self.options.solver_memory_mb
        )
        self._patient_core = self.core.with_budget(subject.patience)
        self._other_runs = 0

    def decide(self) -> Decision:
        self.sampler.probe()
        # With a witness in hand the prover could only fail, and perhaps slowly.
        proof = None if self.sampler.witness else self._patient_core.prove()
        if proof and self._is_final(proof):
            return self._proved(proof, "prover")
        if decision := self._measure(has_proof=proof is not None and proof.stop is None):
            return decision
        assert proof is not None
        if proof.stop and (split := enumeration.split_on_public_inputs(self.sampler)):
            proof = split
            if self._is_final(proof):
                return self._proved(proof, "prover")
        return (proof.stop and self._measure_residue()) or self._solve(proof)

    def _is_final(self, proof: Proof) -> bool:
        """`balanced` may yet become `proven`, unless runs are seen to take different paths."""
        return proof.stop is None and (not proof.balanced or self.sampler.paths_differ())

    def _measure(self, has_proof: bool) -> Decision | None:
        """Samples, then runs every input if there are few."""
        sampler = self.sampler
        sampler.fixed_versus_random(self.options.runs)
        if not sampler.witness:
            sampler.mix_boundaries()
        every = (
            enumeration.enumerate_inputs(self.subject, sampler) if self.options.enumerate else None
        )
        if not sampler.witness and not (every and every.sampler.witness):
            sampler.vary_public_inputs()
        if has_proof:
            self._require_no_witness(sampler, *([every.sampler] if every else []))
        closing = enumeration.closing_proof(every) if every else None
        if every and len(every.sampler.histogram) > 1:
            every.sampler.stats = sampler.stats
            return self._leak(every.sampler, "enumeration", exact=closing is not None)
        if witness := sampler.witness or (every and every.sampler.witness):
            if len(sampler.histogram) > 1:
                return self._leak(sampler, "sampling")
            return self._leak(self._around(self.core, witness), "sampling")
        if every is None or closing is None:
            return None
        balanced = (
            bool(closing.balanced) or sampler.paths_differ() or enumeration.paths_differ(every)
        )
        every.sampler.stats = sampler.stats
        self.sampler = every.sampler
        varies = every.size > every.secrets
        return self._passed(balanced, "enumeration", tuple(closing.unbounded_loads), varies)

    def _measure_residue(self) -> Decision | None:
        core = self.subject.core_with_residue
        sampler = Sampler(self.subject, core, core.job.inputs.example)
        sampler.probe()
        self._other_runs += sampler.runs
        return sampler.witness and self._leak(self._around(core, sampler.witness), "sampling")

    def _solve(self, proof: Proof) -> Decision:
        from ..symbolic.oracle import Oracle
        from ..symbolic.solve import solve

        oracle = Oracle(self.budget)
        helped = self._patient_core.prove(oracle=oracle)
        if self._is_final(helped):
            return self._proved(helped, "solver")
        proof = proof if helped.stop and not proof.stop else helped
        core = self.subject.core_with_residue
        stopped_at = None
        # No instruction takes more than five cycles.
        if self.subject.usual.trace.all_cycles <= 5 * self.budget.steps:
            solution = solve(core, self.budget, extremes=self.options.extremes)
            if solution.faulting is not None:
                self.subject.run(solution.faulting, core)
            if solution.outcome == "leak" and solution.witness:
                sampler = self._around(core, solution.witness)
                if proof.stop is None:
                    self._require_no_witness(sampler)
                extremes = solution.minimum, solution.maximum
                exact = extremes == (min(sampler.histogram), max(sampler.histogram))
                return self._leak(sampler, "solver", exact)
            if solution.outcome in ("proven", "balanced"):
                balanced = solution.outcome == "balanced"
                varies = bool(self.sampler.publics) and solution.minimum != solution.maximum
                return self._passed(balanced, "solver", solution.unbounded_loads, varies)
            obstacle, stopped_at = solution.reason, solution.address
        else:
            obstacle = (
                f"the run is longer than its budget of {self.budget.steps:,} steps (--solver-steps)"
            )
            if oracle.exhausted:
                obstacle += ", and its time for local questions ran out (--solver-seconds)"
        if proof.stop and proof.stop.fault is Fault.CYCLE_BUDGET:
            proof = self.core.prove()
        if proof.stop is None:
            return self._proved(proof, "prover")
        if self.sampler.unfinished:
            raise self.sampler.unfinished
        return self._unknown(proof, obstacle, stopped_at)

    def _unknown(self, proof: Proof, obstacle: str, solver_stopped_at: int | None) -> Decision:
        assert proof.stop is not None
        job = self.core.job
        stop = explain(job, proof.stop, self.core.max_cycles, proof.stopped_in_setup)
        where = "" if solver_stopped_at is None else f" at {job.place(solver_stopped_at)}"
        reason = (
            f"no proof: {stop}. No leak in {self._runs():,} runs. "
            f"The solver stopped{where}: {obstacle}."
        )
        if free := free_public_inputs(job):
            value = job.inputs.numbers(job.inputs.example).get(free[0], "zero")
            reason += f" Give the public input a value or a range, as in `{free[0]} = {value}`."
        return Decision(
            Verdict.UNKNOWN,
            reason,
            "",
            self._runs(),
            self.sampler.cycles(),
            self.sampler.stats,
            stopped_at=proof.stop.address,
        )

    def _proved(self, proof: Proof, method: Method) -> Decision:
        usual = self.subject.usual.trace.cycles
        if not proof.public_forks and proof.cycles != usual:
            raise WrongResult(
                f"two engines disagree: the prover counts {proof.cycles:,} cycles "
                f"and a run {usual:,}"
            )
        loads = tuple(proof.unbounded_loads)
        return self._passed(bool(proof.balanced), method, loads, proof.public_forks)

    def _passed(
        self, balanced: bool, method: Method, unbounded_loads: tuple[int, ...], varies: bool
    ) -> Decision:
        sampler = self.sampler
        if sampler.runs < self.options.runs:
            sampler.fixed_versus_random(self.options.runs)
        if sampler.unfinished:
            self.subject.run(sampler.unfinished.run.inputs)  # now with the whole budget
        self._require_no_witness(sampler)
        assert sampler.other is not None
        confirm_cycles(self.core, *sampler.other)
        if self.subject.usual.trace is not self.subject.first.trace:
            confirm(self.subject.usual)
        verdict, reason = Verdict.PROVEN, "every secret takes the same path"
        if balanced:
            verdict = Verdict.BALANCED
            reason = "the path may depend on the secret, but every secret takes the same time"
        return Decision(
            verdict,
            reason,
            method,
            self._runs(),
            sampler.cycles(exact=True),
            sampler.stats,
            unbounded_loads=unbounded_loads,
            varies_publicly=varies,
        )

    def _leak(self, sampler: Sampler, method: Method, exact: bool = False) -> Decision:
        if self.options.extremes and not exact and method != "solver":
            sampler, exact = self._with_extremes(sampler)
        assert sampler.witness is not None
        fast, slow = (self._run(sampler.core, inputs) for inputs in sampler.witness)
        if (
            fast.trace.cycles == slow.trace.cycles
            or fast.trace.disclosed != slow.trace.disclosed
            or not sampler.core.job.inputs.comparable(fast.inputs, slow.inputs)
        ):
            raise WrongResult("two engines disagree: a witness does not hold when it is run again")
        for run in (fast, slow):
            if run is not self.subject.first:
                confirm(run)
        runs = max(sampler.runs, self.options.runs) if method == "enumeration" else sampler.runs
        return Decision(
            Verdict.LEAK,
            f"two secrets take {fast.trace.cycles:,} and {slow.trace.cycles:,} cycles",
            method,
            runs,
            sampler.cycles(exact),
            sampler.stats,
            witness=(fast, slow),
            comparable=sampler.comparable_inputs(),
        )

    def _with_extremes(self, sampler: Sampler) -> tuple[Sampler, bool]:
        from ..symbolic.solve import solve

        core = self.subject.core_with_residue
        solution = solve(core, self.budget, extremes=True)
        if solution.witness is None or solution.minimum is None:
            return sampler, False
        solved = self._around(core, solution.witness)
        attained = min(solved.histogram), max(solved.histogram)
        return (
            (solved, True) if attained == (solution.minimum, solution.maximum) else (sampler, False)
        )

    def _around(self, core: Core, witness: tuple[bytes, bytes]) -> Sampler:
        """Measures again with the public inputs of a witness that was found elsewhere."""
        if core is not self.core:
            core, witness = self._with_least_residue(core, witness)
        sampler = Sampler(self.subject, core, witness[0])
        sampler.measure(classes.stacked(witness))
        if core is self.core:
            sampler.fixed_versus_random(self.options.runs)
        return sampler

    def _with_least_residue(
        self, core: Core, witness: tuple[bytes, bytes]
    ) -> tuple[Core, tuple[bytes, bytes]]:
        """Zeroes as many registers and stretches of RAM as the leak can do without."""
        first, second = witness
        residue = [v.span for v in core.job.inputs.variables if v.residue]
        groups = [[span for span in residue if any(first[span]) or any(second[span])]]
        while groups:
            group = groups.pop()
            rows = classes.stacked((first, second))
            for span in group:
                rows[:, span] = 0
            timings = core.measure(rows)
            if len(set(timings.cycles)) == 2 and len(set(timings.disclosed)) == 1:
                first, second = rows[0].tobytes(), rows[1].tobytes()
            elif len(group) > 1:
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
        size = self.core.job.inputs.size  # the residue comes after the declared inputs
        if any(first[size:]) or any(second[size:]):
            return core, (first, second)
        return self.core, (first[:size], second[:size])

    def _run(self, core: Core, inputs: bytes) -> Run:
        usual = self.subject.usual
        return (
            usual
            if (core, inputs) == (usual.core, usual.inputs)
            else self.subject.run(inputs, core)
        )

    def _runs(self) -> int:
        return self.sampler.runs + self._other_runs

    @staticmethod
    def _require_no_witness(*samplers: Sampler) -> None:
        if any(sampler.witness for sampler in samplers):
            raise WrongResult("two engines disagree: there is a proof, and two runs that differ")
