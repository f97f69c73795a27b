"""From an image and a call to a result."""

import hashlib
from dataclasses import replace

from ..image.model import Image
from ..result import Finding, Provenance, Record, Result, Verdict, WitnessRun
from ..spec.model import Call
from ..trace.core import Core
from ..trace.job import Job
from ..trace.records import Fault
from ..trace.simavr import SimavrError
from . import replay
from .assumptions import assumptions, listed, warnings
from .decision import Decider
from .faults import describe_inputs, explain, is_defect
from .layout import DoesNotFit, lay_out
from .options import Options
from .profile import function_profiles, memory_use
from .sites import call_chain, finding_at, guilty_sites
from .subject import Run, Stopped, Subject, WrongResult


class Analysis(Record):
    """Depends on machine code, the call and the options alone, so it can be cached."""

    result: Result  # without its cell's name and axes, and without sources
    replay: str = ""


def analyse(image: Image, call: Call, options: Options) -> Analysis:
    job: Job | None = None
    try:
        result, job = _decided(Subject(image, call, options))
    except DoesNotFit as error:
        result = _blank(Verdict.SKIPPED, str(error))
    except Stopped as stopped:
        result = _stopped(image, call, stopped)
    except (WrongResult, SimavrError) as error:
        result = _blank(Verdict.ERROR, str(error))
    key, packed = replay.pack(job) if job else (None, "")
    build = Provenance(
        image_sha256=hashlib.sha256(image.flash).hexdigest(),
        prototype=call.prototype.text,
        seed=options.seed,
        replay=key,
    )
    return Analysis(result=result.model_copy(update={"build": build}), replay=packed)


def _blank(verdict: Verdict, reason: str) -> Result:
    return Result(name="", compiler="", mcu="", opt="", verdict=verdict, reason=reason)


def _witness_run(run: Run) -> WitnessRun:
    space = run.core.job.inputs
    inputs = {name: value.hex() for name, value in space.named(run.inputs).items()}
    return WitnessRun(inputs=inputs, cycles=run.trace.cycles, values=space.numbers(run.inputs))


def _decided(subject: Subject) -> tuple[Result, Job]:
    subject.check_examples()
    subject.check_setup()
    decision = Decider(subject).decide()
    core = decision.witness[0].core if decision.witness else subject.core
    notes = list(warnings(subject, decision))
    findings: list[Finding] = []
    if decision.witness:
        findings, one_sided = guilty_sites(decision.witness, decision.comparable)
        if one_sided:
            places = listed(map(core.job.place, one_sided))
            notes.append(f"these also follow the secret, but went one way in every run: {places}")
    elif decision.stopped_at is not None:
        findings = [finding_at(core, (decision.stopped_at,))]
    details = {
        "method": decision.method,
        "assumptions": tuple(dict.fromkeys(assumptions(subject, decision))),
        "warnings": tuple(notes),
        "runs": decision.runs,
        "cycles": decision.cycles,
        "witness": tuple(map(_witness_run, decision.witness or ())),
        "findings": tuple(findings),
        "functions": function_profiles(subject.usual),
        "stats": decision.stats,
        "memory": memory_use(subject.image, subject.usual),
    }
    return _blank(decision.verdict, decision.reason).model_copy(update=details), core.job


def _ram_needed(image: Image, call: Call, stopped: Stopped) -> int | None:
    """What the run takes when all of data space is RAM; None if even that is too little."""
    run = stopped.run
    job = lay_out(image, call, stopped.example, replace(stopped.shape, roomy=True, residue=False))
    lowest = []
    # The core reports the stack of the last phase, and the set-up's may be the deeper one.
    for count in range(1, len(job.phases) + 1):
        partial = Core(replace(job, phases=job.phases[:count]), run.core.max_cycles)
        trace = partial.trace(run.inputs[: job.inputs.size])
        if trace.stop and trace.stop.fault is Fault.STACK_OVERFLOW:
            return None
        lowest.append(trace.lowest_sp)
        if trace.stop:
            break  # whatever else is wrong with the run, it needs this much
    return image.data_end - image.mcu.ram_start + job.mcu.ram_end - 1 - min(lowest)


def _stopped(image: Image, call: Call, stopped: Stopped) -> Result:
    run = stopped.run
    job, trace, stop = run.core.job, run.trace, run.trace.stop
    assert stop is not None
    if stop.fault is Fault.STACK_OVERFLOW:
        needed = _ram_needed(image, call, stopped)
        if needed is not None and needed > image.mcu.ram_size:
            return _blank(Verdict.SKIPPED, str(DoesNotFit("RAM", needed, image.mcu.ram_size)))
    reason = explain(job, stop, run.core.max_cycles, trace.stopped_in_setup)
    if inputs := describe_inputs(job, run.inputs):
        reason += f" (with {inputs})"
    site = (stop.address, *call_chain(trace, trace.stopped_in))[:20]
    findings = () if stop.address >= len(job.flash) else (finding_at(run.core, site),)
    verdict = Verdict.ERROR if is_defect(trace) else Verdict.UNKNOWN
    return _blank(verdict, reason).model_copy(update={"findings": findings})
