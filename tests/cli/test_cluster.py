"""A real Dask scheduler and workers on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from avrleak.errors import AvrleakError
from avrleak.matrix import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture
def dask(tmp_path_factory):
    """Starts `dask` commands in another folder, with another cache and no compiler."""
    folder = tmp_path_factory.mktemp("cluster")
    environment = {**os.environ, "AVRLEAK_CACHE": str(folder / "cache"), "PATH": ""}
    started = []

    def start(*arguments):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        with (folder / "log").open("a") as log:
            started.append(
                subprocess.Popen(
                    [*command, "--scheduler-file", "scheduler.json"],
                    cwd=folder,
                    env=environment,
                    stdout=log,
                    stderr=log,
                )
            )
        return started[-1]

    start("scheduler", "--port", "0")
    workers = {
        name: start("worker", "--name", name, "--nthreads", "1", "--no-nanny")
        for name in ("first", "second")
    }
    try:
        until(lambda: (folder / "scheduler.json").exists())
        with distributed.Client(scheduler_file=str(folder / "scheduler.json")) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, workers
    finally:
        for process in started:
            process.kill()
            process.wait()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_cluster_that_loses_a_worker_agrees_with_a_local_run(project, dask):
    client, workers = dask
    address = client.scheduler.address
    check = ["suite.toml", "--mcu", "attiny45,atmega88,atmega328p,atmega2560", "--no-cache"]
    local = project.check(*check, status=1)

    running = project.start("check", *check, "-j1", "--scheduler", address, "--json", "far.json")
    names = client.run(lambda dask_worker: dask_worker.name)
    victim = next(worker for worker, name in names.items() if name == "first")

    def caught_at_work():
        """Stopped first, so that it cannot finish between the look and the kill."""
        assert running.poll() is None, running.communicate()
        if not client.processing()[victim]:
            return False
        workers["first"].send_signal(signal.SIGSTOP)
        if client.processing()[victim]:
            return True
        workers["first"].send_signal(signal.SIGCONT)
        return False

    until(caught_at_work)
    workers["first"].kill()
    output = running.communicate(timeout=300)
    assert running.returncode == 1, output
    assert project.read("far.json") == local

    # The same cluster, now with a worker of another release.
    client.run(
        exec, "import avrleak.matrix.fingerprint as f; f.release = lambda: 'avrleak 0.0'", {}
    )
    assert "has avrleak 0.0" in project.run("check", *check, "--scheduler", address, status=2)


def test_a_late_worker_of_another_release_refuses_its_task():
    with pytest.raises(AvrleakError, match="this is avrleak 0"):
        cluster.analyse_here(b"", "avrleak 0")


def test_an_absent_scheduler_is_one_message(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with contextlib.closing(socket.socket()) as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(AvrleakError, match="cannot connect"):
            cluster.require_cluster(f"tcp://127.0.0.1:{silent.getsockname()[1]}")
