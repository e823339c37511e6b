"""Lets a kernel for floats take quantised tensors: dequantise, compute in float32, quantise."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from valfw.tensors.dtypes import Array
from valfw.tensors.quant import Quant


def _along(numbers: Any, quant: Quant, rank: int) -> Array:
    """One number for the tensor, or one for each channel, ready to broadcast."""
    shape = [-1 if axis == quant.axis else 1 for axis in range(rank)]
    return np.asarray(numbers, np.float32).reshape(shape)


def _real(integers: Array, quant: Quant) -> Array:
    steps = integers.astype(np.float32) - _along(quant.zero_point, quant, integers.ndim)
    return np.asarray(steps * _along(quant.scale, quant, integers.ndim))


def _store(real: Array, out: Array, quant: Quant) -> None:
    steps = np.rint(real / _along(quant.scale, quant, out.ndim))
    steps = steps + _along(quant.zero_point, quant, out.ndim)
    limits = np.iinfo(out.dtype)
    out[...] = np.fmin(np.fmax(steps, limits.min), limits.max)


def through_floats(kernel: Callable[..., None], inputs: Sequence[str]) -> Callable[..., None]:
    """For a kernel with these `inputs`, and the one output `out`."""

    def quantised(*tensors: Array, quant: Mapping[str, Quant], **attributes: Any) -> None:
        if not quant:
            kernel(*tensors, **attributes)
            return
        *integers, out = tensors
        reals = [_real(array, quant[name]) for name, array in zip(inputs, integers, strict=True)]
        result = np.empty(out.shape, np.float32)
        kernel(*reals, result, **attributes)
        _store(result, out, quant["out"])

    quantised.__name__ = kernel.__name__
    return quantised
