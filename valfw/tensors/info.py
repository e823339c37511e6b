"""The description of a tensor, before it has memory."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from valfw.model.patterns import Shape
from valfw.names import QUANTISED
from valfw.tensors.dtypes import BY_NAME, Array, DType, name_of
from valfw.tensors.quant import Quant


class TensorInfo:
    """A tensor's `shape`, `dtype` and `quant`, without its memory.

    `validate`, `infer` and the first stage of a two-stage kernel get one for each tensor.
    """

    __slots__ = (
        *("dtype", "dtype_name", "padding", "quant"),
        *("resizable", "shape", "valid_region", "values"),
    )

    def __init__(self, shape: Iterable[int], dtype: Any) -> None:
        self.shape: Shape = tuple(shape)
        self.dtype: DType = BY_NAME[dtype] if dtype in BY_NAME else np.dtype(dtype)
        # A quantised tensor has the `dtype` of its integers, and a name such as "qu8".
        self.dtype_name: str = (
            dtype if isinstance(dtype, str) and dtype in BY_NAME else name_of(self.dtype)
        )
        self.quant: Quant | None = None
        # The extent, from the origin, of the elements that hold results.
        self.valid_region: Shape = self.shape
        # In the first stage of a kernel, for an input that it lists in `constants`.
        self.values: Array | None = None
        self.padding = 0
        self.resizable = True

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def request_padding(self, elements: int) -> None:
        """Ask that each innermost row goes on for `elements` more, at the same stride.

        The kernel may read the padding of an input, and read and write that of an output.
        """
        if not self.resizable:
            raise ValueError("the tensor is allocated, so it can no longer be padded")
        self.padding = max(self.padding, elements)

    def __repr__(self) -> str:
        return f"{self.shape} {self.dtype_name}"


def as_real(info: TensorInfo) -> TensorInfo:
    """As a reference sees it: in float32, if it is quantised."""
    return TensorInfo(info.shape, "f32") if info.dtype_name in QUANTISED else info
