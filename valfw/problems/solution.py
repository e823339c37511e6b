"""A solution as the judge sees it: a backend whose device is the solution's own worker."""

import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from valfw.backends.base import Allocations, Backend, Manner, View
from valfw.checking.call import Call
from valfw.engine.forks import ForkServer
from valfw.engine.process import Answer, Process
from valfw.errors import Failed, Unavailable
from valfw.harness.context import failed
from valfw.model.failure import Death, Failure, StrayWrites
from valfw.problems.conditions import Conditions
from valfw.problems.runner import Memory, Reply, Runner
from valfw.report.messages import manner as manner_of
from valfw.settings import Settings
from valfw.tensors.dtypes import Array
from valfw.worker.channel import packed
from valfw.worker.watch import LOAD_SECONDS

# Of what it prints, the last so many characters are held. The reference's worker may live for long.
_PRINTED = 1 << 22


@dataclass
class _Buffer:
    number: int
    bytes: Array


@dataclass
class _Guards:
    """Stands for the worker's guards around what the solution allocates in one call."""

    pattern: int
    is_active: bool = False
    found: StrayWrites | None = None

    def __enter__(self) -> None:
        self.is_active = True

    def __exit__(self, *_: object) -> None:
        self.is_active = False

    def strays(self) -> StrayWrites | None:
        return self.found


class Solution(Backend):
    """The harness fills and inspects the buffers here, and they travel with each call."""

    def __init__(self, conditions: Conditions, settings: Settings, forks: ForkServer) -> None:
        super().__init__("solution")
        self._conditions, self._forks = conditions, forks
        self._settings = replace(settings, make_worker=partial(Runner, conditions))
        self._numbers = itertools.count()
        self._guards = _Guards(0)
        self._manner: Manner | None = None
        self._ending: Failed | None = None
        # Seconds for one call.
        self.limit = 0.0
        self.printed = ""

    def __enter__(self) -> Self:
        """Raises Unavailable."""
        self._builds = tempfile.TemporaryDirectory(prefix="valfw-", ignore_cleanup_errors=True)
        self._process = Process(self._settings, self._forks)
        try:
            self.ask("start", self._builds.name)
        except BaseException as error:
            self.__exit__()
            if isinstance(error, Failed):  # the solution has not even been read
                raise Unavailable(f"a worker cannot start: {self.printed.strip()}") from None
            if not isinstance(error, Unavailable) or not self._forks.is_open:
                raise
            # Some import has started the device's driver, which does not survive a fork.
            self._forks.close()
            return self.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.close()
        self._builds.cleanup()

    def ask(self, method: str, *arguments: Any) -> Any:
        """Calls a method of the `Runner`. Raises Failed, and again ever after if it died."""
        if self._ending:
            raise self._ending
        self._process.send(packed((method, method, arguments)))
        try:
            answer = self._receive()
        except Failed as error:
            self._ending = error
            raise
        self.printed = (self.printed + answer.printed)[-_PRINTED:]
        if isinstance(answer.result, Exception):
            raise answer.result
        return answer.result

    def _receive(self) -> Answer:
        start = time.monotonic()

        def waiting(*_: object) -> None:
            # The worker's own deadline is held off while it compiles, which may never end.
            if time.monotonic() - start > (limit := LOAD_SECONDS + self.limit):
                raise failed("timeout", f"it gave no answer in {limit:g} s, compiling included")

        try:
            answer = self._process.receive(waiting)
        except BaseException as error:
            self._process.close(busy=True)
            if isinstance(error, Failed) or not isinstance(error, Exception):
                raise
            raise failed("crash", "its worker's answer cannot be read") from error
        if not isinstance(answer, Death):
            return answer
        self.printed += answer.printed
        if answer.limit is not None:
            raise Failed(Failure("timeout", answer))
        raise Failed(Failure("crash", answer, manner_of(answer)))

    def code_for(self, call: Call, inputs: Sequence[str]) -> Callable[..., Any]:
        """A kernel of these `inputs`. The worker has the parameters among them already."""

        def kernel(*views: View) -> tuple[Array, ...]:
            named = {n: view for n, view in zip(inputs, views, strict=True) if n in call.examples}
            sent = {
                name: view._replace(buffer=Memory(view.buffer.number, view.buffer.bytes))
                for name, view in named.items()
            }
            pattern = self._guards.pattern if self._guards.is_active else None
            reply: Reply = self.ask("call", call.arguments(sent), pattern, self._manner, self.limit)
            for view in named.values():
                view.buffer.bytes = reply.changed.get(view.buffer.number, view.buffer.bytes)
            self._guards.found = reply.strays
            return tuple(reply.results)

        return kernel

    def upload(self, data: Array) -> _Buffer:
        return _Buffer(next(self._numbers), data)

    def overwrite(self, buffer: _Buffer, data: Array) -> _Buffer:
        buffer.bytes = data
        return buffer

    def download(self, buffer: _Buffer) -> Array:
        return buffer.bytes

    def _allocations(self, pattern: int) -> Allocations:
        self._guards = _Guards(pattern)
        return self._guards

    def _launch(self, manner: Manner, call: Callable[[], Any], buffers: Sequence[Any]) -> Any:
        self._manner = manner
        try:
            return call()
        finally:
            self._manner = None

    def _keep_time(self, limit: float) -> bool:
        self.limit = max(self.limit, limit)
        return True

    def _has_streams(self) -> bool:
        return self._conditions.device.startswith("cuda")

    def _rounds_to_nearest(self) -> bool:
        return self._conditions.device.startswith("cuda")
