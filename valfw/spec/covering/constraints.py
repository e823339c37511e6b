"""Decides whether a partly chosen row can be completed under the rules of a covering array."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

from valfw.limits import MAX_CONSTRAINT_CHECKS

OPEN = -1


class Rule(NamedTuple):
    """A condition on some factors. `allows(level)` calls `level(factor)` to read one."""

    factors: Sequence[int]
    allows: Callable[[Callable[[int], int]], bool]


class _Undecided(Exception):
    """A rule read the factor `args[0]`, which is still open."""


class _Judge:
    """A rule with a memory. Its verdict is a bool, or the open factor that it has to know."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.key: Callable[[list[int]], Any] = itemgetter(*rule.factors) if rule.factors else len
        self.verdicts: dict[Any, bool | int] = {}

    def __call__(self, row: list[int]) -> bool | int:
        key = self.key(row)
        verdict = self.verdicts.get(key)
        if verdict is not None:
            return verdict

        def level(factor: int) -> int:
            if row[factor] == OPEN:
                raise _Undecided(factor)
            return row[factor]

        try:
            verdict = bool(self.rule.allows(level))
        except _Undecided as undecided:
            verdict = int(undecided.args[0])
            if verdict not in self.rule.factors:
                return verdict
        if len(self.verdicts) < 200_000:
            self.verdicts[key] = verdict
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
        self.checks = 0
        self.last_refusal: _Judge | None = None

    def complete(self, row: list[int]) -> list[int] | None:
        """`row` with enough filled in that any choice for the rest is allowed, or None."""
        row = row.copy()
        return row if self._search(row, self.judges) else None

    def allows(self, row: list[int], changed: int) -> bool:
        """Whether a whole row that was allowed still is, with one factor changed."""
        return all(judge(row) is True for judge in self.by_factor[changed])

    def _search(self, row: list[int], judges: list[_Judge]) -> bool:
        self.checks += len(judges)
        if self.checks > MAX_CONSTRAINT_CHECKS:
            raise ValueError(
                f"its constraint is past the limit of {MAX_CONSTRAINT_CHECKS:,} checks; "
                "write it as clauses joined by 'and', each on few columns"
            )
        undecided, factor = [], OPEN
        for judge in judges:
            verdict = judge(row)
            if verdict is False:
                self.last_refusal = judge
                return False
            if verdict is not True:
                undecided.append(judge)
                # Going back to the last conflict first saves retrying choices unrelated to it.
                if factor == OPEN or judge is self.last_refusal:
                    factor = verdict
        if not undecided:
            return True
        for level in range(self.sizes[factor]):
            row[factor] = level
            if self._search(row, undecided):
                return True
        row[factor] = OPEN
        return False
