"""The rows that went a rare way through the kernel, whose neighbours are worth more than most."""

from collections import Counter
from collections.abc import Hashable, Iterable

from valfw.fuzzing.dice import Dice
from valfw.fuzzing.drawing import Drawn
from valfw.fuzzing.sizes import BANDS, Band


class Corpus:
    """A feature is a branch, as `Outcome.branches` has it, or whatever else sets a case apart."""

    def __init__(self) -> None:
        self._hits: Counter[Hashable] = Counter()
        self._rows: dict[Hashable, Drawn] = {}
        self._cases = 0

    def add(self, drawn: Drawn, features: Iterable[Hashable]) -> None:
        """Each feature keeps its latest cheap row, so that the search walks about within it."""
        self._cases += 1
        for feature in features:
            self._hits[feature] += 1
            kept = self._rows.get(feature)
            if not kept or drawn.cost <= max(kept.cost, BANDS[0].limit):
                self._rows[feature] = drawn

    def pick(self, dice: Dice, band: Band) -> Drawn | None:
        """The rarer a feature, the likelier its row. One that most cases have tells nothing."""
        hits = self._hits
        rare = [f for f, drawn in self._rows.items() if drawn.cost <= band.limit]
        rare = [feature for feature in rare if 2 * hits[feature] < self._cases]
        # Code that has never run lies behind the forks that have only been left one way.
        one_way: list[Hashable] = [f for f in rare if isinstance(f, int) and f ^ 1 not in hits]
        if one_way and dice.chance(0.75):
            rare = one_way
        if not rare:
            return None
        return self._rows[dice.weighted(rare, [1 / hits[feature] ** 2 for feature in rare])]
