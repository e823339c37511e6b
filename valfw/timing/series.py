"""The rounds of one callable: their median and its interval, and when there are enough."""

import math
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from valfw.model.case import Timing

# With fewer, not even the least and the greatest hold the median with 95% confidence.
FEWEST_ROUNDS = 6
# Fewer may agree by chance, and span too little time to meet a change of load.
_SETTLING_ROUNDS = 20
_MOST_ROUNDS = 200
_DOUBT = 0.05


class Estimate(NamedTuple):
    median: float
    low: float
    high: float


def estimate(values: Sequence[float]) -> Estimate:
    """The median with a 95% interval from the order statistics, which assumes no distribution."""
    ordered, count = sorted(values), len(values)
    # The chance that the true median lies below the value in this place.
    place, chance = 0, 1 / 2**count
    while (chance := chance + math.comb(count, place + 1) / 2**count) <= _DOUBT / 2:
        place += 1
    return Estimate(median(ordered), ordered[place], ordered[-1 - place])


def timing_of(rounds: Sequence[float]) -> Timing:
    # Four digits are more than any clock repeats, and keep a report short.
    kept = tuple(float(f"{seconds:.4g}") for seconds in rounds)
    return Timing(*estimate(kept), rounds=kept)


def ratio(timing: Timing, other: Timing) -> Estimate:
    """Of two that were measured in turn. Round by round, so that a change of load cancels."""
    pairs = zip(timing.rounds, other.rounds, strict=False)
    return estimate([mine / theirs if theirs else math.inf for mine, theirs in pairs])


class Rule(NamedTuple):
    """When to stop."""

    # How near to the median both ends of its interval should be, as a share of it.
    precision: float = 0.02
    # What each callable may take, if it does not get there.
    seconds: float = 2.0

    def is_met(self, series: Sequence[Sequence[float]], spent: float) -> bool:
        """For callables that are measured in turn, and have together `spent` so many seconds."""
        rounds = min(map(len, series))
        if rounds < FEWEST_ROUNDS:
            return False
        if rounds >= _MOST_ROUNDS or spent >= self.seconds * len(series):
            return True
        return rounds >= _SETTLING_ROUNDS and all(map(self._is_precise, series))

    def _is_precise(self, rounds: Sequence[float]) -> bool:
        middle, low, high = estimate(rounds)
        return max(middle - low, high - middle) <= self.precision * middle
