"""An estimate of a reference's error, from running it on nudged inputs and in float32."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from valfw.bounds.notes import Notes, taking_notes
from valfw.bounds.precision import MATMUL_FORMATS, Precision
from valfw.bounds.ranges import Range, Reference, around
from valfw.tensors.dtypes import DType, Tensors, format_of, is_float, widened

_PAIRS = 4
_SINGLE = Precision().format.eps
# Beyond this length a sum is taken to be blocked, so that its error stops growing linearly.
_LONGEST_RUN = 4096


def estimate(
    reference: Reference, inputs: Tensors, results: Tensors, precision: Precision
) -> dict[str, Range]:
    """For a reference that cannot be tracked: see how far its results move with its inputs."""
    eps = precision.format.eps
    # Any axis may be summed over, or all that the results lack.
    fewest = max(1, min(result.size for result in results.values()))
    n = max(max((*array.shape, array.size // fewest)) for array in inputs.values())
    steps = 32 + 2 * math.sqrt(n)
    nudge = steps * eps
    if precision.matmul_inputs:
        nudge += 4 * MATMUL_FORMATS[precision.matmul_inputs].eps
    # Intermediates and sums that are rounded to fewer bits.
    narrowest = _rounds_to(reference, inputs, precision)
    coarse = 0.0 if narrowest is None else 2 * format_of(narrowest).eps
    if precision.accumulator:
        coarse += math.sqrt(n) * precision.sum_format.eps
    nudge += coarse
    inputs = {name: widened(array) for name, array in inputs.items()}

    moves = {name: np.zeros(result.shape) for name, result in results.items()}
    blind = False
    for trial, weight, decisive in _trials(inputs, nudge, precision):
        try:
            outputs = reference(trial)
        except Exception:  # the nudged inputs left its domain, so this trial shows nothing
            continue
        for name, result in results.items():
            move, output = moves[name], outputs[name]
            if np.shape(output) == result.shape:
                narrow = all(array.dtype != np.float64 for array in trial.values())
                blind |= narrow and np.asarray(output).dtype == np.float64
                other = np.asarray(output, np.float64)
                same = (other == result) | np.isnan(other) & np.isnan(result)
                change = np.where(same, 0.0, np.abs(other - result))
                change *= weight if is_float(result.dtype) else decisive
                np.maximum(move, np.where(decisive | np.isfinite(change), change, 0.0), out=move)

    found = {}
    for name, result in results.items():
        move = moves[name]
        if not is_float(result.dtype):
            found[name] = around(result, move)
            continue
        size = np.where(np.isfinite(result), np.abs(result), 0.0)
        # A result far below its neighbours may have cancelled in a step that no trial shows.
        typical = np.median(size) if size.size else 0.0
        error = move + (nudge + min(n, _LONGEST_RUN) / 4 * eps) * size
        error += steps * (eps * typical + precision.tiny) + coarse * typical
        if blind:  # it returns to float64, so allow for a sum with 1 or with an input, unseen
            floats = [array for array in inputs.values() if is_float(array.dtype)]
            alike = [np.abs(array) for array in floats if array.shape == result.shape]
            error += 4 * eps * (1 + sum(np.where(np.isfinite(a), a, 0.0) for a in alike))
        anything = ~np.isfinite(error)
        low, high = result - error, result + error
        found[name] = np.where(anything, -np.inf, low), np.where(anything, np.inf, high)
    return found


def _rounds_to(reference: Reference, inputs: Tensors, precision: Precision) -> DType | None:
    """The 16-bit dtype of some step, if the kernel is fast or the reference has `maybe_rounded`."""
    if precision.narrow is not None or precision.sixteen is None:
        return precision.narrow
    with taking_notes(Notes()) as notes:
        reference({name: widened(array) for name, array in inputs.items()})
    return precision.sixteen if notes.narrowed else None


def _trials(
    inputs: Tensors, nudge: float, precision: Precision
) -> Iterator[tuple[Tensors, float, bool]]:
    """Inputs, the weight of the change that they make, and whether a jump in it counts."""
    rng = np.random.default_rng(0)

    def scaled(factors: Tensors, sign: int, dtype: Any = np.float64) -> Tensors:
        return {
            name: np.asarray(a * (1 + sign * factors[name]), dtype)
            if is_float(a.dtype)
            else a.copy()
            for name, a in inputs.items()
        }

    for _ in range(_PAIRS):
        # Both ways, so that a threshold on either side of a value is crossed.
        factors = {
            name: nudge * rng.uniform(0.5, 1, a.shape) * rng.choice([-1, 1], a.shape)
            for name, a in inputs.items()
        }
        yield scaled(factors, 1), 2, True
        yield scaled(factors, -1), 2, True
    # What the formula itself loses. For f64, float32 stands in and its loss is scaled down.
    for sign in (0, 1, -1):
        factors = {name: _SINGLE * rng.uniform(-2, 2, a.shape) for name, a in inputs.items()}
        weight = 8 * precision.format.eps / _SINGLE
        yield scaled(factors, sign, np.float32), weight, not precision.double
