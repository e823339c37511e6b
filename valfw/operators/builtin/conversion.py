"""Conversions between dtypes."""

import math
from typing import Any

import numpy as np

from valfw.names import FLOATS
from valfw.operators.contract import Described, Rule
from valfw.operators.define import contract
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import DType, name_of
from valfw.tensors.info import TensorInfo


@contract(
    Rule("to", "to is a float dtype", lambda d: name_of(d.to) in FLOATS),
    output=lambda d: TensorInfo(d.x.shape, d.to),
    exact=True,
    elementwise=True,
    signed_zero=True,
    domain=lambda _, d: Domain(span=1, rounds_to=d.to),
)
def cast(x: Any, *, to: DType) -> Any:
    """x as the float dtype `to`: nearest, ties to even, subnormals kept, overflow to infinity."""
    return x  # the comparison rounds it


def _quantize_domain(_: str, d: Described) -> Domain:
    reach = 300 * abs(d.scale)  # past both ends of an 8-bit range, whatever the zero point
    return Domain(-reach, reach, span=1, rounds_to=d.scale)


@contract(
    Rule("to", "to is i8 or u8", lambda d: name_of(d.to) in ("i8", "u8")),
    Rule("scale", "scale is finite and not 0", lambda d: math.isfinite(d.scale) and d.scale != 0),
    output=lambda d: TensorInfo(d.x.shape, d.to),
    dtypes=("f16", "f32"),
    exact=True,
    elementwise=True,
    undefined=lambda x, **_: np.isnan(x),
    domain=_quantize_domain,
)
def quantize(x: Any, *, scale: float, zero_point: int, to: DType) -> Any:
    """x/scale in float32, rounded with ties to even, plus zero_point, saturated to `to`.

    The division is correctly rounded, with no allowance. NaN is left open.
    """
    steps = np.rint(x.astype(np.float32) / np.float32(scale)).astype(np.float64)
    return np.clip(steps + zero_point, np.iinfo(to).min, np.iinfo(to).max).astype(to)
