"""Races between blocks, and between the warps of one block. Integers keep the results exact."""

import triton
import triton.language as tl

from benchmarks.kernels.gpu.faults.hidden.common import (
    BLOCK,
    DENSE,
    LAST_AXIS_ONLY,
    blocks,
    gpu_fault,
)


@triton.jit(do_not_specialize=["width", "parts"])
def _split_sum(x, out, width, parts, BUG: tl.constexpr):
    block = tl.program_id(0).to(tl.int64)
    row, part = block // parts, block % parts
    columns = part * BLOCK + tl.arange(0, BLOCK)
    total = tl.sum(tl.load(x + row * width + columns, columns < width, 0).to(tl.int32))
    if BUG:
        # This saves clearing the output, if the first block is also the first to finish.
        if part == 0:
            tl.store(out + row, total)
        else:
            tl.atomic_add(out + row, total)
    else:
        tl.atomic_add(out + row, total)


@gpu_fault(
    "reduce_sum",
    "race",
    dtypes=["i8", "i16"],
    memory=DENSE,
    where=LAST_AXIS_ONLY,
    steady=False,
    sized=True,
)
def triton_sum_first_block_initialises(x, out, *, axes, keepdims, bug):
    if not bug or x.numel() == 0:
        out.zero_()
    if x.numel():
        [parts] = blocks(x.shape[-1])
        _split_sum[(out.numel() * parts,)](x, out, x.shape[-1], parts, BUG=bug)


@triton.jit(do_not_specialize=["width"])
def _scan(x, out, width, BUG: tl.constexpr):
    first = tl.program_id(0).to(tl.int64) * width
    for start in range(0, width, BLOCK):
        # Another warp stored this in the pass before.
        carry = tl.load(out + first + start - 1, start > 0, 0, volatile=True)
        columns = start + tl.arange(0, BLOCK)
        sums = tl.cumsum(tl.load(x + first + columns, columns < width, 0), 0)
        tl.store(out + first + columns, sums + carry, columns < width)
        if not BUG:
            tl.debug_barrier()


@gpu_fault(
    "cumsum",
    "race",
    dtypes=["i32"],
    memory=DENSE,
    where=["axis in [-1, x.ndim - 1]", "not exclusive", "not reverse"],
    steady=False,
    sized=True,
)
def triton_scan_reads_carry_without_barrier(x, out, *, axis, exclusive, reverse, bug):
    if x.numel():
        width = x.shape[-1]
        _scan[(x.numel() // width,)](x, out, width, BUG=bug, num_warps=8)
