"""The command line."""

import gc
import os
import signal
import sys
from typing import NoReturn

from ..errors import AvrleakError
from ..matrix.process import STOP_SIGNALS, describe_defect, use_one_thread

TROUBLE = 2


def main() -> NoReturn:
    """Status 1 means a leak, so nothing else may end with it, as an exception would."""
    use_one_thread()
    gc.set_threshold(20_000)  # imports and reports make many objects, and little garbage
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        from .app import run

        status = run(sys.argv[1:])
        sys.stdout.flush()
    except AvrleakError as error:
        status = _complain(str(error))
    except KeyboardInterrupt:
        status = _complain("interrupted")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = TROUBLE
    except Exception as error:
        status = _complain(describe_defect(error))
    gc.freeze()  # spares the interpreter's last collections
    sys.exit(status)


def _complain(message: str) -> int:
    print(f"avrleak: {message}", file=sys.stderr)
    return TROUBLE
