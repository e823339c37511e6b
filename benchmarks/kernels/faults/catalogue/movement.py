"""Operators that copy, or add at given places."""

import numpy as np

from benchmarks.kernels.faults import fault


@fault("slice", "unwritten", dtypes=["f32", "i8"])
def slice_backwards_stops_short_of_zero(x, out, *, slices, bug):
    for axis, (start, stop, step) in enumerate(slices, x.ndim - len(slices)):
        length = x.shape[axis]
        start, stop = (place + length if place < 0 else place for place in (start, stop))
        least, most = (0, length) if step > 0 else (-1, length - 1)
        start = min(max(start, least), most)
        stop = min(max(stop, 0 if bug else least), most)
        x = x[(slice(None),) * axis + (np.arange(start, stop, step),)]
    out[tuple(slice(length) for length in x.shape)] = x


@fault("gather", "narrow", dtypes=["f16", "f32"])
def gather_byte_offset_in_32_bits(x, indices, out, *, axis, bug):
    x, out = np.moveaxis(x, axis, 0), np.moveaxis(out, axis, 0)
    pitch = abs(x.strides[0])
    if bug and pitch:
        indices = (indices.astype(np.int64) * pitch).astype(np.uint32).astype(np.int64) // pitch
    out[...] = x[indices]


@fault("scatter_add", "race", dtypes=["f32", "i32"])
def scatter_add_lanes_collide(x, indices, updates, out, *, axis, bug):
    totals = x.flatten()
    if updates.size:
        places = list(np.unravel_index(np.arange(updates.size), updates.shape))
        places[axis] = indices.ravel()
        targets, terms = np.ravel_multi_index(places, x.shape), updates.ravel()
        if bug:  # 16 lanes gather, add and scatter, so one of those that share a target wins
            vector = np.arange(targets.size) // 16
            _, winners = np.unique(vector * x.size + targets, return_index=True)
            targets, terms = targets[winners], terms[winners]
        np.add.at(totals, targets, terms)
    out[...] = totals.reshape(x.shape)
