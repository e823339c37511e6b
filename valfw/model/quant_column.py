"""The column `quant`: a quantised tensor's scale and zero point, as a suite writes them."""

from collections.abc import Mapping
from typing import Any

from valfw.errors import suggest
from valfw.syntax.scalars import integer, number

QUANT_KEYS = ("scale", "zero_point", "axis")
# Scales are float32.
_LEAST_SCALE, _LARGEST_SCALE = 1e-30, 1e30


def read_quant(value: Any) -> dict[str, Any]:
    """What it leaves out is made up when the case runs. Raises ValueError."""
    if not isinstance(value, Mapping) or not value:
        raise ValueError("expected a mapping such as {scale: 0.02, zero_point: 3}")
    for key in value:
        if key not in QUANT_KEYS:
            raise ValueError(f"unknown key {key!r}{suggest(key, QUANT_KEYS)}")
    readers = {"scale": _scale, "zero_point": integer}
    quant: dict[str, Any] = {}
    for key, read in readers.items():
        if isinstance(value.get(key), list):
            quant[key] = [read(item) for item in value[key]]
        elif key in value:
            quant[key] = read(value[key])
    lengths = {len(given) for given in quant.values() if isinstance(given, list)}
    if len(lengths) > 1:
        raise ValueError("scale and zero_point have different lengths")
    if "axis" in value:
        quant["axis"] = integer(value["axis"])
    elif lengths:
        raise ValueError("a list has one number for each channel, so it needs an axis")
    return quant


def _scale(value: Any) -> float:
    scale = float(number(value))
    if not _LEAST_SCALE <= scale <= _LARGEST_SCALE:
        raise ValueError(f"a scale lies between {_LEAST_SCALE} and {_LARGEST_SCALE}, not {value}")
    return scale
