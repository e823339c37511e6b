"""Right kernels, launched on the wrong stream or with a value that a graph must not keep."""

from functools import cache

import numpy as np
import torch
import triton
import triton.language as tl

import valfw
from benchmarks.kernels.gpu.faults.hidden.common import BLOCK, DENSE, blocks, gpu_fault


@triton.jit(do_not_specialize=["count"])
def _leaky_relu(x, out, count, alpha):
    places = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + places, places < count).to(tl.float32)
    tl.store(out + places, tl.where(values > 0, values, alpha * values), places < count)


@gpu_fault("leaky_relu", "stream", dtypes=["f16", "f32"], memory=DENSE, steady=False)
def triton_leaky_relu_on_the_default_stream(x, out, *, alpha, bug):
    if x.numel() == 0:
        return
    # Where a launch that names no stream goes.
    stream = torch.cuda.default_stream() if bug else torch.cuda.current_stream()
    with torch.cuda.stream(stream):
        _leaky_relu[blocks(x.numel())](x, out, x.numel(), float(alpha))


@triton.jit(do_not_specialize=["start", "count"])
def _copy(x, out, start, count):
    places = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + start + places, tl.load(x + places, places < count), places < count)


def copy_to(out, start, part):
    if part is not None and part.numel():
        _copy[blocks(part.numel())](part, out, start, part.numel())


@cache
def copy_stream():
    return torch.cuda.Stream()


@gpu_fault(
    "concat",
    "stream",
    dtypes=["f32"],
    memory=DENSE,
    where="axis in [0, -a.ndim]",
    steady=False,
)
def triton_concat_never_joins_its_copy_stream(a, b, c, out, *, axis, bug):
    current, side = torch.cuda.current_stream(), copy_stream()
    side.wait_stream(current)
    copy_to(out, 0, a)
    with torch.cuda.stream(side):
        copy_to(out, a.numel(), b)
        copy_to(out, a.numel() + b.numel(), c)
    if not bug:
        current.wait_stream(side)


@valfw.operator(
    "sum_to_length",
    shapes={"x": "B L", "lengths": "B", "out": "B"},
    dtypes={"x": ["f16", "f32"], "lengths": ["i32"], "out": "x"},
    values={"lengths": (0, "L")},
)
def sum_to_length(x, lengths):
    """The sum of the first lengths[b] values of row b."""
    return np.sum(np.where(np.arange(x.shape[1]) < lengths[:, None], x, 0), axis=1)


@triton.jit(do_not_specialize=["width", "longest"])
def _sum_to_length(x, lengths, out, width, longest):
    row = tl.program_id(0).to(tl.int64)
    length = tl.minimum(tl.load(lengths + row), longest)
    sums = tl.zeros([BLOCK], tl.float32)
    for start in range(0, longest, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        sums += tl.load(x + row * width + columns, columns < length, 0).to(tl.float32)
    tl.store(out + row, tl.sum(sums))


# The greatest length in the latest eager call, for each shape.
_LONGEST = {}


@gpu_fault("sum_to_length", "stream", dtypes=["f32"], memory=DENSE, capturable=True, steady=False)
def triton_longest_length_baked_in_at_capture(x, lengths, out, *, bug):
    rows, width = x.shape
    if rows == 0:
        return
    if not torch.cuda.is_current_stream_capturing():
        longest = _LONGEST[rows, width] = int(lengths.max())
    else:
        # A capture cannot read the device, and a replay may have any lengths.
        longest = _LONGEST.get((rows, width), width) if bug else width
    _sum_to_length[(rows,)](x, lengths, out, width, longest)
