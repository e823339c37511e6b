"""Fills of integers. Each public method is named for its fill."""

import math

import numpy as np

from valfw.errors import BadRow
from valfw.tensors.common_fills import Fills
from valfw.tensors.dtypes import Array, name_of


class IntegerFills(Fills):
    def uniform(self, *bounds: float) -> Array:
        if not bounds:
            return self._near(*(self.domain.integers or self._ends))
        return self.integers(math.ceil(bounds[0]), math.ceil(bounds[1]) - 1)

    def normal(self, mean: float = 0, deviation: float = 16) -> Array:
        data = np.rint(mean + deviation * self.rng.standard_normal(self.shape))
        limits = np.iinfo(self.dtype)
        clipped: Array = np.clip(data, max(limits.min, -(2**53)), min(limits.max, 2**53))
        return clipped.astype(self.dtype)

    def integers(self, *bounds: float) -> Array:
        if not bounds:
            return self._near(-4, 4)
        limits = np.iinfo(self.dtype)
        low, high = max(int(bounds[0]), limits.min), min(int(bounds[1]), limits.max)
        if low > high:
            raise BadRow(f"the fill's range holds no value of {name_of(self.dtype)}")
        return self._between(low, high)

    def positive(self) -> Array:
        return self._near(1, self._ends[1])

    def negative(self) -> Array:
        low, high = self._ends
        return self._between(low, -1 if low < 0 else (low + high) // 2)

    def magnitudes(self) -> Array:
        return self._shifted(self.shape)

    def scales(self) -> Array:
        return self._shifted((self.shape[0], 1))

    def constant(self) -> Array:
        data = np.repeat(self.magnitudes()[:, :1], self.shape[1], axis=1)
        data[self._some_rows(5)] = 0
        return data

    def large_mean(self) -> Array:
        """Neighbours that a float of the same width cannot tell apart."""
        high = self._ends[1]
        return self._near(high - 7, high)

    def exhaustive(self) -> Array:
        clipped: Array = np.clip(super().exhaustive(), *self._ends)
        return clipped

    def ties(self) -> Array:
        return self._near(-1, 2)

    @property
    def _ends(self) -> tuple[int, int]:
        limits = np.iinfo(self.dtype)
        low, high = self.domain.limits or (limits.min, limits.max)
        return math.ceil(max(low, limits.min)), math.floor(min(high, limits.max))

    def _between(self, low: int, high: int) -> Array:
        data: Array = self.rng.integers(low, high, self.shape, self.dtype, endpoint=True)
        return data

    def _near(self, *bounds: int) -> Array:
        return self._between(*self._clipped(*bounds).tolist())

    def _clipped(self, *values: int) -> Array:
        low, high = self._ends
        return np.array([min(max(value, low), high) for value in values], self.dtype)

    def _shifted(self, shape: tuple[int, int]) -> Array:
        shift = self.rng.integers(max(self._ends[1].bit_length(), 1), size=shape)
        shifted: Array = self._between(*self._ends) >> shift.astype(self.dtype)
        return shifted

    def _background(self) -> Array:
        # A long row of bytes would otherwise hold both ends many times, and early.
        low, high = self._ends
        return self._between(low + 1, high - 1) if high - low > 2 else self.uniform()

    def _specials(self) -> Array:
        return self._clipped(*self._ends, 0, -1, 1)

    def _landmarks(self) -> Array:
        return np.append(self._extremes(), self._clipped(2, -2, self._ends[1] // 2))

    def _extremes(self) -> Array:
        low, high = self._ends
        return self._clipped(low, high, low + 1, high - 1, high // 2 + 1, -1, 0, 1)
