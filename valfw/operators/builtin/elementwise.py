"""Maths functions and arithmetic."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from valfw import numbers, operator
from valfw.names import FLOATS, NUMBERS

Define = Callable[[Callable[..., Any]], Any]

_erf = np.frompyfunc(math.erf, 1, 1)


def _function(name: str, usual: tuple[float, float], ulp: float) -> Define:
    """`ulp` is no more than the derived bound allows in f32 and f64, and is quicker to test."""
    return operator(
        name,
        shapes={"x": "...", "out": "..."},
        dtypes={"x": FLOATS, "out": "x"},
        values={"x": numbers(usual=usual, span=1)},
        ulp={"f16": 2, "bf16": 2, "f32": ulp, "f64": ulp},
        elementwise=True,
        signed_zero=True,
    )


@_function("exp", usual=(-10, 10), ulp=6)
def exp(x: Any) -> Any:
    """e to the power x."""
    return np.exp(x)


@_function("log", usual=(0, 4), ulp=6)
def log(x: Any) -> Any:
    """The natural logarithm, with C99's special cases."""
    return np.log(x)


@_function("sqrt", usual=(0, 4), ulp=0)
def sqrt(x: Any) -> Any:
    """The square root, with C99's special cases."""
    return np.sqrt(x)


@_function("tanh", usual=(-5, 5), ulp=10)
def tanh(x: Any) -> Any:
    """The hyperbolic tangent."""
    return np.tanh(x)


@_function("sigmoid", usual=(-10, 10), ulp=4)
def sigmoid(x: Any) -> Any:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + np.exp(-x))


@operator(
    "gelu",
    shapes={"x": "...", "out": "..."},
    dtypes={"x": FLOATS, "out": "x"},
    # Short of the largest values, since a kernel may halve last.
    values={"x": numbers(usual=(-6, 6), span=0.98)},
    ulp={"f32": 16, "f64": 16},  # 1 + erf may be one call of erfc
    unspecified=lambda x: x == -np.inf,
    elementwise=True,
    signed_zero=True,
)
def gelu(x: Any) -> Any:
    """x/2 * (1 + erf(x / sqrt(2))). -inf is unspecified."""
    erf = _erf(x[..., None] / math.sqrt(2)).astype(np.float64)[..., 0]
    return x / 2 * (1 + erf)


def _base_is_minus_zero(x: Any, y: Any, *, scale: float, shift: float) -> Any:
    return (x * scale == 0) & np.signbit(x * scale) & (shift == 0)


@operator(
    "pow",
    shapes={"x": "...", "y": "#...", "out": "..."},
    dtypes={"x": FLOATS, "y": "x", "out": "x"},
    values={
        "x": numbers(usual=(0, 4), span=1),
        "y": numbers(usual=(-3, 3), span=1),
        "scale": [0.5],
        "shift": [2.0],
    },
    rules={"y_shape": "y.size == 1 or y.shape == x.shape"},
    ulp={"f16": 4, "bf16": 4, "f32": 32, "f64": 32},
    unspecified=_base_is_minus_zero,
    elementwise=True,
    signed_zero=True,
)
def pow(x: Any, y: Any, *, scale: float = 1.0, shift: float = 0.0) -> Any:
    """(scale*x + shift) to the power y, with C99's special cases. A base of -0 is unspecified."""
    # Not np.power, which takes a lone exponent of 0.5 for a square root and gets -inf wrong.
    return np.float_power(scale * x + shift, y.reshape(()) if y.size == 1 else y)


def _arithmetic(name: str) -> Define:
    return operator(
        name,
        shapes={"a": "#...", "b": "#...", "out": "..."},
        dtypes={"a": NUMBERS, "b": "a", "out": "a"},
        values={"a": numbers(span=1), "b": numbers(span=1)},
        rules={"broadcast": "broadcastable(a.shape, b.shape)"},
        elementwise=True,
        signed_zero=True,
        wraps=True,
    )


@_arithmetic("add")
def add(a: Any, b: Any) -> Any:
    """a + b, with NumPy's broadcasting. Integers wrap."""
    return a + b


@_arithmetic("mul")
def mul(a: Any, b: Any) -> Any:
    """a * b, with NumPy's broadcasting. Integers wrap."""
    return a * b
