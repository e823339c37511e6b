"""Products of matrices in float dtypes."""

import math

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue.maths import F32


def as_matrix(x):
    return np.ascontiguousarray(x, F32).reshape(math.prod(x.shape[:-1]), x.shape[-1])


@fault("linear", "attributes", dtypes=["f16"], sized=True)
def linear_each_split_adds_the_bias(x, weight, bias, out, *, bug):
    x, weight = as_matrix(x), as_matrix(weight)
    # A few long rows cannot fill the device, so K is split.
    splits = 4 if len(x) <= 16 and x.shape[1] >= 2048 else 1
    parts = zip(np.array_split(x, splits, 1), np.array_split(weight, splits, 1), strict=True)
    total = sum(left @ right.T for left, right in parts)
    if bias is not None:
        total += bias.astype(F32) * (splits if bug else 1)
    out[...] = total.reshape(out.shape)


def as_tf32(x):
    rounded = ((x.view(np.uint32) + 0x1000) & 0xFFFFE000).view(F32)
    return np.where(np.isfinite(x), rounded, x)


@fault("linear", "narrow", dtypes=["f32"], sized=True, subtle=True)
def linear_aligned_sizes_take_tf32(x, weight, bias, out, *, bug):
    x, weight = as_matrix(x), as_matrix(weight)
    if bug and len(x) >= 16 and all(side % 8 == 0 for side in weight.shape):
        x, weight = as_tf32(x), as_tf32(weight)
    total = x @ weight.T
    out[...] = (total if bias is None else total + bias).reshape(out.shape)


@fault("grouped_matmul", "degenerate", dtypes=["bf16"])
def grouped_empty_group_keeps_its_weights(a, b, offsets, out, *, bug):
    a = as_matrix(a)
    for launch, group in enumerate(np.flatnonzero(np.diff(offsets))):
        rows = slice(offsets[group], offsets[group + 1])
        out[rows] = a[rows] @ as_matrix(b[launch if bug else group])
