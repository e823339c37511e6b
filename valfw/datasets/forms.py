"""The forms of a dataset other than the product: tables, ranges, zip, concat, pairwise, sample."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from valfw.datasets import pairwise, sampling
from valfw.datasets.algebra import Cell, Context, Dataset, Where, check_disjoint, reach
from valfw.datasets.covering.constraints import Rule
from valfw.datasets.scope import Scope
from valfw.datasets.sequences import Chained, Counted, Joined, Listed, Row, Run
from valfw.errors import Location, SpecError
from valfw.syntax.expressions import Filter


class Table(Dataset):
    """Rows as they were written. A column's list of values is a table too."""

    def __init__(
        self,
        columns: dict[str, Location],
        cells: Sequence[Sequence[Cell]],
        location: Location,
        repeats: bool = False,
    ) -> None:
        super().__init__((), location)
        self.columns = columns
        self.repeats = repeats
        self.cells = [cell for row in cells for cell in row]
        self.compound = {cell.column for cell in self.cells if isinstance(cell.value, list | dict)}
        self._run = Listed([{cell.column: cell.value for cell in row} for row in cells])

    def bind(self, context: Context, outer: Row) -> Run:
        return self._run


class Range(Dataset):
    def __init__(self, column: str, named_at: Location, numbers: range, location: Location) -> None:
        super().__init__((), location)
        self.columns = {column: named_at}
        self._run = Counted(column, numbers)
        ends = dict.fromkeys([*numbers[:1], *numbers[-1:]])
        self.cells = [Cell(column, end, location) for end in ends]

    def bind(self, context: Context, outer: Row) -> Run:
        return self._run


class Concat(Dataset):
    def bind(self, context: Context, outer: Row) -> Run:
        return Chained([part.bind(context, outer) for part in self.parts])


class Sample(Dataset):
    def __init__(self, part: Dataset, size: int, location: Location) -> None:
        super().__init__([part], location)
        self._sample = partial(sampling.sample, size=size, location=location)

    def bind(self, context: Context, outer: Row) -> Run:
        run = self.parts[0].bind(context, outer)
        # With the columns in the key, two samples side by side do not draw the same positions.
        key = " ".join([str(context.seed), *sorted(self.columns)])
        return self._sample(run, key=key) if context.sampled else run


def _sides(parts: Sequence[Dataset], context: Context, outer: Row) -> list[Run]:
    """Samples stay in force here, since the sides' lengths decide which rows meet."""
    return [part.bind(replace(context, sampled=True), outer).dense() for part in parts]


class Zip(Dataset):
    def __init__(self, parts: Sequence[Dataset], location: Location) -> None:
        check_disjoint(parts)
        super().__init__(parts, location)
        self.repeats = all(part.repeats for part in parts)

    def bind(self, context: Context, outer: Row) -> Run:
        runs = _sides(self.parts, context, outer)
        sides = [(p, run.span) for p, run in zip(self.parts, runs, strict=True) if not p.repeats]
        length = sides[0][1] if sides else 1
        for part, span in sides:
            if span != length:
                first, other = (", ".join(side.columns) for side in (sides[0][0], part))
                cause = f"zip needs equal lengths, but {first} has {length} and {other} has {span}"
                raise SpecError(self.location, cause)
        steps = [0 if part.repeats else 1 for part in self.parts]
        return Joined(runs, length, lambda position: [position * step for step in steps])


class Pairwise(Dataset):
    def __init__(
        self, parts: Sequence[Dataset], conditions: Sequence[Filter], location: Location
    ) -> None:
        check_disjoint(parts)
        self._owners = {column: i for i, part in enumerate(parts) for column in part.columns}
        kept, lifted = [], list[Filter]()
        for part in parts:
            # A part's filter that reads another part is a constraint between the two.
            if isinstance(part, Where) and part.needs & self._owners.keys():
                lifted += part.conditions
                kept.append(part.parts[0])
            else:
                kept.append(part)
        super().__init__(kept, location)
        self._clauses = [clause for whole in (*lifted, *conditions) for clause in whole.clauses()]
        for clause in self._clauses:
            self._read(clause)
            self._need(clause.names)

    def bind(self, context: Context, outer: Row) -> Run:
        runs = _sides(self.parts, context, outer)
        sizes = [run.span for run in runs]
        try:
            pairwise.check_size(sizes)
            levels = [list(run) for run in runs]
            rules = [self._rule(i, levels, context, outer) for i in range(len(self._clauses))]
            chosen = pairwise.cover(sizes, rules)
        except ValueError as error:
            raise SpecError(self.location, f"pairwise: {error}") from None
        return Joined([Listed(rows) for rows in levels], len(chosen), chosen.__getitem__)

    def _rule(self, index: int, levels: list[list[Row]], context: Context, outer: Row) -> Rule:
        clause = self._clauses[index]

        def allows(level: Callable[[int], int]) -> bool:
            scope = Scope(_Chosen(self._owners, levels, level, outer))
            try:
                return scope.holds(clause)
            except SpecError:
                # In `n != 0 and m % n == 0`, the first clause guards the second.
                if all(map(scope.holds, self._clauses[:index])):
                    raise
                return False

        names = reach(clause.names, context.lets) & self._owners.keys()
        return Rule(sorted({self._owners[name] for name in names}), allows)


class _Chosen:
    """The row that a choice of levels stands for. It asks for a level only when one is read."""

    def __init__(
        self,
        owners: dict[str, int],
        levels: list[list[Row]],
        level: Callable[[int], int],
        outer: Row,
    ) -> None:
        self.owners, self.levels, self.level, self.outer = owners, levels, level, outer

    def __getitem__(self, name: str) -> Any:
        factor = self.owners.get(name)
        if factor is None:
            return self.outer[name]
        return self.levels[factor][self.level(factor)][name]
