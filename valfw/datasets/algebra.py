"""What every dataset is, and the forms that suites nest with: products, `let` and `where`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from valfw.datasets.rows import Rows
from valfw.datasets.scope import Let, Scope
from valfw.datasets.sequences import Chained, Filtered, Listed, Product, Row, Run, product
from valfw.errors import Location, SpecError, suggest
from valfw.limits import MAX_DATASET_PARTS, MAX_NESTING, MAX_SCANNED_ROWS
from valfw.names import DTYPES, LAYOUTS, MEMORY_FORMS
from valfw.syntax.expressions import Expression, Filter

# A filter this small is scanned before it joins a product, so that `sample` wastes no draws on it.
_SMALL_SPAN = 10_000
# Laying out a dataset anew for an outer row costs about as much as scanning this many rows.
_OUTER_ROW_COST = 25


def reach(names: Iterable[str], lets: Mapping[str, frozenset[str]]) -> set[str]:
    """The names, and all that their lets read in turn."""
    found, pending = set(), list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending.extend(lets.get(name, ()))
    return found


class Cell(NamedTuple):
    """A value as it was written."""

    column: str
    value: Any
    location: Location


@dataclass
class Context:
    """What holds throughout one call of `Dataset.rows`."""

    seed: int
    sampled: bool
    lets: Mapping[str, frozenset[str]]
    scans: list[int] = field(default_factory=lambda: [0])

    def scan(self, location: Location | None, rows: int) -> None:
        if self.scans[0] + rows > MAX_SCANNED_ROWS:
            cause = (
                f"where is past the limit of {MAX_SCANNED_ROWS:,} rows scanned; "
                "filter smaller parts before combining them, or add sample"
            )
            raise SpecError(location, cause)
        self.scans[0] += rows


class Dataset(ABC):
    """An ordered, lazy sequence of rows, before it is given a seed and enclosing groups."""

    # Whether it is made of bare scalars, so that `zip` repeats its one row.
    repeats = False
    cells: Sequence[Cell] = ()

    def __init__(self, parts: Sequence["Dataset"], location: Location | None) -> None:
        self.parts = parts
        self.location = location
        self.columns: dict[str, Location] = {}
        # For each computed column, the names that it reads.
        self.lets: dict[str, frozenset[str]] = {}
        # Columns that hold a list, a mapping or a Let in some row.
        self.compound: set[str] = set()
        self._readers: dict[str, Expression] = {}
        self._size: int = 1 + sum(max(part._size, len(part.columns)) for part in parts)
        self._depth: int = 1 + max((part._depth for part in parts), default=0)
        for found, limit, what in (
            (self._size, MAX_DATASET_PARTS, "columns and forms"),
            (self._depth, MAX_NESTING, "levels"),
        ):
            if found > limit:
                cause = f"the dataset is past the limit of {limit:,} {what}, references included"
                raise SpecError(location, cause)
        for part in parts:
            for column, place in part.columns.items():
                self.columns.setdefault(column, place)
            for column, names in part.lets.items():
                self.lets[column] = names.union(self.lets.get(column, ()))
            self.compound |= part.compound
            self._readers |= part._readers
        # Columns from outside that decide which rows there are.
        self.needs: set[str] = set()
        self._need(name for part in parts for name in part.needs)

    def _need(self, names: Iterable[str]) -> None:
        self.needs |= reach(names, self.lets) - self.columns.keys()

    def _read(self, expression: Expression) -> None:
        self._readers |= dict.fromkeys(sorted(expression.names), expression)

    @property
    def reads(self) -> frozenset[str]:
        """Every name that a let or a where reads."""
        return frozenset(self._readers)

    def literals(self) -> Iterator[Cell]:
        """Each written column, value and place; of a range, the first and the last."""
        seen, pending = set(), [self]
        while pending:
            if (dataset := pending.pop()) not in seen:
                seen.add(dataset)
                yield from dataset.cells
                pending += reversed(dataset.parts)

    def rows(self, seed: int = 0, *, sampled: bool = True) -> Rows:
        """The rows. Without `sampled`, a sample counts only inside `zip` and `pairwise`."""
        for name, expression in self._readers.items():
            if name not in self.columns:
                cause = f"unknown name {name!r} in {expression.text.strip()!r}"
                raise SpecError(expression.location, cause + self._hint(name))
        return Rows(self.bind(Context(seed, sampled, self.lets), {}), self.compound)

    def _hint(self, name: str) -> str:
        if name in (*DTYPES, *LAYOUTS, *MEMORY_FORMS, *(cell.value for cell in self.literals())):
            return f'; text needs quotes, as in "{name}"'
        return suggest(name, self.columns)

    @abstractmethod
    def bind(self, context: Context, outer: Row) -> Run:
        """The rows that go with one row of what encloses this dataset."""


def check_disjoint(parts: Sequence[Dataset]) -> None:
    seen: dict[str, Location] = {}
    for part in parts:
        for column, location in part.columns.items():
            if column in seen:
                raise SpecError(
                    location, f"column {column!r} is given twice; also at {seen[column]}"
                )
            seen[column] = location


class Lets(Dataset):
    """One row of computed columns. A dataset with `let` is its form combined with this."""

    repeats = True

    def __init__(self, lets: Mapping[str, tuple[Location, Expression]], location: Location) -> None:
        super().__init__((), location)
        self.row = {column: Let(expression) for column, (_, expression) in lets.items()}
        for column, (place, expression) in lets.items():
            self.columns[column] = place
            self.lets[column] = expression.names
            self.compound.add(column)
            self._read(expression)

    def bind(self, context: Context, outer: Row) -> Run:
        return Listed([self.row])


class Where(Dataset):
    def __init__(self, part: Dataset, conditions: Sequence[Filter]) -> None:
        super().__init__([part], conditions[0].location)
        self.conditions = conditions
        for condition in conditions:
            self._read(condition)
            self._need(condition.names)

    def bind(self, context: Context, outer: Row) -> Run:
        def keep(row: Row) -> bool:
            return all(map(Scope(outer | row if outer else row).holds, self.conditions))

        run = self.parts[0].bind(context, outer)
        return Filtered(run, keep, partial(context.scan, self.location))


class Combine(Dataset):
    def __init__(self, parts: Sequence[Dataset], location: Location | None) -> None:
        check_disjoint(parts)
        super().__init__(parts, location)
        self.repeats = all(part.repeats for part in parts)

    def bind(self, context: Context, outer: Row) -> Run:
        for part in self.parts:
            if isinstance(part, Lets):
                outer = outer | part.row
        runs: list[Run] = []
        earlier: set[str] = set()
        for part in self.parts:
            needs = reach(part.needs, context.lets) - part.columns.keys()
            if later := [n for n in needs - earlier if n in self.columns and n not in outer]:
                cause = (
                    f"a where in here reads {min(later)!r}, which only a later dataset gives; "
                    "put that dataset first, or move the where further out"
                )
                raise SpecError(part.location, cause)
            if shared := sorted(needs & earlier):
                runs = [_for_each(product(runs), part, shared, context, outer)]
            else:
                run = part.bind(context, outer)
                runs.append(run.dense() if run.span <= _SMALL_SPAN else run)
            earlier.update(part.columns)
        return product(runs)


def _for_each(heads: Run, part: Dataset, shared: list[str], context: Context, outer: Row) -> Run:
    """The product with a part whose rows depend on the `shared` columns of the heads."""
    heads = heads.dense()
    context.scan(part.location, heads.span * _OUTER_ROW_COST)
    tails: dict[str, Run] = {}
    runs = []
    for head in heads:
        key = repr([head.get(column, ...) for column in shared])
        if key not in tails:
            tails[key] = part.bind(context, outer | head)
        runs.append(Product(Listed([head]), tails[key]))
    return Chained(runs)


def combine(parts: Sequence[Dataset], location: Location | None) -> Dataset:
    """Every combination. A filter that reads beyond its own part moves out to the whole."""
    kept, conditions = [], list[Filter]()
    for part in parts:
        if isinstance(part, Where) and part.needs:
            conditions += part.conditions
            kept.append(part.parts[0])
        else:
            kept.append(part)
    return where(kept[0] if len(kept) == 1 else Combine(kept, location), conditions)


def where(part: Dataset, conditions: Sequence[Filter]) -> Dataset:
    if not conditions:
        return part
    if isinstance(part, Where) and part.needs:
        return Where(part.parts[0], [*part.conditions, *conditions])
    return Where(part, conditions)


def nest(datasets: Sequence[Dataset]) -> Dataset:
    """The datasets of a test and of the groups around it, outermost first, as one."""
    return combine(datasets, datasets[-1].location if datasets else None)
