"""The rows that did something rare, whose neighbours are worth more than new rows."""

from collections import Counter
from collections.abc import Hashable, Iterable

from valfw.fuzzing.dice import Dice
from valfw.fuzzing.drawing import Drawn
from valfw.fuzzing.sizes import BANDS, Band


class Corpus:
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
        rare = [
            (drawn, 1 / self._hits[feature] ** 2)
            for feature, drawn in self._rows.items()
            if drawn.cost <= band.limit and 2 * self._hits[feature] < self._cases
        ]
        if not rare:
            return None
        rows, weights = zip(*rare, strict=True)
        picked: Drawn = dice.weighted(rows, weights)
        return picked
