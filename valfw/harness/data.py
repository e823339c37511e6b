"""A row's inputs and right results: made once, and shared by every backend and memory form."""

import hashlib
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache

import numpy as np

from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow, Refused
from valfw.harness.description import Description, Infos, require_room
from valfw.model.case import Row
from valfw.model.ids import row_id
from valfw.names import EXAMPLE
from valfw.operators.operator import Operator
from valfw.operators.values import Drawn, Limits, Request, evaluate
from valfw.tensors.domain import Domain, confined
from valfw.tensors.dtypes import Array, Tensors, same_bits
from valfw.tensors.forms import Geometry, geometry
from valfw.tensors.info import TensorInfo
from valfw.tensors.quant import dequantised

_KEPT_ELEMENTS = 1 << 19
_KEPT_CASES = 64
_MIRRORED_ELEMENTS = 1 << 15
_RANDOM_FILLS = {"uniform", "normal", "positive", EXAMPLE}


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
        require_room(description.inputs | (description.declared_outputs or {}))
        digest = hashlib.blake2b(key.encode(errors="backslashreplace"), digest_size=16).digest()
        self._rng = np.random.Generator(np.random.PCG64(int.from_bytes(digest)))
        self.first = self._result(self._draw(0))
        self.elements = self.first.elements
        pinned = not {EXAMPLE, "values"}.isdisjoint(self._fills())
        # Then the second draw is the first backwards, which needs no second reference. Were it
        # so along other axes, a stale sum or maximum would still be right.
        independent = any(map(self._independent_axes, self.first.results))
        large = self.elements > _MIRRORED_ELEMENTS
        signature = description.signature
        if signature.elementwise and not signature.builtin and (large or self.first.blockwise):
            self.first.require_elementwise()
        self.mirrored = independent and large and not pinned and not description.quantised

    def _fills(self) -> set[str]:
        """Their names."""
        fills = map(self._description.binding.fill, self._description.inputs)
        return {next(iter(fill)) if isinstance(fill, dict) else fill for fill in fills}

    def _independent_axes(self, name: str) -> tuple[int, ...]:
        if self._description.signature.elementwise:
            return tuple(range((self.first.inputs | self.first.results)[name].ndim))
        return self.first.formula.batch_axes(name)

    def mirror(self, arrays: Tensors) -> Tensors:
        return {n: np.asarray(np.flip(a, self._independent_axes(n))) for n, a in arrays.items()}

    @cached_property
    def new_values(self) -> Tensors:
        return self.mirror(self.first.inputs) if self.mirrored else self._draw(1)

    @cached_property
    def second(self) -> ReferenceResult:
        if all(same_bits(a, self.first.inputs[name]) for name, a in self.new_values.items()):
            return self.first
        dense = {name: np.array(a, order="C", copy=None) for name, a in self.new_values.items()}
        return self._result(dense)

    def _result(self, inputs: Tensors) -> ReferenceResult:
        description, operator = self._description, self._description.operator
        within = {
            name: (evaluate(low, description.binding), evaluate(high, description.binding))
            for name, (low, high) in operator.ranges.items()
        }
        patterned = any(self._repeated.values()) or not self._fills() <= _RANDOM_FILLS
        return ReferenceResult(operator, inputs, description.attributes, within, patterned)

    def _draw(self, draw: int) -> Tensors:
        """An input that a function draws comes last, so that the function sees the others."""
        infos, values = self._description.inputs, self._description.operator.values
        inputs: Tensors = {}
        for name in sorted(infos, key=lambda name: isinstance(values[name], Drawn)):
            limits, binding = self._limits.get(name), self._description.binding
            try:
                request = Request(name, infos[name], binding, self._rng, draw, inputs, limits)
                data = (
                    self._from_example(name)
                    if self._takes_example(name)
                    else values[name].draw(request)
                )
                if limits and not infos[name].quant:
                    data = confined(data, Domain().within(*limits))
            except BadRow as error:
                raise BadRow(f"{name}: {error}") from None
            data, quant = _repeating(data, self._repeated[name]), infos[name].quant
            inputs[name] = dequantised(data, quant) if quant else data
        return {name: inputs[name] for name in infos}

    def _takes_example(self, name: str) -> bool:
        """Indices and the like are valid only at the sizes that they were made for."""
        operator, inputs = self._description.operator, self._description.inputs
        if self._description.binding.fill(name) != EXAMPLE:
            return False
        resized = any(inputs[n].shape != e.values.shape for n, e in operator.examples.items())
        return not resized or (operator.values[name].varied and not operator.values[name].integers)

    def _from_example(self, name: str) -> Array:
        return self._description.operator.examples[name].fitted(self._description.inputs[name])


def _repeating(data: Array, axes: tuple[int, ...]) -> Array:
    if not axes:
        return data
    one = tuple(slice(1 if axis in axes else None) for axis in range(data.ndim))
    return np.broadcast_to(data[one], data.shape).copy()


def geometry_of(description: Description, seed: int, name: str, physical: TensorInfo) -> Geometry:
    form = description.binding.memory(name)
    if form == EXAMPLE:
        if own := description.operator.examples[name].geometry(physical.shape):
            return own
        form = "contiguous"
    key = "" if form == "contiguous" else f"{seed} {name} {row_id(description.row)}"
    return geometry(form, physical.shape, physical.padding, key)


_recent: OrderedDict[tuple[object, ...], CaseData] = OrderedDict()
# The backends of a row follow each other, and so share its description.
_latest: dict[tuple[Operator, str], Description] = {}


def data_for(
    description: Description, seed: int, limits: Mapping[str, Limits] | None = None
) -> CaseData:
    """`limits` are the ranges that a kernel is confined to. Raises Refused and BadRow."""
    data, repeated, sizes = _identity(description, seed)
    key = description.operator, data, sizes, str(limits or {})
    if key not in _recent:
        kept = sum(case.elements for case in _recent.values())
        while _recent and (kept > _KEPT_ELEMENTS or len(_recent) >= _KEPT_CASES):
            kept -= _recent.popitem(last=False)[1].elements
        _recent[key] = CaseData(description, data, repeated, limits or {})
    return _recent[key]


@lru_cache(maxsize=1)
def _identity(description: Description, seed: int) -> tuple[str, dict[str, tuple[int, ...]], str]:
    """What seeds the data, the axes along which they repeat, and what else they depend on."""
    binding = description.binding
    repeated = {name: _repeated_axes(description, seed, name) for name in description.inputs}
    tensors = [(info, binding.fill(name)) for name, info in description.inputs.items()]
    data = f"{seed} {description.operator.name} {tensors} {binding.attributes}"
    quants = [binding.quant(name) for name in description.inputs if description.quantised]
    return data, repeated, str([repeated, binding.dimensions, binding.sizes.conflict, quants])


def forget_data() -> None:
    _recent.clear()
    _latest.clear()
    _identity.cache_clear()


def describe(operator: Operator, row: Row) -> Description:
    """Raises BadRow."""
    key = operator, repr(row)
    if key not in _latest:
        _latest.clear()
        _latest[key] = Description(operator, row, _forward_outputs(operator, row))
    return _latest[key]


def _forward_outputs(operator: Operator, row: Row) -> Infos | None:
    if operator.forward:
        with suppress(Refused):  # as the operator of gradients will be, for the same reason
            return infer_outputs(Description(operator.forward, row))
    return None


def infer_outputs(description: Description) -> Infos:
    """The outputs by the operator's rules, or else by its reference. Raises Refused and BadRow."""
    description.require_valid()
    declared = description.declared_outputs
    if declared is not None:
        return declared
    return reference_outputs(description)


def reference_outputs(description: Description) -> Infos:
    try:
        return description.outputs_of(data_for(description, 0).first)
    except BadRow as error:
        if isinstance(error.__cause__, ValueError):
            raise Refused("reference", f"the reference takes it, but: {error.__cause__}") from None
        raise


def _repeated_axes(description: Description, seed: int, name: str) -> tuple[int, ...]:
    """The axes along which a broadcast input repeats one slice."""
    if description.binding.memory(name) not in ("broadcast", EXAMPLE):
        return ()
    info = description.inputs[name]
    strides = geometry_of(description, seed, name, description.physical({name: info})[name]).strides
    axes = description.binding.axes(name, info.ndim) or range(info.ndim)
    return tuple(axis for axis, stride in zip(axes, strides, strict=True) if stride == 0)
