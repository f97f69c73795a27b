"""The process that holds simavr. It is run as a script, with the standard library alone."""

import os
import pickle
import sys
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader


def serve(library: str) -> None:
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # simavr prints to standard output
    loader = ExtensionFileLoader("_simavr", library)
    spec = spec_from_loader("_simavr", loader)
    assert spec is not None
    simavr = module_from_spec(spec)
    loader.exec_module(simavr)
    while True:
        try:
            function, arguments = pickle.load(requests)
        except EOFError:
            return
        try:
            reply = (True, getattr(simavr, function)(*arguments))
        except (RuntimeError, ValueError, TypeError, IndexError) as error:
            reply = (False, str(error))
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    serve(sys.argv[1])
