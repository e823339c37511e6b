"""erf for arrays, which NumPy lacks: a Taylor series about the nearest point of a grid."""

import math
from functools import cache

import numpy as np

from valfw.tensors.dtypes import Array, DType

PER_UNIT = 64
# From here on erf is 1 in float64.
LIMIT = 6


@cache
def _coefficients(dtype: DType) -> Array:
    """Row n holds the n-th derivative over n! at each grid point."""
    grid = np.arange(LIMIT * PER_UNIT + 1) / PER_UNIT
    rows = [np.array([math.erf(x) for x in grid]), 2 / math.sqrt(math.pi) * np.exp(-grid * grid)]
    # The recurrence follows from erf'' = -2x erf'. No step is longer than 1/128, so these
    # degrees leave far less than one ULP.
    for n in range(2, 9 if dtype == np.float64 else 5):
        rows.append(-2 * (grid * rows[-1] + (n - 2) / (n - 1) * rows[-2]) / n)
    return np.array(rows, dtype)


def erf(x: Array) -> Array:
    size = np.minimum(np.abs(x), LIMIT)
    nearest = np.rint(size * PER_UNIT)
    step = size - nearest / PER_UNIT
    index = nearest.astype(np.intp)
    # NaN has no index: "clip" gives it one, and `step` keeps it NaN.
    last, *rest = _coefficients(x.dtype)[::-1]
    total = last.take(index, mode="clip")
    for row in rest:
        total *= step
        total += row.take(index, mode="clip")
    result: Array = np.copysign(total, x)
    return result
