"""Operators on 8-bit and 4-bit numbers with scales. Products scale their sums, block by block."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from valfw.tensors.dtypes import Array, DType, format_of, is_float
from valfw.tensors.info import TensorInfo

Block = tuple[int, int]
Packed = Mapping[str, TensorInfo]

_E2M1_SIZES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
# What each of the 16 codes stands for.
_CODES = {
    "u4": np.arange(16, dtype=np.float32),
    "i4": np.array([*range(8), *range(-8, 0)], np.float32),
    "f4e2m1": np.concatenate([_E2M1_SIZES, -_E2M1_SIZES]),
}


def _numbers(array: Array, info: TensorInfo | None = None) -> Array:
    """As float32. `info` describes a matrix that has two numbers in each byte."""
    if info is None:
        return array.astype(np.float32)
    codes = _CODES[info.dtype_name]
    numbers: Array = np.empty(info.shape, np.float32)
    numbers[:, 0::2] = codes[array % 16]
    numbers[:, 1::2] = codes[array[:, : info.shape[1] // 2] // 16]
    return numbers


def _repeated(values: Array, axis: int, times: int, length: int) -> Array:
    """Each value so many times, up to `length`. With 0 there is one value, which broadcasts."""
    if times == 0:
        return values
    repeated = np.repeat(values, min(times, length), axis)
    return repeated[:, :length] if axis else repeated[:length]


def _tiled(values: Array, block: Block, shape: tuple[int, ...]) -> Array:
    return _repeated(_repeated(values, 0, block[0], shape[0]), 1, block[1], shape[1])


def _stretches(length: int, *sizes: int) -> Iterator[slice]:
    """The parts of an axis that no border between blocks of these sizes crosses."""
    starts = {start for size in sizes if size for start in range(0, length, size)}
    for start, stop in pairwise(sorted({0, *starts, length})):
        yield slice(start, stop)


def scaled_matmul(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    bias: Array | None,
    out: Array,
    *,
    a_block: Block,
    b_block: Block,
    to: DType,
) -> None:
    (rows, depth), columns = a.shape, b.shape[1]
    a, b = _numbers(a), _numbers(b)
    of_rows = _repeated(a_scale, 0, a_block[0], rows)
    of_columns = _repeated(b_scale, 1, b_block[1], columns)
    total = np.zeros(out.shape, np.float32)
    for part in _stretches(depth, a_block[1], b_block[0]):
        sums = a[:, part] @ b[part]
        sums *= of_rows[:, part.start // (a_block[1] or depth), None]
        sums *= of_columns[part.start // (b_block[0] or depth)]
        total += sums
    out[...] = total if bias is None else total + _numbers(bias)


def int4_matmul(
    x: Array,
    weight: Array,
    scale: Array,
    zero_point: Array | None,
    bias: Array | None,
    out: Array,
    *,
    group_size: int,
    packed: Packed,
) -> None:
    x, weight, scale = _numbers(x), _numbers(weight, packed["weight"]), _numbers(scale)
    if zero_point is None:
        zeros = np.full_like(scale, 8)
    else:
        zeros = _numbers(zero_point, packed["zero_point"])
    total = np.zeros(out.shape, np.float32)
    for group, part in enumerate(_stretches(x.shape[-1], group_size)):
        steps = weight[:, part] - zeros[:, group, None]
        total += np.tensordot(x[..., part], steps, (-1, 1)) * scale[:, group]
    out[...] = total if bias is None else total + _numbers(bias)


def block_scaled_matmul(
    a: Array,
    b: Array,
    a_scale: Array,
    b_scale: Array,
    global_scale: Array | None,
    out: Array,
    *,
    block_size: int,
    scale_type: DType,
    to: DType,
    packed: Packed,
) -> None:
    a, b = _numbers(a, packed.get("a")), _numbers(b, packed.get("b"))
    a_scale, b_scale = _numbers(a_scale), _numbers(b_scale)
    total = np.zeros(out.shape, np.float32)
    for block, part in enumerate(_stretches(a.shape[1], block_size)):
        total += (a[:, part] @ b[:, part].T) * np.outer(a_scale[:, block], b_scale[:, block])
    out[...] = total if global_scale is None else total * global_scale


def dequantize(
    x: Array,
    scale: Array,
    zero_point: Array | None,
    out: Array,
    *,
    block: Block,
    scale_type: DType,
    to: DType,
    packed: Packed,
) -> None:
    steps = _numbers(x, packed.get("x"))
    if zero_point is not None:
        steps -= _tiled(_numbers(zero_point, packed.get("zero_point")), block, out.shape)
    out[...] = steps * _tiled(_numbers(scale), block, out.shape)


def _extremes(extreme: np.ufunc, x: Array, block: Block) -> Array:
    """Of each block, with 0 counted in."""
    for axis, size in enumerate(block):
        if size == 0:
            x = extreme.reduce(x, axis, keepdims=True, initial=0)
        else:
            x = extreme(extreme.reduceat(x, np.arange(0, x.shape[axis], size), axis), 0)
    return x


def dynamic_quantize(
    x: Array,
    out: Array,
    scale: Array,
    zero_point: Array,
    *,
    block: Block,
    to: DType,
    min_scale: float,
) -> None:
    """It multiplies by the reciprocal of the scale, as GPU kernels do."""
    x = _numbers(x)
    most = format_of(to).max if is_float(to) else np.iinfo(to).max
    if to == np.uint8:
        low = _extremes(np.minimum, x, block)
        least, extent = 0.0, _extremes(np.maximum, x, block) - low
    else:
        low = np.zeros(scale.shape, np.float32)
        least, extent = -most, _extremes(np.maximum, np.abs(x), block)
    step = np.maximum(extent / most, min_scale)
    inverse = np.where(step > 0, 1 / step, 0)
    zeros = np.rint(np.abs(low) * inverse)
    steps = x * _tiled(inverse, block, x.shape)
    if not is_float(to):
        steps = np.rint(steps) + _tiled(zeros, block, x.shape)
    out[...], scale[...], zero_point[...] = np.clip(steps, least, most), step, zeros
