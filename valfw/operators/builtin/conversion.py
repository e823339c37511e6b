"""Conversions between dtypes."""

from typing import Any

import numpy as np

from valfw import numbers, operator
from valfw.names import FLOATS, SMALL_FLOATS
from valfw.tensors.dtypes import DType, facts_of, format_of, integer_range, round_to

_CASTABLE = (*FLOATS, *SMALL_FLOATS, "i4", "u4", "bool")


def _cast_unspecified(x: Any, *, to: DType, saturate: bool) -> Any:
    facts = facts_of(to)
    if facts.kind == "integer":
        least, most = integer_range(to)
        return np.isnan(x) if saturate else ~((x > least - 1) & (x < most + 1))
    if not facts.signed:
        is_tie = np.frexp(x)[0] == 0.75
        return is_tie | (x < 2 * format_of(to).subnormal) & (x != format_of(to).subnormal)
    # ONNX has had both NaN and the largest number for these.
    return np.isinf(x) & (saturate and not facts.negative_zero)


@operator(
    "cast",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": _CASTABLE, "out": "to"},
    values={"x": numbers(span=1, rounds_to="to"), "to": _CASTABLE},
    opt_in=["saturate"],
    rules={"to": f"to in {list(_CASTABLE)}"},
    unspecified=_cast_unspecified,
    exact=True,
    elementwise=True,
    signed_zero=True,
)
def cast(x: Any, *, to: DType, saturate: bool = False) -> Any:
    """x as the dtype `to`: nearest, ties to even, subnormals kept. Integers truncate.

    What is too large becomes infinity, or NaN if `to` has none. With `saturate` it becomes the
    largest number, as it always does in f4e2m1. Unspecified are: a value that `to` has nothing
    for, a tie in f8e8m0, and an infinity that saturates to a fnuz kind.
    """
    facts, x = facts_of(to), x.astype(np.float64)
    if facts.kind == "bool":
        return x != 0
    if facts.kind == "integer":
        return np.clip(np.trunc(x), *integer_range(to))
    largest = format_of(to).max
    if saturate or not facts.nan:
        return np.clip(x, -largest, largest)  # the comparison rounds it
    rounded = round_to(x, to).astype(np.float64)
    return np.where(np.isfinite(rounded), x, rounded)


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
