"""Reduces a failing row to a small one that is valid and fails the same check."""

import math
import time
from collections.abc import Iterator
from itertools import combinations, product

from msgspec.structs import replace

from valfw.engine.supervisor import Supervisor
from valfw.errors import BadRow
from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import Catalog
from valfw.model.ids import row_id
from valfw.planning.matching import takes
from valfw.suites.columns import column_types
from valfw.syntax.values import kind_of

_MAX_RUNS = 250
# Each death costs a new process, and a timeout its wait as well.
_MAX_DEATHS = {"crash": 10, "timeout": 3}
_TIMEOUT = 3.0
_MAX_SECONDS = 30
_PLAIN = {"memory": "contiguous", "fill": "uniform", "layout": "NCHW"}


class Shrinker:
    def __init__(self, runner: Supervisor, catalog: Catalog, case: Case, outcome: Outcome) -> None:
        self._runner, self._outcome = runner, outcome
        self._signature = catalog.operators[case.operator]
        self._offer = catalog.backends[case.backend].offers[case.operator]
        self._case = case
        if outcome.check == "timeout" and not case.timeout:
            self._case = replace(case, timeout=_TIMEOUT)
        columns = column_types(self._signature, catalog.fixtures[case.fixture])
        # Columns that only fed a `let` would be errors in a table of their own.
        self.row = {c: value for c, value in case.row.items() if c in columns and c != "note"}
        self._tried: dict[str, Outcome | None] = {}
        self._runs = self._deaths = 0
        self._deadline = time.monotonic() + _MAX_SECONDS

    def shrink(self) -> Row:
        """Take the first simpler row that still fails, and start again from it."""
        best = self.row
        while any(self._accept(row) for row in self._candidates()):
            best = min(self.row, best, key=_weight)  # pinning a value helps only if it leads on
        self.row = best
        return best

    def needs(self) -> list[str]:
        """The columns without which the row was seen to pass."""
        needs = []
        for column, row in self._plainer():
            outcome = self._tried.get(row_id(row))
            if outcome and outcome.status == "passed":
                plain = _PLAIN.get(kind_of(column))
                value = row_id({column: self.row[column]}).replace(":", "=", 1)
                needs.append(f"{value} (passes {f'when {plain}' if plain else 'without it'})")
        return needs

    def _accept(self, row: Row) -> bool:
        name = row_id(row)
        if name in self._tried or row == self.row or self._exhausted():
            return False
        self._tried[name] = None
        case = replace(self._case, row=row, id=f"{self._case.id.partition('[')[0]}[{name}]")
        try:
            inferred = self._runner.infer(case.operator, row)
            if not takes(self._offer, self._signature, row, lambda _: inferred):
                return False
            outcome = self._tried[name] = self._runner.run(case)
        except BadRow:
            return False
        self._runner.forgive(case)
        self._runs += 1
        self._deaths += outcome.check in _MAX_DEATHS
        if (outcome.check, outcome.cause) != (self._outcome.check, self._outcome.cause):
            return False
        self.row, self._outcome = row, outcome
        return True

    def _exhausted(self) -> bool:
        most = _MAX_DEATHS.get(str(self._outcome.check), _MAX_DEATHS["crash"])
        return self._runs >= _MAX_RUNS or self._deaths >= most or time.monotonic() > self._deadline

    def _candidates(self) -> Iterator[Row]:
        """Bold steps first, since a step that kills the process is dear."""
        row = self.row
        plain = {c: v for c, v in row.items() if kind_of(c) not in ("memory", "fill", "inplace")}
        for size in (1, 2, 3):
            capped = {c: [min(n, size) for n in sizes] for c, sizes in self._sizes().items()}
            yield from (plain | capped, row | capped)
        yield from (row for _, row in self._plainer())
        yield from self._fewer_axes()
        yield from self._smaller()
        # Smaller shapes get other data. A fault that needs one value keeps it this way.
        if self._outcome.witness and max(map(math.prod, self._sizes().values())) > 1:
            rest = {c: v for c, v in row.items() if kind_of(c) != "fill"} | self._outcome.witness
            yield {c: [1] if kind_of(c) == "shape" else v for c, v in rest.items()}
            if not any(isinstance(v, dict) and "values" in v for v in row.values()):
                yield rest

    def _plainer(self) -> Iterator[tuple[str, Row]]:
        for column in self.row:
            attribute, kind = self._signature.attributes.get(column), kind_of(column)
            optional = not attribute.required if attribute else kind in (*_PLAIN, "inplace")
            if optional:
                yield column, {c: v for c, v in self.row.items() if c != column}

    def _sizes(self) -> dict[str, list[int]]:
        """Shapes, and attributes that are named as sizes."""
        lists = {c: v for c, v in self.row.items() if isinstance(v, list)}
        return {c: v for c, v in lists.items() if kind_of(c) == "shape" or c.endswith("_size")}

    def _fewer_axes(self) -> Iterator[Row]:
        shapes = {c: v for c, v in self.row.items() if kind_of(c) == "shape"}
        rank = max(map(len, shapes.values()))
        for back in (
            range(rank, 0, -1) if rank > 1 else ()
        ):  # counted from the end, as broadcasting does
            cut = {c: [n for i, n in enumerate(s) if i != len(s) - back] for c, s in shapes.items()}
            yield self.row | cut

    def _smaller(self) -> Iterator[Row]:
        """One length everywhere that it appears, which keeps tensors in step; then one place."""
        lists = self._sizes()
        for length in sorted({n for sizes in lists.values() for n in sizes}, reverse=True):
            places = [
                (c, i) for c, sizes in lists.items() for i, n in enumerate(sizes) if n == length
            ]
            groups = [places, *combinations(places, 2), *([place] for place in places)]
            for smaller, group in product(_below(length), groups):
                yield self.row | {
                    c: [smaller if (c, i) in group else n for i, n in enumerate(sizes)]
                    for c, sizes in lists.items()
                }
        for column, value in self.row.items():
            if column in self._signature.attributes and type(value) is int:
                yield from (self.row | {column: smaller} for smaller in _below(value))
            elif column in self._signature.attributes and column not in lists:
                for i, n in enumerate(value if isinstance(value, list) else []):
                    for smaller in _below(n) if type(n) is int else ():
                        yield self.row | {column: [*value[:i], smaller, *value[i + 1 :]]}


def _weight(row: Row) -> tuple[int, int, int]:
    shapes = [value for column, value in row.items() if kind_of(column) == "shape"]
    return sum(map(math.prod, shapes)), len(row), sum(map(len, shapes))


def _below(n: int) -> list[int]:
    """Small numbers, those around powers of two, and then ever nearer to n."""
    landmarks = {k + step for k in (1 << p for p in range(n.bit_length())) for step in (0, 1)}
    nearer = {n - (n >> p) for p in range(1, min(n.bit_length(), 6))} | {n - 1, 6, n // 3}
    return sorted(k for k in landmarks | nearer if 0 < k < n)
