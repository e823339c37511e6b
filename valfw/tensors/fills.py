"""Seeded data for each class of value that breaks kernels."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from valfw.errors import BadRow
from valfw.tensors.domain import Domain, confined
from valfw.tensors.dtypes import (
    Array,
    DType,
    facts_of,
    format_of,
    integer_range,
    is_float,
    name_of,
    round_to,
    unpacked,
)
from valfw.tensors.float_fills import FloatFills
from valfw.tensors.info import TensorInfo
from valfw.tensors.integer_fills import IntegerFills

# Their arguments are the values themselves.
_LISTING = ("values", "choice", "special", "runs")
_WHOLE_RANGE = ("uniform", "exhaustive")


def generate(
    fill: Any, info: TensorInfo, domain: Domain, rng: np.random.Generator, position: int, draw: int
) -> Array:
    """Data for the operator's input number `position`. A case makes two draws of each."""
    [(name, arguments)] = fill.items() if isinstance(fill, dict) else [(fill, ())]
    if not info.size:
        return np.empty(info.shape, info.dtype)
    if info.dtype == bool:
        as_bytes, bits = TensorInfo(info.shape, "u8"), replace(domain, limits=(0, 1))
        return generate(fill, as_bytes, bits, rng, position, draw).astype(bool)
    if unpacked(info.dtype) != info.dtype:
        as_bytes, nibbles = TensorInfo(info.shape, unpacked(info.dtype)), integer_range(info.dtype)
        if name in _LISTING and arguments:
            _given(arguments, info.dtype)
        data = generate(fill, as_bytes, domain.within(*nibbles), rng, position, draw)
        return np.asarray(np.clip(data, *nibbles)).astype(info.dtype)
    # Fills make a matrix with one row for each slice that the operator reduces.
    axes = sorted({a % info.ndim for a in domain.axes if -info.ndim <= a < info.ndim})
    order = [axis for axis in range(info.ndim) if axis not in axes] + axes
    length = math.prod(info.shape[axis] for axis in axes)
    if name in ("values", "uniform", "pairs", "exhaustive", "bits"):
        order, length = sorted(order), info.size
    kind = FloatFills if is_float(info.dtype) else IntegerFills
    source = kind(rng, (info.size // length, length), info.dtype, domain, position, draw)
    if name in _LISTING and arguments:
        arguments = [_given(arguments, info.dtype)]
    matrix = source.held(getattr(source, name)(*arguments))
    if name == "bits" and domain.ordinary and is_float(info.dtype):
        domain = domain.within(-format_of(info.dtype).max, format_of(info.dtype).max)
    if domain.limits and (isinstance(fill, str) or name == "bits"):  # others are taken as written
        matrix = confined(matrix, domain)
    data = matrix.reshape([info.shape[axis] for axis in order])
    return data if order == sorted(order) else data.transpose(np.argsort(order)).copy()


def generate_quantised(
    fill: Any, info: TensorInfo, domain: Domain, rng: np.random.Generator, position: int, draw: int
) -> Array:
    """`domain` is that of the numbers. A named fill counts steps from the zero point."""
    assert info.quant
    domain = domain.of_integers(info.quant, info.dtype)
    zero = info.quant.zero_point
    if not domain.limits or not isinstance(fill, str) or fill in _WHOLE_RANGE or np.ndim(zero):
        return generate(fill, info, domain, rng, position, draw)
    in_steps = replace(domain, limits=(domain.limits[0] - zero, domain.limits[1] - zero))
    steps = generate(fill, TensorInfo(info.shape, "i32"), in_steps, rng, position, draw)
    return np.asarray(steps + zero).astype(info.dtype)


def _given(values: list[Any], dtype: DType) -> Array:
    for value in values:
        if not _has(dtype, value):
            raise BadRow(f"the fill's value {value} is not one of {name_of(dtype)}")
    if is_float(dtype):
        return round_to(np.array(values, np.float64), dtype)
    return np.array([int(value) for value in values], dtype)


def _has(dtype: DType, value: float) -> bool:
    """A float may be rounded, but not past what a type without infinity can hold."""
    if not is_float(dtype):
        least, most = integer_range(dtype)
        return least <= value <= most and value == int(value)
    facts = facts_of(dtype)
    if math.isnan(value):
        return facts.nan
    return (facts.infinity or abs(value) <= format_of(dtype).max) and (facts.signed or value > 0)
