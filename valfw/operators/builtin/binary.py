"""Arithmetic, comparison and choice between tensors, element by element."""

from typing import Any, Literal

import numpy as np

from valfw import numbers, operator
from valfw.names import FLOATS, NUMBERS
from valfw.operators.builtin.rules import Define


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


@_binary("add", NUMBERS, signed_zero=True, wraps=True)
def add(a: Any, b: Any) -> Any:
    """a + b, with NumPy's broadcasting. Integers wrap."""
    return a + b


@_binary("sub", NUMBERS, signed_zero=True, wraps=True)
def sub(a: Any, b: Any) -> Any:
    """a - b, with NumPy's broadcasting. Integers wrap."""
    return a - b


@_binary("mul", NUMBERS, signed_zero=True, wraps=True)
def mul(a: Any, b: Any) -> Any:
    """a * b, with NumPy's broadcasting. Integers wrap."""
    return a * b


@_binary("div", FLOATS, signed_zero=True)
def div(a: Any, b: Any) -> Any:
    """a / b, with NumPy's broadcasting and IEEE 754's special cases."""
    return a / b


@_binary("minimum", NUMBERS, exact=True)
def minimum(a: Any, b: Any) -> Any:
    """The smaller of a and b, with NumPy's broadcasting. NaN wins, and either zero will do."""
    return np.minimum(a, b)


@_binary("maximum", NUMBERS, exact=True)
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
)
def where(condition: Any, a: Any, b: Any) -> Any:
    """a where the bool `condition` holds, and b elsewhere, with NumPy's broadcasting."""
    return np.where(condition, a, b)
