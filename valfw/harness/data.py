"""A row's inputs and right results: made once, and shared by every backend and memory form."""

import hashlib
from collections import OrderedDict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow, Refused
from valfw.harness.description import Description, Infos, require_room
from valfw.model.ids import row_id
from valfw.operators.values import Drawn, Limits, Request, evaluate
from valfw.tensors.domain import Domain, confined
from valfw.tensors.dtypes import Array, Tensors
from valfw.tensors.forms import Geometry, geometry
from valfw.tensors.info import TensorInfo

_KEPT_ELEMENTS = 1 << 19
_KEPT_CASES = 64
_MIRRORED_ELEMENTS = 1 << 15


class CaseData:
    """Two draws of the inputs: the second gives the same buffers new values."""

    def __init__(
        self,
        description: Description,
        key: str,
        repeated: Mapping[str, tuple[int, ...]],
        limits: Mapping[str, Limits],
    ) -> None:
        self._description, self._repeated, self._limits = description, repeated, limits
        description.require_valid()
        require_room(description.inputs | (description.declared_outputs() or {}))
        digest = hashlib.blake2b(key.encode(errors="backslashreplace"), digest_size=16).digest()
        self._rng = np.random.Generator(np.random.PCG64(int.from_bytes(digest)))
        self.first = self._result(self._draw(0))
        self.elements = sum(
            a.size for a in (*self.first.inputs.values(), *self.first.results.values())
        )
        binding = description.binding
        pinned = any(
            isinstance(f, dict) and "values" in f for f in map(binding.fill, binding.inputs)
        )
        # Then the second draw is the first backwards, which needs no second reference. Were it
        # so for other operators, a stale sum or maximum would still be right.
        self.mirrored = (
            description.signature.elementwise and self.elements > _MIRRORED_ELEMENTS and not pinned
        )

    @cached_property
    def new_values(self) -> Tensors:
        return mirror(self.first.inputs) if self.mirrored else self._draw(1)

    @cached_property
    def second(self) -> ReferenceResult:
        dense = {name: np.array(a, order="C", copy=None) for name, a in self.new_values.items()}
        return self._result(dense)

    def _result(self, inputs: Tensors) -> ReferenceResult:
        description, operator = self._description, self._description.operator
        within = {
            name: (evaluate(low, description.binding), evaluate(high, description.binding))
            for name, (low, high) in operator.ranges.items()
        }
        return ReferenceResult(operator, inputs, description.attributes, within)

    def _draw(self, draw: int) -> Tensors:
        """An input that a function draws comes last, so that the function sees the others."""
        infos, values = self._description.inputs, self._description.operator.values
        inputs: Tensors = {}
        for name in sorted(infos, key=lambda name: isinstance(values[name], Drawn)):
            limits, binding = self._limits.get(name), self._description.binding
            try:
                data = values[name].draw(
                    Request(name, infos[name], binding, self._rng, draw, inputs, limits)
                )
                data = confined(data, Domain().within(*limits)) if limits else data
            except BadRow as error:
                raise BadRow(f"{name}: {error}") from None
            inputs[name] = _repeating(data, self._repeated[name])
        return {name: inputs[name] for name in infos}


def _repeating(data: Array, axes: tuple[int, ...]) -> Array:
    if not axes:
        return data
    one = tuple(slice(1 if axis in axes else None) for axis in range(data.ndim))
    return np.broadcast_to(data[one], data.shape).copy()


def mirror(arrays: Tensors) -> Tensors:
    return {name: np.asarray(np.flip(array)) for name, array in arrays.items()}


def geometry_of(description: Description, seed: int, name: str, physical: TensorInfo) -> Geometry:
    form = description.binding.memory(name)
    key = "" if form == "contiguous" else f"{seed} {name} {row_id(description.row)}"
    return geometry(form, physical.shape, physical.padding, key)


_recent: OrderedDict[tuple[object, ...], CaseData] = OrderedDict()


def data_for(
    description: Description, seed: int, limits: Mapping[str, Limits] | None = None
) -> CaseData:
    """`limits` are the ranges that a kernel is confined to. Raises Refused and BadRow."""
    operator, binding = description.operator, description.binding
    repeated = {name: _repeated_axes(description, seed, name) for name in description.inputs}
    tensors = [(info, binding.fill(name)) for name, info in description.inputs.items()]
    data = f"{seed} {operator.name} {tensors} {binding.attributes}"
    key = operator, data, str([repeated, limits or {}, binding.dimensions, binding.sizes.conflict])
    if key not in _recent:
        kept = sum(case.elements for case in _recent.values())
        while _recent and (kept > _KEPT_ELEMENTS or len(_recent) >= _KEPT_CASES):
            kept -= _recent.popitem(last=False)[1].elements
        _recent[key] = CaseData(description, data, repeated, limits or {})
    return _recent[key]


def forget_data() -> None:
    _recent.clear()


def infer_outputs(description: Description) -> Infos:
    """The outputs by the operator's rules, or else by its reference. Raises Refused and BadRow."""
    description.require_valid()
    declared = description.declared_outputs()
    if declared is not None:
        return declared
    return reference_outputs(description)


def reference_outputs(description: Description) -> Infos:
    try:
        return description.outputs_of(data_for(description, 0).first.results)
    except BadRow as error:
        if isinstance(error.__cause__, ValueError):
            raise Refused("reference", f"the reference takes it, but: {error.__cause__}") from None
        raise


def _repeated_axes(description: Description, seed: int, name: str) -> tuple[int, ...]:
    """The axes along which a broadcast input repeats one slice."""
    if description.binding.memory(name) != "broadcast":
        return ()
    info = description.inputs[name]
    strides = geometry_of(description, seed, name, description.physical({name: info})[name]).strides
    axes = description.binding.axes(name, info.ndim) or range(info.ndim)
    return tuple(axis for axis, stride in zip(axes, strides, strict=True) if stride == 0)
