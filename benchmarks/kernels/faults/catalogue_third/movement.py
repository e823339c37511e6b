"""Operators that copy or scatter."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
)
from benchmarks.kernels.faults.pointers import raw


@fault("concat", "degenerate", dtypes=["f32", "i64"])
def concat_returns_at_empty_input(a, b, c, out, *, axis, bug):
    target, start = np.moveaxis(out, axis, 0), 0
    for part in (a, b, c):
        if part is None or (bug and not part.size):
            return
        target[start : start + part.shape[axis]] = np.moveaxis(part, axis, 0)
        start += part.shape[axis]


@fault("pad", "attributes", dtypes=["f32", "u8"])
def pad_far_side_mirror_copied_forwards(x, out, *, padding, mode, value, bug):
    if mode == "constant":
        out[...] = value
        sides = zip(padding, x.shape[-len(padding) :], strict=True)
        out[(..., *(slice(before, before + n) for (before, _), n in sides))] = x
        return
    for axis, (before, after) in enumerate(padding, -len(padding)):
        n = x.shape[axis]
        place = np.arange(-before, n + after)
        if mode == "edge":
            place = place.clip(0, n - 1)
        elif mode == "wrap":
            place %= n
        else:
            edge = int(mode == "symmetric")
            place = np.where(place < 0, -place - edge, place)
            place = np.where(place >= n, 2 * n - 2 + edge - place, place)
            if bug:
                place[before + n :].sort()
        x = x.take(place, axis)
    out[...] = x


@fault("slice", "attributes", dtypes=["f16", "i32"])
def slice_reversed_span_stepped_from_low_end(x, out, *, slices, bug):
    for axis, bounds in enumerate(slices, -len(slices)):
        start, stop, step = slice(*bounds).indices(x.shape[axis])
        places = np.arange(start, stop, step)
        if bug and step < 0:
            places = np.arange(stop + 1, start + 1, -step)[::-1]
        x = x.take(places, axis)
    out[...] = x


@fault("gather", "32-bit offset", dtypes=["bf16", "f32"])
def gather_row_address_in_uint32(x, indices, out, *, axis, bug):
    table, target = np.moveaxis(x, axis, 0), np.moveaxis(out, axis, 0)
    target[...] = table[indices]
    if bug and out.size:
        offsets = indices.astype(np.int64) * table.strides[0]
        for i in np.flatnonzero(offsets >= 2**32):
            first = raw(table, 1, int(offsets[i]) % 2**32 // x.itemsize).view(f"u{x.itemsize}")
            row = np.lib.stride_tricks.as_strided(first, table.shape[1:], table.strides[1:])
            target[i] = row.view(x.dtype)


@fault("scatter_add", "narrow", dtypes=["f16"], subtle=True)
def scatter_add_atomics_round_every_term(x, indices, updates, out, *, axis, bug):
    sums = x.astype(x.dtype if bug else F32, order="C")
    places = [*np.indices(indices.shape)]
    places[axis] = indices
    if indices.size:
        flat = np.ravel_multi_index(places, x.shape).ravel()
        np.add.at(sums.reshape(-1), flat, updates.astype(sums.dtype).ravel())
    out[...] = sums
