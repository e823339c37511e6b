"""Random choices that are the same in every version of Python."""

import math
import random
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

T = TypeVar("T")


class Dice:
    def __init__(self, seed: str) -> None:
        # Python promises the same sequence for `random()` alone.
        self._random = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self._random() * len(options))]

    def weighted(self, options: Sequence[T], weights: Sequence[float]) -> T:
        sums = list(accumulate(weights))
        return options[bisect(sums, self._random() * sums[-1], hi=len(sums) - 1)]

    def shuffled(self, options: Sequence[T]) -> list[T]:
        return sorted(options, key=lambda _: self._random())

    def magnitude(self, low: float, high: float) -> int:
        """Each octave from `low` to `high` is as likely as the others."""
        return int(low * math.exp(self._random() * math.log(high / low)))
