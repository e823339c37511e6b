"""Launches the faults of kernels.cl. Each function gets its backend first."""

import math
from functools import cache, partial

import numpy as np

import valfw
from benchmarks.kernels import faults

fault = partial(faults.fault, opencl=True, dtypes=["f32"], memory=["contiguous"])
GROUP = 64


@cache
def program(backend):
    return backend.program("kernels.cl")


def launch(backend, name, items, *arguments):
    program(backend).launch(name, items, GROUP, *arguments)


def rows(x, axes):
    """How many rows there are and how long, if the axes are the innermost ones."""
    kept = x.ndim - len(axes)
    if min(axis % x.ndim for axis in axes) < kept:
        raise valfw.Unsupported("only the innermost axes")
    return math.prod(x.shape[:kept]), math.prod(x.shape[kept:])


@fault("exp", "stray write")
def opencl_exp_bounds_check_is_off_by_one(backend, x, out, *, bug):
    launch(backend, "exp_bounds", x.size, x, out, x.size, bug)


@fault("sqrt", "offset", memory=["contiguous", "offset"])
def opencl_sqrt_offset_counts_vectors(backend, x, out, *, bug):
    launch(backend, "sqrt_offset", x.size, x, out, x.size, bug)


@fault("cast", "rounding")
def opencl_cast_rounds_to_zero(backend, x, out, *, to, bug):
    if to != np.float16:
        raise valfw.Unsupported("only to f16")
    launch(backend, "to_half", x.size, x, out, x.size, bug)


@fault("quantize", "saturation")
def opencl_quantize_saturates_before_shifting(backend, x, out, *, scale, zero_point, to, bug):
    if to != np.int8:
        raise valfw.Unsupported("only to i8")
    launch(backend, "to_char", x.size, x, out, x.size, scale, zero_point, bug)


@fault("log", "in place", inplace=True)
def opencl_log_last_vector_overlaps(backend, x, out, *, bug):
    launch(backend, "log_vector", -(-x.size // 4), x, out, x.size, bug)


@fault("reduce_sum", "race")
def opencl_reduce_sum_lacks_barriers(backend, x, out, *, axes, keepdims, bug):
    count, length = rows(x, axes)
    launch(backend, "sum_rows", count * GROUP, x, out, length, bug)


@fault("l2_normalize", "tail", sized=True)
def opencl_l2_normalize_skips_busy_items(backend, x, out, *, axes, epsilon, bug):
    count, length = rows(x, axes)
    launch(backend, "normalize_rows", count * GROUP, x, out, length, epsilon, bug)


@fault("matmul", "special")
def opencl_matmul_masks_one_operand(backend, a, b, out, *, bug):
    if out.ndim > 2:
        raise valfw.Unsupported("no batches")
    (m, n), k = out.shape, a.shape[1]
    launch(backend, "matmul_tiles", -(-m // 8) * -(-n // 8) * GROUP, a, b, out, m, n, k, bug)


@fault("channel_shuffle", "launch limit", dtypes=["u8"], layouts=["NCHW"], sized=True)
def opencl_channel_shuffle_16_bit_pixel(backend, x, out, *, groups, layout, bug):
    c, h, w = x.shape[-3:]
    launch(backend, "shuffle_planes", x.size, x, out, x.size, c, h * w, groups, bug)
