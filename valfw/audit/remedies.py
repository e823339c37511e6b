"""Tests to propose for a fault that got through, made from the suite's own rows."""

import math
import tracemalloc
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from valfw.errors import BadRow
from valfw.harness.data import data_for
from valfw.harness.description import Description
from valfw.model.case import Row
from valfw.model.catalog import Inferred
from valfw.model.ids import row_id
from valfw.operators.contract import Operator
from valfw.syntax.values import kind_of

# A test, as its YAML reads.
Proposal = dict[str, Any]
# A shape column, and an axis of it counted from the end.
_Place = tuple[str, int]

_HANDY_ELEMENTS, _MOST_ELEMENTS = 500, 1 << 22
_TRIAL_LENGTH, _TRIAL_BYTES = 2048, 8 << 20


class Stock:
    """The rows that a suite lists, the most ordinary first."""

    def __init__(
        self, operator: Operator, rows: Iterable[Row], infer: Callable[[str, Row], Inferred]
    ) -> None:
        self.operator, self._infer = operator, infer
        plain = {row_id(row): row for row in map(self._plain, rows)}
        self.rows = sorted(plain.values(), key=_oddness)
        self.by_dtype: dict[str, Row] = {}
        for row in self.rows:
            self.by_dtype.setdefault(
                operator.signature.dtype(row, operator.signature.inputs[0]), row
            )

    def valid(self, row: Row) -> bool:
        if _elements(row) > _MOST_ELEMENTS:
            return False
        try:
            shapes = self._infer(self.operator.name, row).shapes
            small = max(map(math.prod, shapes.values())) <= _MOST_ELEMENTS
            if small and not self.operator.output:  # zeros passed, but its indices may not
                data_for(Description(self.operator, row), seed=0)
        except BadRow:
            return False
        return small

    def resized(self, row: Row, length: int) -> list[Row]:
        """The valid rows in which some axes have this length. Axes that must agree do."""
        places = [(c, -1 - i) for c in _shapes(row) for i in range(len(row[c]))]
        equal = [tuple(p for p in places if row[p[0]][p[1]] == row[c][i]) for c, i in places]
        aligned = [tuple(p for p in group if p[1] == i) for group in equal for _, i in group]
        return self.with_length(row, [*equal, *aligned], length)

    def with_length(self, row: Row, groups: Iterable[Sequence[_Place]], length: int) -> list[Row]:
        rows = (
            _with_length(row, group, length)
            for group in dict.fromkeys(groups)
            if length <= _TRIAL_LENGTH or self._cheap(_with_length(row, group, _TRIAL_LENGTH))
        )
        return [other for other in rows if other != row and self.valid(other)]

    def _cheap(self, row: Row) -> bool:
        """A reference such as attention's needs the square of a length, which must stay short."""
        tracemalloc.start()
        try:
            self.valid(row)
            return tracemalloc.get_traced_memory()[1] < _TRIAL_BYTES
        finally:
            tracemalloc.stop()

    def _plain(self, row: Row) -> Row:
        # What the operator infers would no longer fit a changed row.
        kinds = ("shape", "dtype") if self.operator.output else ("shape",)
        inferred = [f"{name}.{kind}" for name in self.operator.signature.outputs for kind in kinds]
        return {
            column: value
            for column, value in row.items()
            if column not in ("note", "inplace", *inferred) and kind_of(column) != "memory"
        }


class Remedy(NamedTuple):
    # The name of the test.
    name: str
    # The simplest first.
    proposals: Callable[[Stock], Iterator[Proposal]]


def varied(name: str, kind: str) -> Remedy:
    def proposals(stock: Stock) -> Iterator[Proposal]:
        rows = [*stock.by_dtype.values()]
        yield _table(rows[:1]) | {"vary": [kind]}
        if kind == "inplace":  # shapes that match only by chance do not count
            return
        yield _table(rows) | {"vary": [kind]}
        yield _table(stock.resized(rows[0], 37)) | {"vary": [kind]}
        unpinned = [{c: v for c, v in row.items() if kind_of(c) != "fill"} for row in rows]
        yield _table(unpinned) | {"vary": [kind]}

    return Remedy(name, proposals)


def sized(name: str, lengths: Sequence[int], dataset: str = "") -> Remedy:
    """A built-in `dataset` of shapes if the operator takes them all, or else resized rows."""

    def proposals(stock: Stock) -> Iterator[Proposal]:
        row = stock.rows[0]
        if dataset and _shapes(row) == ["shape"]:
            rest = {column: value for column, value in row.items() if column != "shape"}
            yield {"dataset": {"combine": [dataset, {"table": [rest]}]} if rest else dataset}
        for row in stock.rows[:3]:
            # A long axis is cheaper beside short ones.
            for base in [_shrunk(stock, row), row] if max(lengths) > _TRIAL_LENGTH else [row]:
                yield _table(other for n in lengths for other in stock.resized(base, n))

    return Remedy(name, proposals)


def with_column(name: str, column: str, values: Sequence[Any]) -> Remedy:
    def proposals(stock: Stock) -> Iterator[Proposal]:
        for row in stock.rows[:3]:
            changed = (row | {column: value} for value in values)
            yield from (_table([other]) for other in changed if stock.valid(other))

    return Remedy(name, proposals)


def precise(dtype: str) -> Remedy:
    def proposals(stock: Stock) -> Iterator[Proposal]:
        row = stock.by_dtype[dtype]
        yield _table([row]) | {"tolerance": "auto"}
        for rows in ([row], stock.resized(row, 8), stock.resized(row, 1024)):
            yield _table(rows) | {"tolerance": "auto", "vary": ["fill"]}

    return Remedy(f"Precision{dtype.upper()}", proposals)


def _broadcasting(stock: Stock) -> Iterator[Proposal]:
    signature, row = stock.operator.signature, dict(stock.rows[0])
    shared = row.pop("shape", None)
    for name in signature.inputs:
        if name not in signature.derived_shapes:
            row.setdefault(f"{name}.shape", shared)
    if len(columns := _shapes(row)) < 2:
        return
    for base in (row, row | {column: [2, *row[column]] for column in columns}):
        places = [((c, -1 - i),) for c in columns for i in range(len(base[c]))]
        yield _table(stock.with_length(base, places, 1))


def _ordinary(stock: Stock) -> Iterator[Proposal]:
    row = {column: value for column, value in stock.rows[0].items() if column != "fill"}
    for rows in ([row], stock.resized(row, 37)):
        yield _table(rows) | {"tolerance": "auto"}


MEMORY = varied("Strides", "memory")
FILLS = varied("Values", "fill")
IN_PLACE = varied("InPlace", "inplace")
TAILS = sized("Tails", (19,), "shapes.tails")
BROADCAST = Remedy("Broadcast", _broadcasting)
ORDINARY = Remedy("Ordinary", _ordinary)


def _table(rows: Iterable[Row]) -> Proposal:
    return {"dataset": {"table": [*{row_id(row): row for row in rows}.values()]}}


def _shapes(row: Row) -> list[str]:
    return [column for column in row if kind_of(column) == "shape"]


def _elements(row: Row) -> int:
    return max((math.prod(row[column]) for column in _shapes(row)), default=0)


def _oddness(row: Row) -> tuple[int, float]:
    """Equal axes, and axes of 0 or 1, hide mistakes."""
    shapes = [row[column] for column in _shapes(row)]
    flaws = sum(len(shape) - len(set(shape) - {0, 1}) + (len(shape) < 2) for shape in shapes)
    flaws += any(kind_of(column) == "fill" for column in row)
    return flaws, abs(math.log((_elements(row) + 1) / _HANDY_ELEMENTS))


def _with_length(row: Row, places: Sequence[_Place], length: int) -> Row:
    return row | {
        c: [length if (c, i - len(row[c])) in places else n for i, n in enumerate(row[c])]
        for c in _shapes(row)
    }


def _shrunk(stock: Stock, row: Row) -> Row:
    """Short axes, which stay unequal where they were."""
    lengths = sorted({n for column in _shapes(row) for n in row[column]})
    for short, length in enumerate(lengths, 2):
        other = row | {
            c: [min(n, short) if n == length else n for n in row[c]] for c in _shapes(row)
        }
        row = other if stock.valid(other) else row
    return row
