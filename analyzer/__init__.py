"""A timing-leakage verifier for 8-bit AVR.

The names in `__all__` and those of `avrleak.testing` are the public interface. The other modules
may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api import read_report, verify, write_reports
    from .errors import AvrleakError
    from .result import Report, Result, Verdict

__version__ = "0.1.0"
__all__ = [
    "AvrleakError",
    "Report",
    "Result",
    "Verdict",
    "__version__",
    "read_report",
    "verify",
    "write_reports",
]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "AvrleakError": ".errors",
    "Report": ".result",
    "Result": ".result",
    "Verdict": ".result",
    "read_report": ".api",
    "verify": ".api",
    "write_reports": ".api",
}

if not TYPE_CHECKING:  # a type checker would take it to mean that every name exists

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
