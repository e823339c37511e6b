"""Operators that only move elements."""

import numpy as np

from valfw.tensors.dtypes import Array


def channel_shuffle(x: Array, out: Array, *, groups: int, layout: str) -> None:
    if layout == "NCHW":
        x, out = np.moveaxis(x, -3, -1), np.moveaxis(out, -3, -1)
    *pixels, channels = x.shape
    size = channels // groups
    # Splitting one axis gives a view, whatever the strides.
    out.reshape(*pixels, size, groups)[...] = x.reshape(*pixels, groups, size).swapaxes(-1, -2)


def transpose(x: Array, out: Array, *, perm: tuple[int, ...]) -> None:
    # A scatter through the inverse permutation.
    out.transpose(np.argsort([axis % x.ndim for axis in perm]).tolist())[...] = x
