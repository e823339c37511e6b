"""Finds an axis along which a case can be repeated, and its results with it."""

from typing import NamedTuple

import numpy as np

from valfw.errors import BadRow, Refused
from valfw.harness.data import CaseData, describe
from valfw.harness.description import Description
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.patterns import Shape
from valfw.model.resizing import Axis, lengths, resized
from valfw.tensors.dtypes import is_packed


class BatchAxis(NamedTuple):
    axis: Axis
    # For each tensor that grows with it, its place in that tensor's shape.
    places: dict[str, int]

    def row(self, binding: Binding, repeats: int) -> Row:
        return resized(binding, {self.axis: repeats * lengths(binding)[self.axis]})


def find_batch_axis(description: Description, data: CaseData) -> BatchAxis | None:
    """A trial shows that two blocks together give what they give apart."""
    for axis in lengths(description.binding):
        try:
            if found := _tried(axis, description, data):
                return found
        except (BadRow, Refused):
            continue
    return None


def _tried(axis: Axis, description: Description, data: CaseData) -> BatchAxis | None:
    doubled = describe(description.operator, BatchAxis(axis, {}).row(description.binding, 2))
    doubled.require_valid()
    shapes = {name: info.shape for name, info in doubled.inputs.items()}
    places = _places(description, {n: i.shape for n, i in description.inputs.items()}, shapes)
    infos = [description.inputs[name] for name in places or ()]
    if not places or any(
        is_packed(i.dtype) or (i.quant and i.quant.axis is not None) for i in infos
    ):
        return None
    one = data.first
    other = one.of({name: data.new_values[name] for name in places})
    both = one.of({n: np.concatenate([one.inputs[n], other.inputs[n]], places[n]) for n in places})
    before, after = ({n: r.shape for n, r in case.results.items()} for case in (one, both))
    of_results = _places(description, before, after)
    for name, place in (of_results or {}).items():
        apart = np.concatenate([one.results[name], other.results[name]], place)
        scale = np.abs(apart[np.isfinite(apart)].astype(np.float64)).max(initial=0)
        if not np.allclose(both.results[name], apart, rtol=0, atol=1e-12 * scale, equal_nan=True):
            return None
    return BatchAxis(axis, places | of_results) if of_results else None


def _places(
    description: Description, before: dict[str, Shape], after: dict[str, Shape]
) -> dict[str, int] | None:
    """Of the axis that has doubled in each tensor. None unless it is the outermost in memory."""
    places = {}
    for name, shape in before.items():
        if after[name] == shape:
            continue
        order = description.binding.axes(name, len(shape)) or range(len(shape))
        outermost = next((a for a in order if max(shape[a], after[name][a]) > 1), 0)
        if after[name] != with_repeats(shape, outermost, 2):
            return None
        places[name] = outermost
    return places


def with_repeats(shape: Shape, place: int, repeats: int) -> Shape:
    return tuple(n * repeats if axis == place else n for axis, n in enumerate(shape))
