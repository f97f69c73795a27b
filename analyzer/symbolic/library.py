"""angr, whichever release is installed."""

import importlib
import logging

# angr reports at import that it has no Unicorn, which has no AVR anyway.
logging.getLogger("angr.state_plugins.unicorn_engine").setLevel(logging.CRITICAL)
_handlers = list(logging.root.handlers)

import angr  # noqa: E402
import archinfo  # noqa: E402

# It also installs a handler of its own for the whole process.
logging.root.handlers = _handlers

claripy = importlib.import_module(
    "claripy" if angr.__version__.startswith("9.") else "angr.claripy"
)

__all__ = ["angr", "archinfo", "claripy"]
