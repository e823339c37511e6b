"""A persistent matrix product with grouped tiles. It is right: `in_matmul` plants the faults.

Sizes, strides and alignments are run-time values, so each dtype compiles once.
"""

import triton
import triton.language as tl
from torch import Tensor

TILE = tl.constexpr(64)
STEP = tl.constexpr(32)
# Rows of tiles that are worked on together, to share columns of `b` in the cache.
GROUP = tl.constexpr(6)
# One for each multiprocessor of an H100.
PROGRAMS = 132

_RUN_TIME = ["a_ptr", "b_ptr", "out_ptr", "m", "n", "k", "a_row", "a_column", "b_row", "b_column"]


@triton.jit(do_not_specialize=_RUN_TIME, do_not_specialize_on_alignment=_RUN_TIME)
def _product(a_ptr, b_ptr, out_ptr, m, n, k, a_row, a_column, b_row, b_column):
    down, across = tl.cdiv(m, TILE), tl.cdiv(n, TILE)
    total = tl.zeros([TILE, TILE], tl.float32)
    for tile in range(tl.program_id(0), down * across, tl.num_programs(0)):
        first = tile // (across * GROUP) * GROUP
        height = tl.minimum(down - first, GROUP)
        place = tile % (across * GROUP)
        rows = ((first + place % height) * TILE + tl.arange(0, TILE)).to(tl.int64)[:, None]
        columns = (place // height * TILE + tl.arange(0, TILE)).to(tl.int64)[None, :]
        # Loads wrap around at the edges, and the store's mask drops what comes of that.
        a_ptrs = a_ptr + rows % m * a_row
        b_ptrs = b_ptr + columns % n * b_column

        for step in range(tl.cdiv(k, STEP)):
            inner = (tl.arange(0, STEP) + step * STEP).to(tl.int64)
            a = tl.load(a_ptrs + inner[None, :] * a_column, inner[None, :] < k, 0.0)
            b = tl.load(b_ptrs + inner[:, None] * b_row, inner[:, None] < k, 0.0)
            total = tl.dot(a, b, total, input_precision="ieee")

        result = total.to(out_ptr.dtype.element_ty)
        tl.store(out_ptr + rows * n + columns, result, (rows < m) & (columns < n))
        total = tl.zeros([TILE, TILE], tl.float32)  # For the next tile.


def matmul(a: Tensor, b: Tensor) -> Tensor:
    (m, k), n = a.shape, b.shape[1]
    if not (m and n and k):
        return a.new_zeros(m, n)
    out = a.new_empty(m, n)
    _product[(PROGRAMS,)](a, b, out, m, n, k, *a.stride(), *b.stride(), num_warps=4, num_stages=1)
    return out
