"""Tensors of 4 bits as kernels hold them: two to a byte along the last axis, the first one low."""

import numpy as np

from valfw.model.patterns import Shape
from valfw.tensors.dtypes import Array, DType, bits


def packed_shape(shape: Shape) -> Shape:
    return (*shape[:-1], (shape[-1] + 1) // 2) if shape else ()


def packed(values: Array) -> Array:
    """A row of odd length ends with a spare nibble, which is unlike its last value."""
    nibbles = np.atleast_1d(bits(values) & 0xF)
    if nibbles.shape[-1] % 2:
        last = nibbles[..., -1:]
        # A constant row may be broadcast, and is then one byte.
        constant = (nibbles == last).all(axis=-1, keepdims=True)
        nibbles = np.concatenate([nibbles, np.where(constant, last, last ^ 0xF)], axis=-1)
    pairs: Array = nibbles[..., 0::2] | nibbles[..., 1::2] << 4
    return pairs.reshape(packed_shape(values.shape))


def unpacked_to(pairs: Array, shape: Shape, dtype: DType) -> Array:
    rows = np.atleast_1d(pairs)
    nibbles = np.stack([rows & 0xF, rows >> 4], axis=-1)
    nibbles = nibbles.reshape(*rows.shape[:-1], 2 * rows.shape[-1])
    length = shape[-1] if shape else 1
    return nibbles[..., :length].reshape(shape).copy().view(dtype)
