"""The values that an operator's input may hold."""

from dataclasses import dataclass

from valfw.tensors.dtypes import DType


@dataclass(frozen=True)
class Domain:
    # The range of the plain `uniform` fill, for floats.
    low: float = -2.0
    high: float = 2.0
    # The same for integers, the upper end left out. None is the type's whole range.
    integers: tuple[int, int] | None = None
    # The share of the working type's exponent range that magnitudes keep to. The default
    # leaves room for a product of three, so that no formula overflows on the way.
    span: float = 0.3
    # No NaN, infinity or subnormal.
    ordinary: bool = False
    # Where inputs are multiplied together, what a subnormal loses depends on their order.
    subnormals: bool = True
    # The axes along which the operator reduces: structured fills lay their rows along them.
    axes: tuple[int, ...] = (-1,)
    # What the operator rounds to, if anything: a step, or a dtype. `ties` aims between two.
    rounds_to: float | DType | None = None
