"""An operator's reference, whichever library it is written with."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

from valfw.bounds.arrays import Arrays
from valfw.bounds.notes import Notes
from valfw.bounds.precision import Precision
from valfw.bounds.ranges import Range
from valfw.bounds.sampling import Sampler
from valfw.model.catalog import Effort
from valfw.model.signature import Signature
from valfw.tensors.dtypes import DType, Tensors
from valfw.tensors.info import TensorInfo

Attributes = Mapping[str, Any]


class Formula(ABC):
    """A reference with its inputs and attributes. Each method gives all results, by name."""

    # The kind of array that `exact` and `sampled` give, and where it lies.
    arrays = Arrays()

    def __init__(self, inputs: Tensors) -> None:
        self.inputs = inputs

    @abstractmethod
    def exact(self) -> dict[str, Any]:
        """With floats as float64, and booleans as u8."""

    def results(self) -> Tensors:
        """The exact ones, on the host."""
        return {name: self.arrays.get(result) for name, result in self.exact().items()}

    def batch_axes(self, name: str) -> tuple[int, ...]:
        """Those of a tensor along which slices are known not to depend on each other."""
        return ()

    def natural_dtypes(self) -> dict[str, DType]:
        """Those that the reference itself gives, if it is written for the inputs' own dtypes."""
        return {}

    @abstractmethod
    def worst_case(self, results: Tensors, precision: Precision, notes: Notes) -> dict[str, Range]:
        """Around the exact `results`. Raises Untracked."""

    @abstractmethod
    def sampled(self, precision: Precision, sampler: Sampler) -> dict[str, Any]:
        """As a careful kernel might have them, before they are rounded. Raises Untracked."""

    @abstractmethod
    def on(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """On other NumPy arrays of the same shapes, in their own dtypes. It may change them."""


class Reference(ABC):
    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        self.function, self.signature = function, signature

    @abstractmethod
    def formula(self, inputs: Tensors, attributes: Attributes) -> Formula: ...

    def like(self, function: Callable[..., Any], signature: Signature) -> Self:
        """Another function of the same library."""
        other = copy.copy(self)
        other.function, other.signature = function, signature
        return other

    def effort(self, inputs: Mapping[str, TensorInfo], attributes: Attributes) -> Effort | None:
        """If it can tell without being run. It raises what the function would."""
        return None

    def slice_elements(self) -> int:
        """A case with more elements than this is worked out a slice at a time, if it can be."""
        return 1 << 19

    def results(self, inputs: Mapping[str, Any], attributes: Attributes) -> dict[str, Any]:
        """Call the function on arrays of its own kind, which it may change."""
        signature = self.signature
        returned = self.function(*map(inputs.get, signature.inputs), **attributes)
        outputs = by_name(returned, signature.outputs) if signature.outputs else {}
        for name, output in list(outputs.items()):
            if output is None and signature.specs[name].gradient_of:
                del outputs[name]
        return outputs | {name: inputs[name] for name in signature.mutates if name in inputs}


def by_name(returned: Any, names: tuple[str, ...]) -> dict[str, Any]:
    if len(names) == 1 and not isinstance(returned, tuple):
        return {names[0]: returned}
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        raise TypeError(f"it must return ({', '.join(names)}); see outputs=")
    return dict(zip(names, returned, strict=True))
