"""Gives each level of each factor a bit, its "value", so that a set of values is an integer."""

from collections.abc import Sequence
from random import Random

from valfw.datasets.covering.constraints import OPEN, Rule, Solver


class Model:
    """Small factors get the low bits, which keeps most sets short."""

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

    def levels(self, *values: int) -> dict[int, int]:
        """The factor and the level of each value."""
        return {self.factor_of[v]: v - self.start[self.factor_of[v]] for v in values}

    def partial(self, *values: int) -> list[int]:
        """A row with these values, and its other factors open."""
        row = [OPEN] * len(self.sizes)
        for factor, level in self.levels(*values).items():
            row[factor] = level
        return row

    def any_of(self, values: int) -> int:
        """A value of a non-empty set, by chance."""
        low = (values & -values).bit_length() - 1
        skip = low + int(self.random() * (values.bit_length() - low))
        rest = values >> skip
        return skip + (rest & -rest).bit_length() - 1
