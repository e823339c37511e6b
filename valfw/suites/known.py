"""Known failures: cases that are expected to fail, each with its reason."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from valfw.errors import Location, SpecError, suggest
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Catalog
from valfw.names import CHECKS, choose
from valfw.suites.columns import column_types
from valfw.suites.reader import Test
from valfw.syntax.document import Map, Seq, display_name, load
from valfw.syntax.expressions import Condition, read_where

_KEYS = ("operator", "backend", "where", "check", "reason")


@dataclass(frozen=True)
class Entry:
    location: Location
    reason: str
    operators: tuple[str, ...] = ()
    backends: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    where: tuple[Condition, ...] = ()
    # It ships with a backend. Library versions and devices differ, so its passing is no failure.
    shipped: bool = False

    def covers(self, operator: str, backend: str) -> bool:
        if self.operators and operator not in self.operators:
            return False
        return not self.backends or backend in self.backends

    def expects(self, check: str) -> bool:
        return check in (self.checks or CHECKS)

    @property
    def names(self) -> set[str]:
        return {name for condition in self.where for name in condition.names}

    def matches(self, names: Row) -> bool:
        """A row that lacks a name that `where` reads does not match."""
        return all(c.names <= names.keys() and c(names) for c in self.where)


def names_of(row: Row, test: Test) -> Row:
    """What `where` reads: the row, and the values of the columns that it leaves out."""
    binding = Binding(test.signature, row)
    return (binding.names if test.fixture.describes else binding.attributes) | row


def unknown_name(entry: Entry, tests: Iterable[Test]) -> str | None:
    """What is wrong, if `where` reads a name that none of these tests has."""
    names: dict[str, Any] = {}
    for test in tests:
        names |= column_types(test.signature, test.fixture) | test.dataset.columns
        names |= dict.fromkeys(test.signature.names)
    if unknown := entry.names - names.keys():
        return f"where reads the unknown column {min(unknown)!r}{suggest(min(unknown), names)}"
    return None


def read_known(path: Path, catalog: Catalog, backend: str | None = None) -> list[Entry]:
    """`backend` is the one that the file ships with, if any."""
    document = load(path)
    if not isinstance(document, Seq | None):
        cause = f"a known-failures file is a list of {{{', '.join(_KEYS)}}}"
        raise SpecError(Location(display_name(path)), cause)
    if not document:
        return []
    return [_entry(node, document.at(i), catalog, backend) for i, node in enumerate(document)]


def _entry(node: Any, location: Location, catalog: Catalog, backend: str | None) -> Entry:
    if not isinstance(node, Map):
        raise SpecError(location, f"an entry is a mapping of {', '.join(_KEYS)}")
    for key in node:
        if key not in _KEYS:
            raise SpecError(node.key_at(key), f"unknown key {key!r}{suggest(key, _KEYS)}")
    if not isinstance(node.get("reason"), str) or not node["reason"].strip():
        raise SpecError(location, "an entry needs a reason")
    for key in node:
        if node[key] in (None, []):  # it would match everything
            raise SpecError(node.key_at(key), f"{key} is empty")

    def names(key: str, choices: Any = None) -> tuple[str, ...]:
        values = node.get(key, [])
        values = values if isinstance(values, list) else [values]
        try:
            return tuple(choose(key, v, choices) if choices else str(v) for v in values)
        except ValueError as error:
            raise SpecError(node.at(key), str(error)) from None

    return Entry(
        location,
        " ".join(node["reason"].split()),
        operators=names("operator", catalog.operators),
        backends=(backend,) if backend else names("backend"),
        checks=names("check", CHECKS),
        where=tuple(read_where(node, Condition)) if "where" in node else (),
        shipped=backend is not None,
    )
