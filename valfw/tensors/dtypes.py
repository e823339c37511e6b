"""NumPy dtypes by valfw's names, and exact facts about their values."""

from functools import cache
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from valfw.names import NUMPY_NAMES

Array = NDArray[Any]
DType = np.dtype[Any]
# Arrays by the names of their tensors. An optional input that is absent has no entry.
Tensors = dict[str, Array]

BY_NAME: dict[str, DType] = {
    name: np.dtype(ml_dtypes.bfloat16 if name == "bf16" else long)
    for name, long in NUMPY_NAMES.items()
}
_NAMES = {dtype: name for name, dtype in BY_NAME.items()}
_FLOATS = frozenset(BY_NAME[name] for name in ("f16", "bf16", "f32", "f64"))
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
    if dtype != BY_NAME["bf16"] or values.dtype != np.float64:
        return values.astype(dtype, copy=False)
    # Some releases of ml_dtypes go through float32. Rounding that step to odd keeps it right.
    single = np.array(values, np.float32)
    raw = bits(single)
    raw -= np.abs(single) > np.abs(values)
    raw |= single != values
    return single.astype(dtype)


def ulp(values: Array, dtype: DType) -> Array:
    """The spacing of `dtype` at each float64 value."""
    if not is_float(dtype):
        return np.ones_like(values)
    form = format_of(dtype)
    binade = (bits(values) & np.uint64(0x7FF << 52)).view(np.float64)
    spacing: Array = np.clip(binade, form.normal, form.max) * form.eps
    return spacing


def widened(array: Array) -> Array:
    """A copy for a reference, which may change it."""
    with np.errstate(invalid="ignore"):  # signalling NaNs
        return array.astype(np.float64 if is_float(array.dtype) else array.dtype, order="C")
