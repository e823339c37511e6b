"""The products of matrices that layers of models are made of, and their gradients."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from valfw import numbers, offsets, operator
from valfw.names import FLOATS

_FACTOR = numbers(span=0.38)


def _linear_backward(grad_out: Any, x: Any, weight: Any, bias: Any) -> tuple[Any, Any, Any]:
    rows = math.prod(x.shape[:-1])
    grad_rows = grad_out.reshape(rows, weight.shape[0])
    grad_weight = grad_rows.T @ x.reshape(rows, weight.shape[1])
    return grad_out @ weight, grad_weight, None if bias is None else np.sum(grad_rows, axis=0)


@operator(
    "linear",
    shapes={"x": "... K", "weight": "N K", "bias": "N", "out": "... N"},
    dtypes={"x": FLOATS, "weight": "x", "bias": "x", "out": "x"},
    values={"x": _FACTOR, "weight": _FACTOR, "bias": _FACTOR},
    biases={"bias": ["x", "weight"]},
    backward=_linear_backward,
)
def linear(x: Any, weight: Any, bias: Any = None) -> Any:
    """x @ weight.T + bias."""
    return x @ weight.T if bias is None else x @ weight.T + bias


@operator(
    "grouped_matmul",
    shapes={"a": "M K", "b": "G K N", "offsets": "G+1", "out": "M N"},
    sizes={"G": 4},
    dtypes={"a": FLOATS, "b": "a", "out": "a"},
    values={"a": _FACTOR, "b": numbers(span=0.38, along=(1,)), "offsets": offsets(total="M")},
    rules={"groups": "G > 0"},
)
def grouped_matmul(a: Any, b: Any, offsets: Any) -> Any:
    """The rows of a from offsets[g] up to offsets[g+1], times b[g]. A group may be empty."""
    return np.concatenate([a[start:end] @ b[g] for g, (start, end) in enumerate(pairwise(offsets))])
