"""Known failures: cases that are expected to fail, each with its reason."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from valfw.errors import Location, SpecError, suggest
from valfw.model.case import Row
from valfw.model.catalog import Catalog, Signature
from valfw.names import CHECKS, choose
from valfw.suites.columns import column_types
from valfw.suites.reader import Test
from valfw.syntax.document import Map, Seq, display_name, load
from valfw.syntax.expressions import Expression

_KEYS = ("operator", "backend", "where", "check", "reason")


@dataclass(frozen=True)
class Entry:
    location: Location
    reason: str
    operators: tuple[str, ...] = ()
    backends: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()
    where: Expression | None = None
    # It ships with a backend. Library versions and devices differ, so its passing is no failure.
    shipped: bool = False

    def covers(self, operator: str, backend: str) -> bool:
        return operator in (self.operators or [operator]) and backend in (
            self.backends or [backend]
        )

    def matches(self, names: Row) -> bool:
        """A row that lacks a name that `where` reads does not match."""
        return not self.where or (self.where.names <= names.keys() and bool(self.where(names)))


def with_defaults(row: Row, signature: Signature) -> Row:
    """What `where` reads: the row, and the values of the columns that it leaves out."""
    names: Row = {"layout": "NCHW", "inplace": None}
    names |= {
        n: list(a.default) if isinstance(a.default, tuple) else a.default
        for n, a in signature.attributes.items()
    }
    first = signature.inputs[0]
    names["dtype"] = signature.dtype(row, first)
    if f"{first}.shape" in row:
        names["shape"] = row[f"{first}.shape"]
    for name in signature.tensors:
        names[f"{name}.memory"] = signature.memory(row, name)
    for name in signature.inputs:
        names[f"{name}.dtype"] = signature.dtype(row, name)
        names[f"{name}.fill"] = signature.fill(row, name)
        if "shape" in row and name not in signature.derived_shapes:
            names[f"{name}.shape"] = row["shape"]
    return names | {"fill": names[f"{first}.fill"], "memory": names[f"{first}.memory"]} | row


def unknown_name(entry: Entry, tests: Iterable[Test]) -> str | None:
    """What is wrong, if `where` reads a name that none of these tests has."""
    names: dict[str, Any] = {}
    for test in tests:
        names |= column_types(test.signature, test.fixture) | test.dataset.columns
    for name in sorted(entry.where.names - {*names, "layout"}) if entry.where else ():
        return f"where reads the unknown column {name!r}{suggest(name, names)}"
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
        where=Expression(str(node["where"]), node.at("where")) if "where" in node else None,
        shipped=backend is not None,
    )
