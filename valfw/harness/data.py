"""A row's data and right answers: made once, and shared by every backend and memory form."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from valfw.compare.reference_result import ReferenceResult
from valfw.errors import BadRow
from valfw.harness.description import Description, require_room
from valfw.model.ids import row_id
from valfw.operators.contract import describe_results
from valfw.tensors import fills
from valfw.tensors.dtypes import Array
from valfw.tensors.forms import Geometry, geometry
from valfw.tensors.info import TensorInfo

_KEPT_ELEMENTS = 1 << 19
_KEPT_PROBLEMS = 64
_MIRRORED_ELEMENTS = 1 << 15


class CaseData:
    """Two draws of the inputs: the second gives the same buffers new values."""

    def __init__(self, description: Description, key: str, repeated: list[tuple[int, ...]]) -> None:
        self._description, self._repeated = description, repeated
        operator = description.operator
        inferred = description.infer() if operator.output else []
        require_room([*description.inputs, *inferred])
        self.elements = sum(info.size for info in [*description.inputs, *inferred])
        digest = hashlib.blake2b(key.encode(errors="backslashreplace"), digest_size=16).digest()
        self._rng = np.random.Generator(np.random.PCG64(int.from_bytes(digest)))
        self.first = self._answer(self._draw(0))
        self.inferred = inferred or describe_results(self.first.results, description.inputs)
        used = (operator.signature.fill(description.row, n) for n in operator.signature.inputs)
        # Then the second draw is the first backwards, which needs no second reference.
        self.mirrored = (
            (operator.elementwise or operator.symmetric)
            and self.elements > _MIRRORED_ELEMENTS
            and not any("values" in fill for fill in used if isinstance(fill, dict))
        )

    @cached_property
    def new_values(self) -> list[Array]:
        return mirror(self.first.inputs) if self.mirrored else self._draw(1)

    @cached_property
    def second(self) -> ReferenceResult:
        return self._answer([np.array(a, order="C", copy=None) for a in self.new_values])

    def _answer(self, inputs: list[Array]) -> ReferenceResult:
        return ReferenceResult(self._description.operator, inputs, self._description.attributes)

    def _draw(self, draw: int) -> list[Array]:
        description = self._description
        inputs = generate_inputs(description, self._rng, draw)
        for i, axes in enumerate(self._repeated):
            if axes:
                one = tuple(slice(1 if axis in axes else None) for axis in range(inputs[i].ndim))
                inputs[i] = np.broadcast_to(inputs[i][one], inputs[i].shape).copy()
        return inputs


def mirror(arrays: Sequence[Array]) -> list[Array]:
    return [np.asarray(np.flip(array)) for array in arrays]


def generate_inputs(description: Description, rng: np.random.Generator, draw: int) -> list[Array]:
    operator, inputs = description.operator, []
    described = operator.describe(description.inputs, description.attributes)
    for i, (name, info) in enumerate(
        zip(operator.signature.inputs, description.inputs, strict=True)
    ):
        fill, domain = (
            operator.signature.fill(description.row, name),
            operator.domain(name, described),
        )
        try:
            inputs.append(fills.generate(fill, info, domain, rng, i, draw))
        except BadRow as error:
            raise BadRow(f"{name}: {error}") from None
    return inputs


def geometry_of(description: Description, seed: int, name: str, physical: TensorInfo) -> Geometry:
    form = description.operator.signature.memory(description.row, name)
    key = "" if form == "contiguous" else f"{seed} {name} {row_id(description.row)}"
    return geometry(form, physical.shape, physical.padding, key)


_recent: OrderedDict[tuple[object, str, str], CaseData] = OrderedDict()


def data_for(description: Description, seed: int) -> CaseData:
    operator, row = description.operator, description.row
    names = operator.signature.inputs
    named = list(zip(names, description.inputs, strict=True))
    repeated = [_repeated_axes(description, seed, *pair) for pair in named]
    tensors = [(info, operator.signature.fill(row, name)) for name, info in named]
    data = f"{seed} {operator.name} {tensors} {description.attributes}"
    key = operator, data, str(repeated)
    if key not in _recent:
        kept = sum(problem.elements for problem in _recent.values())
        while _recent and (kept > _KEPT_ELEMENTS or len(_recent) >= _KEPT_PROBLEMS):
            kept -= _recent.popitem(last=False)[1].elements
        _recent[key] = CaseData(description, data, repeated)
    return _recent[key]


def _repeated_axes(
    description: Description, seed: int, name: str, info: TensorInfo
) -> tuple[int, ...]:
    """The axes along which a broadcast input repeats one slice."""
    if description.operator.signature.memory(description.row, name) != "broadcast":
        return ()
    strides = geometry_of(description, seed, name, description.physical(name, info)).strides
    axes = description.axes(name, info.ndim) or range(info.ndim)
    return tuple(axis for axis, stride in zip(axes, strides, strict=True) if stride == 0)
