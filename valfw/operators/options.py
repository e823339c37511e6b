"""The options of `@valfw.operator`, which `valfw.check` takes too."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

Code = Callable[..., Any]
Where = str | Iterable[str]


class OperatorOptions(TypedDict, total=False):
    framework: Literal["numpy", "torch"]
    # Tensors
    outputs: Iterable[str]
    shapes: Mapping[str, str]
    sizes: Mapping[str, int]
    dtypes: Iterable[Any] | Mapping[str, Any]
    values: Mapping[str, Any]
    optional: Iterable[str]
    mutates: Iterable[str]
    differentiable: Iterable[str]
    backward: Code
    biases: Mapping[str, Iterable[str]]
    layouts: Iterable[str]
    infer: Code
    # Attributes that only the kernels which name them get
    opt_in: Iterable[str]
    # Which rows are valid
    where: Where
    rules: Mapping[str, Where]
    # Which results are right
    unspecified: Code
    bound: Code
    check: Code
    exact: bool
    ulp: Mapping[str, float]
    signed_zero: bool
    wraps: bool
    elementwise: bool


def listed(values: Any) -> list[Any]:
    """An option that takes a list also takes one item alone."""
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else [*values]
