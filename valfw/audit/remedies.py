"""Tests to propose for a fault that got through, made from the suite's own rows."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from valfw.engine.executor import Executor
from valfw.generation.rows import Rows, distinct
from valfw.generation.space import Space
from valfw.model.case import Row
from valfw.model.resizing import lengths, resized, runs, with_attribute, with_run
from valfw.operators.operator import Operator
from valfw.syntax.values import kind_of

# A test, as its YAML reads.
Proposal = dict[str, Any]

_HANDY_ELEMENTS = 500


class Stock:
    """The rows that a suite lists, the most ordinary first."""

    def __init__(self, operator: Operator, rows: Iterable[Row], executor: Executor) -> None:
        self.operator, signature = operator, operator.signature
        self.space = Space(signature, measure=partial(executor.effort, operator.name))
        self.rows = sorted(distinct(map(self._plain, rows)), key=self._oddness)
        self.space.allow_for(self.rows[0])
        self.by_dtype: dict[str, Row] = {}
        for row in self.rows:
            self.by_dtype.setdefault(self.space.bind(row).dtype(signature.lead), row)

    def changed(self, row: Row, column: str, value: Any) -> Row | None:
        """A valid row with this value, and otherwise as near as may be."""
        binding = self.space.bind(row)
        is_attribute = column in binding.attributes
        other = with_attribute(binding, column, value) if is_attribute else row | {column: value}
        return self.space.settled(other, [column])

    def resized(self, row: Row, length: int) -> list[Row]:
        """The valid rows in which some axes have this length. Axes that must agree do."""
        now = lengths(self.space.bind(row))
        named = [(axis,) for axis in now if axis.place is None]
        # Without a pattern, equal lengths may be one dimension, or only those that are aligned.
        equal = [tuple(b for b in now if b.place is not None and now[b] == now[a]) for a in now]
        aligned = [tuple(b for b in group if b.place == a.place) for group in equal for a in group]
        groups = filter(None, dict.fromkeys([*named, *equal, *aligned]))
        rows = distinct(self.space.sized(row, dict.fromkeys(group, length)) for group in groups)
        return [other for other in rows if other != row]

    def _plain(self, row: Row) -> Row:
        # What the operator infers would no longer fit a changed row.
        signature = self.operator.signature
        kinds = ("shape", "dtype") if signature.builtin else ("shape",)
        inferred = [f"{name}.{kind}" for name in signature.outputs for kind in kinds]
        helpers = ("note", "inplace", *inferred, *self.space.bind(row).dimensions_in_shapes)
        return {c: v for c, v in row.items() if c not in helpers and kind_of(c) != "memory"}

    def _oddness(self, row: Row) -> tuple[int, float]:
        """Equal axes, and axes of 0 or 1, hide mistakes."""
        binding = self.space.bind(row)
        shapes = [binding.shapes[name] for name in binding.shape_columns or binding.shapes]
        flaws = 0
        for shape in shapes:
            telling = set(shape) - {0, 1}
            flaws += len(shape) - len(telling)
            if len(shape) < 2:
                flaws += 1
        if any(kind_of(column) in ("fill", "present") for column in row):
            flaws += 1
        flaws += 2 * (len(binding.signature.inputs) - len(binding.inputs))
        return flaws, abs(math.log((max(map(math.prod, shapes)) + 1) / _HANDY_ELEMENTS))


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


def sized(name: str, sizes: Sequence[int], dataset: str = "") -> Remedy:
    """A built-in `dataset` of shapes if the operator takes them all, or else resized rows."""

    def proposals(stock: Stock) -> Iterator[Proposal]:
        row = stock.rows[0]
        if dataset and [*stock.space.bind(row).shape_columns.values()] == ["shape"]:
            rest = {column: value for column, value in row.items() if column != "shape"}
            yield {"dataset": {"combine": [dataset, {"table": [rest]}]} if rest else dataset}
        for row in stock.rows[:3]:
            yield _table(other for n in sizes for other in stock.resized(row, n))

    return Remedy(name, proposals)


def with_column(name: str, column: str, values: Sequence[Any]) -> Remedy:
    def proposals(stock: Stock) -> Iterator[Proposal]:
        for row in stock.rows[:3]:
            changed = distinct(stock.changed(row, column, value) for value in values)
            yield from (_table([other]) for other in changed)

    return Remedy(name, proposals)


def precise(dtype: str) -> Remedy:
    def proposals(stock: Stock) -> Iterator[Proposal]:
        row = stock.by_dtype[dtype]
        yield _table([row]) | {"tolerance": "auto"}
        for rows in ([row], stock.resized(row, 8), stock.resized(row, 1024)):
            yield _table(rows) | {"tolerance": "auto", "vary": ["fill"]}

    return Remedy(f"Precision{dtype.upper()}", proposals)


def _broadcasting(stock: Stock) -> Iterator[Proposal]:
    space, row = stock.space, stock.rows[0]
    yield _table(Rows(space, [row]).broadcasts(row))
    # Where the operator has no patterns, only its reference knows what broadcasts.
    shapes = space.bind(row).shapes
    free = [name for name in shapes if not space.signature.specs[name].shape]
    if len(free) < 2:
        return
    row = {column: value for column, value in row.items() if column != "shape"}
    row |= {f"{name}.shape": list(shape) for name, shape in shapes.items()}
    batched = row
    for run, shape in runs(space.bind(row)).items():
        batched = with_run(space.bind(batched), run, (2, *shape))
    for base in (row, batched):
        binding = space.bind(base)
        ones = (resized(binding, {axis: 1}) for axis in lengths(binding))
        yield _table(other for other in ones if space.settled(other, lengths(binding)))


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
    return {"dataset": {"table": distinct(rows)}}
