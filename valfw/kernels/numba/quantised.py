"""Quantised add and conv2d in integers alone, with a fixed-point multiplier and one rounding."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from valfw.errors import Unsupported
from valfw.kernels.numba import conv2d as convolution
from valfw.kernels.numba.elementwise import binary
from valfw.kernels.numba.launch import compiled, launch
from valfw.kernels.numba.tiles import TILE, load, reading, store, writing
from valfw.tensors.dtypes import Array
from valfw.tensors.quant import Quant

# As many as a float32 scale has. That leaves 39 bits of an int64 for what is multiplied.
MULTIPLIER_BITS = 24
LONGEST_SHIFT = 62

_add, _subtract = binary("add"), binary("sub")


class _Scaled(NamedTuple):
    """A quantised tensor, whose scale and zero point broadcast against it."""

    integers: Array
    scale: Array
    zero_point: Array


def _scaled(integers: Array, quant: Quant) -> _Scaled:
    shape = [-1 if axis == quant.axis else 1 for axis in range(integers.ndim)]
    scale, zero_point = np.asarray(quant.scale, np.float64), np.asarray(quant.zero_point, np.int64)
    return _Scaled(integers, scale.reshape(shape), zero_point.reshape(shape))


@compiled
def _rescaled_sum(
    first: int, last: int, operands: tuple[Array, ...], out: Array, least: int, most: int
) -> None:
    tiles = np.empty((len(operands), TILE), np.int64)
    for start in range(first, last, TILE):
        count = min(TILE, last - start)
        for operand in range(len(operands)):
            load(operands[operand], start, count, tiles[operand])
        for i in range(count):
            a, a_zero, a_multiplier, b, b_zero, b_multiplier, shift, out_zero = tiles[:, i]
            total = (a - a_zero) * a_multiplier + (b - b_zero) * b_multiplier
            steps = (total + (1 << (shift - 1))) >> shift
            tiles[0, i] = min(max(steps + out_zero, least), most)
        store(out, start, count, tiles[0])


def _requantize(a: _Scaled, b: _Scaled, out: _Scaled) -> None:
    """out = a + b. Both multipliers share the shift that suits the larger."""
    exponent = np.frexp(np.maximum(a.scale, b.scale) / out.scale)[1].astype(np.int64)
    shift = np.minimum(MULTIPLIER_BITS - exponent, LONGEST_SHIFT)
    operands: list[Array] = []
    for term in a, b:
        multiplier = np.rint(np.ldexp(term.scale / out.scale, shift)).astype(np.int64)
        operands += term.integers, term.zero_point, multiplier
    # Multipliers that would need a shift to the left saturate the result without one.
    operands += np.maximum(shift, 1), out.zero_point
    spread = [np.broadcast_to(operand, out.integers.shape) for operand in operands]
    tensors = tuple(map(reading, spread)), writing(out.integers)
    limits = np.iinfo(out.integers.dtype)
    launch(_rescaled_sum, out.integers.size, 4, *tensors, limits.min, limits.max)


def add(a: Array, b: Array, out: Array, *, quant: Mapping[str, Quant]) -> None:
    if quant:
        _requantize(_scaled(a, quant["a"]), _scaled(b, quant["b"]), _scaled(out, quant["out"]))
    else:
        _add(a, b, out)


def _centred(tensor: _Scaled) -> Array:
    """Without its zero point, so that padding can be 0."""
    steps = np.empty(tensor.integers.shape, np.int32)
    _subtract(tensor.integers, tensor.zero_point, steps)
    return steps


def conv2d(
    x: Array, weight: Array, bias: Array, out: Array, *, quant: Mapping[str, Quant], **geometry: Any
) -> None:
    if not quant:
        convolution.conv2d(x, weight, bias, out, **geometry)
        return
    if quant["x"].axis is not None or quant["weight"].axis not in (None, 0):
        raise Unsupported("the products in a sum of integers must all have one scale")
    pixels, taps = _scaled(x, quant["x"]), _scaled(weight, quant["weight"])
    sums, no_bias = np.empty(out.shape, np.int64), np.zeros(bias.shape, np.int64)
    convolution.conv2d(_centred(pixels), _centred(taps), no_bias, sums, **geometry)

    by_filter = (-1, 1, 1) if geometry["layout"] == "NCHW" else (-1,)
    products = _Scaled(sums, (pixels.scale * taps.scale).reshape(by_filter), np.zeros((), np.int64))
    biases = _Scaled(*(part.reshape(by_filter) for part in _scaled(bias, quant["bias"])))
    _requantize(products, biases, _scaled(out, quant["out"]))
