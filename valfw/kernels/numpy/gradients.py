"""Backward kernels. Each works out again what the forward pass had."""

import numpy as np

from valfw.kernels.numpy.slabs import slabs, widen, working
from valfw.tensors.dtypes import Array


def silu_grad(grad_out: Array, x: Array, grad_x: Array) -> None:
    for slab in slabs(x.shape):
        values = widen(x[slab])
        gate = np.reciprocal(np.exp(-values) + 1)
        grad_x[slab] = widen(grad_out[slab]) * (gate + values * gate * (1 - gate))


def softmax_grad(grad_out: Array, x: Array, grad_x: Array, *, axis: int) -> None:
    for slab in slabs(x.shape, whole=[axis]):
        values = widen(x[slab])
        weights = np.exp(values - values.max(axis, keepdims=True))
        weights /= weights.sum(axis, keepdims=True)
        weighted = weights * widen(grad_out[slab])
        grad_x[slab] = weighted - weights * weighted.sum(axis, keepdims=True)


def _row_means(rows: Array) -> Array:
    means: Array = rows.sum(-1, keepdims=True) / rows.shape[-1]
    return means


def _column_sums(rows: Array) -> Array:
    sums: Array = rows.reshape(-1, rows.shape[-1]).sum(0)
    return sums


def layer_norm_grad(
    grad_out: Array,
    x: Array,
    weight: Array,
    bias: Array,
    grad_x: Array,
    grad_weight: Array,
    grad_bias: Array,
    *,
    epsilon: float,
) -> None:
    weight_sums, bias_sums = np.zeros((2, len(weight)), working(x.dtype))
    for slab in slabs(x.shape, whole=[-1]):
        values, incoming = widen(x[slab]), widen(grad_out[slab])
        centred = values - _row_means(values)
        scale = np.reciprocal(np.sqrt(_row_means(np.square(centred)) + epsilon))
        normal = centred * scale
        weighted = incoming * widen(weight)
        correction = normal * _row_means(weighted * normal) + _row_means(weighted)
        grad_x[slab] = (weighted - correction) * scale
        weight_sums += _column_sums(incoming * normal)
        bias_sums += _column_sums(incoming)
    grad_weight[...], grad_bias[...] = weight_sums, bias_sums


def rms_norm_grad(
    grad_out: Array,
    x: Array,
    weight: Array | None,
    grad_x: Array,
    grad_weight: Array | None,
    *,
    epsilon: float,
    weight_offset: float,
) -> None:
    weight_sums = np.zeros(x.shape[-1], working(x.dtype))
    for slab in slabs(x.shape, whole=[-1]):
        values, incoming = widen(x[slab]), widen(grad_out[slab])
        scale = np.reciprocal(np.sqrt(_row_means(np.square(values)) + epsilon))
        normal = values * scale
        weighted = incoming if weight is None else incoming * (widen(weight) + weight_offset)
        grad_x[slab] = (weighted - normal * _row_means(weighted * normal)) * scale
        weight_sums += _column_sums(incoming * normal)
    if grad_weight is not None:
        grad_weight[...] = weight_sums
