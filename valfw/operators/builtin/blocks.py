"""Matrices that have a scale for each block. The last block along an axis may be cut short."""

import math
from typing import Any

import numpy as np

# The rows and the columns that share a scale. 0 stands for all of them.
Block = tuple[int, int]


def scale_shape(rows: str, columns: str, block: str) -> str:
    """The pattern for the scales of a matrix, from the names of its dimensions and its block."""
    axes = (rows, f"{block}[0]"), (columns, f"{block}[1]")
    return " ".join(f"(ceil({length}/{size}) if {size} else 1)" for length, size in axes)


def for_each_element(scales: Any, shape: tuple[int, ...], block: Block) -> Any:
    """The scale of each element's block, in an array that broadcasts to the matrix's `shape`."""
    for axis, size in enumerate(block):
        if size > 1:
            scales = np.take(scales, np.arange(shape[axis]) // size, axis)
    return scales


def largest_in_each(x: Any, block: Block) -> Any:
    """The maximum of each block, or 0 if that is larger."""
    for axis, size in enumerate(block):
        length = x.shape[axis]
        count = math.ceil(length / size) if size else 1
        size = max(min(size or length, length), 1)
        lines = np.pad(x.swapaxes(axis, 1), [(0, 0), (0, count * size - length)])
        x = lines.reshape(len(lines), count, size).max(axis=2).swapaxes(axis, 1)
    return np.maximum(x, 0)
