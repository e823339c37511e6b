"""Conversions between dtypes."""

from typing import Any

import numpy as np

from valfw import numbers, operator
from valfw.names import FLOATS
from valfw.tensors.dtypes import DType


@operator(
    "cast",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": FLOATS, "out": "to"},
    values={"x": numbers(span=1, rounds_to="to"), "to": FLOATS},
    rules={"to": f"to in {list(FLOATS)}"},
    exact=True,
    elementwise=True,
    signed_zero=True,
)
def cast(x: Any, *, to: DType) -> Any:
    """x as the float dtype `to`: nearest, ties to even, subnormals kept, overflow to infinity."""
    return x  # the comparison rounds it


# Past both ends of an 8-bit range, whatever the zero point.
_SATURATING = "-300 * abs(scale)", "300 * abs(scale)"


@operator(
    "quantize",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": ["f16", "f32"], "out": "to"},
    values={
        "x": numbers(usual=_SATURATING, span=1, rounds_to="scale"),
        "scale": [0.1, 0.5],
        "zero_point": [3, 0, 100],
        "to": ["i8", "u8"],
    },
    rules={"to": 'to in ["i8", "u8"]', "scale": "0 < abs(scale) < inf"},
    unspecified=lambda x, **_: np.isnan(x),
    exact=True,
    elementwise=True,
)
def quantize(x: Any, *, scale: float, zero_point: int, to: DType) -> Any:
    """x/scale in float32, rounded with ties to even, plus zero_point, saturated to `to`.

    The division is correctly rounded, with no tolerance. NaN is unspecified.
    """
    steps = np.rint(x.astype(np.float32) / np.float32(scale)).astype(np.float64)
    return np.clip(steps + zero_point, np.iinfo(to).min, np.iinfo(to).max).astype(to)
