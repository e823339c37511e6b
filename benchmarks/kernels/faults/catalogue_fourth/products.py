"""Matrix products of floats."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    FLOATS,
    as_rows,
    bits,
    cdiv,
    dense,
    wide,
)

TILE = 32
SPLIT_K = 1024


@fault("linear", "attributes", dtypes=FLOATS, sized=True)
def linear_split_k_adds_bias_in_every_split(x, weight, bias, out, *, bug):
    rows, weight = as_rows(wide(x), [-1]), wide(weight)
    depth = rows.shape[1]
    # Few rows cannot fill the device, so a long K is shared out among blocks.
    splits = max(depth // SPLIT_K, 1) if len(rows) <= TILE else 1
    total = np.zeros((len(rows), len(weight)))
    for split in range(splits):
        part = slice(depth * split // splits, depth * (split + 1) // splits)
        total += rows[:, part] @ weight[:, part].T
        if bias is not None and (bug or split == 0):
            total += wide(bias)
    out[...] = total.reshape(out.shape)


@fault("linear", "stray read", dtypes=FLOATS)
def linear_loads_bias_tile_without_mask(x, weight, bias, out, *, bug):
    if out.size == 0:
        return
    total = as_rows(wide(x), [-1]) @ wide(weight).T
    if bias is not None:
        columns = len(bias)
        loaded = cdiv(columns, TILE) * TILE if bug and dense(bias) else columns
        stride = bias.itemsize if dense(bias) else bias.strides[0]
        lanes = as_strided(bits(bias), (loaded,), (stride,)).copy().view(bias.dtype)
        # The store is masked, so the extra lanes never show.
        total += wide(lanes[:columns])
    out[...] = total.reshape(out.shape)


@fault("grouped_matmul", "degenerate", dtypes=FLOATS)
def grouped_matmul_empty_group_shifts_weights(a, b, offsets, out, *, bug):
    # Empty groups are left out of the list of problems.
    problems = [
        (group, slice(start, stop))
        for group, (start, stop) in enumerate(pairwise(offsets.tolist()))
        if stop > start
    ]
    total = np.zeros(out.shape)
    for problem, (group, rows) in enumerate(problems):
        total[rows] = wide(a[rows]) @ wide(b[problem if bug else group])
    out[...] = total
