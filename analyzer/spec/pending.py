"""Declarations that use names which only a build knows: its types, members and enumerators."""

import re
from collections.abc import Callable, Iterable, Iterator

from ..errors import AvrleakError
from .declarations import UNEDITED_DRAFT, Declaration, Declarator, Designator, Marking
from .expressions import evaluate
from .members import Pending
from .model import Parameter, Role, Slice
from .scalar_types import AVR, DataModel, find_type
from .values import Files, ValueReader, random_seed

# The first two alternatives pass over characters and numbers.
_NAME = re.compile(
    r"'[^']*'|\d[\w.]*|(sizeof\s*\([^()]*\)|(?:::)?[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*)", re.ASCII
)
_LETTER = re.compile("[A-Za-z_]")
_WORDS = ("true", "false", "NULL", "nullptr")
_PLACEHOLDERS = ("LENGTH", "ROLE")


def with_numbers(text: str, own: Iterable[str], number: Callable[[str], int]) -> str:
    """An expression with numbers for its enumerators and sizes. Other text stays as it is."""
    if not _LETTER.search(text):
        return text
    kept = {*own, *_WORDS, *_PLACEHOLDERS}

    def replaced(value: Callable[[str], int]) -> str:
        return _NAME.sub(lambda m: f"({value(m[1])})" if m[1] and m[1] not in kept else m[0], text)

    is_keyword = text.strip().lower() == "zero" or random_seed(text, "") is not None
    if is_keyword or text.strip().lower().startswith(("hex:", "@", "&")):
        return text
    try:
        for operand in re.split(r"\.\.|:", replaced(lambda name: 1)):
            evaluate(operand.strip() or "0", dict.fromkeys(kept, 1))
    except AvrleakError as error:
        if "divides by zero" not in str(error) and "shifts by" not in str(error):
            return text
    return replaced(number)


def root_of(path: str) -> str:
    """`s` of `s.key[2]`."""
    return re.split(r"[.\[]", path)[0].strip()


def has_own_type(declarator: Declarator, model: DataModel = AVR) -> bool:
    return find_type(declarator.type_words, model) is None


def needs_types(declaration: Declaration, model: DataModel) -> bool:
    function, parameters = declaration.function, declaration.parameters
    if function.type_words and not function.pointers and has_own_type(function, model):
        return True
    texts = [declaration.returns]
    for parameter in parameters:
        is_own = has_own_type(parameter, model)
        if not parameter.is_fixed_pointer and (is_own or parameter.holds_pointers):
            return True
        if is_own and (parameter.marking.value or "").startswith("&"):
            return True  # it may be a base class, which lies within the global
        if not all(designator.is_slice for designator in parameter.designators):
            return True
        texts += [*parameter.lengths, *(d.steps[0][1:-1] for d in parameter.designators)]
        texts += [text for m in _markings(parameter) for text in (m.bounds, m.value)]
    own = [parameter.name for parameter in parameters]
    return any(text and with_numbers(text, own, lambda name: 0) != text for text in texts)


def files_of(declaration: Declaration, values: ValueReader) -> Files:
    markings = (marking for one in declaration.parameters for marking in _markings(one))
    return values.files_of(marking.value for marking in markings if marking.value)


def pending(text: str, declaration: Declaration, values: ValueReader) -> Pending:
    own = {parameter.name for parameter in declaration.parameters}
    symbols = [
        marking.value[1:].strip()
        for one in declaration.parameters
        for marking in _markings(one)
        if marking.value and marking.value.startswith("&")
        if marking is one.marking or root_of(marking.value[1:]) not in own
    ]
    lengths = (length for one in declaration.parameters for length in one.lengths)
    steps = (s for one in declaration.parameters for d in _all(one.designators) for s in d.steps)
    if "SYMBOL" in symbols or "LENGTH" in lengths or "[LENGTH]" in steps:
        raise AvrleakError(UNEDITED_DRAFT)
    return Pending(text, files_of(declaration, values), tuple(filter(None, symbols)))


def outline(declarator: Declarator) -> Parameter:
    """All that is known before the build: its name, its role, and whether it is a buffer."""
    length = 1 if declarator.is_pointer and not declarator.is_fixed_pointer else None
    whole = Slice(0, 1, declarator.marking.role or Role.PUBLIC)
    return Parameter(declarator.name, 1, False, length, (whole,))


def _markings(declarator: Declarator) -> list[Marking]:
    return [declarator.marking, *(one.marking for one in _all(declarator.designators))]


def _all(designators: Iterable[Designator]) -> Iterator[Designator]:
    for designator in designators:
        yield designator
        yield from _all(designator.inner)
