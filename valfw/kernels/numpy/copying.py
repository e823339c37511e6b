"""Operators that only move elements."""

from typing import Any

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


def concat(a: Array, b: Array, c: Array | None, out: Array, *, axis: int) -> None:
    rest = np.moveaxis(out, axis, 0)
    for part in (a, b, c):
        if part is not None:
            length = part.shape[axis]
            rest[:length] = np.moveaxis(part, axis, 0)
            rest = rest[length:]


def _sources(length: int, before: int, after: int, mode: str) -> Array:
    """The place in x that each place of a padded axis copies."""
    places = np.arange(-before, length + after)
    if mode == "edge":
        return np.clip(places, 0, length - 1)
    if mode == "wrap":
        return places % length
    repeated = 1 if mode == "symmetric" else 0
    places = np.where(places < 0, -places - repeated, places)
    return np.where(places >= length, 2 * (length - 1) + repeated - places, places)


def pad(
    x: Array, out: Array, *, padding: tuple[tuple[int, int], ...], mode: str, value: float
) -> None:
    axes = list(enumerate(padding, x.ndim - len(padding)))
    if mode == "constant":
        inside: list[Any] = [...]
        inside += [np.s_[before : before + x.shape[axis]] for axis, (before, _) in axes]
        padded = np.full(out.shape, value, out.dtype)
        padded[tuple(inside)] = x
    else:
        padded = x
        for axis, (before, after) in axes:
            padded = padded.take(_sources(x.shape[axis], before, after, mode), axis)
    out[...] = padded


def slice(x: Array, out: Array, *, slices: tuple[tuple[int, int, int], ...]) -> None:
    for axis, (start, _, step) in enumerate(slices, x.ndim - len(slices)):
        length = x.shape[axis]
        first = min(max(start + length if start < 0 else start, 0), length - 1)
        x = x.take(first + step * np.arange(out.shape[axis]), axis)
    out[...] = x


def gather(x: Array, indices: Array, out: Array, *, axis: int) -> None:
    np.moveaxis(out, axis, 0)[...] = np.moveaxis(x, axis, 0)[indices]
