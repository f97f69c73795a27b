import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from avrleak.matrix.pool import run_batches
from avrleak.matrix.worker import Failure, Worker


def answers(function, batches, jobs=1):
    found = {}
    run_batches(function, batches, jobs, found.__setitem__)
    return found


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def ends(pid):
    deadline = time.monotonic() + 20
    while is_running(pid) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not is_running(pid)


@pytest.mark.parametrize("jobs", [1, 2, 9])
def test_every_task_is_answered(jobs):
    found = answers(lambda n: n * n, [[0, 1, 2], [], [3], [4, 5]], jobs)
    assert found == {n: n * n for n in range(6)}


def test_even_one_task_runs_in_a_child():
    assert answers(lambda _: os.getpid(), [[0]])[0] != os.getpid()


def test_workers_start_on_different_batches():
    found = answers(lambda _: os.getpid(), [["a1", "a2"], ["b1", "b2"]], jobs=2)
    assert found["a1"] != found["b1"]


def test_workers_share_the_last_batch():
    assert len(set(answers(lambda _: os.getpid(), [[1, 2]], jobs=2).values())) == 2


@pytest.mark.parametrize(
    ("misfortune", "said"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "signal 9"),
        (lambda: (signal.signal(11, signal.SIG_DFL), signal.raise_signal(11)), "signal 11"),
        (lambda: os._exit(7), "status 7"),
        (lambda: sys.exit(0), "exited"),
        (lambda: 1 // 0, "ZeroDivisionError"),
    ],
)
def test_a_death_costs_its_own_task(misfortune, said):
    found = answers(lambda n: misfortune() if n == 1 else n, [[0, 1, 2, 3]])
    assert said in found.pop(1).reason
    assert found == {0: 0, 2: 2, 3: 3}


def test_a_death_is_noticed_while_a_grandchild_holds_the_pipe():
    def die_and_leave_a_child(_):
        if os.fork() == 0:
            time.sleep(600)
        os._exit(3)

    assert "status 3" in answers(die_and_leave_a_child, [[0]])[0].reason


def test_a_worker_that_has_grown_is_replaced(monkeypatch):
    # An earlier test may have loaded the solver, with which a worker may grow more.
    monkeypatch.delitem(sys.modules, "angr", raising=False)
    hoard = []

    def grow(megabytes):
        hoard.append(b"x" * (megabytes << 20))
        return os.getpid()

    found = answers(grow, [[0, 160, 1]])
    assert found[0] == found[160] != found[1]


def test_an_interrupt_ends_busy_workers_and_their_children(tmp_path):
    pids = tmp_path / "pids"

    def hang(_):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as deaf as native code
        child = subprocess.Popen(["sleep", "600"])
        (tmp_path / "partial").write_text(f"{os.getpid()} {child.pid}")
        (tmp_path / "partial").rename(pids)
        child.wait()

    def interrupt():
        if pids.exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_batches(hang, [[0]], 1, print, interrupt)
    assert all(ends(int(pid)) for pid in pids.read_text().split())


def test_workers_limit_blas_to_one_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "64")
    assert answers(os.getenv, [["OPENBLAS_NUM_THREADS"]]) == {"OPENBLAS_NUM_THREADS": "1"}


def test_a_spawned_worker_answers_and_tells_of_its_death():
    worker = Worker.spawned()
    worker.send(partial(pow, 2, 5))
    assert worker.receive() == 32
    worker.send(partial(os._exit, 4))
    assert worker.receive() == Failure("the worker process exited with status 4")
    assert not worker.alive
