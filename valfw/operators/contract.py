"""What an operator is: tensors, attributes, rules, inference, a reference and its domain."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from valfw.errors import Refused
from valfw.model.catalog import Signature
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import BY_NAME, Array, is_float, name_of
from valfw.tensors.info import Shape, TensorInfo

Attributes = Mapping[str, Any]
# The inputs' descriptions (in NCHW order) and the attributes, by name: `d.x.shape`, `d.axis`.
Described = SimpleNamespace


class Rule(NamedTuple):
    name: str
    text: str
    holds: Callable[[Described], Any]


@dataclass(frozen=True, eq=False)
class Operator:
    signature: Signature
    reference: Callable[..., Any]
    rules: tuple[Rule, ...] = ()
    # The output's shape and dtype. Without it, they are found by running the reference.
    output: Callable[[Described], TensorInfo] | None = None
    # The shapes of inputs that follow from the earlier ones.
    derive: Callable[[str, Described], Shape] | None = None
    domain: Callable[[str, Described], Domain] = lambda *_: Domain()
    # Takes the reference's arguments and marks the elements where any result passes.
    undefined: Callable[..., Array] | None = None
    # Nothing is rounded but the result, so there is no error to track.
    exact: bool = False
    # Each result needs only the inputs at its own position.
    elementwise: bool = False
    # Reversing every axis of the inputs reverses every axis of the result, and no more.
    symmetric: bool = False
    signed_zero: bool = False
    # The ULPs by which an f16 or bf16 result, and a wider one, may miss whatever the bound.
    narrow_ulp: float = 0.0
    wide_ulp: float = 0.0
    # Functions whose relative errors all reach the result. Their allowances are less than the
    # bound, and settle most elements without it.
    last: tuple[str, ...] = ()
    bound: Callable[..., Any] | None = None
    check: Callable[..., Any] | None = None

    @property
    def name(self) -> str:
        return self.signature.name

    def complete(self, attributes: Attributes) -> dict[str, Any]:
        """Every attribute as kernels get it: defaults filled in, tuples for lists, real dtypes."""
        values = {}
        for name, attribute in self.signature.attributes.items():
            value = attributes.get(name, attribute.default)
            if attribute.type == "dtype" and value is not None:
                value = BY_NAME[value] if value in BY_NAME else np.dtype(value)
            values[name] = _frozen(value)
        return values

    def describe(self, inputs: Sequence[TensorInfo], attributes: Attributes) -> Described:
        return Described(**dict(zip(self.signature.inputs, inputs, strict=False)), **attributes)

    def infer(self, inputs: Sequence[TensorInfo], attributes: Attributes) -> list[TensorInfo]:
        """The outputs' descriptions. Raises Refused if the inputs or attributes break a rule."""
        described = self.describe(inputs, attributes)
        for rule in self.rules:
            if not rule.holds(described):
                raise Refused(rule.name, rule.text)
        if self.output:
            out = self.output(described)
            return [TensorInfo(out.shape, out.dtype)]
        try:
            results = self.evaluate([np.zeros(i.shape, i.dtype) for i in inputs], attributes)
        except ValueError as error:
            raise Refused("reference", f"the reference refuses it: {error}") from None
        return describe_results(results, inputs)

    def evaluate(self, inputs: Sequence[Array], attributes: Attributes) -> tuple[Array, ...]:
        """The right answer, with floats as float64."""
        results = self.call(self.reference, [widened(array) for array in inputs], attributes)
        return tuple(map(_as_result, results))

    def call(
        self, code: Callable[..., Any], arguments: Sequence[Any], attributes: Attributes
    ) -> tuple[Any, ...]:
        """Call the reference, or a function like it, and give one result for each output."""
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            results = code(*arguments, **self.complete(attributes))
        count = len(self.signature.outputs)
        if count == 1 and not isinstance(results, tuple):
            return (results,)
        if not isinstance(results, tuple | list) or len(results) != count:
            raise TypeError(f"it must return ({', '.join(self.signature.outputs)}); see outputs=")
        return tuple(results)


def widened(array: Array) -> Array:
    """A copy for a reference, which may change it."""
    with np.errstate(invalid="ignore"):  # signalling NaNs
        return array.astype(np.float64 if is_float(array.dtype) else array.dtype)


def describe_results(results: Sequence[Array], inputs: Sequence[TensorInfo]) -> list[TensorInfo]:
    """Floats take the dtype of the first float input; integers keep the reference's."""
    floats = next((info.dtype for info in inputs if is_float(info.dtype)), BY_NAME["f32"])
    return [TensorInfo(r.shape, floats if is_float(r.dtype) else r.dtype) for r in results]


def _as_result(result: Any) -> Array:
    array = np.asarray(result, order="C")
    if result is not None and (is_float(array.dtype) or array.dtype == object):
        return array.astype(np.float64, copy=False)
    if array.dtype == bool:
        return array.astype(np.uint8)
    if name_of(array.dtype) not in BY_NAME:
        raise TypeError(f"it must return arrays of real numbers, not {result!r:.60}")
    return array


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
