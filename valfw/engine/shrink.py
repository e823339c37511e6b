"""Reduces a failing row to a small one that is valid and fails for the same reason."""

import math
import time
from collections.abc import Iterator
from functools import partial
from itertools import combinations, product
from typing import Any, NamedTuple

from msgspec.structs import replace

from valfw.engine.executor import Executor
from valfw.errors import BadRow
from valfw.model.binding import Binding
from valfw.model.case import Case, Outcome, Row
from valfw.model.catalog import Catalog, FixtureInfo
from valfw.model.failure import WrongElements
from valfw.model.ids import row_id
from valfw.model.resizing import lengths, resized, runs, with_run
from valfw.model.signature import Signature
from valfw.planning.matching import takes
from valfw.suites.columns import column_types
from valfw.syntax.values import kind_of

_MAX_RUNS = 250
# Each crash costs a new process, and a timeout its wait as well.
_MAX_CRASHES = {"crash": 10, "timeout": 3}
_TIMEOUT = 3.0
_MAX_SECONDS = 30
_PLAIN = {"memory": "contiguous", "fill": "uniform", "layout": "NCHW", "present": "present"}


class Need(NamedTuple):
    """A column without which the smallest case was seen to pass."""

    column: str
    value: Any
    # What the column is when it is left out, if that has a name.
    plain: str | None


def standalone(row: Row, signature: Signature, fixture: FixtureInfo) -> Row:
    """Without the columns that only fed a `let`, which would be errors in a table of their own."""
    columns = column_types(signature, fixture).keys() - {"note"}
    columns -= Binding(signature, row).dimensions_in_shapes
    return {column: value for column, value in row.items() if column in columns}


class Shrinker:
    def __init__(self, executor: Executor, catalog: Catalog, case: Case, outcome: Outcome) -> None:
        self._executor, self._outcome = executor, outcome
        self._signature = catalog.operators[case.operator]
        self._capabilities = catalog.backends[case.backend].kernels[case.operator]
        self._case = case
        if outcome.check == "timeout" and not case.timeout:
            self._case = replace(case, timeout=_TIMEOUT)
        self.row = standalone(case.row, self._signature, catalog.fixtures[case.fixture])
        self._tried: dict[str, Outcome | None] = {}
        self._runs = self._crashes = 0
        self._deadline = time.monotonic() + _MAX_SECONDS

    def shrink(self) -> Row:
        """Take the first simpler row that still fails, and start again from it."""
        best = self.row
        while (simpler := self._first_simpler()) is not None:
            self.row = simpler
            best = min(simpler, best, key=self._weight)  # pinning a value helps only if it leads on
        self.row = best
        return best

    def needs(self) -> list[Need]:
        needs = []
        for column, row in self._plainer():
            outcome = self._tried.get(row_id(row))
            if outcome and outcome.status == "passed":
                is_attribute = column in self._signature.attributes
                plain = None if is_attribute else _PLAIN.get(kind_of(column))
                needs.append(Need(column, self.row[column], plain))
        return needs

    def _first_simpler(self) -> Row | None:
        for row in self._candidates():
            if self._fails_alike(row):
                return row
        return None

    def _fails_alike(self, row: Row) -> bool:
        name = row_id(row)
        if name in self._tried or row == self.row or self._exhausted():
            return False
        self._tried[name] = None
        case = replace(self._case, row=row, id=f"{self._case.id.partition('[')[0]}[{name}]")
        try:
            binding = Binding(self._signature, row)
            infer = partial(self._executor.infer, case.operator)
            if binding.refusal() or not takes(self._capabilities, binding, infer):
                return False
            outcome = self._tried[name] = self._executor.run(case)
        except BadRow:
            return False
        self._executor.forgive(case)
        self._runs += 1
        if outcome.check in _MAX_CRASHES:
            self._crashes += 1
        if _reason(outcome) != _reason(self._outcome):
            return False
        self._outcome = outcome
        return True

    def _exhausted(self) -> bool:
        most = _MAX_CRASHES.get(str(self._outcome.check), _MAX_CRASHES["crash"])
        return self._runs >= _MAX_RUNS or self._crashes >= most or time.monotonic() > self._deadline

    def _candidates(self) -> Iterator[Row]:
        """Bold steps first, since a step that kills the process is dear."""
        binding = Binding(self._signature, self.row)
        for size in (1, 2, 3):
            capped = resized(binding, {axis: min(n, size) for axis, n in lengths(binding).items()})
            yield {c: value for c, value in capped.items() if not _is_variation(c, value)}
            yield capped
        yield from (row for _, row in self._plainer())
        yield from _fewer_axes(binding)
        yield from _shorter(binding)
        yield from self._smaller_attributes()
        yield from self._with_worst_values(binding)

    def _plainer(self) -> Iterator[tuple[str, Row]]:
        for column, value in self.row.items():
            if attribute := self._signature.attributes.get(column):
                optional = not attribute.required
            else:
                optional = _is_variation(column, value) or kind_of(column) in ("layout", "present")
            if optional:
                yield column, {c: v for c, v in self.row.items() if c != column}

    def _smaller_attributes(self) -> Iterator[Row]:
        for column, value in self.row.items():
            if column not in self._signature.attributes:
                continue
            if type(value) is int:
                yield from (self.row | {column: smaller} for smaller in _below(value))
            elif isinstance(value, list) and all(type(n) is int for n in value):
                for i, n in enumerate(value):
                    for smaller in _below(n):
                        yield self.row | {column: [*value[:i], smaller, *value[i + 1 :]]}

    def _with_worst_values(self, binding: Binding) -> Iterator[Row]:
        """Smaller shapes get other data. A fault that needs one value keeps it this way."""
        witness = self._outcome.failure and self._outcome.failure.witness
        if not witness or max(map(math.prod, binding.shapes.values())) <= 1:
            return
        pinned = {c: value for c, value in self.row.items() if kind_of(c) != "fill"} | witness
        yield {c: [1] if kind_of(c) == "shape" else value for c, value in pinned.items()}
        if not any(isinstance(value, dict) and "values" in value for value in self.row.values()):
            yield pinned

    def _weight(self, row: Row) -> tuple[int, int, int]:
        """An optional input weighs nothing, or putting it back would undo all later steps."""
        binding, specs = Binding(self._signature, row), self._signature.specs
        shapes = [shape for name, shape in binding.shapes.items() if not specs[name].optional]
        return sum(map(math.prod, shapes)), len(row), sum(map(len, shapes))


def _reason(outcome: Outcome) -> object:
    """What must stay the same, for a smaller case to show the same fault."""
    if not outcome.failure:
        return None
    detail = outcome.failure.detail
    tensor = detail.tensor if isinstance(detail, WrongElements) else None
    return outcome.failure.check, outcome.failure.cause, outcome.failure.severity, tensor


def _is_variation(column: str, value: Any) -> bool:
    """A fill with numbers is not one: its author has pinned the values that are valid."""
    return kind_of(column) in ("memory", "inplace", "fill") and not isinstance(value, dict)


def _fewer_axes(binding: Binding) -> Iterator[Row]:
    """The same axis of every run, counted from the end as broadcasting does."""
    shapes = runs(binding)
    rank = max(map(len, shapes.values()), default=0)
    if max(map(len, binding.shapes.values())) < 2:  # a vector reads better than a scalar
        return
    for back in range(rank, 0, -1):
        row = binding.row
        for run, shape in shapes.items():
            cut = tuple(n for i, n in enumerate(shape) if i != len(shape) - back)
            row = with_run(Binding(binding.signature, row), run, cut)
        yield row


def _shorter(binding: Binding) -> Iterator[Row]:
    """One length everywhere that it appears, which keeps tensors in step; then fewer places."""
    axes = lengths(binding)
    for length in sorted(set(axes.values()), reverse=True):
        equal = tuple(axis for axis, n in axes.items() if n == length)
        groups = dict.fromkeys([equal, *combinations(equal, 2), *combinations(equal, 1)])
        for smaller, group in product(_below(length), groups):
            yield resized(binding, dict.fromkeys(group, smaller))


def _below(n: int) -> list[int]:
    """Small numbers, those around powers of two, and then ever nearer to n."""
    powers = {1 << p for p in range(n.bit_length())}
    landmarks = powers | {power + 1 for power in powers}
    nearer = {n - (n >> p) for p in range(1, min(n.bit_length(), 6))} | {n - 1, 6, n // 3}
    return sorted(k for k in landmarks | nearer if 0 < k < n)
