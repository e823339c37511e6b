"""Works out a large batch of matrices a few at a time, as attention's square of scores needs."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from valfw.bounds.notes import Notes
from valfw.bounds.precision import Precision
from valfw.bounds.ranges import Range
from valfw.bounds.sampling import Sampler
from valfw.model.patterns import Shape
from valfw.operators.reference import Attributes, Formula, Reference
from valfw.tensors.dtypes import DType, Tensors

_FEWEST_SLICES = 4
# A long axis of prime length can only be cut into far more slices than are wanted.
_MOST_EXCESS = 64
# For each batch axis, the first unit of a slice and the one after its last.
Place = tuple[tuple[int, int], ...]


def formula_for(reference: Reference, inputs: Tensors, attributes: Attributes) -> Formula:
    """In slices, if it is large and a trial shows that they do not depend on each other."""
    whole = reference.formula(inputs, attributes)
    lead = max(inputs.values(), key=lambda array: array.size)
    elements = sum(array.size for array in inputs.values())
    if lead.ndim < 3 or elements <= reference.slice_elements():
        return whole
    for axes in range(1, lead.ndim - 1)[::-1]:
        batched = [
            name
            for name, array in inputs.items()
            if array.ndim == lead.ndim or array.shape[:axes] == lead.shape[:axes]
        ]
        # With grouped queries, a unit of the head axis is one head of keys and all of its queries.
        lengths = [{inputs[name].shape[axis] for name in batched} - {1} for axis in range(axes)]
        units = tuple(math.gcd(*some) or 1 for some in lengths)
        wanted = elements / reference.slice_elements()
        steps = _steps(units, wanted)
        if _FEWEST_SLICES <= math.prod(units) / math.prod(steps) <= _MOST_EXCESS * wanted:
            sliced = Sliced(reference, inputs, attributes, batched, units, steps)
            if sliced.agrees_with_whole():
                return sliced
    return whole


def _steps(units: Shape, wanted: float) -> Shape:
    """The units of a slice along each axis. All slices are alike, so one trace serves them."""
    steps = []
    for count in units:
        divisors = [n for n in range(1, count + 1) if count % n == 0]
        slices = next((n for n in divisors if n >= wanted), count)
        steps.append(count // slices)
        wanted /= slices
    return tuple(steps)


class Sliced(Formula):
    def __init__(
        self,
        reference: Reference,
        inputs: Tensors,
        attributes: Attributes,
        batched: list[str],
        units: Shape,
        steps: Shape,
    ) -> None:
        self._whole = reference.formula(inputs, attributes)
        super().__init__(self._whole.inputs)
        self._reference, self._all_inputs, self._attributes = reference, inputs, attributes
        self._batched, self._units, self._steps = batched, units, steps
        self.arrays = self._whole.arrays
        # Those of the trial, which need not be worked out again.
        self._kept: dict[Place, Tensors] = {}

    def batch_axes(self, name: str) -> tuple[int, ...]:
        is_batched = name in self._batched or name not in self._all_inputs
        return tuple(range(len(self._units))) if is_batched else ()

    def agrees_with_whole(self) -> bool:
        """Whether two slices along each axis, taken together, give what they give apart."""
        corner = tuple(min(n, 2 * step) for n, step in zip(self._units, self._steps, strict=True))
        try:
            together = self._exact(tuple((0, n) for n in corner))
            for place in self._places(corner):
                self._kept[place] = self._exact(place)
                for name, result in self._kept[place].items():
                    part = together[name][_index(together[name].shape, place, corner)]
                    scale = np.abs(result[np.isfinite(result)]).max(initial=0)
                    alike = np.isclose(part, result, rtol=0, atol=1e-12 * scale, equal_nan=True)
                    if part.shape != result.shape or not alike.all():
                        return False
        except Exception:  # the inputs do not go together like this
            return False
        return all(
            result.shape[axis] % n == 0
            for result in together.values()
            for axis, n in enumerate(corner)
        )

    def exact(self) -> dict[str, Any]:
        kept, self._kept = self._kept, {}
        return self._joined(kept[p] if p in kept else self._exact(p) for p in self._places())

    def results(self) -> Tensors:
        return self.exact()

    def natural_dtypes(self) -> dict[str, DType]:
        return self._part(next(self._places())).natural_dtypes()

    def worst_case(self, results: Tensors, precision: Precision, notes: Notes) -> dict[str, Range]:
        ranges = {name: (np.empty_like(r), np.empty_like(r)) for name, r in results.items()}
        for place in self._places():
            index = {name: _index(r.shape, place, self._units) for name, r in results.items()}
            own = {name: result[index[name]] for name, result in results.items()}
            for name, ends in self._part(place).worst_case(own, precision, notes).items():
                ranges[name][0][index[name]], ranges[name][1][index[name]] = ends
        return ranges

    def sampled(self, precision: Precision, sampler: Sampler) -> dict[str, Any]:
        return self._joined(self._part(p).sampled(precision, sampler) for p in self._places())

    def on(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        return self._whole.on(arguments)

    def _places(self, units: Shape | None = None) -> Iterator[Place]:
        axes = zip(units or self._units, self._steps, strict=True)
        return itertools.product(*([(i, i + s) for i in range(0, n, s)] for n, s in axes))

    def _part(self, place: Place) -> Formula:
        inputs = {
            name: array[_index(array.shape, place, self._units)] if name in self._batched else array
            for name, array in self._all_inputs.items()
        }
        return self._reference.formula(inputs, self._attributes)

    def _exact(self, place: Place) -> Tensors:
        return self._part(place).results()

    def _joined(self, parts: Iterator[dict[str, Any]]) -> dict[str, Any]:
        """From the results of the slices, in order."""
        joined: dict[str, Any] = {}
        for place, part in zip(self._places(), parts, strict=True):
            for name, result in part.items():
                if name not in joined:
                    lengths = zip(result.shape, self._units, self._steps, strict=False)
                    outer = [length * n // step for length, n, step in lengths]
                    joined[name] = _empty(result, (*outer, *result.shape[len(outer) :]))
                joined[name][_index(joined[name].shape, place, self._units)] = result
        return joined


def _index(shape: Shape, place: Place, units: Shape) -> tuple[slice, ...]:
    """An axis of length 1 is broadcast."""
    return tuple(
        slice(start * length // n, stop * length // n) if length > 1 else slice(None)
        for length, (start, stop), n in zip(shape, place, units, strict=False)
    )


def _empty(like: Any, shape: Shape) -> Any:
    return np.empty(shape, like.dtype) if isinstance(like, np.ndarray) else like.new_empty(shape)
