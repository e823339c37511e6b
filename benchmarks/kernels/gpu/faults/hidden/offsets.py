"""Offsets in int32: the type of a program's id, and of an integer argument that fits in it."""

import triton
import triton.language as tl

from benchmarks.kernels.gpu.faults.hidden.common import BLOCK, DENSE, ROWS, blocks, gpu_fault


@triton.jit(do_not_specialize=["width", "x_stride", "out_stride"])
def _rms_norm(
    x,
    weight,
    out,
    width,
    x_stride,
    out_stride,
    epsilon,
    weight_offset,
    WEIGHTED: tl.constexpr,
    BUG: tl.constexpr,
):
    row = tl.program_id(0)
    x += row.to(tl.int64) * x_stride
    if BUG:
        out += row * out_stride
    else:
        out += row.to(tl.int64) * out_stride
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = tl.load(x + columns, columns < width, 0).to(tl.float32)
        squares += values * values
    root = tl.sqrt_rn(tl.sum(squares) / width + epsilon)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        y = tl.load(x + columns, columns < width, 0).to(tl.float32) / root
        if WEIGHTED:
            y *= tl.load(weight + columns, columns < width, 0).to(tl.float32) + weight_offset
        tl.store(out + columns, y, columns < width)


@gpu_fault(
    "rms_norm",
    "32-bit offset",
    dtypes=["f16"],
    memory={"x": ROWS, "weight": DENSE, "out": ROWS},
    where="x.ndim == 2",
)
def triton_rms_output_row_in_int32(x, weight, out, *, epsilon, weight_offset, bug):
    if x.numel() == 0:
        return
    rows, width = x.shape
    sizes = width, x.stride(0), out.stride(0)
    scalars = float(epsilon), float(weight_offset)
    _rms_norm[(rows,)](x, weight, out, *sizes, *scalars, WEIGHTED=weight is not None, BUG=bug)


@triton.jit(do_not_specialize=["width", "x_stride", "out_stride"])
def _embedding(x, indices, out, width, x_stride, out_stride, BUG: tl.constexpr):
    row = tl.program_id(0).to(tl.int64)
    index = tl.load(indices + row).to(tl.int32 if BUG else tl.int64)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = tl.load(x + index * x_stride + columns, columns < width)
        tl.store(out + row * out_stride + columns, values, columns < width)


@gpu_fault(
    "gather",
    "32-bit offset",
    dtypes=["f32", "f16"],
    memory={"x": ROWS, "indices": DENSE, "out": ROWS},
    where=["x.ndim == 2", "axis in [0, -2]"],
)
def triton_embedding_index_in_int32(x, indices, out, *, axis, bug):
    if out.numel() == 0:
        return
    rows, width = out.shape
    _embedding[(rows,)](x, indices, out, width, x.stride(0), out.stride(0), BUG=bug)


@triton.jit(do_not_specialize=["count"])
def _relu(x, out, count, BUG: tl.constexpr):
    block = tl.program_id(0).to(tl.int32 if BUG else tl.int64)
    places = block * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + places, places < count)
    tl.store(out + places, tl.where(values < 0, 0, values), places < count)


@gpu_fault("relu", "32-bit offset", dtypes=["f16", "i8"], memory=["contiguous"], sized=True)
def triton_relu_flat_index_in_int32(x, out, *, bug):
    if x.numel():
        _relu[blocks(x.numel())](x, out, x.numel(), BUG=bug)
