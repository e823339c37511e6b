"""The few things that replaying a reference needs of its arrays, beyond their operators.

NumPy's are here, and a torch device's in `torch/arrays.py`.
"""

from functools import cache
from typing import Any

import numpy as np

from valfw.tensors.dtypes import Array, DType, round_to, ulp

_CHUNK = 1 << 15


class Arrays:
    """All floats are float64."""

    def __init__(self, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)

    def seeded(self, seed: int) -> "Arrays":
        return Arrays(seed)

    def put(self, array: Array) -> Any:
        return array.astype(np.float64)

    def get(self, array: Any) -> Array:
        return np.asarray(array)

    def where(self, condition: Any, yes: Any, no: Any) -> Any:
        return np.where(condition, yes, no)

    def rounded(self, array: Any, dtype: DType) -> Any:
        return round_to(np.asarray(array), dtype).astype(np.float64)

    def ulp(self, array: Any, dtype: DType) -> Any:
        return ulp(np.asarray(array), dtype)

    def sign(self) -> float:
        return float(self.rng.choice([-1, 1]))

    def uniform(self, like: Any) -> Any:
        """From -1 to 1."""
        return self.rng.uniform(-1, 1, like.shape)

    def normal(self, like: Any) -> Any:
        if like.size <= _CHUNK:
            return self.rng.standard_normal(like.shape)
        pieces = [self._piece(_pools()[1]) for _ in range(0, like.size, _CHUNK)]
        return np.concatenate(pieces)[: like.size].reshape(like.shape)

    def scaled(self, array: Any, centre: float, spread: float) -> Any:
        """Each element times its own factor, uniform within `spread` of `centre`."""
        if array.size <= _CHUNK:
            return np.asarray(array * (centre + spread * self.uniform(array)))
        flat, result = array.reshape(-1), np.empty(array.size)
        factors = centre + spread * _pools()[0]
        for start in range(0, flat.size, _CHUNK):
            part = flat[start : start + _CHUNK]
            np.multiply(part, self._piece(factors)[: part.size], out=result[start : start + _CHUNK])
        return result.reshape(array.shape)

    def _piece(self, pool: Array) -> Array:
        start = self.rng.integers(pool.size - _CHUNK)
        return pool[start : start + _CHUNK]


@cache
def _pools() -> tuple[Array, Array]:
    """Drawing random numbers costs more than most references do, so large arrays reuse these."""
    rng = np.random.default_rng(1)
    return rng.uniform(-1, 1, 8 * _CHUNK), rng.standard_normal(8 * _CHUNK)
