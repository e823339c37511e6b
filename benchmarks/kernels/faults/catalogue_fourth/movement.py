"""Copies, gathers and scatters."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    FLOATS,
    VECTOR_BYTES,
    bits,
    cdiv,
    dense,
    wide,
    widened,
)

BLOCK = 256
RESIDENT_BLOCKS = 4


@fault("concat", "crash")
def concat_divides_by_empty_outer_size(a, b, c, out, *, axis, bug):
    if out.size == 0 and not bug:
        return
    outer = math.prod(out.shape[:axis])
    rows = [t.reshape(outer, t.size // outer) for t in (a, b, c) if t is not None]
    out[...] = np.concatenate(rows, 1).reshape(out.shape)


@fault("pad", "narrow", dtypes=FLOATS, subtle=True)
def pad_passes_value_as_float32(x, out, *, padding, mode, value, bug):
    if out.size == 0:
        return
    widths = [(0, 0)] * (x.ndim - len(padding)) + list(padding)
    fill = float(np.float32(value)) if bug else value
    options = {"constant_values": fill} if mode == "constant" else {}
    out[...] = np.pad(wide(x), widths, mode, **options) if widths else x


@fault("slice", "attributes")
def slice_backwards_never_reaches_first_element(x, out, *, slices, bug):
    for axis, bounds in enumerate(slices, x.ndim - len(slices)):
        start, stop, step = slice(*bounds).indices(x.shape[axis])
        if bug:
            # The clamp of forward slices. A backward one may stop at -1.
            stop = max(stop, 0)
        x = x.take(np.arange(start, stop, step), axis)
    out[(*map(slice, x.shape), ...)] = x


@fault("gather", "offset")
def gather_vector_loads_assume_aligned_base(x, indices, out, *, axis, bug):
    axis %= x.ndim
    row_bytes = math.prod(x.shape[axis + 1 :]) * x.itemsize
    if bug and x.size and dense(x) and row_bytes % VECTOR_BYTES == 0:
        # Every row is as aligned as the base, and a vector load drops the address's low bits.
        skew = x.ctypes.data % VECTOR_BYTES // x.itemsize
        base = as_strided(bits(x), (skew + 1,), (-x.itemsize,))[skew:]
        x = as_strided(base, (x.size,), (x.itemsize,)).view(x.dtype).reshape(x.shape)
    if out.size:
        out[...] = x.take(indices, axis)


@fault("scatter_add", "race", sized=True, steady=False)
def scatter_add_is_atomic_only_within_block(x, indices, updates, out, *, axis, bug):
    total = widened(x).reshape(-1)
    grid = list(np.indices(indices.shape, sparse=True))
    grid[axis] = indices
    places = np.arange(x.size).reshape(x.shape)[tuple(grid)].reshape(-1)
    terms = widened(updates[tuple(map(slice, indices.shape))]).reshape(-1)
    if bug:
        starts = BLOCK * np.random.default_rng().permutation(cdiv(len(places), BLOCK))
        for wave in range(0, len(starts), RESIDENT_BLOCKS):
            # Blocks that run together all load before any of them stores.
            stores = []
            for start in starts[wave : wave + RESIDENT_BLOCKS]:
                touched, slots = np.unique(places[start : start + BLOCK], return_inverse=True)
                shared = total[touched]
                np.add.at(shared, slots, terms[start : start + BLOCK])
                stores.append((touched, shared))
            for touched, shared in stores:
                total[touched] = shared
    else:
        np.add.at(total, places, terms)
    out[...] = total.reshape(out.shape)
