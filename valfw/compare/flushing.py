"""Tensors as a device that flushes subnormals reads them."""

import numpy as np

from valfw.tensors.dtypes import Array, Tensors, format_of, may_flush


def are_subnormal(array: Array) -> Array:
    if not may_flush(array.dtype):
        return np.zeros(array.shape, bool)
    return np.asarray((np.abs(array) < format_of(array.dtype).normal) & (array != 0))


def flushed_to_zero(array: Array) -> Array:
    return np.where(are_subnormal(array), array * 0, array).astype(array.dtype)


def with_copies_flushed(result: Array, inputs: Tensors) -> Array:
    """The result, with zero for each element that is a copy of a subnormal input.

    Comparing flushes and choosing does not, so `a > b ? a : b` gives b for a = 0 and b = -1e-40.
    """
    copies = are_subnormal(result)
    if not copies.any():
        return result
    subnormals = [array[are_subnormal(array)].astype(np.float64) for array in inputs.values()]
    copies &= np.isin(result.astype(np.float64), np.concatenate(subnormals))
    return np.where(copies, flushed_to_zero(result), result)
