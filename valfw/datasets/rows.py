"""The rows of a dataset as callers get them."""

from collections.abc import Iterator, Sequence
from operator import index as as_index
from typing import overload

from valfw.datasets.scope import Let, Scope
from valfw.datasets.sequences import Row, Run
from valfw.syntax.document import plain


class Rows(Sequence[Row]):
    """A lazy sequence of fresh dicts. `count` is its length, even where that is past `len`."""

    def __init__(self, run: Run, compound: set[str]) -> None:
        self._run = run
        self._compound = sorted(compound)
        self._dense: Run | None = None

    def _indexed(self) -> Run:
        if self._dense is None:
            self._dense = self._run.dense()
        return self._dense

    @property
    def count(self) -> int:  # type: ignore[override]
        return self._indexed().span

    def __len__(self) -> int:
        return self.count

    def __bool__(self) -> bool:
        return any(True for _ in self._run)

    def __iter__(self) -> Iterator[Row]:
        return map(self._finish if self._compound else dict.copy, self._run)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self[position] for position in range(self.count)[index]]
        if not -self.count <= as_index(index) < self.count:
            raise IndexError("row index out of range")
        return self._finish(self._indexed().row(as_index(index) % self.count))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rows | list):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def _finish(self, shared: Row) -> Row:
        row, scope = shared.copy(), None
        for column in self._compound:
            if column in row:
                value = row[column]
                if type(value) is Let:
                    scope = scope or Scope(shared)
                    value = scope[column]
                row[column] = plain(value)
        return row
