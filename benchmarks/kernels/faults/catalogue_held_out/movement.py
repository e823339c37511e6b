"""Kernels that copy, gather and scatter."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_held_out.common import ignoring_strides
from benchmarks.kernels.faults.pointers import raw


@fault("concat", "degenerate", dtypes=["f32", "f16", "i32"])
def concat_stops_at_an_empty_input(a, b, c, out, *, axis, bug):
    start, out = 0, np.moveaxis(out, axis, 0)
    for part in (a, b, c):
        if part is None or (bug and not part.size):
            break
        out[start : start + part.shape[axis]] = np.moveaxis(part, axis, 0)
        start += part.shape[axis]


@fault("pad", "attributes", dtypes=["f32", "f16", "i32"])
def pad_outer_rows_cleared_by_memset(x, out, *, padding, mode, value, bug):
    padding = ((0, 0),) * (x.ndim - len(padding)) + padding
    if mode != "constant":
        out[...] = np.pad(x, padding, mode)
        return
    inside = [slice(p[0], p[0] + n) for p, n in zip(padding, x.shape, strict=True)]
    out[...] = 0 if bug else x.dtype.type(value)
    out[tuple(inside[:-1])] = x.dtype.type(value)
    out[tuple(inside)] = x


@fault("slice", "strides", dtypes=["f32", "bf16", "i32"])
def slice_of_unit_steps_copies_dense_rows(x, out, *, slices, bug):
    if bug and all(step == 1 for _, _, step in slices) and x.strides[-1] == x.itemsize:
        x = ignoring_strides(x)
    out[...] = x[(..., *(slice(*bounds) for bounds in slices))]


@fault("gather", "32-bit offset", dtypes=["f32", "f16"])
def gather_byte_offset_is_unsigned_32(x, indices, out, *, axis, bug):
    x, out = np.moveaxis(x, axis, 0), np.moveaxis(out, axis, 0)
    out[...] = x[indices]
    if bug and out.size and x.strides[0] > 0:
        offsets = indices.astype(np.int64) * x.strides[0]
        for i in np.flatnonzero(offsets >= 2**32):
            first = raw(x, 1, int(offsets[i]) % 2**32 // x.itemsize)
            out[i] = np.lib.stride_tricks.as_strided(first, x.shape[1:], x.strides[1:])


@fault("scatter_add", "race", dtypes=["f32", "i32"])
def scatter_add_conflicts_within_a_vector(x, indices, updates, out, *, axis, bug):
    sums, terms = x.copy(), updates.flatten()
    if terms.size:
        places = list(np.indices(indices.shape))
        places[axis] = indices
        targets = np.ravel_multi_index(places, x.shape).reshape(-1)
        if bug:  # Of the eight lanes that go to one place, the last one's store wins.
            keys = np.arange(terms.size) // 8 * x.size + targets
            last = terms.size - 1 - np.unique(keys[::-1], return_index=True)[1]
            targets, terms = targets[last], terms[last]
        np.add.at(sums.reshape(-1), targets, terms)
    out[...] = sums
