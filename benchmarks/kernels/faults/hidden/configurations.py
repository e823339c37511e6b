"""Kernels that are wrong in one of the configurations that they declare."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden import operators  # noqa: F401
from benchmarks.kernels.faults.hidden.maths import (
    F32,
    as_rows,
    ceil_div,
    row_max,
    single,
    store_rows,
)


@fault(
    "log_softmax",
    "configuration",
    dtypes=["f32", "bf16"],
    configs=[{"warps": 2}, {"warps": 4}, {"warps": 8}, {"warps": 16}],
    sized=True,
)
def log_softmax_has_slots_for_eight_warps(x, out, *, axis, config, bug):
    rows = single(as_rows(x, [axis]))
    shifted = rows - row_max(rows)
    warp = np.arange(rows.shape[1]) // 32 % config["warps"]
    slots = 8 if bug else config["warps"]
    total = np.where(warp < slots, np.exp(shifted), 0).sum(1, keepdims=True)
    store_rows(out, [axis], shifted - np.log(total))


@fault(
    "squared_distances",
    "configuration",
    dtypes=["f32"],
    configs=[{"block": 32}, {"block": 64}, {"block": 16}],
)
def distances_even_depth_assumes_block_32(a, b, out, *, config, bug):
    depth, block = a.shape[1], config["block"]
    needs_no_mask = depth % (32 if bug else block) == 0
    steps = depth // block if needs_no_mask else ceil_div(depth, block)
    total = np.zeros(out.shape, F32)
    for start in range(0, steps * block, block):
        part = slice(start, start + block)
        total += np.square(a[:, None, part] - b[None, :, part]).sum(-1)
    out[...] = total
