"""An operator: its signature, its reference, and what it says of values and right results."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from valfw.model.case import Row
from valfw.model.signature import Signature
from valfw.operators.options import Code
from valfw.operators.parameters import Parameter
from valfw.operators.values import Amount, Values
from valfw.tensors.dtypes import BY_NAME, Array, Tensors, is_float, name_of

Attributes = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Operator:
    signature: Signature
    reference: Callable[..., Any]
    parameters: dict[str, Parameter]
    # What each input may hold, and the range of those outputs that have one.
    values: dict[str, Values]
    ranges: dict[str, tuple[Amount, Amount]]
    infer: Code | None = None
    unspecified: Code | None = None
    bound: Code | None = None
    check: Code | None = None
    # Nothing is rounded but the result, so there is no error to track.
    exact: bool = False
    # By dtype, the ULPs by which a result may miss, whatever its bound.
    ulp: dict[str, float] = field(default_factory=dict)
    signed_zero: bool = False
    # Its arithmetic on integers is modular, and exact.
    wraps: bool = False

    @property
    def name(self) -> str:
        return self.signature.name

    def arguments(self, attributes: Row) -> dict[str, Any]:
        """Attributes as code gets them: tuples for lists, and real dtypes."""
        return {name: self.parameters[name].argument(value) for name, value in attributes.items()}

    def evaluate(self, inputs: Tensors, attributes: Attributes) -> Tensors:
        """The right results, with floats as float64."""
        results = self.apply({name: widened(array) for name, array in inputs.items()}, attributes)
        return {name: _as_result(result) for name, result in results.items()}

    def apply(self, inputs: Mapping[str, Any], attributes: Attributes) -> dict[str, Any]:
        """Run the reference on arrays of any kind, which it may change."""
        signature = self.signature
        returned = self.call(self.reference, inputs, attributes)
        outputs = by_name(returned, signature.outputs) if signature.outputs else {}
        return outputs | {name: inputs[name] for name in signature.mutates if name in inputs}

    def call(self, code: Code, inputs: Mapping[str, Any], attributes: Attributes) -> Any:
        """Call the reference, or a function that takes the same arguments."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return code(*map(inputs.get, self.signature.inputs), **attributes)

    def for_each_result(
        self, code: Code, inputs: Tensors, attributes: Attributes
    ) -> dict[str, Any]:
        """What `bound` or `unspecified` gives."""
        wide = {name: widened(array) for name, array in inputs.items()}
        return by_name(self.call(code, wide, attributes), self.signature.results)


def by_name(returned: Any, names: tuple[str, ...]) -> dict[str, Any]:
    if len(names) == 1 and not isinstance(returned, tuple):
        return {names[0]: returned}
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        raise TypeError(f"it must return ({', '.join(names)}); see outputs=")
    return dict(zip(names, returned, strict=True))


def widened(array: Array) -> Array:
    """A copy for a reference, which may change it."""
    with np.errstate(invalid="ignore"):  # signalling NaNs
        return array.astype(np.float64 if is_float(array.dtype) else array.dtype, order="C")


def _as_result(result: Any) -> Array:
    array = np.asarray(result, order="C")
    if result is not None and (is_float(array.dtype) or array.dtype == object):
        return array.astype(np.float64, copy=False)
    if array.dtype == bool:
        return array.astype(np.uint8)
    if name_of(array.dtype) not in BY_NAME:
        raise TypeError(f"it must return arrays of real numbers, not {result!r:.60}")
    return array
