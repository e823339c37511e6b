"""What answers in a solution's worker. It gets inputs and gives results, and judges nothing."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from valfw.backends.base import Allocations, Manner, View
from valfw.backends.torch_backend import TorchBackend
from valfw.errors import Failed, text_of
from valfw.harness.context import exception_failure, failed
from valfw.model.failure import Phase, StrayWrites
from valfw.problems.conditions import Conditions
from valfw.problems.construction import Construction
from valfw.problems.parameters import Shared
from valfw.problems.results import Taken
from valfw.problems.source import run_file
from valfw.problems.tape import is_torch_alone
from valfw.problems.timed import Results, Timer
from valfw.tensors.dtypes import Array
from valfw.tensors.torch_tensors import to_numpy, to_torch
from valfw.worker.clock import Clock
from valfw.worker.loading import explained


class Memory(NamedTuple):
    """A tensor's whole guarded allocation. One number is one buffer, from call to call."""

    number: int
    bytes: Array


class Loaded(NamedTuple):
    # The model's name for each of the reference's tensors that it has.
    names: dict[str, str]
    # Whether any had to be copied into it.
    copied: bool
    training: bool


class Reply(NamedTuple):
    results: list[Array]
    # By their numbers, the allocations that the call wrote to.
    changed: dict[int, Array]
    strays: StrayWrites | None


class Plain(NamedTuple):
    """An input without guard bands."""

    values: Array
    # None if it is contiguous.
    strides: tuple[int, ...] | None


class Runner:
    """Its methods raise Failed. `limit` is in seconds, for each call of the solution."""

    broken = left_thread = False

    def __init__(self, conditions: Conditions, clock: Clock) -> None:
        self._conditions, self._clock = conditions, clock
        self._backend = TorchBackend("solution", device=conditions.device)
        self._buffers: dict[int, tuple[Tensor, Tensor]] = {}
        self._watches_allocations = True
        self._timers = _timers()

    def start(self, builds: str) -> None:
        """Raises Unavailable. Extensions are built in the folder `builds`."""
        self._backend.start()
        if self._backend.device.type == "cuda":
            torch.cuda.set_device(self._backend.device)
        # Solutions give their extensions the same names, and one that is killed leaves a lock.
        os.environ.setdefault("TORCH_EXTENSIONS_DIR", builds)
        # By default torch allows it in convolutions, and not in matrix products.
        torch.backends.cudnn.allow_tf32 = self._conditions.tf32
        torch.backends.cuda.matmul.allow_tf32 = self._conditions.tf32
        torch.set_grad_enabled(False)

    def load(
        self, path: Path | None, shared: Sequence[Shared], training: bool, limit: float
    ) -> Loaded:
        """Without a `path`, the reference."""
        self._training = training

        def load() -> Loaded:
            problem = self._conditions.module()
            model = _model_of(path, problem) if path else problem.Model
            self._construction = construction = Construction(
                lambda: self._conditions.build(model, self._conditions.init_inputs(problem)), shared
            )
            self._use(construction.copying_afterwards())
            return Loaded(construction.names, bool(construction.copied), self._model.training)

        try:
            loaded: Loaded = self._watched(load, limit, "load")
        except Failed as error:
            if not error.__cause__:
                raise
            source = str(path or self._conditions.problem)
            raise failed("load", text_of(explained(source, error.__cause__))) from None
        return loaded

    def construct_again(self, limit: float) -> None:
        """With the reference's parameters in place while the constructor runs."""
        self._watched(lambda: self._use(self._construction.copying_meanwhile()), limit, "load")

    def _use(self, model: nn.Module) -> None:
        self._model = model
        if not self._training:
            model.eval()

    def call(
        self, arguments: list[Any], pattern: int | None, manner: Manner | None, limit: float
    ) -> Reply:
        """Each tensor is a `View` of a `Memory`. `pattern` fills what the solution allocates."""
        call = partial(self._call, arguments, pattern, manner)
        try:
            reply: Reply = self._watched(call, limit)
        except Failed as error:
            if not self._watches_allocations or not self._backend._hindered(error.__cause__):
                raise
            self._watches_allocations = False
            reply = self._watched(call, limit)
        return reply

    def start_timing(self, own: list[list[Any]], varied: list[list[Any]], limit: float) -> None:
        def before_call() -> None:
            if _timers() != self._timers:
                raise failed("clock", "it replaced a function that it is timed with")
            self._clock.start("kernel", limit)

        def timer() -> Timer:
            self._buffers.clear()
            inputs = [*map(self._plain, own)], [*map(self._plain, varied)]
            return Timer(self._model, *inputs, self._backend.device, before_call)

        self._timer: Timer = self._watched(timer, limit)
        self._limit = limit

    def time_round(self) -> float:
        return float(self._watched(self._timer.round, self._limit))

    def timed_results(self) -> Results:
        results: Results = self._watched(self._timer.results, self._limit)
        return results

    def is_torch_alone(self, some: list[Any], others: list[Any], limit: float) -> bool:
        def find() -> bool:
            return is_torch_alone(self._model, self._plain(some), self._plain(others))

        return bool(self._watched(find, 3 * limit))

    def _watched(self, code: Callable[[], Any], limit: float, phase: Phase = "kernel") -> Any:
        self._clock.start(phase, limit)
        try:
            return code()
        except (Failed, KeyboardInterrupt):
            raise
        except BaseException as error:  # sys.exit too
            raise Failed(exception_failure(error)) from error

    def _call(self, arguments: list[Any], pattern: int | None, manner: Manner | None) -> Reply:
        backend = self._backend
        views = [argument for argument in arguments if isinstance(argument, View)]
        sent = {view.buffer.number: to_torch(view.buffer.bytes, backend.device) for view in views}
        # The old buffers live until the new ones exist, which so get other addresses.
        self._buffers = {view.buffer.number: self._placed(view) for view in views}
        buffers = {number: buffer for number, (buffer, _) in self._buffers.items()}
        for number, buffer in buffers.items():
            buffer.copy_(sent[number])
        backend.synchronize()
        given = [self._buffers[a.buffer.number][1] if isinstance(a, View) else a for a in arguments]
        allocations: Allocations | None = None
        if pattern is not None and self._watches_allocations:
            allocations = backend._allocations(pattern)

        def call() -> Taken:
            with allocations or nullcontext():
                result = self._model(*given)
            return Taken(result, backend.device)

        if manner:
            taken = backend._launch(manner, partial(_on_default_stream, call), [*buffers.values()])
        else:
            taken = call()
        backend.synchronize()
        results = [*map(to_numpy, taken.settled())]
        changed = {n: backend.download(b) for n, b in buffers.items() if not b.equal(sent[n])}
        return Reply(results, changed, allocations.strays() if allocations else None)

    def _placed(self, view: View) -> tuple[Tensor, Tensor]:
        """The buffer, and the tensor in it."""
        number, data = view.buffer
        if number in self._buffers:
            return self._buffers[number]
        buffer = torch.empty(data.size, dtype=torch.uint8, device=self._backend.device)
        return buffer, self._backend.wrap(view._replace(buffer=buffer))

    def _plain(self, arguments: list[Any]) -> list[Any]:
        def tensor(plain: Plain) -> Tensor:
            values = to_torch(plain.values, self._backend.device)
            if plain.strides is None:
                return values.clone()  # in torch's own memory, aligned as usual
            return values.new_empty_strided(values.shape, plain.strides).copy_(values)

        return [tensor(a) if isinstance(a, Plain) else a for a in arguments]


def _model_of(path: Path, problem: ModuleType) -> Callable[..., nn.Module]:
    # KernelBench runs a solution among the problem's names.
    solution = run_file(path, "valfw_solution", given=vars(problem))
    model: Callable[..., nn.Module] | None = getattr(solution, "ModelNew", None)
    if not callable(model):
        raise failed("load", f"{path} defines no ModelNew")
    if isinstance(model, type) and not issubclass(model, nn.Module):
        raise failed("load", f"{path}: its ModelNew is no nn.Module")
    return model


def _on_default_stream(call: Callable[[], Any]) -> Any:
    """In the place that the call has on the current stream.

    Most generated kernels launch on the default stream, which is right where it is the current
    one. So they keep it, while their data still arrive late and other streams are later still.
    """
    current, default = torch.cuda.current_stream(), torch.cuda.default_stream()
    default.wait_stream(current)
    with torch.cuda.stream(default):
        result = call()
    current.wait_stream(default)
    return result


def _timers() -> list[Any]:
    event = torch.cuda.Event
    of_cuda = [event, event.record, event.elapsed_time, torch.cuda.synchronize]
    return [*of_cuda, time.perf_counter, time.perf_counter_ns, time.monotonic]
