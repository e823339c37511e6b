"""Kernels with a missing barrier, which spoils about one block in 10,000."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden.maths import (
    F32,
    as_rows,
    ceil_div,
    in_blocks,
    single,
    store_rows,
)


def losers(*grid):
    """The indices of the blocks that lose the race on this run."""
    return np.nonzero(np.random.default_rng().random(grid) < 1e-4)


@fault("l2_normalize", "race", dtypes=["f32", "f16"], steady=False)
def l2_reads_a_warp_sum_too_early(x, out, *, axes, epsilon, bug):
    rows = single(as_rows(x, axes))
    squares = rows * rows
    if bug:
        # A block has a row, and its second warp's slot still holds zero.
        [late] = losers(len(rows))
        squares[np.ix_(late, np.arange(rows.shape[1]) // 32 % 4 == 1)] = 0
    norm = np.sqrt(np.maximum(squares.sum(1, keepdims=True), F32(epsilon)))
    store_rows(out, axes, rows / norm)


@fault("reduce_sum", "race", dtypes=["f32"], steady=False, sized=True)
def sum_takes_its_ticket_before_the_fence(x, out, *, axes, keepdims, bug):
    partials = in_blocks(as_rows(x, axes), 256).sum(2)
    if bug:
        # The last block to finish adds up the others' sums, and one of them is not yet visible.
        others = partials[:, :-1]
        others[losers(*others.shape)] = 0
    out[...] = partials.sum(1).reshape(out.shape)


@fault("matmul", "race", dtypes=["f16", "bf16"], steady=False)
def matmul_refills_a_tile_still_in_use(a, b, out, *, bug):
    a, b = single(a), single(b)
    y = a @ b
    if bug and a.shape[-1] >= 32:
        # A slow warp multiplies the first 16 rows of b by the second 16 columns of a.
        *batch, height, width = y.shape
        a, b = (np.broadcast_to(factor, (*batch, *factor.shape[-2:])) for factor in (a, b))
        late = losers(*batch, ceil_div(height, 16), ceil_div(width, 16))
        for *matrix, row, column in zip(*late, strict=True):
            rows, columns = slice(16 * row, 16 * row + 4), slice(16 * column, 16 * column + 16)
            left, right = a[*matrix, rows], b[*matrix, :16, columns]
            y[*matrix, rows, columns] += (left[:, 16:32] - left[:, :16]) @ right
    out[...] = y
