"""Calls a kernel many times under a stopwatch, on the same guarded tensors as any other call."""

from functools import partial
from typing import Any

from valfw.errors import Unsupported
from valfw.harness.context import CaseContext
from valfw.harness.harness import FIRST, Harness
from valfw.tensors.dtypes import Tensors
from valfw.timing.rounds import Round, Work, run_round
from valfw.timing.stopwatch import Call, Lap, Stopwatch


class _Watched(Stopwatch):
    """Each batch runs as the backend's code does: in its own modes, and with a time limit."""

    def __init__(self, inner: Stopwatch, context: CaseContext) -> None:
        super().__init__(inner.cache)
        self._inner, self._context, self.batches = inner, context, inner.batches

    def time(self, call: Call, count: int = 1) -> Lap:
        lap: Lap = self._context.call(partial(self._inner.time, call, count))
        return lap

    def time_prepared(self, call: Call, count: int, prepare: Call) -> Lap:
        lap: Lap = self._context.call(partial(self._inner.time_prepared, call, count, prepare))
        return lap


class TimedHarness(Harness):
    def round(self, stopwatch: Stopwatch, inputs: Tensors, last: Tensors) -> tuple[Round, Tensors]:
        """Calls on the `inputs`, then one on the `last` with spoilt outputs, and its results.

        Raises Failed.
        """
        if self._far:
            raise Unsupported("the memory form far is not timed")
        self._reload(inputs)
        changed = [name for name in self._data if name in self._writable]
        work = Work(
            self._call_on_device if self._own_memory else self._bound(),
            prepare=partial(self._restore, changed) if changed else None,
            disturb=partial(self._reload, last),
        )
        timed = run_round(work, _Watched(stopwatch, self.context))
        returned = self._invoke(lambda: timed.last.result)
        return timed, self._collect(self._data, returned)

    @property
    def bytes(self) -> int:
        """Of the inputs and outputs. What a broadcast input repeats counts once."""
        placed = {name: tensor.length for name, tensor in self._tensors.items()}
        sizes = {name: info.size * info.dtype.itemsize for name, info in self._infos.items()}
        return sum(min(size, placed.get(name, size)) for name, size in sizes.items())

    def _reload(self, inputs: Tensors) -> None:
        self._data = self._load(inputs, FIRST)
        self._latest = self._bound()

    def _restore(self, names: list[str]) -> None:
        tensors = [self._tensors[name] for name in names]
        if self._own_memory:  # the host's copy is still as it was loaded
            self._send(tensors)
            self._latest = self._bound()
        else:
            for name, tensor in zip(names, tensors, strict=True):
                tensor.array[...] = self._data[name]

    def _call_on_device(self) -> Any:
        """A backend may answer new data with new buffers."""
        return self._latest()

    def _bound(self) -> Call:
        if self._own_memory:
            return self._launcher.bound(self._device_arguments())
        if self.backend._is_remote:
            return self._launcher.bound(self._target_arguments(self._data, FIRST, ""))
        return self._launcher.bound(self._host_arguments())
