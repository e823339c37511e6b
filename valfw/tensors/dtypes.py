"""NumPy dtypes by valfw's names, and exact facts about their values."""

from functools import cache
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from valfw.dtype_table import TABLE, Facts
from valfw.names import FLOATS, PACKED, QUANTISED, SMALL_FLOATS

Array = NDArray[Any]
DType = np.dtype[Any]
# Arrays by the names of their tensors. An optional input that is absent has no entry.
Tensors = dict[str, Array]

BY_NAME: dict[str, DType] = {
    name: np.dtype(getattr(ml_dtypes, facts.numpy, facts.numpy)) for name, facts in TABLE.items()
}
_NAMES = {dtype: name for name, dtype in BY_NAME.items() if name not in QUANTISED}
_FLOATS = frozenset(BY_NAME[name] for name in (*FLOATS, *SMALL_FLOATS))
_SMALL_FLOATS = frozenset(BY_NAME[name] for name in SMALL_FLOATS)
_PACKED = frozenset(BY_NAME[name] for name in PACKED)
_ROUNDED_THROUGH_F32 = _SMALL_FLOATS | {BY_NAME["bf16"]}
_UNPACKED = {BY_NAME["i4"]: BY_NAME["i8"], BY_NAME["u4"]: BY_NAME["u8"]}
_BITS: dict[int, DType] = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class Format(NamedTuple):
    """A floating-point format. `eps` is one ULP at 1."""

    eps: float
    max: float
    normal: float
    subnormal: float


def name_of(dtype: DType) -> str:
    return _NAMES.get(dtype) or str(dtype)


def is_float(dtype: DType) -> bool:
    return dtype in _FLOATS


def is_small_float(dtype: DType) -> bool:
    """Of 8 bits or fewer. No hardware computes in these, or flushes their subnormals."""
    return dtype in _SMALL_FLOATS


def is_packed(dtype: DType) -> bool:
    return dtype in _PACKED


def facts_of(dtype: DType) -> Facts:
    return TABLE[_NAMES[dtype]]


def width(dtype: DType) -> int:
    """In bits."""
    return facts_of(dtype).bits


def may_flush(dtype: DType) -> bool:
    return is_float(dtype) and not is_small_float(dtype)


@cache
def integer_range(dtype: DType) -> tuple[int, int]:
    iinfo: Any = ml_dtypes.iinfo
    return int(iinfo(dtype).min), int(iinfo(dtype).max)


@cache
def format_of(dtype: DType) -> Format:
    finfo: Any = ml_dtypes.finfo
    info = finfo(dtype)
    facts = info.eps, info.max, info.smallest_normal, info.smallest_subnormal
    return Format(*map(float, facts))


def bits(values: Array) -> Array:
    """The same memory as unsigned integers, so that NaNs and zeros compare by their bits."""
    return values.view(_BITS[values.itemsize])


def same_bits(a: Array, b: Array) -> bool:
    if a.size < 4096:
        return a.tobytes() == b.tobytes()  # several times quicker when short
    return bool((bits(a) == bits(b)).all())


def round_to(values: Array, dtype: DType) -> Array:
    """Convert with one rounding, to nearest and ties to even."""
    if is_small_float(values.dtype) and values.dtype != dtype:  # few pairs convert directly
        values = values.astype(np.float64)
    if values.dtype != np.float64 or dtype not in _ROUNDED_THROUGH_F32:
        return values.astype(dtype, copy=False)
    # Some releases of ml_dtypes go through float32. Rounding that step to odd keeps it right.
    single = np.array(values, np.float32)
    raw = bits(single)
    raw -= np.abs(single) > np.abs(values)
    raw |= single != values
    return single.astype(dtype)


def saturate_to(values: Array, dtype: DType) -> Array:
    """Round to a small float. What lies beyond it becomes its nearest value, and not NaN."""
    facts, form = facts_of(dtype), format_of(dtype)
    wide = np.asarray(values, np.float64)
    clipped = np.clip(wide, -form.max if facts.signed else form.subnormal, form.max)
    if facts.infinity:
        clipped = np.where(np.isinf(wide), wide, clipped)
    return round_to(np.asarray(clipped), dtype)


def ulp(values: Array, dtype: DType) -> Array:
    """The spacing of `dtype` at each float64 value."""
    if not is_float(dtype):
        return np.ones_like(values)
    form = format_of(dtype)
    binade = (bits(values) & np.uint64(0x7FF << 52)).view(np.float64)
    spacing: Array = np.clip(binade, form.normal, form.max) * form.eps
    return spacing


def unpacked(dtype: DType) -> DType:
    """An integer dtype that NumPy can compute in."""
    return _UNPACKED.get(dtype, dtype)


def widened(array: Array) -> Array:
    """A copy for a reference, which may change it."""
    with np.errstate(invalid="ignore"):  # signalling NaNs
        dtype = np.float64 if is_float(array.dtype) else unpacked(array.dtype)
        return array.astype(dtype, order="C")
