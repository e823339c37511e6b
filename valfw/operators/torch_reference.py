"""A reference that is written with PyTorch. It is traced once for each shape, and replayed."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map

from valfw.bounds.notes import Notes
from valfw.bounds.precision import Precision
from valfw.bounds.ranges import Range, derive
from valfw.bounds.sampling import Sampler
from valfw.bounds.torch.arrays import TorchArrays
from valfw.bounds.torch.interpreter import widened
from valfw.bounds.torch.intervals import Intervals
from valfw.bounds.torch.replay import Exact, Noisy
from valfw.bounds.torch.trace import depends_on_values, trace, unfused
from valfw.errors import Untracked
from valfw.model.catalog import Effort
from valfw.model.signature import Signature
from valfw.operators.reference import Attributes, Formula, Reference
from valfw.tensors.dtypes import Array, DType, Tensors, width
from valfw.tensors.info import TensorInfo
from valfw.tensors.torch_tensors import numpy_dtype, to_numpy, to_torch, torch_dtype

_CPU = torch.device("cpu")
_KEPT_GRAPHS = 256
# Smaller cases are quicker on the host.
_DEVICE_ELEMENTS = 1 << 15
_DEVICE_SLICE_ELEMENTS = 1 << 23
# To compare with NumPy's references: the tensors that are alive at once, and the cost of a step.
_COPIES, _LINES_A_STEP = 4, 10
_MOST_STEPS = 5000

# The graph and the names of its results, or why there is none.
Traced = tuple[fx.GraphModule, list[str]] | Untracked


class TorchReference(Reference):
    def __init__(
        self, function: Callable[..., Any], signature: Signature, device: str | None = None
    ) -> None:
        """`device` is where the function expects its tensors, if it matters."""
        super().__init__(function, signature)
        self._given_device = device
        self.device = torch.device(device or "cpu")
        self._graphs: OrderedDict[str, Traced] = OrderedDict()

    @cached_property
    def large_device(self) -> torch.device:
        """Where large cases are replayed. Other accelerators have no float64."""
        if self._given_device:
            return self.device if self.device.type == "cuda" else _CPU
        return torch.device("cuda") if torch.cuda.is_available() else _CPU

    def slice_elements(self) -> int:
        return super().slice_elements() if self.large_device == _CPU else _DEVICE_SLICE_ELEMENTS

    def formula(self, inputs: Tensors, attributes: Attributes) -> Formula:
        return _Formula(self, inputs, attributes)

    def effort(self, inputs: Mapping[str, TensorInfo], attributes: Attributes) -> Effort | None:
        tally = _Tally()
        try:
            with FakeTensorMode(allow_non_fake_inputs=True), unfused():
                tensors = {name: self._empty(info) for name, info in inputs.items()}
                with tally:
                    self.tensors(tensors, attributes)
        except _TooLong:
            pass
        except Exception as error:
            if depends_on_values(error):
                return None
            raise
        return Effort(_COPIES * 8 * tally.largest, _LINES_A_STEP * tally.steps)

    def _empty(self, like: Array | TensorInfo) -> Tensor:
        return torch.empty(like.shape, dtype=torch_dtype(like.dtype), device=self.device)

    def tensors(self, inputs: Mapping[str, Tensor], attributes: Attributes) -> dict[str, Tensor]:
        """The results, with the inputs left as they are."""
        own = {n: t.clone() if n in self.signature.mutates else t for n, t in inputs.items()}
        results = self.results(own, as_torch_attributes(attributes))
        for name, result in results.items():
            if not isinstance(result, Tensor):
                raise TypeError(f"it must return tensors, but {name} is {result!r:.60}")
        return results

    def traced(self, inputs: Tensors, attributes: Attributes) -> Traced:
        key = repr(
            [
                self.signature.name,
                [(name, a.shape, a.dtype) for name, a in inputs.items()],
                attributes,
            ]
        )
        if key not in self._graphs:
            if len(self._graphs) >= _KEPT_GRAPHS:
                self._graphs.popitem(last=False)
            self._graphs[key] = self._trace(inputs, attributes)
        return self._graphs[key]

    def _trace(self, inputs: Tensors, attributes: Attributes) -> Traced:
        names: list[str] = []

        def flat(*tensors: Tensor) -> list[Tensor]:
            results = self.tensors(dict(zip(inputs, tensors, strict=True)), attributes)
            names[:] = results
            return list(results.values())

        try:
            return trace(flat, [*map(self._empty, inputs.values())]), names
        except Untracked as why:
            return Untracked(why.what, why.line)  # without the frames, which hold the examples


def as_torch_attributes(attributes: Attributes) -> dict[str, Any]:
    return {n: torch_dtype(v) if isinstance(v, np.dtype) else v for n, v in attributes.items()}


class _Formula(Formula):
    def __init__(self, reference: TorchReference, inputs: Tensors, attributes: Attributes) -> None:
        super().__init__(inputs)
        self._reference, self._attributes = reference, attributes
        large = sum(array.size for array in inputs.values()) > _DEVICE_ELEMENTS
        self._device = reference.large_device if large else _CPU
        self.arrays = TorchArrays(self._device)

    def _graph(self) -> tuple[fx.GraphModule, list[str]]:
        traced = self._reference.traced(self.inputs, self._attributes)
        if isinstance(traced, Untracked):
            raise Untracked(traced.what, traced.line)
        return traced

    def _wide_inputs(self, device: torch.device) -> list[Tensor]:
        return [widened(to_torch(array, device)) for array in self.inputs.values()]

    def exact(self) -> dict[str, Any]:
        try:
            graph, names = self._graph()
        except Untracked:
            own = self._reference.device
            device = _CPU if own.type == "mps" else own  # which has no float64
            wide = dict(zip(self.inputs, self._wide_inputs(device), strict=True))
            results = self._eagerly(wide, torch.float64)
        else:
            values = Exact(graph, self._device).run(*self._wide_inputs(self._device))
            results = dict(zip(names, values, strict=True))
        as_numbers = (r.to(torch.uint8) if r.dtype == torch.bool else r for r in results.values())
        return {n: widened(r.to(self._device)) for n, r in zip(results, as_numbers, strict=True)}

    def natural_dtypes(self) -> dict[str, DType]:
        try:
            graph, names = self._graph()
            outputs: Any = graph.graph.find_nodes(op="output")[0].args[0]
            results = {name: node.meta["val"] for name, node in zip(names, outputs, strict=True)}
        except Untracked:
            device = self._reference.device
            own = {name: to_torch(array, device).clone() for name, array in self.inputs.items()}
            results = self._reference.tensors(own, self._attributes)
        return {name: numpy_dtype(result.dtype) for name, result in results.items()}

    def worst_case(self, results: Tensors, precision: Precision, notes: Notes) -> dict[str, Range]:
        graph, names = self._graph()

        def run(arguments: Mapping[str, Any]) -> dict[str, Any]:
            return dict(
                zip(names, Intervals(graph, precision).run(*arguments.values()), strict=True)
            )

        return derive(run, self.inputs, results, precision, notes=notes)

    def sampled(self, precision: Precision, sampler: Sampler) -> dict[str, Any]:
        graph, names = self._graph()
        inputs = [
            sampler.stored(wide, precision.narrow)
            if wide.is_floating_point() and width(a.dtype) > 16
            else wide
            for wide, a in zip(self._wide_inputs(self._device), self.inputs.values(), strict=True)
        ]
        values = Noisy(graph, self._device, precision, sampler).run(*inputs)
        return {name: value.double() for name, value in zip(names, values, strict=True)}

    def on(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        tensors = {name: to_torch(a, self._reference.device) for name, a in arguments.items()}
        single = any(tensor.dtype == torch.float32 for tensor in tensors.values())
        results = self._eagerly(tensors, torch.float32 if single else torch.float64)
        return {name: to_numpy(result) for name, result in results.items()}

    def _eagerly(self, inputs: dict[str, Tensor], dtype: torch.dtype) -> dict[str, Tensor]:
        copies = {name: tensor.clone() for name, tensor in inputs.items()}
        with unfused(), _AllFloatsAs(dtype):
            return {
                n: r.detach() for n, r in self._reference.tensors(copies, self._attributes).items()
            }


class _AllFloatsAs(TorchDispatchMode):
    """Whatever dtypes a function names, and whatever tensors it has closed over."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def adapt(value: Any) -> Any:
            if isinstance(value, torch.dtype) and value.is_floating_point:
                return self._dtype
            is_float = isinstance(value, Tensor) and value.is_floating_point()
            return value.to(self._dtype) if is_float else value

        return tree_map(adapt, func(*tree_map(adapt, args), **tree_map(adapt, kwargs or {})))


class _TooLong(Exception):
    pass


class _Tally(TorchDispatchMode):
    """Counts the steps of a function, and the elements of its largest tensor."""

    steps = largest = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if isinstance(result, Tensor):
            self.steps, self.largest = self.steps + 1, max(self.largest, result.numel())
        if self.steps > _MOST_STEPS:
            raise _TooLong
        return result
