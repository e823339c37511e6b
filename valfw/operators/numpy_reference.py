"""A reference written with NumPy. It is run again, unchanged, on arrays that track errors."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from valfw.bounds.notes import Notes
from valfw.bounds.numpy.tracked import Tracked
from valfw.bounds.precision import Precision
from valfw.bounds.ranges import Range, derive, follow
from valfw.bounds.rules import Sampled
from valfw.bounds.sampling import Sampler
from valfw.errors import Untracked
from valfw.model.signature import Signature
from valfw.operators.reference import Attributes, Formula, Reference
from valfw.tensors.dtypes import BY_NAME, Array, Tensors, is_float, name_of, unpacked, widened


class NumpyReference(Reference):
    def __init__(
        self, function: Callable[..., Any], signature: Signature, steering: Collection[str]
    ) -> None:
        """The `steering` inputs are not tracked."""
        super().__init__(function, signature)
        self.steering = steering

    def formula(self, inputs: Tensors, attributes: Attributes) -> Formula:
        return _Formula(self, inputs, attributes)


class _Formula(Formula):
    def __init__(self, reference: NumpyReference, inputs: Tensors, attributes: Attributes) -> None:
        super().__init__({n: a for n, a in inputs.items() if n not in reference.steering})
        self._steering = {n: a for n, a in inputs.items() if n in reference.steering}
        self._reference, self._attributes = reference, attributes
        self._updated = reference.signature.mutates

    def exact(self) -> dict[str, Any]:
        results = self.on({name: widened(array) for name, array in self.inputs.items()})
        return {name: _as_result(result) for name, result in results.items()}

    def worst_case(self, results: Tensors, precision: Precision, notes: Notes) -> dict[str, Range]:
        return derive(self.on, self.inputs, results, precision, self._updated, notes)

    def sampled(self, precision: Precision, sampler: Sampler) -> dict[str, Any]:
        outputs = follow(self.on, self.inputs, Sampled(precision, sampler), self._updated)
        if not all(isinstance(output, Tracked) for output in outputs.values()):
            raise Untracked("its result is a plain array")
        return {name: output.interval.floats().value for name, output in outputs.items()}

    def on(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        steering = {name: widened(array) for name, array in self._steering.items()}
        with quietly():
            return self._reference.results({**arguments, **steering}, self._attributes)


@contextmanager
def quietly() -> Iterator[None]:
    """Overflow and NaN are results here, not events to warn about."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


def _as_result(result: Any) -> Array:
    array = np.asarray(result, order="C")
    if result is not None and (is_float(array.dtype) or array.dtype == object):
        return array.astype(np.float64, copy=False)
    if array.dtype == bool:
        return array.astype(np.uint8)
    if name_of(array.dtype) not in BY_NAME:
        raise TypeError(f"it must return arrays of real numbers, not {result!r:.60}")
    return array.astype(unpacked(array.dtype), copy=False)
