"""Printing lines in which users' text is never markup or an escape sequence."""

from rich.console import Console
from rich.text import Text

from ..result import Verdict
from .text import one_line, printable

STYLES = {
    Verdict.PROVEN: "green",
    Verdict.BALANCED: "cyan",
    Verdict.LEAK: "bold red",
    Verdict.UNKNOWN: "yellow",
    Verdict.SKIPPED: "dim",
    Verdict.ERROR: "bold magenta",
}

Part = str | tuple[str, str]  # text, or text and its style


def say(console: Console, *parts: Part) -> None:
    """One line, left for the terminal to wrap so that paths and commands can be copied."""
    line = Text()
    for part in parts:
        text, style = (part, "") if isinstance(part, str) else part
        encodable = one_line(text).encode(console.encoding, "backslashreplace")
        line.append(encodable.decode(console.encoding), style)
    line.rstrip()
    console.print(line, soft_wrap=True)


def say_indented(console: Console, text: str, indent: int = 2, style: str = "") -> None:
    """Any number of lines; nothing for no text."""
    for line in printable(text).splitlines():
        say(console, " " * indent, (line.expandtabs(4), style))


def badge(verdict: Verdict) -> Part:
    return verdict.value, STYLES[verdict]
