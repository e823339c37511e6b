"""Measures what a reference takes, so that generated rows stay quick whatever its formula."""

import sys
import tracemalloc
from collections.abc import Callable
from types import FrameType
from typing import Any

from valfw.errors import is_library
from valfw.model.catalog import Effort


def measure(work: Callable[[], object]) -> Effort:
    lines = 0

    def count(frame: FrameType, event: str, _: object) -> Any:
        nonlocal lines
        if event == "call" and is_library(frame.f_code.co_filename):
            return None
        lines += 1
        return count

    tracer, was_tracing = sys.gettrace(), tracemalloc.is_tracing()
    tracemalloc.start()
    tracemalloc.reset_peak()
    held = tracemalloc.get_traced_memory()[0]
    sys.settrace(count)
    try:
        work()
        return Effort(tracemalloc.get_traced_memory()[1] - held, lines)
    finally:
        sys.settrace(tracer)
        if not was_tracing:
            tracemalloc.stop()
