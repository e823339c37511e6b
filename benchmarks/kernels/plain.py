"""Each operator as a careful author writes it: in the working type, not yet rounded to the output.

Nothing here comes from valfw, so that a benchmark cannot agree with a reference by sharing code.
"""

from collections.abc import Callable, Iterator
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pair = tuple[int, int]
BF16 = np.dtype(ml_dtypes.bfloat16)
F32 = np.float32


def wide(x: Array) -> Array:
    """A dense copy, with 16-bit floats widened."""
    return x.astype(F32 if x.dtype in (np.float16, BF16) else x.dtype, order="C")


def summable(x: Array) -> Array:
    return x.astype(np.int32) if x.dtype.kind in "iu" else wide(x)


def lowest(x: Array) -> float:
    return np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf


def nchw(x: Array, layout: str) -> Array:
    return np.moveaxis(x, -1, -3) if layout == "NHWC" else x


def laid_out(x: Array, layout: str) -> Array:
    return np.moveaxis(x, -3, -1) if layout == "NHWC" else x


def tf32(x: Array) -> Array:
    """float32 rounded to 10 bits of mantissa."""
    rounded = ((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(F32)
    return np.where(np.isfinite(x), rounded, x)


def nudge(x: Array, ulps: Any) -> Array:
    """Move the normal numbers of x by so many ULP."""
    moved = x + np.spacing(x) * np.asarray(ulps, x.dtype)
    return np.where(np.isfinite(moved) & (np.abs(x) >= np.finfo(x.dtype).tiny), moved, x)


def exp(x: Array) -> Array:
    return np.exp(wide(x))


def log(x: Array) -> Array:
    return np.log(wide(x))


def sqrt(x: Array) -> Array:
    return np.sqrt(wide(x))


def tanh(x: Array) -> Array:
    return np.tanh(wide(x))


def sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-wide(x)))


def erf(x: Array) -> Array:
    from scipy import special  # slow to import, and only gelu needs it

    return special.erf(x)


def gelu(x: Array) -> Array:
    x = wide(x)
    return x / 2 * (1 + erf(x * 0.5**0.5))


def add(a: Array, b: Array) -> Array:
    return np.add(wide(a), wide(b))


def mul(a: Array, b: Array) -> Array:
    return np.multiply(wide(a), wide(b))


def pow_operands(x: Array, y: Array, scale: float, shift: float) -> tuple[Array, Array]:
    return scale * wide(x) + shift, wide(y).reshape(() if y.size == 1 else y.shape)


def power(base: Array, y: Array) -> Array:
    # NumPy turns a lone exponent of 0.5 into sqrt, which is NaN at -inf.
    return np.where((base == -np.inf) & (y == 0.5), np.inf, np.power(base, y))


def pow(x: Array, y: Array, *, scale: float = 1.0, shift: float = 0.0) -> Array:
    return power(*pow_operands(x, y, scale, shift))


def peak(x: Array, axis: int | None = -1, start: float = -np.inf) -> Array:
    return np.max(x, axis, keepdims=True, initial=start)


def mean(x: Array) -> Array:
    return x.sum(-1, keepdims=True) / x.shape[-1]


def softmax(x: Array, *, axis: int = -1) -> Array:
    x = wide(x)
    e = np.exp(x - peak(x, axis))
    return e / e.sum(axis, keepdims=True)


def centred(x: Array) -> Array:
    x = wide(x)
    return x - mean(x)


def layer_norm(x: Array, weight: Array, bias: Array, *, epsilon: float = 1e-5) -> Array:
    d = centred(x)
    return d / np.sqrt(mean(d * d) + epsilon) * wide(weight) + wide(bias)


def l2_normalize(x: Array, *, axes: tuple[int, ...], epsilon: float = 1e-4) -> Array:
    x = wide(x)
    return x / np.sqrt(np.maximum((x * x).sum(axes, keepdims=True), epsilon))


def terms(x: Array, axes: tuple[int, ...]) -> Array:
    """x with `axes` merged into one, which comes last."""
    moved = np.moveaxis(x, axes, range(-len(axes), 0))
    kept = x.ndim - len(axes)
    return moved.reshape(*moved.shape[:kept], int(np.prod(moved.shape[kept:])))


def reduce_sum(x: Array, *, axes: tuple[int, ...], keepdims: bool = False) -> Array:
    x = summable(x)
    return x.sum(axes, x.dtype, keepdims=keepdims)


def argmax(x: Array, *, axis: int = -1) -> Array:
    return np.argmax(wide(x), axis)


def matmul(a: Array, b: Array) -> Array:
    return summable(a) @ summable(b)


def taps(
    x: Array, window: Pair, stride: Pair, padding: Pair, dilation: Pair, fill: float
) -> Iterator[Array]:
    """For each cell of the window, row by row: the NCHW input that it meets at every output."""
    x = np.pad(x, [(0, 0), (0, 0), *((p, p) for p in padding)], constant_values=fill)
    h, w = (x.shape[2 + i] - dilation[i] * (window[i] - 1) for i in (0, 1))
    for i, j in np.ndindex(*window):
        top, left = i * dilation[0], j * dilation[1]
        yield x[:, :, top : top + h : stride[0], left : left + w : stride[1]]


def conv2d(
    x: Array,
    weight: Array,
    bias: Array,
    *,
    stride: Pair = (1, 1),
    padding: Pair = (0, 0),
    dilation: Pair = (1, 1),
    groups: int = 1,
    layout: str,
    product: Callable[[Array, Array], Array] = np.matmul,
) -> Array:
    o, c, kh, kw = weight.shape
    patches = np.stack([*taps(wide(nchw(x, layout)), (kh, kw), stride, padding, dilation, 0)], 2)
    n, _, _, h, w = patches.shape
    filters = wide(weight).reshape(groups, o // groups, c * kh * kw)
    result = product(filters, patches.reshape(n, groups, c * kh * kw, h * w))
    return laid_out(result.reshape(n, o, h, w) + wide(bias)[:, None, None], layout)


def max_pool2d(
    x: Array,
    *,
    window: Pair,
    stride: Pair,
    padding: Pair = (0, 0),
    layout: str,
    larger: np.ufunc = np.maximum,
) -> Array:
    cells = taps(wide(nchw(x, layout)), window, stride, padding, (1, 1), lowest(x))
    return laid_out(larger.reduce([*cells]), layout)


def transpose(x: Array, *, perm: tuple[int, ...]) -> Array:
    return x.transpose(perm)


def channel_shuffle(x: Array, *, groups: int, layout: str) -> Array:
    axis = -1 if layout == "NHWC" else -3
    return x.take(np.arange(x.shape[axis]).reshape(groups, -1).T.ravel(), axis)


def cast(x: Array, *, to: Any) -> Array:
    if x.dtype == np.float64 and to == BF16:
        # ml_dtypes would round twice, by way of float32.
        step = np.ldexp(1.0, np.maximum(np.frexp(x)[1] - 8, -133))
        return np.asarray(np.rint(x / step) * step).astype(to)
    return wide(x).astype(to)


def saturate(x: Array, to: Any) -> Array:
    return np.clip(x, np.iinfo(to).min, np.iinfo(to).max).astype(to)


def quantize(x: Array, *, scale: float, zero_point: int, to: Any) -> Array:
    return saturate(np.rint(wide(x) / scale) + zero_point, to)


def snap(coordinate: Array) -> Array:
    return np.floor(coordinate + 0.5)


def place(i: Array, extent: Array, count: int) -> Array:
    return i * (extent / F32(count))


def crop_resize(
    x: Array,
    boxes: Array,
    box_index: Array,
    *,
    crop_size: Pair,
    method: str = "bilinear",
    extrapolation: float = 0.0,
    snap: Callable[..., Array] = snap,
    place: Callable[..., Array] = place,
    blend: Callable[..., Array] | None = None,
) -> Array:
    def along(axis: int) -> tuple[list[tuple[Array, Array]], Array]:
        size, count = x.shape[1 + axis], crop_size[axis]
        first, last = (snap(boxes[:, [axis + end]] * F32(size - 1)) for end in (0, 2))
        extent = np.abs(last - first) + 1
        v = place(np.arange(count, dtype=F32), extent, count)
        cells = []
        for i in (np.floor(v), np.floor(v) + 1):
            at = first + np.where(last < first, -i, i)
            inside = (i < extent) & (at >= 0) & (at < size)
            cells.append((np.where(inside, at, 0).astype(int), inside))
        return cells, v - np.floor(v)

    def gather(row: tuple[Array, Array], column: tuple[Array, Array]) -> Array:
        values = x[box_index[:, None, None], row[0][:, :, None], column[0][:, None, :]]
        inside = row[1][:, :, None, None] & column[1][:, None, :, None]
        return np.where(inside, values.astype(F32), F32(extrapolation))

    (rows, dy), (columns, dx) = along(0), along(1)
    if method == "nearest":
        return gather(rows[0], columns[0])
    corners = [gather(row, column) for row in rows for column in columns]
    return (blend or four_weights)(*corners, dy[:, :, None, None], dx[:, None, :, None])


def four_weights(a: Array, b: Array, c: Array, d: Array, dy: Array, dx: Array) -> Array:
    return a * ((1 - dy) * (1 - dx)) + b * ((1 - dy) * dx) + c * (dy * (1 - dx)) + d * (dy * dx)
