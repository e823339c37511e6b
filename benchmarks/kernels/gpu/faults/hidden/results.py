"""A result outside its function's range, and a write past a result that the kernel allocates."""

import torch
import triton
import triton.language as tl

from benchmarks.kernels.gpu.faults.hidden.common import (
    BLOCK,
    DENSE,
    LAST_AXIS_ONLY,
    blocks,
    gpu_fault,
)


@triton.jit(do_not_specialize=["count"])
def _tanh(x, out, count, BUG: tl.constexpr):
    places = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + places, places < count)
    # A least-squares fit of tanh(x) / x on [0, 9], which is good to 6 ULP.
    near = tl.where(values > 9, 9.0, tl.where(values < -9, -9.0, values))
    s = near * near
    above = (((s * 1.34420629e-8 + 2.06794205e-5) * s + 3.50018733e-3) * s + 0.133850089) * s + 1
    below = (((s * 7.81445671e-7 + 3.2929261e-4) * s + 0.0258948213) * s + 0.467183301) * s + 1
    y = near * tl.div_rn(above, below)
    if not BUG:
        y = tl.where(y > 1, 1.0, tl.where(y < -1, -1.0, y))
    tl.store(out + places, y, places < count)


@gpu_fault("tanh", "range", dtypes=["f32"], memory=DENSE, subtle=True)
def triton_rational_tanh_passes_one(x, out, *, bug):
    if x.numel():
        _tanh[blocks(x.numel())](x, out, x.numel(), BUG=bug)


@triton.jit(do_not_specialize=["count", "width"])
def _row_means(x, out, count, width, BUG: tl.constexpr):
    rows = tl.program_id(0).to(tl.int64) * 4 + tl.arange(0, 4)
    sums = tl.zeros([4, BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)[None, :]
        inside = (rows[:, None] < count) & (columns < width)
        sums += tl.load(x + rows[:, None] * width + columns, inside, 0).to(tl.float32)
    means = tl.sum(sums, 1) / width
    if BUG:
        tl.store(out + rows, means)
    else:
        tl.store(out + rows, means, rows < count)


@gpu_fault(
    "reduce_mean",
    "stray write",
    dtypes=["f16", "f32"],
    memory=DENSE,
    where=LAST_AXIS_ONLY,
    function=True,
)
def triton_row_means_stored_without_mask(x, *, axes, keepdims, bug):
    shape = (*x.shape[:-1], 1) if keepdims else x.shape[:-1]
    out = torch.empty(shape, dtype=x.dtype, device=x.device)
    count = out.numel()
    if count:
        _row_means[(triton.cdiv(count, 4),)](x, out, count, x.shape[-1], BUG=bug, num_warps=8)
    return out
