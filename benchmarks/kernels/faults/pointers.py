"""What a C kernel sees: an address, with nothing to stop it at the tensor's end."""

import ctypes

import numpy as np

from benchmarks.kernels.plain import Array


def raw(x: Array, count: int | None = None, start: int = 0) -> Array:
    """`count` adjacent elements, from `start` elements after the first one of x."""
    size = (x.size if count is None else count) * x.itemsize
    address = x.ctypes.data + start * x.itemsize
    return np.frombuffer((ctypes.c_char * size).from_address(address), x.dtype)


def as_dense(x: Array, start: int = 0) -> Array:
    return raw(x, start=start).reshape(x.shape)


def misalignment(x: Array, boundary: int) -> int:
    """How many elements x starts after a multiple of `boundary` bytes."""
    return x.ctypes.data % boundary // x.itemsize


def round_up(n: int, step: int) -> int:
    return -(-n // step) * step


def in_body(x: Array, width: int) -> Array:
    """Which elements a flat loop handles in whole vectors."""
    return np.arange(x.size).reshape(x.shape) < x.size - x.size % width
