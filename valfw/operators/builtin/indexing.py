"""Operators that read or write at places which a tensor of indices gives."""

from typing import Any

import numpy as np

import valfw
from valfw import TensorInfo, numbers, operator
from valfw.names import NUMBERS
from valfw.operators.builtin.rules import AXIS, with_length

_ALONG_AXIS = valfw.indices(below="x.shape[axis]")


def _gathered(x: TensorInfo, indices: TensorInfo, *, axis: int) -> TensorInfo:
    return with_length(x, axis, indices.size)


def _gather_backward(grad: Any, x: Any, indices: Any, *, axis: int) -> Any:
    sums = np.zeros_like(np.moveaxis(x, axis, 0))
    np.add.at(sums, indices, np.moveaxis(grad, axis, 0))
    return np.moveaxis(sums, 0, axis)


@operator(
    "gather",
    shapes={"x": "...", "indices": "K"},
    sizes={"K": 11},
    dtypes={"x": NUMBERS},
    values={"x": numbers(span=1), "indices": _ALONG_AXIS},
    rules={"axis": AXIS},
    infer=_gathered,
    exact=True,
    signed_zero=True,
    backward=_gather_backward,
)
def gather(x: Any, indices: Any, *, axis: int = 0) -> Any:
    """The slices of x along `axis` that a vector of indices names, none of them negative.

    This is ONNX's Gather and torch's `index_select`, not torch's `gather`.
    """
    return np.take(x, indices, axis)


@operator(
    "scatter_add",
    shapes={"x": "...", "indices": "...", "updates": "..."},
    dtypes={"x": NUMBERS, "updates": "x"},
    values={"x": numbers(span=0.75), "indices": _ALONG_AXIS, "updates": numbers(span=0.75)},
    rules={
        "axis": AXIS,
        "updates_shape": "updates.shape == indices.shape",
        "indices_shape": [
            "indices.ndim == x.ndim",
            "all(indices.shape[i] <= x.shape[i] for i in range(x.ndim) if i != axis % x.ndim)",
        ],
    },
    infer=lambda x, indices, updates, axis: TensorInfo(x.shape, x.dtype),
    wraps=True,
)
def scatter_add(x: Any, indices: Any, updates: Any, *, axis: int = 0) -> Any:
    """x, with each update added at its own place but for `axis`, along which its index counts.

    For axis 0, out[indices[i, j], j] += updates[i, j]. Indices may repeat. Integers wrap.
    """
    places: list[Any] = list(np.indices(indices.shape, sparse=True))
    places[axis] = indices
    out = x.copy()
    np.add.at(out, tuple(places), updates)
    return out
