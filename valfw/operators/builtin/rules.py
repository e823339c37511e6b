"""The conditions and shape inference that several operators share."""

from collections.abc import Callable
from typing import Any

from valfw import TensorInfo

# What `operator(...)` returns.
Define = Callable[[Callable[..., Any]], Any]

AXIS = "-x.ndim <= axis < x.ndim"
AXES = [
    "len(axes) > 0",
    "all(-x.ndim <= axis < x.ndim for axis in axes)",
    "distinct([axis % x.ndim for axis in axes])",
]
EPSILON = "0 <= epsilon < inf"


def held_by_x(attribute: str) -> list[str]:
    """If x holds integers, the attribute is None or one of them. Libraries convert others apart."""
    exempt = f"{attribute} == null or x.dtype[0] not in ['i', 'u']"
    bits = "int(x.dtype[1:])"
    signed = f"-(2 ** ({bits} - 1)) <= {attribute} < 2 ** ({bits} - 1)"
    unsigned = f"0 <= {attribute} < 2 ** {bits}"
    return [
        f"{exempt} or ({signed} if x.dtype[0] == 'i' else {unsigned})",
        f"{exempt} or {attribute} % 1 == 0",
    ]


def with_length(x: TensorInfo, axis: int, length: int) -> TensorInfo:
    """x with another length along one axis."""
    shape = list(x.shape)
    shape[axis] = length
    return TensorInfo(shape, x.dtype)
