"""Convolution and pooling. References work in NCHW, whatever the layout."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from valfw import TensorInfo, numbers, operator
from valfw.model.patterns import Shape
from valfw.names import FLOATS
from valfw.tensors.dtypes import is_float

Pair = tuple[int, int]

_WINDOWED = {"rank": "x.ndim == 4", "stride": "min(stride) >= 1", "padding": "min(padding) >= 0"}


def _places(
    x: TensorInfo, window: Shape, stride: Pair, padding: Pair, dilation: Pair = (1, 1)
) -> list[int]:
    """How many times the window fits along H and along W."""
    sides = zip(x.shape[2:], window, stride, padding, dilation, strict=True)
    return [(n + 2 * pad - gap * (k - 1) - 1) // step + 1 for n, k, step, pad, gap in sides]


def _windows(
    x: Any, window: Pair, stride: Pair, padding: Pair, border: Any, dilation: Pair = (1, 1)
) -> Any:
    """(N, C, OH, OW, KH, KW)."""
    padded = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)], constant_values=border)
    reach = tuple(gap * (k - 1) + 1 for k, gap in zip(window, dilation, strict=True))
    every: Any = sliding_window_view(padded, reach, axis=(2, 3))
    return every[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


def _convolved(
    x: TensorInfo, weight: TensorInfo, bias: TensorInfo, *, groups: int, **window: Pair
) -> TensorInfo:
    places = _places(x, weight.shape[2:], **window)
    return TensorInfo((x.shape[0], weight.shape[0], *places), x.dtype)


@operator(
    "conv2d",
    shapes={"x": "N C H W", "weight": "O C//groups KH KW", "bias": "O"},
    sizes={"KH": 3, "KW": 2},
    dtypes={"x": FLOATS, "weight": "x", "bias": "x"},
    values={
        **dict.fromkeys(["x", "weight", "bias"], numbers(span=0.38, along=(1, 2, 3))),
        "stride": [(2, 1)],
        "padding": [(1, 2)],
        "dilation": [(1, 2)],
        "groups": [2],
    },
    layouts=["x", "out"],
    rules={
        **_WINDOWED,
        "dilation": "min(dilation) >= 1",
        "weight_shape": ["weight.ndim == 4", "weight.shape[1] * groups == C", "min(KH, KW) >= 1"],
        "groups": "groups > 0 and O % groups == 0",
        "bias_shape": "bias.shape == [O]",
        "fits": [
            "dilation[0] * (KH - 1) < H + 2 * padding[0]",
            "dilation[1] * (KW - 1) < W + 2 * padding[1]",
        ],
    },
    infer=_convolved,
)
def conv2d(
    x: Any,
    weight: Any,
    bias: Any,
    *,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    groups: int = 1,
) -> Any:
    """Cross-correlation with zero padding on both sides.

    weight is (O, C/groups, KH, KW) in both layouts.
    """
    o, c, kh, kw = weight.shape
    windows = _windows(x, (kh, kw), stride, padding, 0, dilation)
    n, _, oh, ow, _, _ = windows.shape
    patches = windows.transpose(0, 1, 4, 5, 2, 3).reshape(n, groups, c * kh * kw, oh * ow)
    filters = weight.reshape(groups, o // groups, c * kh * kw)
    return (filters @ patches).reshape(n, o, oh, ow) + bias[:, None, None]


def _max_pool(x: Any, window: Pair, stride: Pair, padding: Pair) -> Any:
    lowest = -np.inf if is_float(x.dtype) else np.iinfo(x.dtype).min
    return _windows(x, window, stride, padding, lowest).max(axis=(4, 5))


def _pool_unspecified(x: Any, *, window: Pair, stride: Pair, padding: Pair) -> Any:
    padded = _windows(np.zeros(x.shape, bool), window, stride, padding, True).any(axis=(4, 5))
    return padded & (_max_pool(x, window, stride, padding) == -np.inf)


def _pooled(x: TensorInfo, *, window: Pair, stride: Pair, padding: Pair) -> TensorInfo:
    return TensorInfo((*x.shape[:2], *_places(x, window, stride, padding)), x.dtype)


@operator(
    "max_pool2d",
    shapes={"x": "N C H W"},
    dtypes=[*FLOATS, "i8", "u8"],
    values={
        "x": numbers(span=1, along=(2, 3)),
        "window": [(2, 2), (3, 2), (1, 1)],
        "stride": [(2, 2), (1, 3)],
        "padding": [(1, 1)],
    },
    layouts=["x", "out"],
    rules={
        **_WINDOWED,
        "window": "min(window) >= 1",
        "half_window": "2 * padding[0] <= window[0] and 2 * padding[1] <= window[1]",
        "fits": [
            "min(H, W) >= 1",
            "window[0] <= H + 2 * padding[0]",
            "window[1] <= W + 2 * padding[1]",
        ],
    },
    infer=_pooled,
    unspecified=_pool_unspecified,
    exact=True,
)
def max_pool2d(x: Any, *, window: Pair, stride: Pair, padding: Pair = (0, 0)) -> Any:
    """The maximum of each window, in floor mode. Padding never wins, and NaN does.

    A window of nothing but -inf and padding is unspecified.
    """
    return _max_pool(x, window, stride, padding)
