"""Calls a kernel on guarded tensors, and checks what it did to memory."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from valfw.backends.base import Backend, Manner, Placed, View
from valfw.compare.evidence import number, position
from valfw.errors import BadRow, Failed, Unsupported
from valfw.harness.context import CaseContext, failed
from valfw.harness.data import geometry_of
from valfw.harness.description import Description, Infos
from valfw.harness.far import Far, skipped_if_short
from valfw.harness.launcher import Launcher, first_constants
from valfw.limits import MAX_TENSOR_BYTES
from valfw.model.failure import ChangedInput, Failure, Fence, StrayWrites, WrongDtype
from valfw.tensors.dtypes import Array, Tensors, bits, name_of, same_bits
from valfw.tensors.info import TensorInfo
from valfw.tensors.memory import Guarded


class Patterns(NamedTuple):
    """The bytes that lie around the inputs, and in and around the outputs."""

    inputs: int
    outputs: int


# As floats, 0xFF is NaN, 0x7B is huge, and 0x3D and 0xC5 are moderate. No one pattern shows
# every stray access: a NaN survives `+=` and loses to fmax, and a finite value survives `* 0`.
FIRST, SECOND, THIRD = Patterns(0x7B, 0xFF), Patterns(0xFF, 0x3D), Patterns(0x3D, 0xC5)
_BYTES_AT_ONCE = 16 << 20


class Harness:
    """A kernel, configured for one description, with memory for its tensors."""

    def __init__(
        self, context: CaseContext, description: Description, outputs: Infos, config: int = 0
    ) -> None:
        """`config` is a place in the kernel's list of configurations, if it has one."""
        assert context.backend
        assert context.kernel
        self.context, self.description, self.outputs = context, description, outputs
        self.backend, self.kernel = context.backend, context.kernel
        self.signature, self._binding = description.signature, description.binding
        self.returns = self.kernel.capabilities.returns
        # Whether the kernel's last call returned an array.
        self.gave_result = False
        self._watches_allocations = True
        self._logical = description.inputs | outputs
        self._infos = description.physical(self._logical)
        context.watch.allow_for(sum(info.size for info in self._infos.values()))
        self._writable = {*self.signature.results, *self.kernel.clobbers, self._binding.inplace}
        self._own_memory = type(self.backend).upload is not Backend.upload
        # A remote kernel's crash cannot end this process, so it always gets protected pages.
        self._fences = context.fences or self.backend._is_remote
        self._config = config
        self._launcher = self._configure(self._infos, first_constants(context, description))
        self._tensors = self._allocate()
        # An output that overwrites an input is that input's allocation.
        self._distinct = {n: t for n, t in self._tensors.items() if n != self._binding.overwriting}
        self._buffers: dict[Guarded, Any] = {}
        self._arguments: dict[Guarded, Any] = {}
        spread = [tensor for tensor in self._distinct.values() if tensor.layout.leaps]
        self._far = {t: context.call(partial(Far, t, self.backend)) for t in spread}
        # The others, whose whole allocations go to a device and back.
        self._near = [tensor for tensor in self._distinct.values() if tensor not in self._far]

    def _configure(self, infos: Infos, constants: Tensors) -> Launcher:
        keywords = self.description.keywords(self.kernel.capabilities, self.outputs)
        return Launcher(self.context, infos, keywords, constants, self._config)

    def _follow_constants(self, data: Tensors) -> None:
        """With other values for its constants, a kernel is configured again."""
        known = self._launcher.constants
        if all(same_bits(data[name], values) for name, values in known.items()):
            return
        infos = self.description.physical(self._logical)
        self._launcher = self._configure(infos, {name: data[name] for name in known})
        if any(infos[name].padding > info.padding for name, info in self._infos.items()):
            raise Unsupported("the padding that it asks for depends on the values of its constants")

    def _allocate(self) -> dict[str, Guarded]:
        binding, tensors = self._binding, dict[str, Guarded]()
        if binding.inplace and binding.overwriting:
            pair = self._infos[binding.inplace], self._infos[binding.overwriting]
            pair[0].padding = pair[1].padding = max(info.padding for info in pair)
        for place, name in enumerate(n for n in self._launcher.parameters if n in self._infos):
            info = self._infos[name]
            info.resizable = False
            if binding.inplace and name == binding.overwriting:
                tensors[name] = tensors[binding.inplace]
                continue
            layout = geometry_of(self.description, self.context.case.seed, name, info)
            if layout.span * info.dtype.itemsize > 16 * MAX_TENSOR_BYTES:
                raise BadRow(f"{name} is too large in this memory form")
            aligned = binding.memory(name) != "offset"
            slot = self.backend.name, place
            tensors[name] = Guarded(slot, info, layout, aligned, self.backend._alignment())
        return tensors

    def prefills(self, name: str) -> bool:
        """Whether a result's memory may hold the pattern, and no data, when the kernel starts."""
        return name in self.outputs and (name in self._distinct or self.returns)

    def fits(self, results: Tensors) -> bool:
        """The shape of a result such as `x[x > 0]` depends on the values."""
        return all(results[name].shape == info.shape for name, info in self.outputs.items())

    def move(self, fenced: bool = False) -> None:
        """Give the kernel other buffers, for calls that are `fenced` or are not."""
        for tensor in self._near:
            tensor.move(to_wall=fenced and self._fences and not self._own_memory)
        self._buffers.clear()
        self._arguments.clear()

    def call(
        self,
        inputs: Tensors,
        patterns: Patterns,
        fenced: bool = False,
        manner: Manner | None = None,
    ) -> Tensors:
        """Run once, or raise Failed. Arrays are in NCHW order; results last until the next call."""
        try:
            return self._call(inputs, patterns, fenced, manner)
        except Failed as error:
            if not self._watches_allocations or not self.backend._hindered(error.__cause__):
                raise
        self._watches_allocations = False
        return self._call(inputs, patterns, fenced, manner)

    def _call(
        self, inputs: Tensors, patterns: Patterns, fenced: bool, manner: Manner | None
    ) -> Tensors:
        data = self._load(inputs, patterns)
        if self._own_memory:
            returned = self._on_device(patterns.outputs, None if self._far else manner)
        elif self.backend._is_remote:
            returned = self._on_target(data, patterns, fenced)
        else:
            returned = self._on_host(fenced and self._fences)
        return self._collect(data, returned)

    def _load(self, inputs: Tensors, patterns: Patterns) -> Tensors:
        """Fill every allocation, wherever it lies. Gives the inputs as they lie in memory."""
        data = {name: self.description.to_physical(name, a) for name, a in inputs.items()}
        self._follow_constants(data)
        for name, tensor in self._distinct.items():
            tensor.reset(patterns.inputs if name in data else patterns.outputs, data.get(name))
        for far in self._far.values():
            self.context.call(far.send)
        if self._own_memory:
            self.context.call(partial(self._send, self._near))
        return data

    def _collect(self, data: Tensors, returned: list[Array] | None) -> Tensors:
        """The results of a call. Raises Failed if it wrote where it may not."""
        for far in self._far.values():
            self.context.call(far.fetch)
        results = self._returned(returned) if self.returns else {}
        if any(tensor.has_gaps for tensor in self._distinct.values()):
            # A result may be a view of an input, whose elements the search of gaps overwrites.
            results = {name: result.copy() for name, result in results.items()}
        results |= self._inspect(data)
        if any(self._infos[name].resizable for name in self._tensors):
            raise failed("shape", "the kernel made an allocated tensor resizable again")
        names = [name for name in self.signature.results if name in results]
        return {n: self.description.to_logical(n, results[n], self._logical[n]) for n in names}

    def _inspect(self, data: Tensors) -> Tensors:
        """What the kernel wrote where it may. Raises Failed if it wrote anywhere else."""
        written: dict[Guarded, Array] = {}
        change = None
        for (name, tensor), memory in zip(self._distinct.items(), self._memories(), strict=True):
            writable, view = name in self._writable, tensor.view(memory)
            if writable:
                written[tensor] = view.copy() if tensor.has_gaps else view
            else:
                change = change or _change(name, view, data[name])
            if (strays := tensor.strays(memory, writable)) is not None:
                raise Failed(Failure("guard", _stray_writes(name, tensor, strays)))
        if change:
            raise Failed(Failure("input", change))
        return {name: written[t] for name, t in self._tensors.items() if t in written}

    def _invoke(self, launch: Callable[[], Any], fence: Fence = "") -> list[Array] | None:
        def invoke() -> list[Array] | None:
            with skipped_if_short() if self._far else nullcontext():
                result = launch()
            self.gave_result = hasattr(result, "shape")
            if not self.returns or not self.outputs or result is None:
                return None
            return [*map(self.backend.to_numpy, self._launcher.parts(result, self.outputs))]

        returned: list[Array] | None = self.context.call(invoke, fence)
        return returned

    def _host_arguments(self) -> dict[str, Any]:
        arrays = {tensor: self.backend._argument(far.view) for tensor, far in self._far.items()}
        return {name: arrays.get(t, t.array) for name, t in self._tensors.items()}

    def _on_host(self, fenced: bool) -> list[Array] | None:
        launch = partial(self._launcher.launch, self._host_arguments())
        tensors = self._near
        if not fenced or not tensors:
            return self._invoke(launch)
        for tensor in tensors:
            tensor.fence(True)
        try:
            return self._invoke(launch, "after" if tensors[0].at_end else "before")
        finally:
            for tensor in tensors:
                tensor.fence(False)

    def _target_arguments(self, data: Tensors, patterns: Patterns, fence: Fence) -> dict[str, Any]:
        placed = {
            tensor: Placed(tensor, patterns.inputs, True, fence)
            if name in data
            else Placed(tensor, patterns.outputs, False, fence)
            for name, tensor in self._distinct.items()
        }
        return {name: placed[t] for name, t in self._tensors.items()}

    def _on_target(self, data: Tensors, patterns: Patterns, fenced: bool) -> list[Array] | None:
        fence: Fence = ""
        if fenced:
            fence = "after" if self._near[0].at_end else "before"
        arguments = self._target_arguments(data, patterns, fence)
        return self._invoke(partial(self._launcher.launch, arguments), fence)

    def _send(self, tensors: list[Guarded]) -> None:
        backend = self.backend
        if self._buffers:
            buffers = backend._overwrite_all([(self._buffers[t], t.bytes) for t in tensors])
        else:
            buffers = [backend.upload(tensor.bytes) for tensor in tensors]
        for t, buffer in zip(tensors, buffers, strict=True):
            if buffer is not self._buffers.get(t):
                view = View(buffer, t.offset, t.info.shape, t.strides, t.info.dtype)
                self._buffers[t], self._arguments[t] = buffer, backend.wrap(view)
        self._arguments |= {t: backend._argument(far.view) for t, far in self._far.items()}

    def _device_arguments(self) -> dict[str, Any]:
        return {name: self._arguments[t] for name, t in self._tensors.items()}

    def _on_device(self, pattern: int, manner: Manner | None) -> list[Array] | None:
        arguments = self._device_arguments()
        is_watched = self._watches_allocations and not manner
        allocations = self.backend._allocations(pattern) if is_watched else None
        buffers = [*self._buffers.values()]
        launch = partial(self._launcher.launch, arguments, allocations, manner, buffers)
        returned = self._invoke(launch)
        if allocations and (strays := self.context.call(allocations.strays)):
            raise Failed(Failure("guard", strays))
        return returned

    def _memories(self) -> Iterator[Array]:
        """Each allocation as the kernel left it. Large ones come to the host one at a time."""
        downloaded = self._downloaded()
        for tensor in self._distinct.values():
            yield next(downloaded) if self._own_memory and tensor in self._near else tensor.bytes

    def _downloaded(self) -> Iterator[Array]:
        at_once = sum(tensor.bytes.size for tensor in self._near) <= _BYTES_AT_ONCE
        for tensors in [self._near] if at_once else [[tensor] for tensor in self._near]:
            yield from self.context.call(partial(self._download, tensors))

    def _download(self, tensors: list[Guarded]) -> list[Array]:
        fetched = self.backend._download_all([self._buffers[tensor] for tensor in tensors])
        arrays = [np.frombuffer(data, np.uint8) for data in fetched]
        if [array.size for array in arrays] != [tensor.bytes.size for tensor in tensors]:
            raise ValueError("download must return as many bytes as upload got")
        return [array if array.flags.writeable else array.copy() for array in arrays]

    def _returned(self, returned: list[Array] | None) -> Tensors:
        return checked_results(returned, {name: self._infos[name] for name in self.outputs})


def checked_results(returned: list[Array] | None, outputs: Infos) -> Tensors:
    """What a function returned, by name. Raises Failed; nothing is broadcast or converted."""
    if len(returned or []) != len(outputs):
        got = "nothing" if returned is None else f"{len(returned)} results"
        raise failed("shape", f"the function returned {got}, expected ({', '.join(outputs)})")
    results = dict(zip(outputs, returned or [], strict=True))
    for name, info in outputs.items():
        require_like(name, results[name], info)
    return results


def require_like(name: str, got: Array | TensorInfo, info: TensorInfo) -> None:
    """Raises Failed."""
    if got.shape != info.shape:
        raise failed("shape", f"{name} has the shape {got.shape}, expected {info.shape}")
    # A reference's booleans count as u8, unless the operator says otherwise.
    dtypes = name_of(got.dtype), name_of(info.dtype)
    if got.dtype != info.dtype and dtypes != ("bool", "u8"):
        raise Failed(Failure("dtype", WrongDtype(name, *dtypes)))


def _change(name: str, after: Array, before: Array) -> ChangedInput | None:
    if same_bits(after, before):
        return None
    changed = bits(after) != bits(before)
    first = int(changed.argmax())
    was, now = number(before.flat[first]), number(after.flat[first])
    return ChangedInput(
        name, int(changed.sum()), changed.size, position(first, after.shape), was, now
    )


def _stray_writes(name: str, tensor: Guarded, strays: Array) -> StrayWrites:
    places, span = np.unique(strays // tensor.info.dtype.itemsize), tensor.layout.span
    before, after = int((places < 0).sum()), int((places >= span).sum())
    gaps = places.size - before - after
    return StrayWrites(name, before, int(-places[0]), gaps, after, int(places[-1] - span + 1))
