"""Products of float matrices."""

from itertools import pairwise

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    as_rows,
    wide,
)


@fault("linear", "narrow", dtypes=["bf16"], sized=True, subtle=True)
def linear_skinny_split_k_workspace_in_bf16(x, weight, bias, out, *, bug):
    rows, columns = as_rows(wide(x)), wide(weight).T
    if bug and len(rows) <= 16 and len(columns) >= 2048:
        parts = zip(np.array_split(rows, 8, 1), np.array_split(columns, 8), strict=True)
        sums = sum(wide((a @ b).astype(out.dtype)) for a, b in parts)
    else:
        sums = rows @ columns
    out[...] = (sums if bias is None else sums + wide(bias)).reshape(out.shape)


@fault("grouped_matmul", "degenerate", dtypes=["f16", "bf16"])
def grouped_scheduler_steps_over_one_empty_group(a, b, offsets, out, *, bug):
    expert = 0
    for group, (start, end) in enumerate(pairwise(offsets.tolist())):
        if start < end:
            # An `if` in place of a `while` passes at most one empty group between two tiles.
            expert = min(expert + 1, group) if bug else group
            out[start:end] = wide(a[start:end]) @ wide(b[expert])
            expert += 1
