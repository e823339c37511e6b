"""Operators that reduce along axes. Each slab holds whole slices, so they work in place."""

import numpy as np

from valfw.kernels.numpy.slabs import slabs, widen, working
from valfw.tensors.dtypes import Array


def l2_normalize(x: Array, out: Array, *, axes: tuple[int, ...], epsilon: float) -> None:
    for slab in slabs(x.shape, whole=axes):
        values = widen(x[slab])
        norm = np.sqrt(np.maximum(np.square(values).sum(axes, keepdims=True), epsilon))
        np.divide(values, norm, out=out[slab], casting="unsafe")


def softmax(x: Array, out: Array, *, axis: int) -> None:
    for slab in slabs(x.shape, whole=[axis]):
        values = widen(x[slab])
        weights = values - values.max(axis, keepdims=True)
        np.exp(weights, out=weights)
        np.divide(weights, weights.sum(axis, keepdims=True), out=out[slab], casting="unsafe")


def layer_norm(x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float) -> None:
    weight, bias = widen(weight), widen(bias)
    for slab in slabs(x.shape, whole=[-1]):
        values = widen(x[slab])
        centred = values - values.sum(-1, keepdims=True) / x.shape[-1]
        centred /= np.sqrt(np.square(centred).sum(-1, keepdims=True) / x.shape[-1] + epsilon)
        centred *= weight
        np.add(centred, bias, out=out[slab], casting="unsafe")


def reduce_sum(x: Array, out: Array, *, axes: tuple[int, ...], keepdims: bool) -> None:
    # Left to itself, NumPy would accumulate 16-bit floats in 16 bits.
    out[...] = x.sum(axes, dtype=working(out.dtype), keepdims=keepdims)


def argmax(x: Array, out: Array, *, axis: int) -> None:
    out = np.expand_dims(out, axis)
    for slab in slabs(x.shape, whole=[axis]):
        out[slab] = widen(x[slab]).argmax(axis, keepdims=True)
