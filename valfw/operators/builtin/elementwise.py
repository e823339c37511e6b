"""Maths functions of one tensor."""

import math
from typing import Any

import numpy as np

from valfw import maybe_rounded, numbers, operator
from valfw.names import FLOATS, NUMBERS
from valfw.operators.builtin.backward import only_gradients, unspecified_at
from valfw.operators.builtin.rules import Define
from valfw.operators.values import Values

SIGNED = (*FLOATS, "i8", "i16", "i32", "i64")

_erf = np.frompyfunc(math.erf, 1, 1)


def unary(
    name: str,
    x: Values,
    dtypes: tuple[str, ...] = FLOATS,
    choices: dict[str, list[Any]] | None = None,
    within: tuple[float, float] | None = None,
    **options: Any,
) -> Define:
    """An operator that maps each element of x.

    `choices` are values to try for its attributes, and no result lies outside `within`.
    """
    values: dict[str, Any] = {"x": x, **(choices or {})}
    if within:
        values["out"] = within
    return operator(
        name,
        shapes={"x": "...", "out": "..."},
        dtypes={"x": dtypes, "out": "x"},
        values=values,
        elementwise=True,
        **options,
    )


def function(name: str, usual: tuple[float, float], ulp: float, **options: Any) -> Define:
    """`ulp` is no more than the derived bound allows in f32 and f64, and is quicker to test."""
    ulps = {"f16": 2, "bf16": 2, "f32": ulp, "f64": ulp}
    return unary(name, numbers(usual=usual, span=1), ulp=ulps, signed_zero=True, **options)


def _exp_backward(grad: Any, x: Any) -> Any:
    # Kernels read the forward pass's result, as it was stored.
    return grad * maybe_rounded(exp(x))


@function("exp", usual=(-10, 10), ulp=6, backward=_exp_backward)
def exp(x: Any) -> Any:
    """e to the power x."""
    return np.exp(x)


def _log_backward(grad: Any, x: Any) -> Any:
    return grad / x


@function("log", usual=(0, 4), ulp=6, backward=_log_backward)
def log(x: Any) -> Any:
    """The natural logarithm, with C99's special cases."""
    return np.log(x)


def _sqrt_backward(grad: Any, x: Any) -> Any:
    return grad / (2 * maybe_rounded(sqrt(x)))


@function("sqrt", usual=(0, 4), ulp=0, backward=_sqrt_backward)
def sqrt(x: Any) -> Any:
    """The square root, with C99's special cases."""
    return np.sqrt(x)


def _rsqrt_backward(grad: Any, x: Any) -> Any:
    y = maybe_rounded(rsqrt(x))
    return -0.5 * grad * (y * y * y)


@function("rsqrt", usual=(0, 4), ulp=3, backward=_rsqrt_backward)
def rsqrt(x: Any) -> Any:
    """1 / sqrt(x). A zero gives the infinity of its sign."""
    return 1 / np.sqrt(x)


def _sin_backward(grad: Any, x: Any) -> Any:
    return grad * np.cos(x)


@function("sin", usual=(-10, 10), within=(-1, 1), ulp=7, backward=_sin_backward)
def sin(x: Any) -> Any:
    """The sine, for angles of any size."""
    return np.sin(x)


def _cos_backward(grad: Any, x: Any) -> Any:
    return grad * -np.sin(x)


@function("cos", usual=(-10, 10), within=(-1, 1), ulp=7, backward=_cos_backward)
def cos(x: Any) -> Any:
    """The cosine, for angles of any size."""
    return np.cos(x)


def _erf_backward(grad: Any, x: Any) -> Any:
    return grad * (2 / math.sqrt(math.pi) * np.exp(-(x * x)))


@function("erf", usual=(-4, 4), within=(-1, 1), ulp=32, backward=_erf_backward)
def erf(x: Any) -> Any:
    """The error function."""
    # With one more axis, since a function of Python objects turns rank 0 into a Python float.
    return _erf(x[..., None]).astype(np.float64)[..., 0]


def _abs_backward(grad: Any, x: Any) -> Any:
    return unspecified_at(grad * np.sign(x), x, 0)


@unary(
    "abs",
    numbers(span=1),
    NUMBERS,
    exact=True,
    signed_zero=True,
    wraps=True,
    unspecified=only_gradients,
    backward=_abs_backward,
)
def absolute(x: Any) -> Any:
    """|x|. The lowest signed integer wraps to itself."""
    return np.abs(x)


def _neg_backward(grad: Any, x: Any) -> Any:
    return -grad


@unary(
    "neg", numbers(span=1), SIGNED, exact=True, signed_zero=True, wraps=True, backward=_neg_backward
)
def neg(x: Any) -> Any:
    """-x, which turns 0 into -0. The lowest integer wraps to itself."""
    return -x


_AROUND_HALVES = numbers(usual=(-10, 10), span=1, rounds_to=1)


@unary("floor", _AROUND_HALVES, exact=True, signed_zero=True)
def floor(x: Any) -> Any:
    """The largest whole number that is not above x."""
    return np.floor(x)


@unary("round", _AROUND_HALVES, exact=True, signed_zero=True)
def round_to_even(x: Any) -> Any:
    """The nearest whole number, with ties to even: C's `rint`, not its `round`."""
    return np.rint(x)
