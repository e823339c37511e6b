"""Conversions between dtypes."""

from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np

from valfw.kernels.numpy.slabs import slabs, widen
from valfw.tensors.dtypes import Array, DType
from valfw.tensors.info import TensorInfo

_library: Any = ml_dtypes


def _unpack(pairs: Array, info: TensorInfo) -> Array:
    rows = np.atleast_1d(pairs)
    nibbles = np.repeat(rows, 2, axis=-1)
    nibbles[..., 0::2] &= 0xF
    nibbles[..., 1::2] >>= 4
    length = info.shape[-1] if info.shape else 1
    return nibbles.view(info.dtype)[..., :length].reshape(info.shape)


def _pack(values: Array, pairs: Array) -> None:
    nibbles, rows = np.atleast_1d(values).view(np.uint8) & 0xF, np.atleast_1d(pairs)
    rows[...] = nibbles[..., 0::2]
    rows[..., : nibbles.shape[-1] // 2] |= nibbles[..., 1::2] << 4


def _to_narrow_float(values: Array, to: DType, saturate: bool) -> Array:
    """Rounded here, so that the conversion is exact: ml_dtypes would round twice from float64."""
    form = _library.finfo(to)
    last_bit = np.maximum(np.frexp(values)[1] - 1, form.minexp) - form.nmant
    values = np.ldexp(np.rint(np.ldexp(values, -last_bit)), last_bit)
    largest = float(form.max)
    return np.asarray(np.clip(values, -largest, largest) if saturate else values)


def _converted(x: Array, to: DType, saturate: bool) -> Array:
    values = x.astype(np.float64)
    if to == np.bool_:
        return np.asarray(values != 0)
    if "int" in to.name:
        limits = _library.iinfo(to)
        return np.asarray(np.fmin(np.fmax(values, limits.min), limits.max).astype(np.int8))
    return np.asarray(_to_narrow_float(values, to, saturate))


def cast(
    x: Array, out: Array, *, to: DType, saturate: bool, packed: Mapping[str, TensorInfo]
) -> None:
    if "x" in packed:
        x = _unpack(x, packed["x"])
    result = np.empty(x.shape, to) if "out" in packed else out
    for slab in slabs(x.shape):
        result[slab] = _converted(x[slab], to, saturate)
    if "out" in packed:
        _pack(result, out)


def quantize(x: Array, out: Array, *, scale: float, zero_point: int, to: DType) -> None:
    limits = np.iinfo(to)
    for slab in slabs(x.shape):
        steps = np.rint(widen(x[slab]) / scale) + zero_point
        # Unlike clip, fmax turns NaN into a number that the integer type can hold.
        out[slab] = np.fmin(np.fmax(steps, limits.min), limits.max)
