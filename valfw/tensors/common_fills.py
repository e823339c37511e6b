"""Fills that are the same for floats and integers. Each method is named for its fill."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from valfw.errors import BadRow
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import Array, DType, round_to, width


@dataclass
class Fills(ABC):
    rng: np.random.Generator
    shape: tuple[int, int]
    dtype: DType
    domain: Domain
    position: int
    draw: int

    @abstractmethod
    def uniform(self) -> Array: ...

    @abstractmethod
    def _specials(self) -> Array:
        """The values that `special` and `runs` place, the most telling first."""

    @abstractmethod
    def _landmarks(self) -> Array:
        """The specials, and the ordinary values at which functions change their ways."""

    @abstractmethod
    def _extremes(self) -> Array:
        """The least value, the greatest, and then their neighbours."""

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def values(self, values: Array) -> Array:
        if self.size % values.size:
            raise BadRow(f"the fill gives {values.size} values for {self.size} elements")
        return np.resize(values, self.shape)

    def choice(self, values: Array) -> Array:
        picked: Array = values[self.rng.integers(values.size, size=self.shape)]
        return picked

    def zeros(self) -> Array:
        return np.zeros(self.shape, self.dtype)

    def ones(self) -> Array:
        return np.ones(self.shape, self.dtype)

    def sparse(self) -> Array:
        data = self.uniform()
        data[self.rng.random(self.shape) < 0.75] = 0
        data[self._some_rows(4)] = 0
        return data

    def special(self, values: Array | None = None) -> Array:
        """One special value a row, so that a NaN does not hide what an infinity does."""
        values = self._specials() if values is None else values
        data, (rows, n) = self._background(), self.shape
        places = np.clip(self.rng.integers(-n // 2, n + n // 2 + 1, rows), 0, n - 1)  # ends often
        data[np.arange(rows), places] = self._deal(values)
        if rows < values.size and self.draw == 0:
            data.flat[self.rng.integers(self.size, size=values.size)] = values
        return data

    def runs(self, values: Array | None = None) -> Array:
        """A run of one special value in each row: at its start or end, inside it, or all of it."""
        values = self._specials()[:6] if values is None else values
        rows, n = self.shape
        style = self.rng.integers(8, size=(rows, 1))
        cuts = np.sort(self.rng.integers(1, max(n, 2), (rows, 2)))
        start = np.where(style < 4, 0, cuts[:, :1])
        stop = np.where((style == 3) | (style > 5), n, cuts[:, 1:])
        columns = np.arange(n)
        data = self.uniform()
        run = (columns >= start) & (columns < stop)
        return np.where(run, self._deal(values)[:, None].astype(data.dtype), data)

    def pairs(self) -> Array:
        """Every pair of landmarks, across two inputs and between neighbours in one."""
        values = self._landmarks()
        count = values.size
        step = np.arange(self.size)
        if self.draw == 0:  # every `count` steps, each input slips against the one before it
            index = step + self.position * (step // count)
        else:  # the same walk, with the two of a pair side by side
            index = step // 2 + (step + self.position) % 2 * (step // 2 // count)
        picked: Array = values[index % count].reshape(self.shape)
        return picked

    def limits(self) -> Array:
        """The ends of the range: mixed, in rows of one end, and in rows that cancel."""
        values = self._extremes()
        data, n = self.choice(values), self.shape[1]
        if self.shape[0] > 1 or self.draw:
            style = self._deal(np.arange(5))
            data[style == 1], data[style == 2] = values[0], values[1]
            data[style == 0, : n // 2], data[style == 0, n // 2 :] = values[1], values[0]
        return data

    def exhaustive(self) -> Array:
        """Every bit pattern of a type of up to 16 bits; random ones of a wider type."""
        size, count = self.dtype.itemsize, 1 << width(self.dtype)
        if size > 2:
            patterns = np.frombuffer(self.rng.bytes(self.size * size), f"u{size}").copy()
        elif self.position and size == 1:  # every pair
            patterns = (np.arange(self.size) // count % count).astype(np.uint8)
        else:
            every = np.arange(count, dtype=f"u{size}")
            ordered = self.size >= every.size and not (self.position or self.draw)
            patterns = np.resize(every if ordered else self.rng.permutation(every), self.size)
        return patterns.view(self.dtype).reshape(self.shape)

    def bits(self, first: int) -> Array:
        """Bit patterns that count up, and start again from 0 after the last."""
        unsigned = np.dtype(f"u{self.dtype.itemsize}")
        patterns = np.arange(self.size).astype(unsigned)
        patterns += unsigned.type(first % 2 ** width(self.dtype))
        return patterns.view(self.dtype).reshape(self.shape)

    def held(self, data: Array) -> Array:
        """What a fill gave, in the tensor's dtype."""
        return round_to(data, self.dtype)

    def _background(self) -> Array:
        """What a special value stands out from."""
        return self.uniform()

    def _deal(self, values: Array) -> Array:
        """One value a row: each in turn, but to the rows in a random order."""
        rows = self.shape[0]
        first = self.draw * rows + (self.rng.integers(values.size) if rows < 3 else 0)
        dealt: Array = values[(self.rng.permutation(rows) + first) % values.size]
        return dealt

    def _some_rows(self, one_in: int) -> Array:
        return self._deal(np.arange(one_in) == 1)
