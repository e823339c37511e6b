"""The builder that serves every operator, driven by its signature."""

import math
import typing
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valfw.model.signature import Signature
from valfw.tensors.dtypes import DType

_PARAMETER_DTYPES = {float: np.float32, int: np.int64, bool: np.uint8}


class Operand(NamedTuple):
    """A tensor in a builder's list. A parameter has a role, the attribute that it sets."""

    shape: tuple[int, ...]
    dtype: DType
    role: str | None = None
    buffer: Sequence[float] | None = None


class Builder:
    def __init__(self, signature: Signature) -> None:
        self._signature = signature
        self.primitive: dict[str, Any] | None = None

    def build(
        self, tensors: Sequence[Operand], inputs: list[int], outputs: list[int], params: list[int]
    ) -> str:
        attributes = self._signature.attributes
        if self.primitive is not None:
            return "OPERATION_FORBIDDEN"
        if (
            len(inputs) != len(self._signature.inputs)
            or len(outputs) != len(self._signature.outputs)
            or not all(0 <= index < len(tensors) for index in (*inputs, *outputs, *params))
            or len(params) > len(attributes)
        ):
            return "INVALID_PARAMETER"
        given = [(str(tensors[index].role), self._read(tensors[index])) for index in params]
        if any(value is None for _, value in given):
            return "INVALID_PARAMETER"
        defaults = {name: a.default for name, a in attributes.items() if not a.required}
        self.primitive = defaults | dict(given)
        return "SUCCESS"

    def _read(self, parameter: Operand) -> Any:
        """The attribute's value, or None if the parameter does not fit it."""
        attribute = self._signature.attributes.get(str(parameter.role))
        if attribute is None or parameter.buffer is None:
            return None
        items = typing.get_args(attribute.type)
        kind, count = items[0] if items else attribute.type, math.prod(parameter.shape)
        if kind not in _PARAMETER_DTYPES or parameter.dtype != _PARAMETER_DTYPES[kind]:
            return None
        if len(parameter.buffer) != count or (... not in items and count != max(len(items), 1)):
            return None
        values = tuple(map(kind, parameter.buffer))
        return values if items else values[0]
