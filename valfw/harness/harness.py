"""Calls a kernel on guarded tensors, and checks what it did to memory."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from valfw.backends.base import Backend, View
from valfw.compare.wording import element, how_many
from valfw.errors import BadRow, Failed
from valfw.harness.context import CaseContext
from valfw.harness.data import geometry_of
from valfw.harness.description import Description
from valfw.limits import MAX_TENSOR_BYTES
from valfw.tensors.dtypes import Array, bits, name_of, same_bits
from valfw.tensors.info import TensorInfo
from valfw.tensors.memory import Guarded


class Patterns(NamedTuple):
    """The bytes that lie around the inputs, and in and around the outputs."""

    inputs: int
    outputs: int


# As floats, 0xFF is NaN, 0x7B is huge, and 0x3D and 0xC5 are moderate. No one pattern shows
# every stray access: a NaN survives `+=` and loses to fmax, and a finite value survives `* 0`.
FIRST, SECOND, THIRD = Patterns(0x7B, 0xFF), Patterns(0xFF, 0x3D), Patterns(0x3D, 0xC5)


class Harness:
    """A kernel, configured for one description, with memory for its tensors."""

    def __init__(self, trial: CaseContext, description: Description, outputs: Sequence[TensorInfo]):
        assert trial.backend
        assert trial.kernel
        self.trial, self.description = trial, description
        self.backend, self.kernel = trial.backend, trial.kernel
        self.signature = trial.operator.signature
        self.gave_result = False
        self.inplace = description.row.get("inplace")
        self.infos = dict(
            zip(self.signature.tensors, description.all_physical(outputs), strict=True)
        )
        self._elements = sum(info.size for info in self.infos.values())
        self._own_memory = type(self.backend).upload is not Backend.upload
        self._code, self._keywords = self.kernel.code, description.keywords
        if self.kernel.two_stage:
            self._code, self._keywords = self._configure(), {}
        self._tensors = self._allocate()
        self._buffers: dict[Guarded, Any] = {}
        self._arguments: dict[Guarded, Any] = {}

    def _configure(self) -> Any:
        before = repr(self.infos)
        code, keywords = self.kernel.code, self.description.keywords
        configured = self.trial.call(lambda: code(*self.infos.values(), **keywords))
        if repr(self.infos) != before:
            raise Failed("shape", f"configuring changed the descriptions {before} to {self.infos}")
        for name, info in self.infos.items():
            if not info.resizable:
                raise Failed("shape", f"{name} is no longer resizable, before it is allocated")
        return configured

    def _allocate(self) -> dict[str, Guarded]:
        signature, tensors = self.signature, dict[str, Guarded]()
        if self.inplace:
            pair = self.infos[self.inplace], self.infos[signature.outputs[0]]
            pair[0].padding = pair[1].padding = max(info.padding for info in pair)
        for slot, name in enumerate(signature.inputs if self.kernel.offer.returns else self.infos):
            info = self.infos[name]
            info.resizable = False
            if self.inplace and name == signature.outputs[0]:
                tensors[name] = tensors[self.inplace]
                continue
            layout = geometry_of(self.description, self.trial.case.seed, name, info)
            if layout.span * info.dtype.itemsize > 16 * MAX_TENSOR_BYTES:
                raise BadRow(f"{name} is too large in this memory form")
            aligned = signature.memory(self.description.row, name) != "offset"
            tensors[name] = Guarded(slot, info, layout, aligned)
        return tensors

    def move(self) -> None:
        """Give the kernel other buffers, which lie against the other band."""
        for tensor in dict.fromkeys(self._tensors.values()):
            tensor.place(not tensor.at_end)
        self._buffers.clear()
        self._arguments.clear()

    def call(
        self, inputs: Sequence[Array], patterns: Patterns, fenced: bool = False
    ) -> list[Array]:
        """Run once, or raise Failed. Arrays are in NCHW order; results last until the next call."""
        physical = self.description.to_physical
        data = {n: physical(n, a) for n, a in zip(self.signature.inputs, inputs, strict=True)}
        distinct = {tensor: name for name, tensor in reversed(self._tensors.items())}
        for tensor, name in distinct.items():
            tensor.reset(patterns.inputs if name in data else patterns.outputs, data.get(name))
        tensors = list(distinct)
        returned = self._on_device(tensors) if self._own_memory else self._on_host(tensors, fenced)

        names, returns = self.signature.outputs, self.kernel.offer.returns
        results = self._returned(returned) if returns else []
        if any(tensor.has_gaps for tensor in distinct):  # a result may be a view of an input
            results = [result.copy() for result in results]
        written: dict[Guarded, Array] = {}
        changes = []
        for tensor, name in distinct.items():
            memory = self._download(tensor) if self._own_memory else tensor.bytes
            writable = name not in data or name == self.inplace
            if not writable:
                changes.append(_change(name, tensor.view(memory), data[name]))
            elif tensor.has_gaps:  # searching them overwrites the elements
                written[tensor] = tensor.view(memory).copy()
            else:
                written[tensor] = tensor.view(memory)
            if (strays := tensor.strays(memory, writable)) is not None:
                raise Failed("guard", _stray_writes(name, tensor, strays))
            del memory  # one download at a time
        for change in filter(None, changes):
            raise Failed("input", change)
        if any(self.infos[name].resizable for name in self._tensors):
            raise Failed("shape", "the kernel made an allocated tensor resizable again")
        if not returns:
            results = [written[self._tensors[name]] for name in names]
        return list(map(self.description.to_logical, names, results))

    def _invoke(self, arguments: list[Any], circumstance: str = "") -> Any:
        def invoke() -> Any:
            result = self._code(*arguments, **self._keywords)
            self.backend.synchronize()
            self.gave_result = hasattr(result, "shape")
            if not self.kernel.offer.returns or result is None:
                return None
            parts = result if isinstance(result, tuple | list) else [result]
            return [self.backend.to_numpy(part) for part in parts]

        return self.trial.call(invoke, self._elements, circumstance)

    def _on_host(self, tensors: list[Guarded], fenced: bool) -> Any:
        arguments = [tensor.array for tensor in self._tensors.values()]
        if not fenced:
            return self._invoke(arguments)
        for tensor in tensors:
            tensor.fence(True)
        try:
            return self._invoke(arguments, "after" if tensors[0].at_end else "before")
        finally:
            for tensor in tensors:
                tensor.fence(False)

    def _on_device(self, tensors: list[Guarded]) -> Any:
        backend = self.backend

        def send() -> None:
            for t in tensors:
                old = self._buffers.get(t)
                new = backend.upload(t.bytes) if old is None else backend.overwrite(old, t.bytes)
                if new is not old:
                    view = View(new, t.offset, t.info.shape, t.strides, t.info.dtype)
                    self._buffers[t], self._arguments[t] = new, backend.wrap(view)

        self.trial.call(send, self._elements)
        return self._invoke([self._arguments[tensor] for tensor in self._tensors.values()])

    def _download(self, tensor: Guarded) -> Array:
        def fetch() -> Array:
            data = np.frombuffer(self.backend.download(self._buffers[tensor]), np.uint8)
            if data.size != tensor.bytes.size:
                raise ValueError("download must return as many bytes as upload got")
            return data if data.flags.writeable else data.copy()

        memory: Array = self.trial.call(fetch, self._elements)
        return memory

    def _returned(self, results: list[Array] | None) -> list[Array]:
        names = self.signature.outputs
        if results is None or len(results) != len(names):
            got = "nothing" if results is None else f"{len(results)} results"
            raise Failed("shape", f"the function returned {got}, expected ({', '.join(names)})")
        for name, result in zip(names, results, strict=True):
            info = self.infos[name]
            if result.shape != info.shape:
                raise Failed("shape", f"{name} has the shape {result.shape}, expected {info.shape}")
            if result.dtype != info.dtype:
                message = f"{name} is {name_of(result.dtype)}, expected {name_of(info.dtype)}"
                raise Failed("dtype", message)
        return results


def _change(name: str, after: Array, before: Array) -> str | None:
    if same_bits(after, before):
        return None
    changed = bits(after) != bits(before)
    first = int(changed.argmax())
    return (
        f"the kernel changed {how_many(int(changed.sum()), changed.size)} of its input {name}\n"
        f"  first  {element(name, first, after.shape)} was {before.flat[first]}, "
        f"and is now {after.flat[first]}"
    )


def _stray_writes(name: str, tensor: Guarded, strays: Array) -> str:
    places = np.unique(strays // tensor.info.dtype.itemsize)
    span, parts = tensor.layout.span, []
    if (before := places[places < 0]).size:
        parts.append(f"{before.size:,} before its start (as far as {-before[0]:,} back)")
    if gaps := int(((places >= 0) & (places < span)).sum()):
        parts.append(f"{gaps:,} in the gaps between its elements")
    if (after := places[places >= span]).size:
        parts.append(f"{after.size:,} past its end (as far as {after[-1] - span + 1:,} on)")
    return f"the kernel wrote to elements outside {name}: {', '.join(parts)}"
