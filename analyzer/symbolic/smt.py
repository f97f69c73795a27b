"""Satisfiability, from Bitwuzla in a process of its own: there a limit holds whatever it does."""

import os
import pickle
import select
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from ..errors import AvrleakError
from .budget import GaveUp, Meter, TooHard
from .formula import Term, cone
from .samples import Model
from .smt_worker import Node

_GRACE_SECONDS = 0.2  # for the solver to stop by itself, which saves starting another
_LONGEST_WAIT = 1e6
_OUT_OF_MEMORY = ("bad_alloc", "MemoryError", "out of memory", "allocate memory")


def _end(process: "subprocess.Popen[bytes]", log: IO[bytes], owner: int) -> None:
    if owner == os.getpid():
        process.kill()
        with suppress(OSError), log, process:
            pass


class _Worker:
    def __init__(self) -> None:
        library = find_spec("bitwuzla")
        if library is None or library.origin is None:
            raise AvrleakError("the solver needs the bitwuzla package; install avrleak again")
        folder = Path(library.origin).parents[1 if library.submodule_search_locations else 0]
        script = Path(__file__).with_name("smt_worker.py")
        self.owner = os.getpid()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", str(script), str(folder)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self.close = weakref.finalize(self, _end, self._process, self._log, self.owner)

    def is_usable(self) -> bool:
        return self.owner == os.getpid() and self._process.poll() is None

    def ask(self, nodes: list[Node], effort: int | None, meter: Meter) -> list[int] | str:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        seconds = min(meter.seconds_left(), _LONGEST_WAIT)
        try:
            pickle.dump((nodes, effort, seconds, meter.budget.memory_mb), requests)
            requests.flush()
            waiting = select.poll()
            waiting.register(replies, select.POLLIN)
            if not waiting.poll(1000 * (max(seconds, 0) + _GRACE_SECONDS)):
                raise meter.out_of_time()
            reply: list[int] | str = pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._death(meter) from None
        return reply

    def _death(self, meter: Meter) -> GaveUp:
        status = self._process.wait()
        self._log.seek(0)
        said = self._log.read().decode(errors="replace").strip()
        # Some allocations that fail are not checked, and end in a signal without a word.
        if any(words in said for words in _OUT_OF_MEMORY) or (status < 0 and not said):
            return meter.out_of_memory()
        last_line = said.rpartition("\n")[2]
        return GaveUp(f"the solver's process ended with status {status}: {last_line}")


_local = threading.local()


def argument_widths(term: Term) -> tuple[int, ...]:
    if term.op == "select":
        return 1, term.width, term.width
    if term.op == "concat":
        return term.width - term.number, term.number
    return (term.number if term.op in ("equal", "less") else term.width,) * len(term.args)


def _flatten(condition: Term) -> tuple[list[Node], list[Term]]:
    nodes: list[Node] = []
    variables = []
    places: dict[Term, int] = {}
    for term in cone([condition]):
        arguments = []
        for arg, width in zip(term.args, argument_widths(term), strict=True):
            if isinstance(arg, int):
                nodes.append(("constant", width, arg, ()))
            arguments.append(len(nodes) - 1 if isinstance(arg, int) else places[arg])
        if not term.args:
            variables.append(term)
        places[term] = len(nodes)
        number = term.number if term.args else term.facts[1]
        nodes.append((term.op, term.width, number, tuple(arguments)))
    return nodes, variables


def satisfy(condition: Term, meter: Meter, effort: int | None = None) -> Model | None:
    """None if there is no way. Raises TooHard beyond `effort`, and GaveUp beyond the budget."""
    nodes, variables = _flatten(condition)
    meter.check_time()
    worker: _Worker | None = getattr(_local, "worker", None)
    if worker is None or not worker.is_usable():
        worker = _local.worker = _Worker()
    try:
        reply = worker.ask(nodes, effort, meter)
    except BaseException:
        worker.close()
        raise
    if isinstance(reply, list):
        return dict(zip(variables, reply, strict=True))
    if reply == "unsatisfiable":
        return None
    raise TooHard if reply == "effort" else meter.out_of_time()
