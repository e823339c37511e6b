"""Sums, scans and extremes along axes."""

import math

import numpy as np

from valfw.kernels.numpy.slabs import slabs, widen, working
from valfw.tensors.dtypes import Array


def reduce_sum(x: Array, out: Array, *, axes: tuple[int, ...], keepdims: bool) -> None:
    # Left to itself, NumPy would accumulate 16-bit floats in 16 bits.
    out[...] = x.sum(axes, dtype=working(out.dtype), keepdims=keepdims)


def reduce_mean(x: Array, out: Array, *, axes: tuple[int, ...], keepdims: bool) -> None:
    share = 1 / math.prod(x.shape[axis] for axis in axes)
    out[...] = x.sum(axes, dtype=working(out.dtype), keepdims=keepdims) * share


def reduce_max(x: Array, out: Array, *, axes: tuple[int, ...], keepdims: bool) -> None:
    out[...] = widen(x).max(axes, keepdims=keepdims)


def reduce_min(x: Array, out: Array, *, axes: tuple[int, ...], keepdims: bool) -> None:
    out[...] = widen(x).min(axes, keepdims=keepdims)


def cumsum(x: Array, out: Array, *, axis: int, exclusive: bool, reverse: bool) -> None:
    """A scan in doubling steps, as parallel hardware does it."""
    x, out = np.moveaxis(x, axis, -1), np.moveaxis(out, axis, -1)
    if reverse:
        x, out = x[..., ::-1], out[..., ::-1]
    sums = x.astype(working(x.dtype))
    distance = 1
    while distance < x.shape[-1]:
        sums[..., distance:] = sums[..., distance:] + sums[..., :-distance]
        distance *= 2
    if exclusive:
        out[..., :1] = 0
        out[..., 1:] = sums[..., :-1]
    else:
        out[...] = sums


def scatter_add(x: Array, indices: Array, updates: Array, out: Array, *, axis: int) -> None:
    """Sorts the updates by their target, and sums each run."""
    places: list[Array] = list(np.indices(indices.shape, sparse=True))
    places[axis] = indices
    sums = x.astype(working(x.dtype), order="C").reshape(-1)
    if indices.size:
        targets = np.ravel_multi_index(places, x.shape).ravel()
        order = np.argsort(targets)
        reached, starts = np.unique(targets[order], return_index=True)
        sums[reached] += np.add.reduceat(widen(updates).ravel()[order], starts, dtype=sums.dtype)
    out[...] = sums.reshape(x.shape)


def argmax(x: Array, out: Array, *, axis: int) -> None:
    out = np.expand_dims(out, axis)
    for slab in slabs(x.shape, whole=[axis]):
        out[slab] = widen(x[slab]).argmax(axis, keepdims=True)


def argmin(x: Array, out: Array, *, axis: int) -> None:
    values = widen(x)
    least = values.min(axis, keepdims=True)
    out[...] = ((values == least) | (values != values)).argmax(axis)


def topk(
    x: Array, values: Array, indices: Array, *, k: int, axis: int, largest: bool, sorted: bool
) -> None:
    """Partitions, and then orders only the k that are left."""
    keys, values, indices = (np.moveaxis(t, axis, -1) for t in (widen(x), values, indices))
    first = keys.shape[-1] - k if largest else 0
    chosen = np.argpartition(keys, first if largest else k - 1)[..., first : first + k]
    if sorted:
        rising = np.argsort(np.take_along_axis(keys, chosen, -1))
        chosen = np.take_along_axis(chosen, rising[..., ::-1] if largest else rising, -1)
    values[...] = np.take_along_axis(keys, chosen, -1)
    indices[...] = chosen
