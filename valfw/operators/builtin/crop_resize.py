"""Arm Compute Library's crop_resize, which is not TensorFlow's."""

from typing import Any

import numpy as np

from valfw import TensorInfo, indices, numbers, operator
from valfw.tensors.dtypes import Array

_F32 = np.float32


def _sample(start: Array, end: Array, side: int, count: int) -> tuple[Array, Array]:
    """Along one axis: the two pixels of each blend (-1: none), and the second's weight."""
    first, last = (
        np.floor(corner.astype(_F32) * _F32(side - 1) + _F32(0.5)).astype(np.float64)[:, None]
        for corner in (start, end)
    )
    length = np.abs(last - first) + 1
    position = np.arange(count, dtype=_F32) * (length.astype(_F32) / _F32(count))
    cell = np.floor(position).astype(np.float64)
    step = np.stack([cell, cell + 1])
    pixel = np.where(last < first, first - step, first + step)
    inside = (step < length) & (pixel >= 0) & (pixel < side)
    return np.where(inside, pixel, -1).astype(np.int64), position - cell


def _corners(
    x: Any,
    boxes: Array,
    box_index: Array,
    crop_size: tuple[int, int],
    extrapolation: float,
    count: int = 2,
) -> tuple[Any, Array, Array]:
    """The `count` by `count` cells around each sample, as the first two axes, and the weights of
    the lower and the right ones."""
    if not np.isfinite(boxes).all() or ((box_index < 0) | (box_index >= x.shape[0])).any():
        raise ValueError("boxes must be finite, and box_index in [0, N)")
    rows, down = _sample(boxes[:, 0], boxes[:, 2], x.shape[1], crop_size[0])
    columns, across = _sample(boxes[:, 1], boxes[:, 3], x.shape[2], crop_size[1])
    row, column = rows[:count, None, :, :, None], columns[None, :count, :, None, :]
    pixels = x[box_index[:, None, None], row, column].astype(np.float64)
    cells = np.where(((row >= 0) & (column >= 0))[..., None], pixels, extrapolation)
    return cells, down[:, :, None, None], across[:, None, :, None]


def _blend(a: Any, b: Any, weight: Array) -> Any:
    # Three terms, so that the bound covers both a + (b - a)*t and a*(1 - t) + b*t.
    return a - weight * a + weight * b


def _unspecified(
    x: Array,
    boxes: Array,
    box_index: Array,
    *,
    crop_size: tuple[int, int],
    method: str,
    extrapolation: float,
) -> Array:
    if method == "nearest" or np.isfinite(x).all():
        return np.array(False)
    ((a, b), (c, d)), down, across = _corners(x, boxes, box_index, crop_size, extrapolation)
    # The two ways to blend disagree on infinities, and on a NaN that has no weight.
    infinite = np.isinf(a) | np.isinf(b) | np.isinf(c) | np.isinf(d)
    weighed = np.isnan(a) | np.isnan(b) & (across > 0) | np.isnan(c) & (down > 0)
    weighed |= np.isnan(d) & (across > 0) & (down > 0)
    unspecified: Array = (infinite | np.isnan(b) | np.isnan(c) | np.isnan(d)) & ~weighed
    return unspecified


def _cropped(
    x: TensorInfo, boxes: TensorInfo, box_index: TensorInfo, *, crop_size: tuple[int, int], **_: Any
) -> TensorInfo:
    return TensorInfo((boxes.shape[0], *crop_size, x.shape[3]), "f32")


@operator(
    "crop_resize",
    shapes={"x": "N H W C", "boxes": "B 4", "box_index": "B"},
    sizes={"B": 3},
    dtypes={
        "x": ["u8", "u16", "i16", "u32", "i32", "f16", "f32"],
        "boxes": "f32",
        "box_index": "i32",
    },
    values={
        "x": numbers(span=0.9, along=(1, 2)),
        "boxes": numbers(usual=(0, 1), span=0.03, finite=True, steers=True),
        "box_index": indices(below="N"),
        "crop_size": [(2, 3), (1, 9)],
        "method": ["nearest"],
        "extrapolation": [-7.3],
    },
    rules={
        "rank": "x.ndim == 4",
        "empty": "x.size > 0",
        "boxes": 'boxes.shape[1:] == [4] and boxes.dtype == "f32"',
        "box_index": 'box_index.shape == boxes.shape[:1] and box_index.dtype == "i32"',
        "crop_size": "min(crop_size) >= 1",
        "method": 'method in ["nearest", "bilinear"]',
        "extrapolation": "abs(extrapolation) < inf",
    },
    infer=_cropped,
    unspecified=_unspecified,
)
def crop_resize(
    x: Any,
    boxes: Array,
    box_index: Array,
    *,
    crop_size: tuple[int, int],
    method: str = "bilinear",
    extrapolation: float = 0.0,
) -> Any:
    """Crop each box (y0, x0, y1, x1) from its NHWC image, and resize it to crop_size, as f32.

    This is Arm Compute Library's operator, not TensorFlow's, though `crop_size` is (height, width).
    In a box, 0 and 1 are the first and the last pixel. Coordinates are computed in float32:

    1. Snap each corner, without clamping: Y = floor(y*(H-1) + 0.5), and X alike.
    2. Crop h = |Y1-Y0| + 1 rows, mirrored where Y1 < Y0, and columns alike. A cell outside the
       image is `extrapolation`.
    3. Output row i samples v = i * (h/height), the ratio rounded first, and columns alike.
       `nearest` takes the floor. `bilinear` blends the floor and the next cell, and a cell beyond
       the crop is `extrapolation`.

    A blend that touches an infinity is unspecified, since `a + (b - a)*t` and `a*(1 - t) + b*t`
    disagree there. In a row, `fill` and `vary` leave `boxes` and `box_index` alone.
    """
    if method == "nearest":
        return _corners(x, boxes, box_index, crop_size, extrapolation, count=1)[0][0, 0]
    cells, down, across = _corners(x, boxes, box_index, crop_size, extrapolation)
    rows = _blend(cells[:, 0], cells[:, 1], across)
    return _blend(rows[0], rows[1], down)
