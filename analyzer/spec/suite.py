"""A suite file to a `Suite`. docs/suites.md describes the format."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from ..errors import AvrleakError
from ..files import read_text
from ..limits import MAX_CELLS
from .allowance import Allowance
from .axes import read_expectations, read_matrix, read_profiles
from .data_models import in_either_model
from .examples import ExampleReader
from .flags import anchor_flags, split_flags
from .model import (
    COMPILER_FAMILIES,
    Call,
    Code,
    Declassification,
    Example,
    Prototype,
    Source,
    Suite,
)
from .patterns import ITEMS_PER_FILE
from .places import inside, quoted
from .prototype import parse_random_source, parse_signature, read_prototype
from .scalar_types import DataModel
from .sequence import check_shared_names
from .sources import absolute, check_define, find_sources, include_folder, merge_code, missing
from .stubs import parse_stub
from .surroundings import with_surroundings
from .tables import Substitution, Table, combinations
from .toml_text import parse_toml
from .values import ValueReader

VERSION = 1
_CODE_KEYS = (
    *("sources", "image", "eeprom", "include", "defines", "cflags", "source_roots"),
    *("board", "libraries"),
)
_SUITE_KEYS = (
    "version",
    *_CODE_KEYS,
    "ct_runtime",
    "explain",
    "random",
    "stubs",
    "matrix",
    "tables",
    "call",
    "profile",
)
_CALL_KEYS = (
    *("name", "prototype", "for", *_CODE_KEYS, "setup", "secret_globals", "random"),
    *("declassify", "matrix", "expect", "examples", "why", "ct_runtime", "explain"),
    *("public_globals", "stubs", "until"),
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_CALL_HEADER = re.compile(r"[ \t]*\[\[[ \t]*call[ \t]*\]\]")

_Flags = tuple[str, ...]


def load_suite(path: Path, mcus: Sequence[str] = ()) -> Suite:
    """`mcus` are those of the command line, which only decide how an error is worded."""
    text = read_text(path)
    with inside(str(path)):
        document = parse_toml(text)
        _check_version(document)
        table = Table(document, _SUITE_KEYS)
        reader = _CallReader(table, path)
        matrix = read_matrix(table.mapping("matrix"))
        profiles = read_profiles(table.mapping("profile"))

    blocks = table.items("call")
    lines = [n for n, line in enumerate(text.split("\n"), 1) if _CALL_HEADER.match(line)]
    calls: dict[str, Call] = {}
    for index, block in enumerate(blocks):
        has_line = len(lines) == len(blocks)
        place = f"{path}:{lines[index]}" if has_line else f"{path}: call {index + 1}"
        with inside(place):
            for call in reader.expand(block, place, mcus or matrix.mcu):
                if calls.setdefault(call.name, call) is not call:
                    raise AvrleakError(f"two calls are named {call.name}; give each its own `name`")
                if len(calls) > MAX_CELLS:
                    raise AvrleakError(f"more than {MAX_CELLS:,} calls")
    return Suite(
        tuple(calls.values()),
        reader.root,
        matrix,
        profiles,
        reader.code,
        reader.random,
        explain=reader.explain,
        stubs=reader.stubs,
        refusal=reader.refusal,
    )


def _check_version(document: dict[str, object]) -> None:
    """Before any other key, which a later version may have added."""
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise AvrleakError(f"a suite starts with `version = {VERSION}`")
    if version > VERSION:
        raise AvrleakError(f"a later version than {VERSION}, which this avrleak reads; upgrade it")


class _CallReader:
    """Expanded calls repeat most of their parts, so each is worked out once for one suite."""

    def __init__(self, suite: Table, path: Path) -> None:
        self.root = root = absolute(path).parent
        self._allowance = allowance = Allowance()
        values = ValueReader(root, allowance)
        self._examples = ExampleReader(values)
        parsed = self._parsed
        self._prototype = cache(lambda text, model: read_prototype(parsed(text), values, model))
        self._random = cache(
            lambda text, model: parse_random_source(parsed(text), model) if text else None
        )
        self._stub = cache(lambda text, model: parse_stub(parsed(text), model))
        self._signature = cache(lambda text: parse_signature(parsed(text)))
        self._sources = cache(lambda pattern: find_sources(pattern, root, allowance))
        self._codes: dict[str, Code] = {}
        self._tables = suite.mapping("tables")
        _refuse_misplaced_keys(self._tables)
        self.code = merge_code(Code(), self._own_code(suite))
        (self.random, self.stubs), refusal = in_either_model(
            lambda model: (
                self._random(suite.text("random"), model),
                tuple(self._stub(text, model) for text in suite.texts("stubs")),
            )
        )
        self.refusal = refusal and f"{path}: {refusal}"
        self.explain = suite.flag("explain")

    def expand(self, block: object, place: str, mcus: Sequence[str]) -> Iterator[Call]:
        written = Table(block, _CALL_KEYS)
        template = {key: value for key, value in written.content.items() if key != "for"}
        for row in combinations(written.items("for"), self._tables, self._allowance):
            table = Table(Substitution(row, self._allowance).apply(template), _CALL_KEYS)
            name = table.text("name")
            title = f"call {quoted(name, 100)}" if name else "call"
            with inside(title):
                call, refusal = in_either_model(partial(self._call, table), mcus)
            yield replace(call, refusal=f"{place}: {title}: {refusal}") if refusal else call

    def _parsed(self, text: str) -> str:
        """Hex digits are cheap to parse; each other word or sign is not."""
        self._allowance.items(sum(map(text.count, "(),[]=+-*/")) * 8 + len(text) // 16)
        return text

    def _call(self, table: Table, model: DataModel) -> Call:
        if not table.text("prototype"):
            raise AvrleakError("`prototype` is missing")
        prototype = self._prototype(table.text("prototype"), model)
        texts = table.texts("setup")
        with inside("setup"):
            setups = tuple(self._prototype(text, model) for text in texts)
        prototypes = (*setups, prototype)
        parameters = sum(len(one.parameters) for one in prototypes)
        slices = sum(len(p.slices) for one in prototypes for p in one.parameters)
        self._allowance.items(slices + parameters**2 // 16)
        self._allowance.items(len(table.items("examples")) * (slices + parameters**2 // 16))
        check_shared_names(prototypes)
        name = table.text("name") or prototype.function
        if _CONTROL_CHARACTER.search(name):
            raise AvrleakError("a name is one line, without control characters")
        has_random = "random" in table.content
        call = Call(
            name=name,
            prototype=prototype,
            code=self._code(table),
            setups=setups,
            random=self._random(table.text("random"), model) if has_random else self.random,
            declassify=tuple(map(self._declassification, table.items("declassify"))),
            examples=tuple(self._read_examples(table, prototypes)),
            matrix=read_matrix(table.mapping("matrix")),
            expect=read_expectations(table.items("expect")),
            why=table.text("why"),
            explain=table.flag("explain", self.explain),
            refusal=self.refusal,
        )
        stubs = (*self.stubs, *(self._stub(text, model) for text in table.texts("stubs")))
        secrets, publics, until = map(table.texts, ("secret_globals", "public_globals", "until"))
        self._allowance.items(len(secrets) + len(publics) + len(stubs) ** 2 + len(until))
        has_any = secrets or publics or stubs or until
        return with_surroundings(call, secrets, publics, stubs, until) if has_any else call

    def _read_examples(self, table: Table, prototypes: tuple[Prototype, ...]) -> Iterator[Example]:
        for number, example in enumerate(table.items("examples"), 1):
            with inside(f"example {number}"):
                if not isinstance(example, dict):
                    raise AvrleakError("expected a table, as in { x = 4, returns = 1 }")
                result = self._examples.read(example, prototypes)
            yield result

    def _code(self, table: Table) -> Code:
        ct_runtime = table.flag("ct_runtime", self.code.ct_runtime)
        key = repr([ct_runtime, *(table.content.get(name) for name in _CODE_KEYS)])
        if key not in self._codes:
            shared = replace(self.code, ct_runtime=ct_runtime)
            lists = (shared.sources, shared.include, shared.defines, shared.cflags)
            self._allowance.items(sum(map(len, lists)))
            code = self._codes[key] = merge_code(shared, self._own_code(table))
            if code.eeprom and not code.image:
                raise AvrleakError(f"eeprom: {code.eeprom.name} needs an `image` beside it")
        return self._codes[key]

    def _own_code(self, table: Table) -> Code:
        patterns, folders, defines = map(table.texts, ("sources", "include", "defines"))
        sources: list[Source] = []
        with inside("sources"):
            for pattern in patterns:
                self._allowance.items(len(self._sources(pattern)))
                sources += self._sources(pattern)
        self._allowance.items(ITEMS_PER_FILE * (len(folders) + len(table.items("source_roots"))))
        self._allowance.items(ITEMS_PER_FILE * len(table.items("libraries")))
        with inside("include"):
            include = tuple(include_folder(self.root / folder) for folder in folders)
        with inside("defines"):
            defines = tuple(map(check_define, defines))
        cflags, by_family = self._cflags(table)
        with inside("libraries"):
            libraries = tuple(include_folder(self.root / name) for name in table.texts("libraries"))
        with inside("source_roots"):
            roots = tuple(include_folder(self.root / name) for name in table.texts("source_roots"))
        image, eeprom = self._file(table, "image"), self._file(table, "eeprom")
        code = Code(tuple(sources), image, include, defines, cflags, roots, eeprom)
        code = replace(code, board=table.text("board"), libraries=libraries)
        return replace(code, ct_runtime=table.flag("ct_runtime"), family_cflags=by_family)

    def _cflags(self, table: Table) -> tuple[_Flags, tuple[tuple[str, _Flags], ...]]:
        """Those for every compiler, and the whole list of each family that has more."""
        if not isinstance(table.content.get("cflags"), dict):
            return self._flags(table, "cflags"), ()
        with inside("cflags"):
            lists = Table(table.content["cflags"], ("all", *COMPILER_FAMILIES))
            shared = self._flags(lists, "all")
            own = {family: self._flags(lists, family) for family in COMPILER_FAMILIES}
        return shared, tuple((family, shared + flags) for family, flags in own.items() if flags)

    def _flags(self, table: Table, key: str) -> _Flags:
        words = table.texts(key)
        self._allowance.items(sum(map(len, words)))
        with inside(key):
            is_line = isinstance(table.content.get(key), str)
            return anchor_flags(split_flags("".join(words)) if is_line else words, self.root)

    def _file(self, table: Table, key: str) -> Path | None:
        if not table.text(key):
            return None
        path = self.root / table.text(key)
        if not os.path.isfile(path):
            raise AvrleakError(f"{key}: {missing(path)}")
        return absolute(path)

    def _declassification(self, content: object) -> Declassification:
        with inside("declassify"):
            table = Table(content, ("function", "symbol", "why"))
            if not table.text("function") or not table.text("why"):
                raise AvrleakError("it needs `function`, and `why` to say why the value is public")
            written = table.text("function")
            function, return_size = self._signature(written)
            if symbol := table.text("symbol"):
                return Declassification(function, table.text("why"), symbol=symbol)
            if not return_size:
                raise AvrleakError(f"give a return type, as in `int {function}()`, or a `symbol`")
            return Declassification(function, table.text("why"), return_size, text=written)


def _refuse_misplaced_keys(tables: dict[str, object]) -> None:
    """TOML gives a key to the header above it, and a table that no call uses is never read."""
    for key in (*_SUITE_KEYS, *_CALL_KEYS):
        rows = tables.get(key, [])
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise AvrleakError(f"`{key}` stands under [tables], where it has no effect; move it")
