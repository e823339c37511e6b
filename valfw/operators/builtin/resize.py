"""Resizing of images. The reference works in NCHW, whatever the layout."""

import math
from typing import Any, Literal

import numpy as np

from valfw import TensorInfo, numbers, operator
from valfw.names import FLOATS

Pair = tuple[int, int]
Coordinates = Literal["half_pixel", "align_corners", "asymmetric"]
Rounding = Literal["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def _positions(pixel: Any, old: int, coordinates: Coordinates) -> Any:
    """Where each pixel of the result lies along an axis of the image."""
    new = len(pixel)
    if coordinates == "half_pixel":
        return (pixel + 0.5) * old / new - 0.5
    if coordinates == "align_corners":
        return pixel * (old - 1) / max(new - 1, 1)
    return pixel * old / new


def _linear(x: Any, new: int, coordinates: Coordinates) -> Any:
    """Along the last axis. It has three taps, since rounding can move a position past a pixel."""
    old = x.shape[-1]
    nearest = np.rint(_positions(np.arange(new), old, coordinates)).astype(int)
    taps = np.clip(nearest, 0, old - 1)[:, None] + [-1, 0, 1]
    position = np.clip(
        _positions(np.arange(new, dtype=float, like=x), old, coordinates), 0, old - 1
    )
    weights = np.maximum(1 - np.abs(position[:, None] - taps), 0)
    return np.einsum("...pt,pt->...p", x[..., np.clip(taps, 0, old - 1)], weights)


def _scales_exactly(old: int, new: int, coordinates: Coordinates) -> bool:
    """Only a power of two rounds nothing, both as a factor and as a divisor."""
    if coordinates == "align_corners":
        old, new = old - 1, new - 1
    return min(old, new) == 0 or math.log2(old / new).is_integer()


def _nearest(x: Any, new: int, coordinates: Coordinates, rounding: Rounding) -> Any:
    """Along the last axis. Which side of the closest threshold a position lies on decides."""
    old = x.shape[-1]
    shift = {"round_prefer_floor": 0.5, "round_prefer_ceil": 0.5, "floor": 1, "ceil": 0}[rounding]
    position = _positions(np.arange(new), old, coordinates)
    lower = np.rint(position - shift).astype(int)
    if not _scales_exactly(old, new, coordinates):
        position = _positions(np.arange(new, dtype=float, like=x), old, coordinates)
    ties_go_up = rounding in ("round_prefer_ceil", "floor")
    up = position >= lower + shift if ties_go_up else position > lower + shift
    return np.where(up, x[..., np.clip(lower + 1, 0, old - 1)], x[..., np.clip(lower, 0, old - 1)])


def _unspecified(x: Any, *, mode: str, **attributes: Any) -> Any:
    """a + t * (b - a) makes NaN of an infinity, and (1 - t) * a + t * b does not."""
    if mode == "nearest":
        return False
    return np.isnan(resize(np.where(np.isinf(x), np.nan, 0), mode="linear", **attributes))


def _resized(x: TensorInfo, *, size: Pair, **_: Any) -> TensorInfo:
    return TensorInfo((*x.shape[:2], *size), x.dtype)


@operator(
    "resize",
    shapes={"x": "N C H W"},
    dtypes=FLOATS,
    values={"x": numbers(span=0.9, along=(2, 3)), "size": [(9, 5), (1, 1)]},
    layouts=["x", "out"],
    rules={"rank": "x.ndim == 4", "empty": "min(H, W) >= 1", "size": "min(size) >= 1"},
    infer=_resized,
    unspecified=_unspecified,
)
def resize(
    x: Any,
    *,
    size: Pair,
    mode: Literal["linear", "nearest"] = "linear",
    coordinates: Coordinates = "half_pixel",
    rounding: Rounding = "round_prefer_floor",
) -> Any:
    """Each image at another `size`, as ONNX's Resize without antialiasing. Edge pixels repeat.

    Pixel i of n lies at (i + 0.5) * m/n - 0.5 among m for half_pixel, at i * (m-1)/(n-1) for
    align_corners, and at i * m/n for asymmetric. `rounding` says which pixel is the nearest;
    torch's nearest is asymmetric with floor. Where m/n is no power of two, so that rounding could
    tip the choice, either pixel passes. Linear results beside an infinity are unspecified.
    """
    for new in reversed(size):
        if mode == "linear":
            x = _linear(x, new, coordinates).mT
        else:
            x = _nearest(x, new, coordinates, rounding).mT
    return x
