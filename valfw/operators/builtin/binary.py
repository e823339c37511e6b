"""Arithmetic, comparison and choice between tensors, element by element."""

from typing import Any, Literal

import numpy as np

from valfw import maybe_rounded, numbers, operator
from valfw.names import FLOATS, NUMBERS
from valfw.operators.builtin.backward import only_gradients, summed_to, unspecified_at
from valfw.operators.builtin.rules import Define


def _base_is_minus_zero(x: Any, y: Any, *, scale: float, shift: float) -> Any:
    return (x * scale == 0) & np.signbit(x * scale) & (shift == 0)


def _lone_as_scalar(y: Any) -> Any:
    return y.reshape(()) if y.size == 1 else y


def _pow_backward(grad: Any, x: Any, y: Any, *, scale: float, shift: float) -> Any:
    base, exponent = scale * x + shift, _lone_as_scalar(y)
    by_base = exponent * np.float_power(base, exponent - 1)
    by_exponent = maybe_rounded(np.float_power(base, exponent)) * np.log(base)
    grad_x = unspecified_at(grad * by_base * scale, base, 0)
    grad_y = unspecified_at(grad * by_exponent, base, 0)
    return grad_x, summed_to(grad_y, exponent.shape).reshape(y.shape)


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
    backward=_pow_backward,
)
def pow(x: Any, y: Any, *, scale: float = 1.0, shift: float = 0.0) -> Any:
    """(scale*x + shift) to the power y, with C99's special cases. A base of -0 is unspecified."""
    # Not np.power, which takes a lone exponent of 0.5 for a square root and gets -inf wrong.
    return np.float_power(scale * x + shift, _lone_as_scalar(y))


def _binary(name: str, dtypes: tuple[str, ...], out: Any = "a", **options: Any) -> Define:
    return operator(
        name,
        shapes={"a": "#...", "b": "#...", "out": "..."},
        dtypes={"a": dtypes, "b": "a", "out": out},
        values={"a": numbers(span=1), "b": numbers(span=1)},
        rules={"broadcast": "broadcastable(a.shape, b.shape)"},
        elementwise=True,
        **options,
    )


def _add_backward(grad: Any, a: Any, b: Any) -> Any:
    return summed_to(grad, a.shape), summed_to(grad, b.shape)


@_binary("add", NUMBERS, signed_zero=True, wraps=True, backward=_add_backward)
def add(a: Any, b: Any) -> Any:
    """a + b, with NumPy's broadcasting. Integers wrap."""
    return a + b


def _sub_backward(grad: Any, a: Any, b: Any) -> Any:
    return summed_to(grad, a.shape), summed_to(-grad, b.shape)


@_binary("sub", NUMBERS, signed_zero=True, wraps=True, backward=_sub_backward)
def sub(a: Any, b: Any) -> Any:
    """a - b, with NumPy's broadcasting. Integers wrap."""
    return a - b


def _mul_backward(grad: Any, a: Any, b: Any) -> Any:
    return summed_to(grad * b, a.shape), summed_to(grad * a, b.shape)


@_binary("mul", NUMBERS, signed_zero=True, wraps=True, backward=_mul_backward)
def mul(a: Any, b: Any) -> Any:
    """a * b, with NumPy's broadcasting. Integers wrap."""
    return a * b


def _div_backward(grad: Any, a: Any, b: Any) -> Any:
    return summed_to(grad / b, a.shape), summed_to(-grad * (a / b / b), b.shape)


@_binary("div", FLOATS, signed_zero=True, backward=_div_backward)
def div(a: Any, b: Any) -> Any:
    """a / b, with NumPy's broadcasting and IEEE 754's special cases."""
    return a / b


def _to_the_chosen(grad: Any, a_is_chosen: Any, a: Any, b: Any) -> Any:
    """A tie or a NaN is unspecified: some libraries choose a, and others give each a half."""
    differ = (a < b) | (a > b)
    to_a = np.where(differ, np.where(a_is_chosen, grad, 0), np.nan)
    to_b = np.where(differ, np.where(a_is_chosen, 0, grad), np.nan)
    return summed_to(to_a, a.shape), summed_to(to_b, b.shape)


def _minimum_backward(grad: Any, a: Any, b: Any) -> Any:
    return _to_the_chosen(grad, a < b, a, b)


@_binary("minimum", NUMBERS, exact=True, unspecified=only_gradients, backward=_minimum_backward)
def minimum(a: Any, b: Any) -> Any:
    """The smaller of a and b, with NumPy's broadcasting. NaN wins, and either zero will do."""
    return np.minimum(a, b)


def _maximum_backward(grad: Any, a: Any, b: Any) -> Any:
    return _to_the_chosen(grad, a > b, a, b)


@_binary("maximum", NUMBERS, exact=True, unspecified=only_gradients, backward=_maximum_backward)
def maximum(a: Any, b: Any) -> Any:
    """The larger of a and b, with NumPy's broadcasting. NaN wins, and either zero will do."""
    return np.maximum(a, b)


_RELATIONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


@_binary("compare", NUMBERS, out=["bool"], exact=True)
def compare(a: Any, b: Any, *, relation: Literal["lt", "le", "gt", "ge", "eq", "ne"]) -> Any:
    """Whether a stands in that relation to b, as bool, with NumPy's broadcasting.

    The two zeros are equal. With a NaN, only `ne` holds.
    """
    return _RELATIONS[relation](a, b)


def _where_backward(grad: Any, condition: Any, a: Any, b: Any) -> Any:
    to_a, to_b = np.where(condition, grad, 0), np.where(condition, 0, grad)
    return summed_to(to_a, a.shape), summed_to(to_b, b.shape)


@operator(
    "where",
    shapes={"condition": "#...", "a": "#...", "b": "#...", "out": "..."},
    dtypes={"condition": ["bool"], "a": NUMBERS, "b": "a", "out": "a"},
    values={"a": numbers(span=1), "b": numbers(span=1)},
    rules={
        "broadcast": [
            "broadcastable(a.shape, b.shape)",
            "broadcastable(condition.shape, a.shape)",
            "broadcastable(condition.shape, b.shape)",
        ]
    },
    exact=True,
    elementwise=True,
    signed_zero=True,
    backward=_where_backward,
)
def where(condition: Any, a: Any, b: Any) -> Any:
    """a where the bool `condition` holds, and b elsewhere, with NumPy's broadcasting."""
    return np.where(condition, a, b)
