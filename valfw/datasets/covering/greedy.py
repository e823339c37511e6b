"""Builds a covering array a row at a time."""

from collections.abc import Iterator
from itertools import combinations, product

from valfw.datasets.covering.constraints import OPEN
from valfw.datasets.covering.model import Model


class Greedy:
    def __init__(self, model: Model) -> None:
        self.model = model
        # For each value, those that it has yet to meet.
        others = [model.everything & ~mask for mask in model.mask]
        self.unmet = [others[factor] for factor in model.factor_of]
        self.usable = model.everything
        # Some allowed row, from which most others are a small step away.
        self.example = model.solver.complete(model.partial())
        if model.rules and self.example:
            self._drop_forbidden()

    def _witness(self, *values: int) -> list[int] | None:
        """An allowed row that holds the values, if there is one."""
        model = self.model
        if self.example is None or not model.rules:
            return self.example
        near = model.solver.change(self.example, model.levels(*values))
        return near or model.solver.complete(model.partial(*values))

    def _drop_forbidden(self) -> None:
        """Pairs that only several rules together forbid stay, until a row starts from them."""
        model = self.model
        for factor in sorted({factor for rule in model.rules for factor in rule.factors}):
            for value in model.values(factor):
                if self._witness(value) is None:
                    self.usable ^= 1 << value
        self.unmet = [
            unmet & self.usable if self.usable >> value & 1 else 0
            for value, unmet in enumerate(self.unmet)
        ]
        linked = {pair for rule in model.rules for pair in combinations(sorted(rule.factors), 2)}
        for first, second in sorted(linked):
            for a, b in product(model.values(first), model.values(second)):
                if self.unmet[a] >> b & 1 and self._witness(a, b) is None:
                    self._drop(a, b)

    def _drop(self, a: int, b: int) -> None:
        self.unmet[a] ^= 1 << b
        self.unmet[b] ^= 1 << a

    def rows(self) -> Iterator[list[int]]:
        model, unmet = self.model, self.unmet
        if self.example is None:
            return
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
        witness = self._witness(a, b)
        if witness is None:
            return None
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
            if model.rules and witness[factor] != row[factor]:
                other = model.solver.change(witness, {factor: row[factor]})
                if (other := other or model.solver.complete(row, quickly=True)) is None:
                    row[factor] = OPEN
                    free ^= 1 << value
                    continue
                witness = other
            free &= ~model.mask[factor]
            carry = unmet[value] & free
            for index, plane in enumerate(gains):
                gains[index], carry = plane ^ carry, plane & carry
            if carry:
                gains.append(carry)
        # The witness agrees with every choice, and fills in where each level was passed over.
        row = witness if model.rules else row
        chosen = [start + level for start, level in zip(model.start, row, strict=True)]
        absent = ~sum(1 << value for value in chosen)
        for value in chosen:
            unmet[value] &= absent
        return row
