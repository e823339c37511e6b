"""The windows that convolution and pooling slide over images, which are in NCHW."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from valfw.model.patterns import Shape

Pair = tuple[int, int]

WINDOWED = {"rank": "x.ndim == 4", "stride": "min(stride) >= 1", "padding": "min(padding) >= 0"}


def padded(x: Any, before: Shape, after: Shape, border: Any) -> Any:
    return np.pad(x, [(0, 0), (0, 0), *zip(before, after, strict=True)], constant_values=border)


def windows(x: Any, window: Pair, stride: Pair, dilation: Pair = (1, 1)) -> Any:
    """(N, C, OH, OW, KH, KW)."""
    reach = tuple(gap * (k - 1) + 1 for k, gap in zip(window, dilation, strict=True))
    every: Any = sliding_window_view(x, reach, axis=(2, 3))
    return every[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]


def covering(
    x: Any, sides: Shape, window: Shape, stride: Pair, padding: Pair, dilation: Pair = (1, 1)
) -> Any:
    """The transpose of `windows`, where x has a value for each window of an image of these `sides`.

    (N, C, H, W, KH, KW): for each pixel and tap, the value of the window that has that tap on that
    pixel, or 0 if none has.
    """
    places = []
    for i in range(2):
        start = np.arange(sides[i])[:, None] + padding[i] - dilation[i] * np.arange(window[i])
        place, between = np.divmod(start, stride[i])
        exists = (between == 0) & (place >= 0) & (place < x.shape[2 + i])
        places.append(np.where(exists, place, -1))
    rows, columns = places
    return padded(x, (0, 0), (1, 1), 0)[:, :, rows[:, None, :, None], columns[None, :, None, :]]
