"""Maths functions and arithmetic."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from valfw.names import DTYPES
from valfw.operators.contract import Operator, Rule
from valfw.operators.define import broadcast, contract
from valfw.tensors.domain import Domain
from valfw.tensors.info import TensorInfo

_erf = np.frompyfunc(math.erf, 1, 1)


def _function(low: float, high: float, last: str) -> Callable[[Callable[..., Any]], Operator]:
    domain = Domain(low, high, span=1)
    return contract(
        elementwise=True, signed_zero=True, narrow_ulp=2, last=(last,), domain=lambda *_: domain
    )


@_function(-10, 10, last="exp")
def exp(x: Any) -> Any:
    """e to the power x."""
    return np.exp(x)


@_function(0, 4, last="log")
def log(x: Any) -> Any:
    """The natural logarithm, with C99's special cases."""
    return np.log(x)


@_function(0, 4, last="sqrt")
def sqrt(x: Any) -> Any:
    """The square root, with C99's special cases."""
    return np.sqrt(x)


@_function(-5, 5, last="tanh")
def tanh(x: Any) -> Any:
    """The hyperbolic tangent."""
    return np.tanh(x)


@_function(-10, 10, last="divide")
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


@contract(
    elementwise=True,
    signed_zero=True,
    wide_ulp=16,  # 1 + erf may be one call of erfc
    undefined=lambda x: x == -np.inf,
    # Short of the largest values, since a kernel may halve last.
    domain=lambda *_: Domain(-6, 6, span=0.98),
)
def gelu(x: Any) -> Any:
    """x/2 * (1 + erf(x / sqrt(2))). -inf is left open."""
    erf = _erf(x[..., None] / math.sqrt(2)).astype(np.float64)[..., 0]
    return x / 2 * (1 + erf)


@contract(
    Rule(
        "y_shape",
        "y has x's shape or one element",
        lambda d: d.y.size == 1 or d.y.shape == d.x.shape,
    ),
    elementwise=True,
    signed_zero=True,
    narrow_ulp=4,
    last=("power",),
    undefined=lambda x, y, *, scale, shift: (x * scale == 0) & np.signbit(x * scale) & (shift == 0),
    domain=lambda name, _: Domain(0, 4, span=1) if name == "x" else Domain(-3, 3, span=1),
)
def pow(x: Any, y: Any, *, scale: float = 1.0, shift: float = 0.0) -> Any:
    """(scale*x + shift) to the power y, with C99's special cases. A base of -0 is left open."""
    # Not np.power, which takes a lone exponent of 0.5 for a square root and gets -inf wrong.
    return np.float_power(scale * x + shift, y.reshape(()) if y.size == 1 else y)


_arithmetic = contract(
    Rule("broadcast", "a and b broadcast", lambda d: broadcast(d.a.shape, d.b.shape) is not None),
    output=lambda d: TensorInfo(np.broadcast_shapes(d.a.shape, d.b.shape), d.a.dtype),
    dtypes=DTYPES,
    elementwise=True,
    signed_zero=True,
    domain=lambda *_: Domain(span=1),
)


@_arithmetic
def add(a: Any, b: Any) -> Any:
    """a + b, with NumPy's broadcasting. Integers wrap."""
    return a + b


@_arithmetic
def mul(a: Any, b: Any) -> Any:
    """a * b, with NumPy's broadcasting. Integers wrap."""
    return a * b
