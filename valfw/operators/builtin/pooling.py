"""Pooling, and the gradient of avg_pool2d. References work in NCHW, whatever the layout."""

import math
from typing import Any

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.names import FLOATS
from valfw.operators.builtin.windows import WINDOWED, Pair, covering, padded, windows
from valfw.tensors.dtypes import is_float

_WINDOW_VALUES = {
    "window": [(2, 2), (3, 2), (1, 1)],
    "stride": [(2, 2), (1, 3)],
    "padding": [(1, 1)],
}
_RULES = {
    **WINDOWED,
    "window": "min(window) >= 1",
    "half_window": "2 * padding[0] <= window[0] and 2 * padding[1] <= window[1]",
    "fits": [
        "min(H, W) >= 1",
        "window[0] <= H + 2 * padding[0]",
        "window[1] <= W + 2 * padding[1]",
    ],
}


def _places(n: int, k: int, step: int, pad: int, ceil_mode: bool) -> int:
    """In ceil mode the last window may overhang the padding, but may not start in it."""
    if not ceil_mode:
        return (n + 2 * pad - k) // step + 1
    return min(math.ceil((n + 2 * pad - k) / step) + 1, math.ceil((n + pad) / step))


def _sides(x: Any, window: Pair, stride: Pair, padding: Pair, ceil_mode: bool) -> list[int]:
    axes = zip(x.shape[2:], window, stride, padding, strict=True)
    return [_places(*axis, ceil_mode) for axis in axes]


def _pools(
    x: Any, border: Any, beyond: Any, *, window: Pair, stride: Pair, padding: Pair, ceil_mode: bool
) -> Any:
    """(N, C, OH, OW, KH, KW). The padding holds `border`, and what overhangs it `beyond`."""
    height, width = _sides(x, window, stride, padding, ceil_mode)
    x = padded(x, padding, padding, border)
    if ceil_mode:
        x = padded(x, (0, 0), (stride[0] - 1, stride[1] - 1), beyond)
    return windows(x, window, stride)[:, :, :height, :width]


def _pooled(
    x: TensorInfo, *, window: Pair, stride: Pair, padding: Pair, ceil_mode: bool, **_: Any
) -> TensorInfo:
    return TensorInfo((*x.shape[:2], *_sides(x, window, stride, padding, ceil_mode)), x.dtype)


def _max_unspecified(x: Any, **geometry: Any) -> Any:
    has_padding = _pools(np.zeros(x.shape, bool), True, True, **geometry).any(axis=(4, 5))
    return has_padding & (max_pool2d(x, **geometry) == -np.inf)


@operator(
    "max_pool2d",
    shapes={"x": "N C H W"},
    dtypes=[*FLOATS, "i8", "u8"],
    values={"x": numbers(span=1, along=(2, 3)), **_WINDOW_VALUES},
    layouts=["x", "out"],
    rules=_RULES,
    infer=_pooled,
    opt_in=["ceil_mode"],
    unspecified=_max_unspecified,
    exact=True,
)
def max_pool2d(
    x: Any, *, window: Pair, stride: Pair, padding: Pair = (0, 0), ceil_mode: bool = False
) -> Any:
    """The maximum of each window. Padding never wins, and NaN does.

    `ceil_mode` adds a last window that overhangs the padding, unless it would start past the image.
    A window of nothing but -inf and padding is unspecified.
    """
    lowest = -np.inf if is_float(x.dtype) else np.iinfo(x.dtype).min
    geometry: Any = {"window": window, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    return _pools(x, lowest, lowest, **geometry).max(axis=(4, 5))


def _counts(x: Any, *, count_include_pad: bool, **geometry: Any) -> Any:
    """What the sum of each window is divided by."""
    ones = np.ones((1, 1, *x.shape[2:]))
    return _pools(ones, count_include_pad, 0, **geometry).sum(axis=(4, 5))


def _avg_backward(grad_out: Any, x: Any, **attributes: Any) -> Any:
    shares = grad_out / _counts(x, **attributes)
    geometry = (attributes[name] for name in ("window", "stride", "padding"))
    return covering(shares, x.shape[2:], *geometry).sum(axis=(4, 5))


@operator(
    "avg_pool2d",
    shapes={"x": "N C H W"},
    dtypes=FLOATS,
    values={"x": numbers(span=0.75, along=(2, 3)), **_WINDOW_VALUES, "window": [(3, 2), (2, 2)]},
    layouts=["x", "out"],
    rules=_RULES,
    infer=_pooled,
    backward=_avg_backward,
)
def avg_pool2d(
    x: Any,
    *,
    window: Pair,
    stride: Pair,
    padding: Pair = (0, 0),
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Any:
    """The mean of each window. Padding is zeros, and counts only with `count_include_pad`.

    `ceil_mode` adds a last window that overhangs the padding, unless it would start past the image.
    What overhangs never counts.
    """
    geometry: Any = {"window": window, "stride": stride, "padding": padding, "ceil_mode": ceil_mode}
    sums = _pools(x, 0, 0, **geometry).sum(axis=(4, 5))
    return sums / _counts(x, count_include_pad=count_include_pad, **geometry)
