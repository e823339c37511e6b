"""An operator: its signature, its reference, and what it says of values and right results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from valfw.model.case import Row
from valfw.model.signature import Signature
from valfw.operators.numpy_reference import quietly
from valfw.operators.options import Code
from valfw.operators.parameters import Parameter
from valfw.operators.reference import Attributes, Reference, by_name
from valfw.operators.values import Amount, Values
from valfw.tensors.dtypes import Tensors, widened
from valfw.tensors.example import Example


@dataclass(frozen=True, eq=False)
class Operator:
    signature: Signature
    reference: Reference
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
    framework: str = "numpy"
    # The inputs that have a gradient.
    differentiable: tuple[str, ...] = ()
    # The reference for those gradients. Without one, autograd derives it.
    backward: Code | None = None
    # The operator whose gradients this one gives.
    forward: "Operator | None" = None
    # What `valfw.check` was given.
    examples: dict[str, Example] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.signature.name

    def arguments(self, attributes: Row) -> dict[str, Any]:
        """Attributes as code gets them: tuples for lists, and real dtypes."""
        return {name: self.parameters[name].argument(value) for name, value in attributes.items()}

    def evaluate(self, inputs: Tensors, attributes: Attributes) -> Tensors:
        """The right results, with floats as float64."""
        return self.reference.formula(inputs, attributes).results()

    def call(self, code: Code, inputs: Mapping[str, Any], attributes: Attributes) -> Any:
        """Call a function that takes the reference's arguments."""
        with quietly():
            return code(*map(inputs.get, self.signature.inputs), **attributes)

    def for_each_result(
        self, code: Code, inputs: Tensors, attributes: Attributes
    ) -> dict[str, Any]:
        """What `bound` or `unspecified` gives. They get NumPy arrays, whatever the framework."""
        wide = {name: widened(array) for name, array in inputs.items()}
        return by_name(self.call(code, wide, attributes), self.signature.results)
