"""Picks out what a failure shows: its worst element, and a map of the wrong ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valfw.compare.expected import Expected
from valfw.model.failure import Element, ErrorMap, Index, Number
from valfw.tensors.dtypes import Array, name_of, ulp

_GRID = 32, 64
_MOST_RANKED = 1 << 20


def number(value: Any) -> Number:
    """Of a NumPy scalar. Integers stay exact."""
    return Number(value.item(), name_of(value.dtype))


def position(flat: int, shape: tuple[int, ...]) -> Index:
    return tuple(map(int, np.unravel_index(flat, shape)))


def worst_element(
    got: Array, expected: Expected, wrong: Array, inputs: Mapping[str, Array]
) -> Element:
    """The one farthest outside its limits, in units of them. `inputs` have the shape of `got`."""
    index = np.flatnonzero(wrong)[:_MOST_RANKED]
    right = expected.values.reshape(-1)[index]
    low, high = expected.limits(index)
    steps = ulp(right.astype(np.float64), expected.dtype)
    error = np.abs(got.reshape(-1)[index].astype(np.float64) - right)
    share = error / (high.astype(np.float64) - low + steps)
    i = int(np.argmax(np.where(np.isnan(share), np.inf, share)))
    flat = int(index[i])
    return Element(
        position(flat, got.shape),
        number(got.flat[flat]),
        number(expected.rounded(right)[i]),
        low[i].item(),
        high[i].item(),
        float(steps[i]),
        rounded=expected.range is not None,
        inputs={name: number(array.flat[flat]) for name, array in inputs.items()},
    )


def error_map(wrong: Array) -> ErrorMap:
    grid = wrong.reshape(-1, wrong.shape[-1] if wrong.ndim else 1)
    counts, areas = grid, []
    for axis, most in enumerate(_GRID):
        n = grid.shape[axis]
        edges = np.arange(min(n, most) + 1) * n // min(n, most)
        counts = np.add.reduceat(counts, edges[:-1], axis=axis, dtype=np.int64)
        areas.append(np.diff(edges))
    digits = np.ceil(9 * counts / np.outer(*areas)).astype(int)
    return ErrorMap(list(wrong.shape), ["".join(map(str, row)) for row in digits])
