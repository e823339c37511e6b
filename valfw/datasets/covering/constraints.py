"""Decides whether a partly chosen row can be completed under the rules of a covering array."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from valfw.limits import MAX_CONSTRAINT_STEPS

OPEN = -1
_KEPT_VERDICTS = 250_000


class Rule(NamedTuple):
    """A condition on some factors. `allows(level)` calls `level(factor)` to read one."""

    factors: Sequence[int]
    allows: Callable[[Callable[[int], int]], bool]


class _Undecided(Exception):
    """A rule read the factor `args[0]`, which is still open."""


class _Judge:
    """A rule, and its verdicts so far: each a bool, or the open factor that it has to know."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.key: Callable[[list[int]], Any] = itemgetter(*rule.factors) if rule.factors else len
        self.verdicts: dict[Any, bool | int] = {}

    def evaluate(self, row: list[int]) -> bool | int:
        def level(factor: int) -> int:
            if row[factor] == OPEN:
                raise _Undecided(factor)
            return row[factor]

        try:
            verdict: int = bool(self.rule.allows(level))
        except _Undecided as undecided:
            verdict = int(undecided.args[0])
            if verdict not in self.rule.factors:
                return verdict
        if len(self.verdicts) < _KEPT_VERDICTS:
            self.verdicts[self.key(row)] = verdict
        return verdict


class Solver:
    """A backtracking search that branches only on the factors that the rules really read."""

    def __init__(self, sizes: Sequence[int], rules: Sequence[Rule]) -> None:
        self.sizes = sizes
        self.judges = [_Judge(rule) for rule in rules]
        self.by_factor = [
            [judge for judge in self.judges if factor in judge.rule.factors]
            for factor in range(len(sizes))
        ]
        self.steps = 0
        self.patience = math.inf
        self.last_refusal: _Judge | None = None

    def complete(self, row: list[int], *, quickly: bool = False) -> list[int] | None:
        """A whole, allowed row with the levels that `row` has chosen, or None if there is none.

        `quickly` gives up early, since proving that there is none can take very long.
        """
        lowest = [max(level, 0) for level in row]
        highest = [
            size - 1 if level == OPEN else level
            for level, size in zip(row, self.sizes, strict=True)
        ]
        # A bound on a sum or product is met at one end, which a search could take long to reach.
        for guess in (lowest, highest):
            if all(self._ask(judge, guess) is True for judge in self.judges):
                return guess
        self.patience = 3 * len(self.judges) if quickly else math.inf
        row = row.copy()
        return [max(level, 0) for level in row] if self._search(row, self.judges, {}) else None

    def change(self, whole: list[int], levels: dict[int, int]) -> list[int] | None:
        """An allowed row with some factors set to other levels, or None if that is not allowed."""
        row = whole.copy()
        for factor, level in levels.items():
            row[factor] = level
        judges = (judge for factor in levels for judge in self.by_factor[factor])
        return row if all(self._ask(judge, row) is True for judge in judges) else None

    def _ask(self, judge: _Judge, row: list[int]) -> bool | int:
        self.steps += 1
        if self.steps > MAX_CONSTRAINT_STEPS:
            raise ValueError(
                f"its constraint is past the limit of {MAX_CONSTRAINT_STEPS:,} steps; "
                "write it as clauses joined by 'and', each on few columns"
            )
        verdict = judge.verdicts.get(judge.key(row))
        if verdict is None:
            self.steps += len(judge.rule.factors)
            return judge.evaluate(row)
        return verdict

    def _search(self, row: list[int], due: list[_Judge], waiting: dict[_Judge, int]) -> bool:
        """Asks the judges that are due. Each of the waiting ones still needs its open factor."""
        waiting = waiting.copy()
        for judge in due:
            verdict = self._ask(judge, row)
            if verdict is False:
                self.last_refusal = judge
                return False
            if verdict is not True:
                waiting[judge] = verdict
        if not waiting:
            return True
        # Going back to the last conflict first saves retrying choices unrelated to it.
        first = self.last_refusal if self.last_refusal in waiting else next(iter(waiting))
        factor = waiting[first]
        due = [judge for judge, needed in waiting.items() if needed == factor]
        for judge in due:
            del waiting[judge]
        for level in range(self.sizes[factor]):
            self.patience -= 1
            if self.patience < 0:
                break
            row[factor] = level
            if self._search(row, due, waiting):
                return True
        row[factor] = OPEN
        return False
