"""The range of right results around a reference's: derived where it can be, else estimated."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

# The last two teach Tracked what NumPy's functions do.
from valfw.bounds import estimate as perturb
from valfw.bounds.interval import LARGEST, exactly
from valfw.bounds.numpy import functions, ufuncs  # noqa: F401
from valfw.bounds.numpy.tracked import Tracked
from valfw.bounds.precision import Precision
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, is_float

# Low and high ends. Where they are -inf and inf, anything passes, NaN too.
Range = tuple[Array, Array]
Reference = Callable[[Sequence[Any]], Sequence[Any]]

_DIVERGES = "it writes into a plain array, or treats a tracked array differently"


def derive(
    reference: Reference,
    inputs: Sequence[Array],
    results: Sequence[Array],
    precision: Precision,
    plain: Collection[int] = (),
) -> list[Range]:
    """Run the reference on tracked arrays, but for the `plain` inputs. Raises Untracked."""
    arguments = [
        array if i in plain else Tracked(exactly(array), precision)
        for i, array in enumerate(inputs)
    ]
    try:
        outputs = reference(arguments)
    except Untracked:
        raise
    except Exception as error:  # it ran on plain arrays, so this is something not followed
        raise Untracked(str(error)) from None
    return [_finish(output, result) for output, result in zip(outputs, results, strict=True)]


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


def estimate(
    reference: Reference, inputs: Sequence[Array], results: Sequence[Array], precision: Precision
) -> list[Range]:
    """For a reference that cannot be tracked: see how far its results move with its inputs."""
    return perturb.ranges(reference, inputs, results, precision)


def around(result: Array, error: Any) -> Range:
    """A result plus or minus an error. One that is not finite leaves a finite result open."""
    error = np.broadcast_to(np.abs(error), result.shape)
    anything = ~np.isfinite(error) & np.isfinite(result)
    error = np.where(np.isfinite(error), error, 0.0)
    return np.where(anything, -np.inf, result - error), np.where(anything, np.inf, result + error)
