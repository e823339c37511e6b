"""Quantised add and conv2d: dequantise on the device, compute in float32, and quantise again."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from valfw.backends.base import View
from valfw.kernels.opencl import elementwise, images
from valfw.kernels.opencl.launch import backend
from valfw.tensors.dtypes import Array
from valfw.tensors.quant import Quant


def _uploaded(values: Array) -> View:
    # OpenCL has no empty buffer.
    data = np.frombuffer(values.tobytes() or bytes(1), np.uint8)
    return View(backend.upload(data), 0, values.shape, values.strides, values.dtype)


def _floats_like(tensor: View) -> View:
    return _uploaded(np.zeros(tensor.shape, np.float32))


def _parameters(quant: Quant, rank: int) -> list[View]:
    """The scale and the zero point, which broadcast against the tensor."""
    shape = [-1 if axis == quant.axis else 1 for axis in range(rank)]
    numbers = quant.scale, quant.zero_point
    return [_uploaded(np.array(each, np.float32).reshape(shape)) for each in numbers]


def _dequantised(tensor: View, quant: Quant) -> View:
    floats = _floats_like(tensor)
    elementwise.combine("dequantize", [tensor, *_parameters(quant, tensor.ndim)], floats)
    return floats


def _through_floats(
    kernel: Callable[..., None],
    inputs: Mapping[str, View],
    out: View,
    quant: Mapping[str, Quant],
    **attributes: Any,
) -> None:
    if not quant:
        kernel(*inputs.values(), out, **attributes)
        return
    floats = [_dequantised(tensor, quant[name]) for name, tensor in inputs.items()]
    result = _floats_like(out)
    kernel(*floats, result, **attributes)
    elementwise.combine("requantize", [result, *_parameters(quant["out"], out.ndim)], out)


def add(a: View, b: View, out: View, *, quant: Mapping[str, Quant]) -> None:
    _through_floats(elementwise.binary("add"), {"a": a, "b": b}, out, quant)


def conv2d(
    x: View, weight: View, bias: View, out: View, *, quant: Mapping[str, Quant], **geometry: Any
) -> None:
    _through_floats(images.conv2d, {"x": x, "weight": weight, "bias": bias}, out, quant, **geometry)
