"""Measures what a reference takes, so that generated rows stay quick whatever its formula."""

import sys
import tracemalloc
from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from valfw.errors import BadRow, Refused, is_library, raised
from valfw.harness.data import forget_data, reference_outputs
from valfw.harness.description import Description
from valfw.model.catalog import Effort

_BYTES_AN_OUTPUT = 200


def of(description: Description) -> Effort:
    """Raises BadRow if the row breaks a rule, or the reference does not take it."""
    if description.signature.builtin:  # its outputs tell, and there is no need to run it
        outputs = description.declared_outputs or {}
        return Effort(_BYTES_AN_OUTPUT * sum(info.size for info in outputs.values()), 0)
    try:
        told = description.operator.reference.effort(
            description.real_inputs, description.attributes
        )
    except Exception as error:
        raise BadRow(f"the reference failed: {raised(error)}") from error
    if told:
        return told
    forget_data()
    try:
        with np.errstate(all="ignore"):
            return _measure(lambda: reference_outputs(description))
    except Refused as error:
        raise BadRow(f"the operator requires that {error}") from None


def _measure(work: Callable[[], object]) -> Effort:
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
