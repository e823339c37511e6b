"""The inputs by which the QLinear nodes learn a tensor's scale and zero point."""

from collections.abc import Mapping

import numpy as np

from valfw.errors import Unsupported
from valfw.tensors.dtypes import Array
from valfw.tensors.quant import Quant

Quants = Mapping[str, Quant]

BYTES = ("qu8", "qi8")


def scaling(tensor: Array, quant: Quant, channels: int | None = None) -> list[Array]:
    """`channels` is the axis along which the node takes several scales, if it has one."""
    if quant.axis not in (None, channels):
        raise Unsupported("the node takes no scales along that axis")
    return [np.array(quant.scale, np.float32), np.array(quant.zero_point, tensor.dtype)]


def operand(tensor: Array, quant: Quant, channels: int | None = None) -> list[Array]:
    return [tensor, *scaling(tensor, quant, channels)]
