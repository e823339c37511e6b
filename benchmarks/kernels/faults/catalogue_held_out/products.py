"""Products of float matrices."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import REALS, load


@fault("linear", "strides", dtypes=REALS)
def linear_folds_batch_into_rows(x, weight, bias, out, *, bug):
    # One leading dimension serves all rows, whatever lies between the batches.
    if bug and x.ndim == 3 and 0 < x.shape[1] * x.strides[1] < x.strides[0]:
        strides = x.shape[1] * x.strides[1], *x.strides[1:]
        x = np.lib.stride_tricks.as_strided(x, x.shape, strides)
    sums = load(x) @ load(weight).T
    out[...] = sums if bias is None else sums + load(bias)


@fault("linear", "narrow", dtypes=["bf16", "f16"], sized=True, subtle=True)
def linear_accumulates_panels_in_the_output(x, weight, bias, out, *, bug):
    x, weight = load(x), load(weight)
    sums = 0 if bias is None else load(bias)
    panel = 256 if bug else max(x.shape[-1], 1)
    out[...] = sums
    for k in range(0, x.shape[-1], panel):
        out[...] = load(out) + x[..., k : k + panel] @ weight[:, k : k + panel].T


@fault("grouped_matmul", "degenerate", dtypes=REALS)
def grouped_matmul_skips_one_empty_group(a, b, offsets, out, *, bug):
    a, empty = load(a), offsets[1:] == offsets[:-1]
    previous = -1
    for group in np.flatnonzero(~empty):
        rows = slice(offsets[group], offsets[group + 1])
        # An `if` stands where the scheduler needs a `while`.
        out[rows] = a[rows] @ load(b[min(group, previous + 2) if bug else group])
        previous = group
