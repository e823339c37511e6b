"""The range of right results around a reference's: derived where it can be, else estimated."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from valfw.compare import tracked_functions  # noqa: F401  (it teaches Tracked the functions)
from valfw.compare.interval import LARGEST, exactly
from valfw.compare.precision import MATMUL_FORMATS, Precision
from valfw.compare.tracked import Tracked
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, is_float

# Low and high ends. Where they are -inf and inf, anything passes, NaN too.
Range = tuple[Array, Array]
Reference = Callable[[Sequence[Any]], Sequence[Any]]

_TRIALS = 6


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
        if is_float(result.dtype):
            raise Untracked("its result is a plain array")
        return result, result
    interval = output.interval
    if interval.exact or interval.whole is not None:
        return result, result
    if not is_float(result.dtype):
        return np.minimum(interval.low, interval.high), np.maximum(interval.low, interval.high)
    anything = interval.open()
    if ((np.isnan(interval.value) != np.isnan(result)) & ~anything).any():
        raise Untracked("it writes into a plain array")
    # An overflow of the reference's last step is real: only later steps needed the doubt.
    low = np.where(interval.low == LARGEST, result, np.minimum(interval.low, result))
    high = np.where(interval.high == -LARGEST, result, np.maximum(interval.high, result))
    low[anything], high[anything] = -np.inf, np.inf
    return low, high


def estimate(
    reference: Reference, inputs: Sequence[Array], results: Sequence[Array], precision: Precision
) -> list[Range]:
    """See how far the results move when the inputs are nudged by a rounding error."""
    eps = precision.format.eps
    nudge = MATMUL_FORMATS[precision.matmul_inputs].eps if precision.matmul_inputs else eps
    rng = np.random.default_rng(0)

    def nudged(array: Array) -> Array:
        if not is_float(array.dtype):
            return array.copy()
        return np.asarray(array * (1 + nudge * rng.uniform(-2, 2, array.shape)))

    trials = [[nudged(array) for array in inputs] for _ in range(_TRIALS)]
    if not precision.double:  # and what the formula loses in the working type
        trials.append([a.astype(np.float32 if is_float(a.dtype) else a.dtype) for a in inputs])
    moves = [np.zeros(result.shape) for result in results]
    for trial in trials:
        try:
            outputs = reference(trial)
        except Exception:  # the nudged inputs left its domain, so this trial shows nothing
            continue
        for move, output, result in zip(moves, outputs, results, strict=True):
            if is_float(result.dtype) and np.shape(output) == result.shape:
                other = np.asarray(output, np.float64)
                same = (other == result) | np.isnan(other) & np.isnan(result)
                np.maximum(move, np.where(same, 0.0, np.abs(other - result)), out=move)

    # Rounding in a long sum grows faster than the effect of nudging its terms.
    growth = 8 + 2 * math.sqrt(max((n for array in inputs for n in array.shape), default=1))
    ranges = []
    for move, result in zip(moves, results, strict=True):
        size = np.where(np.isfinite(result), np.abs(result), 0.0)
        error = growth * (move + eps * size + precision.tiny)
        ranges.append(around(result, error) if is_float(result.dtype) else (result, result))
    return ranges


def around(result: Array, error: Any) -> Range:
    """A result plus or minus an error. One that is not finite leaves a finite result open."""
    error = np.broadcast_to(np.abs(error), result.shape)
    anything = ~np.isfinite(error) & np.isfinite(result)
    error = np.where(np.isfinite(error), error, 0.0)
    return np.where(anything, -np.inf, result - error), np.where(anything, np.inf, result + error)
