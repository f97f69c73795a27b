"""The auditor's angr project, and the example in its manual."""

import re
from pathlib import Path

import pytest
from symbolic.kit import assembly, link

from avrleak.errors import AvrleakError
from avrleak.symbolic.audit import MergeAtJoins, load_project
from avrleak.symbolic.library import angr
from avrleak.trace.records import Fault

MANUAL = Path(__file__).parents[2] / "docs" / "angr.md"
CODE = assembly(
    pick="ldi r25, 1; cpi r24, 10; brlo 1f; ldi r25, 2; nop; 1: mov r24, r25; ret",
    put="movw r30, r24; add r30, r22; adc r31, r1; ldi r18, 0xab; st Z, r18; ret",
    broken=".word 0xffff",
)


@pytest.fixture(scope="module")
def elf(tmp_path_factory):
    return link(tmp_path_factory.mktemp("audit"), {"a.S": CODE}).path


def test_the_manual_s_example(tmp_path, monkeypatch, capsys):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", MANUAL.read_text(), re.DOTALL))
    link(tmp_path, {"a.c": blocks["c"]}).path.rename(tmp_path / "firmware.elf")
    monkeypatch.chdir(tmp_path)
    exec(blocks["python"], {})
    assert capsys.readouterr().out == blocks["text"]


def test_plain_stepping_forks_and_leaves_the_first_state_alone(elf):
    project = load_project(elf, "uint8_t pick(secret uint8_t x)")
    state = project.factory.entry_state()
    entry, x = state.addr, state.avr.input("x")
    manager = project.factory.simulation_manager(state)
    manager.run()
    ends = {
        (end.solver.max(x), *map(end.solver.eval_one, (end.regs.r24, end.avr.cycles)))
        for end in manager.deadended
        if end.avr.finished
    }
    assert ends == {(9, 1, 9), (255, 2, 10)}
    assert (state.addr, state.solver.eval_one(state.avr.cycles)) == (entry, 0)
    assert project.loader.memory.load(entry, 2) == bytes([0x91, 0xE0])
    merged = manager.deadended[0].merge(manager.deadended[1])[0]
    assert sorted(merged.solver.eval_upto(merged.avr.cycles, 3)) == [9, 10]
    with pytest.raises(angr.SimMergeError):
        state.merge(state.copy())


def test_constraints_and_writes_steer_a_state(elf):
    state = load_project(elf, "uint8_t pick(secret uint8_t x)").factory.entry_state()
    narrowed = state.copy()
    narrowed.solver.add(narrowed.avr.input("x") > 50)
    assert (len(state.step().successors), len(narrowed.step().successors)) == (2, 1)
    state.regs.r24 = 3
    (after,) = state.step(num_inst=2)
    assert (after.addr, after.solver.eval_one(after.avr.flag("C"))) == (state.addr + 4, 1)
    state.regs.z = 0x1234
    assert state.solver.eval_one(state.memory.load(30, 2)) == 0x3412
    with pytest.raises(angr.SimMemoryError):
        state.memory.load(narrowed.regs.r24, 1)
    with pytest.raises(angr.SimMemoryError):
        state.memory.load(0x25, 1)


def test_a_store_keeps_every_address_and_splits_off_the_fault(elf):
    project = load_project(elf, "void put(public uint8_t b[4] = zero, secret uint8_t i in 0..4)")
    manager = project.factory.simulation_manager(project.factory.entry_state())
    manager.use_technique(MergeAtJoins())
    manager.run()
    (end,), (stopped,) = manager.deadended, manager.stopped
    assert sorted(end.solver.eval_upto(end.avr.buffer("b"), 9)) == [0xAB << 8 * i for i in range(4)]
    assert stopped.avr.stop.fault is Fault.PAST_BUFFER
    assert stopped.solver.eval_one(stopped.avr.input("i")) == 4


def test_a_call_that_always_faults_can_be_opened(elf):
    (state,) = load_project(elf, "void broken(void)").factory.entry_state().step()
    assert state.avr.stop.fault is Fault.RESERVED_OPCODE


@pytest.mark.parametrize("call", ["void absent(void)", "void put(secret uint8_t b[9999])", "pick("])
def test_bad_calls_get_a_message(elf, call):
    with pytest.raises(AvrleakError):
        load_project(elf, call)
