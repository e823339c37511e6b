"""Convolution and pooling. References work in NCHW, whatever the layout."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from valfw.names import FLOATS
from valfw.operators.contract import Described, Rule
from valfw.operators.define import contract
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import is_float
from valfw.tensors.info import TensorInfo

Pair = tuple[int, int]

_RANK = Rule("rank", "x is (N,C,H,W)", lambda d: d.x.ndim == 4)
_STRIDE = Rule("stride", "stride is 1 or more", lambda d: min(d.stride) >= 1)
_PADDING = Rule("padding", "padding is not negative", lambda d: min(d.padding) >= 0)


def _places(d: Described, window: Pair, dilation: Pair = (1, 1)) -> list[int]:
    """How many times the window fits along H and along W."""
    sides = zip(d.x.shape[2:], window, d.stride, d.padding, dilation, strict=True)
    return [(n + 2 * pad - gap * (k - 1) - 1) // step + 1 for n, k, step, pad, gap in sides]


def _windows(
    x: Any, window: Pair, stride: Pair, padding: Pair, border: Any, dilation: Pair = (1, 1)
) -> Any:
    """(N, C, OH, OW, KH, KW)."""
    padded = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)], constant_values=border)
    reach = tuple(gap * (k - 1) + 1 for k, gap in zip(window, dilation, strict=True))
    every: Any = sliding_window_view(padded, reach, axis=(2, 3))
    return every[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


@contract(
    _RANK,
    _STRIDE,
    _PADDING,
    Rule("dilation", "dilation is 1 or more", lambda d: min(d.dilation) >= 1),
    Rule(
        "weight_shape",
        "weight is (O, C/groups, KH, KW), with KH and KW 1 or more",
        lambda d: (
            d.weight.ndim == 4
            and d.weight.shape[1] * d.groups == d.x.shape[1]
            and min(d.weight.shape[2:]) >= 1
        ),
    ),
    Rule("groups", "groups divides O", lambda d: d.groups > 0 == d.weight.shape[0] % d.groups),
    Rule("bias_shape", "bias is (O,)", lambda d: d.bias.shape == d.weight.shape[:1]),
    Rule(
        "fits",
        "the dilated window fits in the padded image",
        lambda d: min(_places(d, d.weight.shape[2:], d.dilation)) >= 1,
    ),
    output=lambda d: TensorInfo(
        (d.x.shape[0], d.weight.shape[0], *_places(d, d.weight.shape[2:], d.dilation)), d.x.dtype
    ),
    layouts=True,
    derived=("bias",),
    derive=lambda _, d: d.weight.shape[:1],
    domain=lambda *_: Domain(span=0.38, axes=(1, 2, 3)),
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


def _pool_undefined(x: Any, *, window: Pair, stride: Pair, padding: Pair) -> Any:
    padded = _windows(np.zeros(x.shape, bool), window, stride, padding, True).any(axis=(4, 5))
    return padded & (_max_pool(x, window, stride, padding) == -np.inf)


@contract(
    _RANK,
    _STRIDE,
    _PADDING,
    Rule("window", "window is 1 or more", lambda d: min(d.window) >= 1),
    Rule(
        "half_window",
        "padding is at most half the window",
        lambda d: all(2 * p <= k for p, k in zip(d.padding, d.window, strict=True)),
    ),
    Rule(
        "fits",
        "the image is not empty, and the window fits in it when padded",
        lambda d: min(*d.x.shape[2:], *_places(d, d.window)) >= 1,
    ),
    output=lambda d: TensorInfo((*d.x.shape[:2], *_places(d, d.window)), d.x.dtype),
    dtypes=(*FLOATS, "i8", "u8"),
    layouts=True,
    exact=True,
    undefined=_pool_undefined,
    domain=lambda *_: Domain(span=1, axes=(2, 3)),
)
def max_pool2d(x: Any, *, window: Pair, stride: Pair, padding: Pair = (0, 0)) -> Any:
    """The maximum of each window, in floor mode. Padding never wins, and NaN does.

    A window of nothing but -inf and padding is left open.
    """
    return _max_pool(x, window, stride, padding)
