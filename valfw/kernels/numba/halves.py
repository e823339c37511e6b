"""f16 and bf16 as bits, since numba has neither type on the CPU."""

from typing import Any

import numpy as np

from valfw.kernels.numba.launch import subroutine

INFINITY = 0x7F800000


@subroutine
def _float(bits: int) -> Any:
    return np.uint32(bits).view(np.float32)


@subroutine
def _bits(value: Any) -> Any:
    return np.int64(np.float32(value).view(np.uint32))


@subroutine
def _round_off(bits: int, count: int) -> int:
    """Drop the last `count` bits, to nearest and ties to even."""
    return (bits + (1 << (count - 1)) - 1 + ((bits >> count) & 1)) >> count


@subroutine
def round_to_odd(value: float) -> Any:
    """A float64 as a float32 that rounds to 16 bits as the float64 itself would."""
    nearest = np.float32(value)
    if nearest == value or value != value:
        return nearest
    truncated = _bits(nearest) - 1 if abs(nearest) > abs(value) else _bits(nearest)
    return _float(truncated | 1)


@subroutine
def from_bf16(bits: int) -> Any:
    return _float(bits << 16)


@subroutine
def to_bf16(value: Any) -> Any:
    return 0x7FC0 if value != value else _round_off(_bits(value), 16)


@subroutine
def from_f16(bits: int) -> Any:
    size = bits & 0x7FFF
    if size < 0x0400:
        value = np.float32(size) * np.float32(2.0**-24)
    else:
        value = _float((size << 13) + ((112 if size < 0x7C00 else 224) << 23))
    return -value if bits & 0x8000 else value


@subroutine
def to_f16(value: Any) -> Any:
    bits = _bits(value)
    size = bits & 0x7FFFFFFF
    if size > INFINITY:
        return 0x7E00
    if size < 113 << 23:
        # Below 2^-14 the spacing is 2^-24, as it is for a float32 just above 0.5.
        half = _bits(_float(size) + np.float32(0.5)) & 0x07FF
    else:
        half = min(_round_off(size - (112 << 23), 13), 0x7C00)
    return half | ((bits >> 16) & 0x8000)
