"""Fills of floats. Each public method is named for its fill."""

import math

import numpy as np

from valfw.errors import BadRow
from valfw.tensors.common_fills import Fills
from valfw.tensors.dtypes import (
    BY_NAME,
    Array,
    DType,
    bits,
    facts_of,
    format_of,
    is_float,
    is_small_float,
    round_to,
    saturate_to,
    ulp,
    width,
)

# All of its payload is set, so that rounding it by adding to its bits overflows.
_FULL_NAN = np.array(2**63 - 1, np.uint64).view(np.float64)
_LARGE = 1 << 16


class FloatFills(Fills):
    def uniform(self, *bounds: float) -> Array:
        low, high = bounds or (self.domain.low, self.domain.high)
        # Small tensors draw doubles, so that values near zero have low bits too.
        single = self.size > _LARGE and not self._double and high - low < 1e38
        data = self.rng.random(self.shape, np.float32 if single else np.float64)
        data *= high - low
        data += low
        if is_small_float(self.dtype):  # it has too few values to leave an end out
            return data
        data = round_to(data, self.dtype)
        if bounds:  # rounding may reach the end that is left out
            data[data >= np.float64(high)] = low
        return data

    def normal(self, mean: float = 0, deviation: float = 1) -> Array:
        return mean + deviation * self.rng.standard_normal(self.shape)

    def integers(self, low: float = -4, high: float = 4) -> Array:
        if max(-low, high) >= 2**63:
            raise BadRow("the fill `integers` takes numbers below 2^63; use `uniform` for larger")
        return self.rng.integers(int(low), int(high), self.shape, endpoint=True).astype(np.float64)

    def positive(self) -> Array:
        return self.rng.uniform(0.25, 1, self.shape)

    def negative(self) -> Array:
        return (
            -self.rng.uniform(1, 2, self.shape) * 2.0 ** self._deal(np.arange(-2, 13, 2))[:, None]
        )

    def magnitudes(self) -> Array:
        return self._signs(self.shape) * self._sizes(self.size).reshape(self.shape)

    def scales(self) -> Array:
        """Rows of ordinary data, each at its own magnitude."""
        return self.rng.uniform(-1, 1, self.shape) * self._sizes(self.shape[0])[:, None]

    def constant(self) -> Array:
        rows = self.shape[0]
        level = self._signs((rows,)) * self._sizes(rows) * ~self._some_rows(5)
        return np.repeat(level[:, None], self.shape[1], axis=1)

    def large_mean(self) -> Array:
        rows = self.shape[0], 1
        most = 30 if self._double else min(15.5, math.log2(format_of(self.dtype).max) - 0.4)
        mean = 2.0 ** self.rng.uniform(min(5, most - 1), most, rows)
        spread = np.maximum(1, ulp(mean, self.dtype) * self.rng.uniform(1, 4, rows))
        data: Array = mean * self.rng.choice([1, 1, -1], rows)
        return data + spread * self.rng.uniform(-1, 1, self.shape)

    def ties(self) -> Array:
        """Few distinct values, halves among them; or, if the operator rounds, its midpoints."""
        target = self.domain.rounds_to
        if target is None or (isinstance(target, np.dtype) and not is_float(target)):
            return self.integers(-6, 6) / 2
        if isinstance(target, np.dtype):
            middle = self._midpoints(target)
        else:
            reach = np.where(self.rng.random(self.shape) < 0.3, 4, 270)
            middle = (self.rng.integers(-reach, reach) + 0.5) * float(np.float32(target))
        if is_small_float(self.dtype):
            return middle
        data = round_to(middle, self.dtype)
        neighbour = self.rng.choice(np.array([0, 0, 1, -1]), self.shape) * (data != 0)
        bits(data)[...] += neighbour.astype(bits(data).dtype)
        return data

    def exhaustive(self) -> Array:
        data = super().exhaustive()
        size = np.abs(data.astype(np.float64))
        outside = (size > self._top) & (size < np.inf)
        if self.domain.ordinary:
            outside |= ~(size < np.inf) | (size < self._bottom)
        if self._without_subnormals:
            outside |= (size > 0) & (size < self._bottom)
        data[outside] = 1
        return data

    def held(self, data: Array) -> Array:
        """A small float lacks some of the values that fills make, and gets the nearest instead."""
        if not is_small_float(self.dtype) or data.dtype == self.dtype:
            return round_to(data, self.dtype)
        facts = facts_of(self.dtype)
        if not facts.nan:
            data = np.where(np.isnan(data), 1, data)
        if not facts.signed:
            data = np.clip(np.abs(data), self._bottom, self._top)
        return saturate_to(data, self.dtype)

    def _midpoints(self, target: DType) -> Array:
        form = format_of(target)
        ends = [
            form.max,
            form.normal,
            form.normal - form.subnormal,
            form.subnormal,
            0,
            1,
            2 - form.eps,
            np.inf,
        ]
        power = self.rng.uniform(math.log2(form.subnormal), math.log2(form.max), self.shape)
        lower = round_to(2.0**power, target).astype(np.float64)
        lower = np.where(self.rng.random(self.shape) < 0.25, self.choice(np.array(ends)), lower)
        middle: Array = self._signs(self.shape) * (lower + ulp(lower, target) / 2)
        return middle

    @property
    def _without_subnormals(self) -> bool:
        # Those of f16 and the small floats are ordinary numbers in the working type.
        rare = format_of(self.dtype).subnormal < format_of(BY_NAME["f32"]).normal
        return rare and not self.domain.subnormals

    @property
    def _double(self) -> bool:
        return width(self.dtype) == 64

    @property
    def _top(self) -> float:
        working = BY_NAME["f64" if self._double else "f32"]
        top: float = format_of(working).max ** self.domain.span
        own = format_of(self.dtype).max
        return own if top >= own else float(2 ** math.floor(math.log2(top)))

    @property
    def _bottom(self) -> float:
        form = format_of(self.dtype)
        if self.domain.span == 1:
            return form.subnormal
        return max(form.normal, 1 / self._top)

    def _sizes(self, count: int) -> Array:
        """Two in three are moderate, where most thresholds lie; the rest sweep the domain."""
        low, high = math.log2(self._bottom), math.log2(self._top)
        # Evenly spread, so that even a few of them leave no wide gap.
        place = (self.rng.permutation(count) + self.rng.random(count)) * (3 / count)
        power = np.where(place < 2, place * 12 - 13, low + (place - 2) * (high - low))
        return np.minimum(2.0 ** np.maximum(power, low), self._top)

    def _signs(self, shape: tuple[int, ...]) -> Array:
        negative = 0.5 if self.domain.low < 0 else 0.125
        return np.where(self.rng.random(shape) < negative, -1.0, 1.0)

    def _specials(self) -> Array:
        if self.domain.ordinary:
            return np.array([0.0, -0.0, 1, -1])
        form = format_of(self.dtype)
        tiny, almost = form.subnormal, form.normal - form.subnormal
        if self._without_subnormals:
            tiny = almost = self._bottom
        return np.array([np.nan, -np.inf, np.inf, -0.0, 0.0, tiny, -almost, _FULL_NAN, -np.nan])

    def _landmarks(self) -> Array:
        return np.append(self._specials()[:7], [1, -1, 0.5, -0.5, 2, -2, 3, -3])

    def _extremes(self) -> Array:
        top, eps = self._top, format_of(self.dtype).eps
        below = top * (1 - eps / 2)
        small = max(self._bottom, format_of(self.dtype).normal)
        values = np.array([-top, top, -below, below, -top / 2, top / 2, small, -small, 1])
        return np.clip(values, *self.domain.limits) if self.domain.limits else values
