"""Functions of several tensors."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import HALVES, bits, dense, wide

RELATIONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}


@fault("div", "rounding", dtypes=HALVES, subtle=True)
def div_by_scalar_rounds_reciprocal_to_half(a, b, out, *, bug):
    if b.size != 1 or a.size == 1:
        out[...] = wide(a) / wide(b)
        return
    reciprocal = 1 / wide(b)
    if bug:
        reciprocal = wide(reciprocal.astype(a.dtype))
    out[...] = wide(a) * reciprocal


@fault("minimum", "stray write", dtypes=HALVES)
def minimum_stores_whole_last_pair(a, b, out, *, bug):
    result = np.minimum(wide(a), wide(b)).astype(out.dtype)
    if not dense(a, b, out) or a.shape != b.shape or out.size < 2:
        out[...] = result
        return
    # Two halves go in each 32-bit store.
    count = out.size + out.size % 2 if bug else out.size
    lanes = np.zeros(count, np.uint16)
    lanes[: out.size] = bits(result).reshape(-1)
    as_strided(bits(out), (count,), (out.itemsize,))[:] = lanes


@fault("compare", "overflow", dtypes=["i32", "i64"])
def compare_takes_sign_of_wrapped_difference(a, b, out, *, relation, bug):
    holds = RELATIONS[relation]
    out[...] = holds(np.subtract(a, b), 0) if bug else holds(a, b)


@fault("where", "degenerate")
def where_repeats_condition_across_middle_axis(condition, a, b, out, *, bug):
    # A condition that is broadcast only along leading axes can be read at i % its size.
    rank = 1 if bug else condition.ndim
    if rank and condition.shape[-rank:] == out.shape[-rank:]:
        condition = np.resize(condition, out.shape)
    out[...] = np.where(condition, a, b)
