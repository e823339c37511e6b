"""Puts wrong elements into words and a picture."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valfw.compare.judge import Expected
from valfw.model.case import ErrorMap
from valfw.tensors.dtypes import Array, is_float, ulp

_GRID = 32, 64


def how_many(count: int, size: int) -> str:
    return f"{count:,} of {size:,} element{'s' * (size != 1)}"


def number(value: Any) -> str:
    """The shortest text that tells a NumPy scalar from its neighbours."""
    return str(value) if value.itemsize > 2 or not is_float(value.dtype) else f"{float(value):.5g}"


def element(tensor: str, flat: int, shape: tuple[int, ...]) -> str:
    return f"{tensor}[{', '.join(map(str, np.unravel_index(flat, shape)))}]" if shape else tensor


def worst_index(got: Array, expected: Expected, wrong: Array) -> int:
    """The flat index of the element that is farthest outside its limits, in units of them."""
    index = np.flatnonzero(wrong)[: 1 << 20]
    right = expected.values.reshape(-1)[index].astype(np.float64)
    low, high = expected.limits(index)
    error = np.abs(got.reshape(-1)[index].astype(np.float64) - right)
    share = error / (high - low + ulp(right, expected.dtype))
    return int(index[np.argmax(np.where(np.isnan(share), np.inf, share))])


def worst_line(
    tensor: str, got: Array, expected: Expected, flat: int, inputs: Mapping[str, Any]
) -> str:
    """`inputs` are the values that this element was made from, where that has a meaning."""
    index = np.array([flat])
    right = expected.values.reshape(-1)[index]
    nearest = expected.rounded(right)[0]
    text = f"{element(tensor, flat, got.shape)} = {number(got.flat[flat])}"
    text += f", expected {number(nearest)}"
    if inputs:
        text += f" ({', '.join(f'{name} = {number(v)}' for name, v in inputs.items())})"
    if got.flat[flat] == 0 == nearest and np.signbit(got.flat[flat]) != np.signbit(nearest):
        return f"{text}, and the sign of zero counts"
    [low], [high] = expected.limits(index)
    if not low < high:
        return f"{text}, allowed no error{' beyond that rounding' * bool(expected.range)}"
    reach = float(max(high - float(nearest), float(nearest) - low))
    if not np.isfinite(reach):
        return f"{text}, allowed {low:.8g} to {high:.8g}"
    steps = reach / ulp(right.astype(np.float64), expected.dtype)[0]
    in_ulp = f" ({steps:,.0f} ULP)" if is_float(expected.dtype) and steps < 1e6 else ""
    return f"{text}, allowed an error of {reach:.2g}{in_ulp}"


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
