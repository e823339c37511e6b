"""Takes rows from a covering array: drops one, then mends the lost pairs by tabu search."""

from collections.abc import Iterator
from itertools import combinations
from math import comb

from valfw.datasets.covering.model import Model

# Work is counted in rows looked at and pairs recounted. With few factors the greedy rows are
# close to the best already, so the allowance grows with the pairs of factors.
_WORK_A_FACTOR_PAIR = 3_000
_MOST_WORK = 600_000
# A changed cell is left alone for this many steps, so that the search does not just undo it.
_TABU = 3


def thin(model: Model, rows: list[list[int]]) -> list[list[int]]:
    """Rows that hold the same pairs, and are no more in number."""
    factor_pairs = comb(len(model.sizes), 2)
    allowed = min(_WORK_A_FACTOR_PAIR * factor_pairs, _MOST_WORK)
    if len(rows) * factor_pairs > allowed or len(rows) <= (least := _most_pairs(model, rows)):
        return rows
    search = _Search(model, rows)
    best = search.rows.copy()
    # The rows are right already, so this must not run into the limit on the constraint.
    model.solver.steps = 0
    while len(best) > least and search.work + model.solver.steps < allowed:
        if search.lost:
            search.mend()
        else:
            search.drop_row()
        if not search.lost:
            best = search.rows.copy()
    return [search.levels(row) for row in best.values()]


def _most_pairs(model: Model, rows: list[list[int]]) -> int:
    """The most pairs that two factors have. Each of those needs a row of its own."""
    most = 0
    for first, second in combinations(model.order[::-1], 2):
        if model.sizes[first] * model.sizes[second] > most:
            most = max(most, len({(row[first], row[second]) for row in rows}))
    return most


class _Search:
    def __init__(self, model: Model, rows: list[list[int]]) -> None:
        self.model = model
        self.rows = {
            number: tuple(start + level for start, level in zip(model.start, row, strict=True))
            for number, row in enumerate(rows)
        }
        self.sets = [sum(1 << value for value in row) for row in self.rows.values()]
        # Dicts stand for sets here, since their order is the same in every Python.
        self.holders: list[dict[int, None]] = [{} for _ in model.factor_of]
        # counts[high][low] rows hold that pair.
        self.counts = [[0] * model.start[factor] for factor in model.factor_of]
        for number, row in self.rows.items():
            for value in row:
                self.holders[value][number] = None
            for low, high in combinations(sorted(row), 2):
                self.counts[high][low] += 1
        # For each value, those that it meets in just one row, and those that it has lost.
        self.once = [0] * len(model.factor_of)
        self.unmet = [0] * len(model.factor_of)
        self.lost: dict[tuple[int, int], None] = {}
        for high, counts in enumerate(self.counts):
            for low in (low for low, count in enumerate(counts) if count == 1):
                self.once[high] |= 1 << low
                self.once[low] |= 1 << high
        self.changed_at = [[-_TABU] * len(model.sizes) for _ in rows]
        self.step = 0
        self.work = 0

    def levels(self, row: tuple[int, ...]) -> list[int]:
        return [value - start for value, start in zip(row, self.model.start, strict=True)]

    def drop_row(self) -> None:
        """Drops the row that alone holds the fewest pairs, of the last few made."""

        def alone(number: int) -> int:
            held = self.sets[number]
            return sum((self.once[value] & held).bit_count() for value in self.rows[number])

        last = list(self.rows)[-16:]
        number = min(last, key=alone)
        row = self.rows.pop(number)
        for index, value in enumerate(row):
            del self.holders[value][number]
            self._count(value, row[:index], -1)
        self.work += len(last) * len(row) + len(self.rows) // 16

    def mend(self) -> None:
        """Brings back one lost pair, by the change of one cell that loses the fewest others."""
        random = self.model.random
        self.step += 1
        a, b = list(self.lost)[int(random() * len(self.lost))]
        self.work += 20 + len(self.holders[a]) + len(self.holders[b])
        for *_, number, value in sorted([*self._moves(a, b), *self._moves(b, a)]):
            if self._allows(number, value):
                self._set(number, value)
                return
        number = list(self.rows)[int(random() * len(self.rows))]
        if self._allows(number, a, b):
            self._set(number, a)
            self._set(number, b)

    def _moves(self, kept: int, value: int) -> Iterator[tuple[int, int, int, int]]:
        factor, unmet, once = self.model.factor_of[value], self.unmet[value], self.once
        for number in self.holders[kept]:
            changed_at = self.changed_at[number][factor]
            if self.step - changed_at > _TABU:
                held = self.sets[number]
                loss = (once[self.rows[number][factor]] & held).bit_count()
                yield loss - (unmet & held).bit_count(), changed_at, number, value

    def _allows(self, number: int, *values: int) -> bool:
        model = self.model
        if not model.rules:
            return True
        row = self.levels(self.rows[number])
        self.work += 10 + len(row)
        return model.solver.change(row, model.levels(*values)) is not None

    def _set(self, number: int, value: int) -> None:
        factor, row = self.model.factor_of[value], self.rows[number]
        old, before, after = row[factor], row[:factor], row[factor + 1 :]
        self._count(old, before + after, -1)
        self._count(value, before + after, 1)
        self.rows[number] = (*before, value, *after)
        self.sets[number] ^= 1 << old ^ 1 << value
        del self.holders[old][number]
        self.holders[value][number] = None
        self.changed_at[number][factor] = self.step

    def _count(self, value: int, others: tuple[int, ...], change: int) -> None:
        self.work += len(others)
        for other in others:
            high, low = (value, other) if value > other else (other, value)
            before = self.counts[high][low]
            after = self.counts[high][low] = before + change
            if before == 1 or after == 1:
                self.once[high] ^= 1 << low
                self.once[low] ^= 1 << high
                if after == 0 or before == 0:
                    self._flip(high, low)

    def _flip(self, high: int, low: int) -> None:
        self.unmet[high] ^= 1 << low
        self.unmet[low] ^= 1 << high
        if (high, low) in self.lost:
            del self.lost[high, low]
        else:
            self.lost[high, low] = None
