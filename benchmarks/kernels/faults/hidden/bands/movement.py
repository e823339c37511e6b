"""Copies and broadcasts."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.kernels.faults import fault


@fault("transpose", "size band", dtypes=["f32", "f16", "u8"], sized=True)
def tiled_transpose_forgets_the_corner(x, out, *, perm, bug):
    source = x.transpose(perm)
    swaps_last_two = x.ndim >= 2 and perm[-1] % x.ndim == x.ndim - 2
    if not (swaps_last_two and x.itemsize == 2 and min(source.shape[-2:]) >= 48):
        out[...] = source
        return
    rows, columns = (length // 8 * 8 for length in source.shape[-2:])
    tiles = np.s_[..., :rows, :columns]
    right_edge = np.s_[..., :rows, columns:]
    bottom_edge = np.s_[..., rows:, :columns] if bug else np.s_[..., rows:, :]
    for part in tiles, right_edge, bottom_edge:
        out[part] = source[part]


@fault(
    "concat",
    "size band",
    dtypes=["f32", "i16"],
    memory=["contiguous", "offset", "padded", "stepped"],
    sized=True,
)
def concat_memcpy_asks_only_the_first_stride(a, b, c, out, *, axis, bug):
    start = 0
    for part in (a, b) if c is None else (a, b, c):
        # Shorter rows are not worth a call, and longer ones are shared among threads.
        worth_memcpy = 384 <= part.shape[-1] * part.itemsize < 2048
        if worth_memcpy and (a if bug else part).strides[-1] == part.itemsize:
            part = as_strided(part, strides=(*part.strides[:-1], part.itemsize))
        stop = start + part.shape[axis]
        out.swapaxes(0, axis)[start:stop] = part.swapaxes(0, axis)
        start = stop


@fault("mul", "size band", dtypes=["f32", "f64", "i32"], sized=True)
def mul_row_cache_sized_for_four_bytes(a, b, out, *, bug):
    capacity = 6144 // b.itemsize
    is_row = b.ndim > 0 and b.size == b.shape[-1] and out.size >= 4 * b.size
    if is_row and b.size <= (6144 // 4 if bug else capacity):
        b = b[..., np.arange(b.size) % capacity]
    out[...] = a * b
