"""Stand-ins for the functions that order elements. Where ranges overlap, either may come first."""

from typing import Any

import numpy as np

from valfw.bounds.interval import Interval
from valfw.bounds.numpy.tracked import Tracked, monotone
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, is_float


def _spread(x: Interval, top: float) -> Interval:
    """Open elements as ranges from -inf to `top`, since NaN has a place of its own in an order."""
    if x.exact or not is_float(x.value.dtype) or x.tame:
        return x
    unsure = x.open()
    return Interval(x.value, np.where(unsure, -np.inf, x.low), np.where(unsure, top, x.high))


def ordered(function: Any, x: Tracked, *args: Any, **kwargs: Any) -> Any:
    """`sort`, `nanmax` or `nanmin`."""
    spread = _spread(x.interval, np.nan if function is np.sort else np.inf)
    return monotone(function, Tracked(spread, x.rules), *args, **kwargs)


def partition(x: Tracked, kth: Any, axis: Any = -1) -> Any:
    if x.interval.exact:
        return monotone(np.partition, x, kth, axis)
    return ordered(np.sort, x, axis)  # which is a partition too


def median(x: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    rows: Any = np.sort(x.ravel() if axis is None else np.moveaxis(x, axis, -1))
    n = rows.shape[-1]
    middle = rows[..., n // 2] if n % 2 else (rows[..., n // 2 - 1] + rows[..., n // 2]) / 2
    result = np.where(np.isnan(rows[..., -1]), np.nan, middle)
    return result.reshape(np.sum(np.zeros(x.shape, bool), axis, keepdims=keepdims).shape)


def place_of_extreme(function: Any, x: Tracked, axis: Any = None, **kwargs: Any) -> Tracked:
    """`argmax` or `argmin`: from the first element that could win to the last."""
    value, low, high, *_ = interval = _spread(x.interval, np.inf)
    x.rules.ordered(interval)
    place = np.asarray(function(value, axis, **kwargs))
    if interval.exact:
        return Tracked(Interval(place, place, place), x.rules)
    if function is np.argmax:
        could = high >= np.max(low, axis, keepdims=True)
    else:
        could = low <= np.min(high, axis, keepdims=True)
    could = could | np.isnan(low) | (low == -np.inf) & (high == np.inf)
    first = np.argmax(could, axis, **kwargs)
    count = x.size if axis is None else x.shape[axis]
    last = count - 1 - np.argmax(np.flip(could, axis), axis, **kwargs)
    return Tracked(Interval(place, np.asarray(first), np.asarray(last)), x.rules)


def argsort(x: Any, axis: Any = -1, *args: Any, **kwargs: Any) -> Tracked:
    if axis is None:
        x, axis = x.ravel(), -1
    value, low, high, *_ = interval = _spread(x.interval, np.nan)
    x.rules.ordered(interval)
    order = np.argsort(value, axis, *args, **kwargs)
    if interval.exact:
        return Tracked(Interval(order, order, order), x.rules)

    def in_order(end: Array) -> Array:
        end = np.take_along_axis(end.astype(np.float64), order, axis)
        return np.moveaxis(np.where(np.isnan(end), np.inf, end), axis, 0)

    # An element keeps its place if nothing on either side can reach it.
    low, high = in_order(low), in_order(high)
    crossed = np.maximum.accumulate(high)[:-1] >= np.minimum.accumulate(low[::-1])[::-1][1:]
    unsure = np.zeros(low.shape, bool)
    unsure[1:] |= crossed
    unsure[:-1] |= crossed
    unsure = np.moveaxis(unsure, 0, axis)
    ends = np.where(unsure, 0, order), np.where(unsure, x.shape[axis] - 1, order)
    return Tracked(Interval(order, *ends), x.rules)


def argpartition(x: Tracked, kth: Any, axis: Any = -1) -> Tracked:
    if not x.interval.exact:
        raise Untracked("it calls argpartition on rounded values")
    x.rules.ordered(x.interval)
    return monotone(np.argpartition, x, kth, axis)
