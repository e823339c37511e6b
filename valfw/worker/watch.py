"""The time limits of one case, and what a kernel may leave behind: threads and forks."""

import math
import os
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from valfw.backends.base import Backend
from valfw.model.failure import Fence, Phase
from valfw.worker.clock import Clock
from valfw.worker.process_state import ProcessState
from valfw.worker.tracing import Tracer

# The limit on a call when none is set: enough for a loop in plain Python.
_SECONDS, _SECONDS_AN_ELEMENT = 15.0, 50e-6
# Drivers compile on a first launch, where the clock cannot see it.
_FIRST_CALL_GRACE = 2.0
# A reference is slow by design, and is run again to bound its error.
_REFERENCE_FACTOR, _REFERENCE_SECONDS = 4, 20.0
# Importing may build an extension.
LOAD_SECONDS = 600.0
_THREAD_SECONDS = 0.5


def patience(timeout: float | None, elements: int = 0) -> float:
    """The limit on code other than a kernel: a reference, a fixture, or `Backend.start`."""
    least = max(_REFERENCE_SECONDS, _REFERENCE_FACTOR * (timeout or _SECONDS))
    return least + round(_REFERENCE_FACTOR * _SECONDS_AN_ELEMENT * elements)


class CaseWatch:
    def __init__(
        self,
        clock: Clock,
        timeout: float | None,
        state: ProcessState,
        first: bool = False,
        backend: Backend | None = None,
        tracer: Tracer | None = None,
    ) -> None:
        """`first` is whether the kernel has yet to meet these dtypes."""
        self._clock, self._timeout, self._state, self._first = clock, timeout, state, first
        self._backend, self._tracer = backend, tracer or nullcontext()
        self._phase: Phase = "reference"
        self._process = os.getpid()
        self._threads = threading.enumerate()
        self.allow_for(0)

    def allow_for(self, elements: int) -> None:
        self._kernel_limit = self._timeout or _SECONDS + round(_SECONDS_AN_ELEMENT * elements)
        self._patience = patience(self._timeout, elements)
        self._clock.start(self._phase, self._patience)

    def call(self, code: Callable[[], Any], fence: Fence) -> Any:
        grace = _FIRST_CALL_GRACE if self._first else 0
        if self._backend and self._backend._keep_time(self._kernel_limit):
            grace = math.inf  # it alone can tell a kernel that hangs from a link that is slow
        self._clock.start("kernel", self._kernel_limit, grace, fence, self._first)
        try:
            with self._state, self._tracer:
                return code()
        finally:
            if os.getpid() != self._process:  # a fork of the kernel's, which must not answer too
                os._exit(0)
            self._phase = "between"
            self._clock.start(self._phase, self._patience)

    def new_threads(self) -> list[threading.Thread]:
        """Those that the case started and that are still running, as those of a pool always are."""
        return [thread for thread in threading.enumerate() if thread not in self._threads]

    def join_threads(self) -> None:
        """Wait briefly for the threads that the case started, so that what they do is its own."""
        if started := self.new_threads():
            deadline = time.monotonic() + _THREAD_SECONDS
            self._clock.start("kernel", patience(self._timeout))
            for thread in started:
                if thread.is_alive() and not isinstance(thread, threading._DummyThread):
                    thread.join(max(0, deadline - time.monotonic()))
