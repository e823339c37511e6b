"""Operators that normalise slices. Each slab holds whole slices, so they work in place."""

import numpy as np

from valfw.kernels.numpy.slabs import slabs, widen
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


def log_softmax(x: Array, out: Array, *, axis: int) -> None:
    for slab in slabs(x.shape, whole=[axis]):
        values = widen(x[slab])
        shifted = values - values.max(axis, keepdims=True)
        out[slab] = shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def layer_norm(x: Array, weight: Array, bias: Array, out: Array, *, epsilon: float) -> None:
    weight, bias = widen(weight), widen(bias)
    for slab in slabs(x.shape, whole=[-1]):
        values = widen(x[slab])
        centred = values - values.sum(-1, keepdims=True) / x.shape[-1]
        centred /= np.sqrt(np.square(centred).sum(-1, keepdims=True) / x.shape[-1] + epsilon)
        centred *= weight
        np.add(centred, bias, out=out[slab], casting="unsafe")


def _over_rms(rows: Array, weight: Array | None, epsilon: float, weight_offset: float) -> Array:
    squares = np.einsum("...i,...i", rows, rows)[..., None]
    scaled: Array = rows * np.reciprocal(np.sqrt(squares / rows.shape[-1] + epsilon))
    if weight is not None:
        scaled *= widen(weight) + weight_offset
    return scaled


def rms_norm(
    x: Array, weight: Array | None, out: Array, *, epsilon: float, weight_offset: float
) -> None:
    for slab in slabs(x.shape, whole=[-1]):
        out[slab] = _over_rms(widen(x[slab]), weight, epsilon, weight_offset)


def add_rms_norm(
    x: Array, residual: Array, weight: Array | None, *, epsilon: float, weight_offset: float
) -> None:
    for slab in slabs(x.shape, whole=[-1]):
        sums = widen(x[slab]) + widen(residual[slab])
        residual[slab] = sums
        x[slab] = _over_rms(sums, weight, epsilon, weight_offset)


def _channels_last(image: Array, layout: str) -> Array:
    return image if layout == "NHWC" else np.moveaxis(image, 1, -1)


def _standardized(values: Array, axes: tuple[int, ...], epsilon: float) -> Array:
    centred = values - values.mean(axes, keepdims=True)
    result: Array = centred / np.sqrt(np.square(centred).mean(axes, keepdims=True) + epsilon)
    return result


def _store_affine(values: Array, weight: Array | None, bias: Array | None, out: Array) -> None:
    if weight is not None:
        values *= widen(weight)
    if bias is not None:
        values += widen(bias)
    out[...] = values


def group_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    out: Array,
    *,
    groups: int,
    epsilon: float,
    layout: str,
) -> None:
    x, out = _channels_last(x, layout), _channels_last(out, layout)
    for slab in slabs(x.shape, whole=[1, 2, 3]):
        values = widen(x[slab])
        grouped = values.reshape(len(values), -1, groups, x.shape[-1] // groups)
        values = _standardized(grouped, (1, 3), epsilon).reshape(values.shape)
        _store_affine(values, weight, bias, out[slab])


def batch_norm(
    x: Array,
    mean: Array | None,
    variance: Array | None,
    weight: Array | None,
    bias: Array | None,
    out: Array,
    *,
    epsilon: float,
    layout: str,
) -> None:
    if not x.size:
        return
    values = widen(_channels_last(x, layout))
    if mean is None or variance is None:
        values = _standardized(values, (0, 1, 2), epsilon)
    else:
        values = (values - widen(mean)) / np.sqrt(widen(variance) + epsilon)
    _store_affine(values, weight, bias, _channels_last(out, layout))
