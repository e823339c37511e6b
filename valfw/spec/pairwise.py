"""Covering arrays: few rows in which every two levels of different factors meet.

Rows are built greedily, then a local search takes some away. Every level of every factor is one
bit, a "value", so that a set of values is an integer. Work is counted, never timed, and chance
has a fixed seed: the rows are the same on every machine.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, product
from random import Random

from valfw.limits import MAX_PAIRS, MAX_PAIRWISE_FACTORS, MAX_PAIRWISE_LEVELS
from valfw.spec.constraints import OPEN, Rule, Solver

Levels = tuple[int, ...]


def cover(sizes: Sequence[int], rules: Sequence[Rule] = ()) -> Sequence[Levels]:
    """Sorted rows that obey the rules and hold every pair of levels that any such row can hold.

    Factor i has the levels range(sizes[i]). Raises ValueError past a limit.
    """
    check_size(sizes)
    if 0 in sizes:
        return ()
    return _search(sizes, rules) if rules else _unconstrained(tuple(sizes))


def check_size(sizes: Sequence[int]) -> None:
    pairs = (sum(sizes) ** 2 - sum(size * size for size in sizes)) // 2
    for found, limit, what in (
        (len(sizes), MAX_PAIRWISE_FACTORS, "datasets"),
        (sum(sizes), MAX_PAIRWISE_LEVELS, "rows in its datasets"),
        (pairs, MAX_PAIRS, "pairs"),
    ):
        if found > limit:
            raise ValueError(f"it is past the limit of {limit:,} {what}")


@lru_cache(maxsize=256)
def _unconstrained(sizes: Levels) -> Sequence[Levels]:
    varied = sorted((f for f, size in enumerate(sizes) if size > 1), key=lambda f: -sizes[f])
    if len(varied) <= 2:
        return tuple(product(*map(range, sizes)))
    if len(varied) > 3:
        return _search(sizes, ())
    # A Latin rectangle, which no array beats.
    first, second, third = varied
    rows, row = [], [0] * len(sizes)
    for a, b in product(range(sizes[first]), range(sizes[second])):
        row[first], row[second], row[third] = a, b, (a + b) % sizes[third]
        rows.append(tuple(row))
    return tuple(sorted(rows))


def _search(sizes: Sequence[int], rules: Sequence[Rule]) -> Sequence[Levels]:
    model = Model(sizes, rules)
    if len(sizes) < 2:
        rows = product(*map(range, sizes))
        return [row for row in rows if model.solver.complete(list(row)) is not None]
    return tuple(sorted(map(tuple, _Greedy(model).rows())))


class Model:
    """Numbers the values. Small factors get the low bits, which keeps most sets short."""

    def __init__(self, sizes: Sequence[int], rules: Sequence[Rule]) -> None:
        self.sizes = sizes
        self.rules = rules
        self.solver = Solver(sizes, rules)
        self.random = Random(0).random
        self.order = sorted(range(len(sizes)), key=sizes.__getitem__)
        self.factor_of = [factor for factor in self.order for _ in range(sizes[factor])]
        self.start = [self.factor_of.index(factor) for factor in range(len(sizes))]
        self.mask = [(1 << size) - 1 << at for size, at in zip(sizes, self.start, strict=True)]
        self.everything = (1 << len(self.factor_of)) - 1

    def values(self, factor: int) -> range:
        return range(self.start[factor], self.start[factor] + self.sizes[factor])

    def partial(self, *values: int) -> list[int]:
        row = [OPEN] * len(self.sizes)
        for value in values:
            factor = self.factor_of[value]
            row[factor] = value - self.start[factor]
        return row

    def any_of(self, values: int) -> int:
        """A value of a non-empty set, by chance."""
        low = (values & -values).bit_length() - 1
        skip = low + int(self.random() * (values.bit_length() - low))
        rest = values >> skip
        return skip + (rest & -rest).bit_length() - 1


class _Greedy:
    def __init__(self, model: Model) -> None:
        self.model = model
        # For each value, those that it has yet to meet.
        others = [model.everything & ~mask for mask in model.mask]
        self.unmet = [others[factor] for factor in model.factor_of]
        self.usable = model.everything
        self._drop_forbidden()

    def _drop_forbidden(self) -> None:
        """Pairs that only several rules together forbid stay, until a row starts from them."""
        model, complete = self.model, self.model.solver.complete
        for factor in sorted({factor for rule in model.rules for factor in rule.factors}):
            for value in model.values(factor):
                if complete(model.partial(value)) is None:
                    self.usable ^= 1 << value
        if complete(model.partial()) is None:
            self.usable = 0
        self.unmet = [
            unmet & self.usable if self.usable >> value & 1 else 0
            for value, unmet in enumerate(self.unmet)
        ]
        linked = {pair for rule in model.rules for pair in combinations(sorted(rule.factors), 2)}
        for first, second in sorted(linked):
            for a, b in product(model.values(first), model.values(second)):
                if self.unmet[a] >> b & 1 and complete(model.partial(a, b)) is None:
                    self._drop(a, b)

    def _drop(self, a: int, b: int) -> None:
        self.unmet[a] ^= 1 << b
        self.unmet[b] ^= 1 << a

    def rows(self) -> Iterator[list[int]]:
        model, unmet = self.model, self.unmet
        # The largest factors first: they set the least number of rows.
        for first, second in combinations(reversed(model.order), 2):
            for a in model.values(first):
                while wanted := unmet[a] & model.mask[second]:
                    b = model.any_of(wanted)
                    if (row := self._row(a, b)) is None:
                        self._drop(a, b)
                    else:
                        yield row

    def _row(self, a: int, b: int) -> list[int] | None:
        """Starts from a pair, and keeps adding the value that meets the most new ones."""
        model, unmet = self.model, self.unmet
        row = model.partial(a, b)
        witness = model.solver.complete(row) if model.rules else row
        if witness is None:
            return None
        chosen = [a, b]
        free = self.usable & ~model.mask[model.factor_of[a]] & ~model.mask[model.factor_of[b]]
        # Every value's gain at once, in binary: gains[i] is the set of those that have bit i.
        gains = [unmet[a] ^ unmet[b], unmet[a] & unmet[b]]
        while free:
            best = free
            for plane in reversed(gains):
                best = best & plane or best
            value = model.any_of(best)
            factor = model.factor_of[value]
            row[factor] = value - model.start[factor]
            if model.rules and witness[factor] not in (OPEN, row[factor]):
                if (other := model.solver.complete(row)) is None:
                    row[factor] = OPEN
                    free ^= 1 << value
                    continue
                witness = other
            chosen.append(value)
            free &= ~model.mask[factor]
            carry = unmet[value] & free
            for index, plane in enumerate(gains):
                gains[index], carry = plane ^ carry, plane & carry
            if carry:
                gains.append(carry)
        absent = ~sum(1 << value for value in chosen)
        for value in chosen:
            unmet[value] &= absent
        return row
