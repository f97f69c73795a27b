"""TOML tables with checked keys and types, and their expansion by `for`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from ..errors import AvrleakError, did_you_mean
from ..limits import MAX_CELLS, MAX_TEXT_BYTES
from .allowance import Allowance
from .places import quoted

Row = Mapping[str, object]

_COLUMN = re.compile(r"\$\{([^{}]*)\}")
_MAX_DEPTH = 32
_TYPE_NAMES = {dict: "a table", list: "a list", str: "a string", bool: "true or false"}


def describe(value: object) -> str:
    return _TYPE_NAMES.get(type(value), "a number" if isinstance(value, int | float) else "a date")


class Table:
    def __init__(self, content: object, keys: Iterable[str]) -> None:
        if not isinstance(content, dict):
            raise AvrleakError(f"expected a table, not {describe(content)}")
        self.content: dict[str, object] = content
        keys = tuple(keys)
        for key in content:
            if key not in keys:
                advice = did_you_mean(key, keys) or f" The keys are {', '.join(keys)}."
                raise AvrleakError(f"unknown key {quoted(key)}.{advice}")

    def text(self, key: str) -> str:
        """An absent key gives the empty string."""
        value = self.content.get(key, "")
        if not isinstance(value, str):
            raise AvrleakError(f"{key}: expected a string, not {describe(value)}")
        return value.strip()

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.content.get(key, default)
        if not isinstance(value, bool):
            raise AvrleakError(f"{key}: expected true or false, not {describe(value)}")
        return value

    def items(self, key: str) -> list[object]:
        """A list, for which one item may stand."""
        value = self.content.get(key, [])
        return value if isinstance(value, list) else [value]

    def texts(self, key: str) -> tuple[str, ...]:
        if key not in self.content:
            return ()
        texts = []
        for item in self.items(key):
            if not isinstance(item, str):
                raise AvrleakError(f"{key}: expected strings, not {describe(item)}")
            if "\0" in item:
                raise AvrleakError(f"{key}: {quoted(item)} holds a null character")
            if item.strip():
                texts.append(item.strip())
        return tuple(texts)

    def mapping(self, key: str) -> dict[str, object]:
        value = self.content.get(key, {})
        if not isinstance(value, dict):
            raise AvrleakError(f"{key}: expected a table, not {describe(value)}")
        return value


def combinations(
    entries: list[object], tables: Mapping[str, object], allowance: Allowance
) -> Iterator[Row]:
    """One merged row for each choice of a row from every entry of `for`."""
    if entries and all(isinstance(entry, dict) for entry in entries):
        entries = [entries]
    choices, count = [], 1
    for entry in entries:
        choices.append(_rows(entry, tables))
        count *= len(choices[-1])
        if count > MAX_CELLS:
            raise AvrleakError(f"for: {count:,} combinations or more; the limit is {MAX_CELLS:,}")
    for rows in product(*choices):
        allowance.items(sum(1 + len(row) // 8 for row in rows))
        merged: dict[str, object] = {}
        for row in rows:
            if shared := merged.keys() & row.keys():
                raise AvrleakError(f"for: two of the tables have the column {min(shared)!r}")
            merged.update(row)
        yield merged


def _rows(entry: object, tables: Mapping[str, object]) -> list[Row]:
    if isinstance(entry, str) and entry not in tables:
        raise AvrleakError(f"for: [tables] has no {quoted(entry)}.{did_you_mean(entry, tables)}")
    rows = tables[entry] if isinstance(entry, str) else entry
    if not isinstance(rows, list) or not rows or not all(isinstance(row, dict) for row in rows):
        raise AvrleakError(f"for: {quoted(entry)} is not a list of rows, such as [{{ p = 653 }}]")
    return rows


class Substitution:
    """Replaces `${column}`, also where a column's value names another column."""

    def __init__(self, row: Row, allowance: Allowance) -> None:
        self._row = row
        self._allowance = allowance
        self._budget = MAX_TEXT_BYTES  # columns that repeat each other grow exponentially

    def apply(self, value: object, depth: int = 0) -> object:
        self._budget -= len(value) + 64 if isinstance(value, str) else 16
        if depth > _MAX_DEPTH or self._budget < 0:
            raise AvrleakError("${...} expands without end; does a column name itself?")
        self._allowance.items(1)
        if isinstance(value, str):
            self._allowance.text(len(value))
            if "${" not in value:
                return value
            if whole := _COLUMN.fullmatch(value):
                return self._column(whole[1], depth)
            return self._text(value, depth)
        if isinstance(value, dict):
            return self._table(value, depth)
        if not isinstance(value, list):
            return value
        items: list[object] = []
        for item in value:
            result = self.apply(item, depth + 1)
            is_spliced = isinstance(item, str) and isinstance(result, list)
            items.extend(result if isinstance(result, list) and is_spliced else [result])
        return items

    def _table(self, table: dict[str, object], depth: int) -> dict[str, object]:
        result: dict[str, object] = {}
        for written, value in table.items():
            self._allowance.text(len(written))
            if (key := self._text(written, depth)) in result:
                raise AvrleakError(f"two keys become {quoted(key)}")
            result[key] = self.apply(value, depth + 1)
        return result

    def _column(self, name: str, depth: int) -> object:
        if name not in self._row:
            advice = did_you_mean(name, self._row) if self._row else " The call has no `for`."
            raise AvrleakError(f"no column is named {quoted(name)}.{advice}")
        return self.apply(self._row[name], depth + 1)

    def _text(self, text: str, depth: int) -> str:
        def replacement(match: re.Match[str]) -> str:
            value = self._column(match[1], depth)
            if not isinstance(value, str | int | float):
                raise AvrleakError(f"{match[0]} is {describe(value)}, so it must stand alone")
            return str(value).lower() if isinstance(value, bool) else str(value)

        return _COLUMN.sub(replacement, text) if "${" in text else text
