"""Operators that find the largest or the smallest elements, and where they are."""

from typing import Any

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.names import NUMBERS
from valfw.operators.builtin.rules import AXIS, Define, with_length


def _places(x: TensorInfo, *, axis: int) -> TensorInfo:
    return TensorInfo([n for i, n in enumerate(x.shape) if i != axis % x.ndim], "i64")


def _place_of_extreme(name: str) -> Define:
    return operator(
        name,
        shapes={"x": "..."},
        dtypes=NUMBERS,
        values={"x": numbers(span=1)},
        rules={"axis": AXIS, "empty_axis": "x.shape[axis] > 0"},
        infer=_places,
        exact=True,
    )


@_place_of_extreme("argmax")
def argmax(x: Any, *, axis: int = -1) -> Any:
    """The index of the first maximum along `axis`, as i64. NaN is the largest."""
    return np.argmax(x, axis=axis).astype(np.int64)


@_place_of_extreme("argmin")
def argmin(x: Any, *, axis: int = -1) -> Any:
    """The index of the first minimum along `axis`, as i64. NaN is the smallest."""
    return np.argmin(x, axis=axis).astype(np.int64)


def _top(x: TensorInfo, *, k: int, axis: int, **_: Any) -> tuple[TensorInfo, TensorInfo]:
    values = with_length(x, axis, k)
    return values, TensorInfo(values.shape, "i64")


def _require(condition: Any, fault: str) -> None:
    """Unlike `assert`, this survives `python -O`."""
    if not condition:
        raise AssertionError(fault)


def _any_order_of_ties(
    x: Any, values: Any, indices: Any, *, k: int, axis: int, largest: bool, sorted: bool
) -> None:
    _require(((indices >= 0) & (indices < x.shape[axis])).all(), "an index is out of range")
    _require(np.diff(np.sort(indices, axis), axis=axis).all(), "an index is repeated")
    pointed_at = np.take_along_axis(x, indices, axis)
    _require(np.array_equal(pointed_at, values, equal_nan=True), "an index is not its value's")
    right, _ = topk(x, k=k, axis=axis, largest=largest)
    same_values = np.array_equal(np.sort(values, axis), np.sort(right, axis), equal_nan=True)
    _require(same_values, f"the values are not the {k} {'largest' if largest else 'smallest'}")
    if sorted:
        _require(np.array_equal(values, right, equal_nan=True), "the values are out of order")


@operator(
    "topk",
    shapes={"x": "..."},
    outputs=["values", "indices"],
    dtypes={"x": NUMBERS},
    values={"x": numbers(span=1), "k": [3, 1, 8]},
    rules={"axis": AXIS, "k": "1 <= k <= x.shape[axis]"},
    infer=_top,
    check=_any_order_of_ties,
)
def topk(x: Any, *, k: int, axis: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    """The k largest or smallest along `axis`, best first, and their indices as i64.

    NaN is the largest. Ties may come in any order, as may all k unless they are `sorted`.
    """
    rising = np.argsort(x, axis=axis)
    indices = np.take(np.flip(rising, axis) if largest else rising, range(k), axis)
    return np.take_along_axis(x, indices, axis), indices.astype(np.int64)
