"""Lazy runs of rows. Their dicts are shared and may hold a `Let`: nothing may change them.

A run has `span` positions. A filter keeps the span and leaves gaps, so a row can be drawn from it
without a scan; `dense()` closes the gaps, which is what costs the scan.
"""

from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, compress, count
from operator import or_
from typing import Any

Row = dict[str, Any]

# The most rows that a run holds in memory to save time.
_KEPT_ROWS = 4096


class Run(ABC):
    span: int
    has_gaps = False

    @abstractmethod
    def at(self, position: int) -> Row | None:
        """The row at a position, or None in a gap."""

    @abstractmethod
    def __iter__(self) -> Iterator[Row]: ...

    def dense(self) -> "Run":
        """The same rows with no gaps, so that `span` is their number."""
        return self

    def row(self, position: int) -> Row:
        """The row at a position that is known not to be a gap."""
        row = self.at(position)
        assert row is not None
        return row

    def take(self, positions: Sequence[int]) -> Iterable[Row]:
        """The same for many positions. A product does it a column at a time, which is quicker."""
        return map(self.row, positions)


class Listed(Run):
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self.span = len(rows)

    def at(self, position: int) -> Row:
        return self.rows[position]

    def take(self, positions: Sequence[int]) -> Iterable[Row]:
        return map(self.rows.__getitem__, positions)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)


class Counted(Run):
    """One column that runs through a range."""

    def __init__(self, column: str, numbers: range) -> None:
        self.column = column
        self.numbers = numbers
        # len() stops at sys.maxsize.
        self.span = numbers.index(numbers[-1]) + 1 if numbers else 0

    def at(self, position: int) -> Row:
        return {self.column: self.numbers[position]}

    def take(self, positions: Sequence[int]) -> Iterable[Row]:
        column, start, step = self.column, self.numbers.start, self.numbers.step
        return [{column: start + step * position} for position in positions]

    def __iter__(self) -> Iterator[Row]:
        column = self.column
        return ({column: number} for number in self.numbers)


class Product(Run):
    def __init__(self, outer: Run, inner: Run) -> None:
        self.outer = outer
        self.inner = inner
        self.span = outer.span * inner.span
        self.has_gaps = outer.has_gaps or inner.has_gaps

    def at(self, position: int) -> Row | None:
        high, low = divmod(position, self.inner.span)
        if (head := self.outer.at(high)) is None or (tail := self.inner.at(low)) is None:
            return None
        return head | tail

    def take(self, positions: Sequence[int]) -> Iterable[Row]:
        span = self.inner.span
        heads = self.outer.take([position // span for position in positions])
        tails = self.inner.take([position % span for position in positions])
        return map(or_, heads, tails)

    def __iter__(self) -> Iterator[Row]:
        inner = self.inner.dense()
        if inner.span:
            tails: Iterable[Row] = list(inner) if inner.span <= _KEPT_ROWS else inner
            for head in self.outer:
                for tail in tails:
                    yield head | tail

    def dense(self) -> Run:
        return Product(self.outer.dense(), self.inner.dense()) if self.has_gaps else self


def product(runs: Sequence[Run]) -> Run:
    """Every combination. The tree is balanced, so that many columns do not make it deep."""
    if len(runs) <= 1:
        return runs[0] if runs else Listed([{}])
    half = len(runs) // 2
    return Product(product(runs[:half]), product(runs[half:]))


class Chained(Run):
    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs = runs
        self.starts = [0, *accumulate(run.span for run in runs)]
        self.span = self.starts[-1]
        self.has_gaps = any(run.has_gaps for run in runs)

    def at(self, position: int) -> Row | None:
        index = bisect_right(self.starts, position) - 1
        return self.runs[index].at(position - self.starts[index])

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.runs)

    def dense(self) -> Run:
        return Chained([run.dense() for run in self.runs]) if self.has_gaps else self


class Joined(Run):
    """Row i joins one row of each dense run: those at the positions `choose(i)`."""

    def __init__(self, runs: Sequence[Run], span: int, choose: Callable[[int], Iterable[int]]):
        self.runs = runs
        self.span = span
        self.choose = choose

    def at(self, position: int) -> Row:
        row: Row = {}
        for run, chosen in zip(self.runs, self.choose(position), strict=True):
            row |= run.row(chosen)
        return row

    def __iter__(self) -> Iterator[Row]:
        return map(self.at, range(self.span))


class Picked(Run):
    """The rows at some positions of another run, none of them a gap."""

    def __init__(self, run: Run, positions: Sequence[int]) -> None:
        self.run = run
        self.positions = positions
        self.span = len(positions)

    def at(self, position: int) -> Row | None:
        return self.run.at(self.positions[position])

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, self.span, _KEPT_ROWS):
            yield from self.run.take(self.positions[start : start + _KEPT_ROWS])


class Filtered(Run):
    """The rows that `keep` accepts. `permit` hears the size of a scan first, and may refuse it."""

    has_gaps = True

    def __init__(self, run: Run, keep: Callable[[Row], bool], permit: Callable[[int], None]):
        self.run = run
        self.keep = keep
        self.permit = permit
        self.span = run.span
        self._source: Run | None = None
        self._kept: Run | None = None

    def at(self, position: int) -> Row | None:
        row = self.run.at(position)
        return row if row is not None and self.keep(row) else None

    def take(self, positions: Sequence[int]) -> Iterable[Row]:
        return self.run.take(positions)

    def __iter__(self) -> Iterator[Row]:
        return iter(self._kept) if self._kept else filter(self.keep, self._scanned())

    def dense(self) -> Run:
        if self._kept is None:
            source = self._scanned()
            self._kept = Picked(source, array("L", compress(count(), map(self.keep, source))))
        return self._kept

    def _scanned(self) -> Run:
        if self._source is None:
            source = self.run.dense()
            self.permit(source.span)
            self._source = source
        return self._source
