"""A tensor that the user gave to `valfw.check`: the fill and the memory form `example`."""

from typing import NamedTuple

import numpy as np

from valfw.model.patterns import Shape
from valfw.tensors.dtypes import Array, is_float, round_to
from valfw.tensors.forms import Geometry, with_strides
from valfw.tensors.info import TensorInfo


class Example(NamedTuple):
    # A dense copy, and the strides that it had, in elements.
    values: Array
    strides: Shape

    def fitted(self, info: TensorInfo) -> Array:
        """For another shape, its corner; or else its values over and over."""
        if self._holds(info.shape):
            data = self.values[tuple(map(slice, info.shape))]
        else:
            data = np.resize(self.values, info.shape)
        converted = round_to(data, info.dtype) if is_float(info.dtype) else data.astype(info.dtype)
        return np.asarray(converted, order="C")

    def geometry(self, shape: Shape) -> Geometry | None:
        """None if its strides are the plain ones, or do not serve for this shape."""
        plain = tuple(stride // self.values.itemsize for stride in self.values.strides)
        axes = [
            (s, p, n)
            for s, p, n in zip(self.strides, plain, self.values.shape, strict=True)
            if n > 1
        ]
        if 0 in shape or not self._holds(shape) or all(own == usual for own, usual, _ in axes):
            return None
        reach = 0
        for stride, length in sorted((abs(own), n) for own, _, n in axes if own):
            if stride <= reach:  # windows that overlap cannot hold other values
                return None
            reach += stride * (length - 1)
        return with_strides(shape, self.strides, dense=False)

    def _holds(self, shape: Shape) -> bool:
        own = self.values.shape
        return len(shape) == len(own) and all(n <= m for n, m in zip(shape, own, strict=True))
