"""Products of matrices."""

import numpy as np

from valfw.kernels.numpy.slabs import widen, working
from valfw.tensors.dtypes import Array

DEPTH_A_BLOCK = 512


def matmul(a: Array, b: Array, out: Array) -> None:
    if out.dtype == np.int32:
        # BLAS has no integers. Sums of 16-bit products are exact in float64, and wrap from int64.
        out[...] = np.matmul(a, b, dtype=np.float64).astype(np.int64)
    else:
        np.matmul(widen(a), widen(b), out=out, casting="unsafe")


def linear(x: Array, weight: Array, bias: Array | None, out: Array) -> None:
    """The sums start from the bias, and take a block of the depth at a time."""
    total = np.zeros(out.shape, working(x.dtype))
    if bias is not None:
        total += widen(bias)
    for start in range(0, x.shape[-1], DEPTH_A_BLOCK):
        block = slice(start, start + DEPTH_A_BLOCK)
        total += np.inner(widen(x[..., block]), widen(weight[:, block]))
    out[...] = total


def grouped_matmul(a: Array, b: Array, offsets: Array, out: Array) -> None:
    """Each row looks up its group, so that an empty one is never met."""
    groups = np.searchsorted(offsets, np.arange(len(a)), side="right") - 1
    for group in np.unique(groups):
        rows = groups == group
        out[rows] = widen(a[rows]) @ widen(b[group])
