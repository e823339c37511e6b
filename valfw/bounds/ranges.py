"""The range of right results around a reference's."""

import traceback
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from valfw.bounds.interval import LARGEST
from valfw.bounds.notes import Notes, taking_notes

# These two teach Tracked what NumPy's functions do.
from valfw.bounds.numpy import functions, ufuncs  # noqa: F401
from valfw.bounds.numpy.tracked import Tracked
from valfw.bounds.precision import Precision
from valfw.bounds.rules import Rules, WorstCase
from valfw.errors import Untracked, users_line
from valfw.tensors.dtypes import Array, Tensors, is_float, widened
from valfw.tensors.integers import widened_by

# Low and high ends. Where they are -inf and inf, anything passes, NaN too.
Range = tuple[Array, Array]
# From inputs to results, both by name.
Reference = Callable[[Mapping[str, Any]], Mapping[str, Any]]

_DIVERGES = "it writes into a plain array, or treats a tracked array differently"


def follow(
    reference: Reference,
    inputs: Tensors,
    rules: Rules,
    updated: Collection[str] = (),
    notes: Notes | None = None,
) -> Mapping[str, Any]:
    """Run the reference on tracked arrays. Raises Untracked.

    `updated` are the inputs that it writes to.
    """
    arguments = {
        name: Tracked(rules.input(widened(a), a.dtype), rules, a.dtype if name in updated else None)
        for name, a in inputs.items()
    }
    notes = notes or Notes()
    try:
        with taking_notes(notes):
            return reference(arguments)
    except Exception as error:  # it ran on plain arrays, so this is something not followed
        what, line = error.args if isinstance(error, Untracked) else (str(error), "")
        line = line or users_line(traceback.extract_tb(error.__traceback__)) or notes.escape
        raise Untracked(what, line or "") from None


def derive(
    reference: Reference,
    inputs: Tensors,
    results: Tensors,
    precision: Precision,
    updated: Collection[str] = (),
    notes: Notes | None = None,
) -> dict[str, Range]:
    """The worst case around the reference's `results`. Raises Untracked."""
    notes = notes or Notes()
    outputs = follow(reference, inputs, WorstCase(precision), updated, notes)
    try:
        return {name: _finish(outputs[name], result) for name, result in results.items()}
    except Untracked as why:
        raise Untracked(why.what, notes.escape or "") from None


def _finish(output: Any, result: Array) -> Range:
    if not isinstance(output, Tracked):
        if is_float(result.dtype) or not np.array_equal(output, result):
            raise Untracked("its result is a plain array")
        return result, result
    interval = output.interval.floats() if is_float(result.dtype) else output.interval
    value, low, high, *_ = interval
    if value.shape != result.shape:
        raise Untracked(_DIVERGES)
    if interval.exact or interval.whole is not None:
        low = high = value
    # A stand-in may round differently from NumPy's function, but no more than a kernel may.
    inside = (low <= result) & (result <= high)
    if interval.tame and inside.all():
        return low, high
    anything = interval.open()
    if not (inside | anything | np.isnan(result) & np.isnan(value)).all():
        raise Untracked(_DIVERGES)
    if not is_float(result.dtype):
        return low, high
    # An overflow of the reference's last step is real: only later steps needed the doubt.
    low = np.where(low == LARGEST, result, np.minimum(low, result))
    high = np.where(high == -LARGEST, result, np.maximum(high, result))
    low[anything], high[anything] = -np.inf, np.inf
    return low, high


def around(result: Array, error: Any) -> Range:
    """A result plus or minus an error. One that is not finite leaves a finite result open."""
    error = np.broadcast_to(np.abs(error), result.shape)
    if not is_float(result.dtype):
        return widened_by(result, result, np.where(np.isnan(error), np.inf, error))
    anything = ~np.isfinite(error) & np.isfinite(result)
    error = np.where(np.isfinite(error), error, 0.0)
    return np.where(anything, -np.inf, result - error), np.where(anything, np.inf, result + error)
