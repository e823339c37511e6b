"""What the wrong elements have in common. Each statement is checked, never guessed."""

import math
from collections.abc import Callable, Sequence
from decimal import ROUND_UP, Context

import numpy as np

from valfw.tensors.dtypes import Array, DType, format_of, is_float, ulp

# A place is named only if this many wrong elements would rarely fall in it by chance.
_CHANCE = 1e-4
AT_SPECIALS = "only where an input is"


def by_value(got: Array, right: Array, wrong: Array, dtype: DType, inputs: Sequence[Array]) -> str:
    """`inputs` are those of an elementwise operator. Every array has the output's shape."""
    bad, good = got[wrong], right[wrong]
    if ((bad == 0) & (good == 0)).all():
        return "only the sign of zero differs"
    if bad.size >= 4 and got.ndim >= 2 and _transposed(got, right, dtype):
        return "the result is the expected one, transposed"
    for name, marks in _special_inputs(inputs):
        if marks[wrong].all() and _telling(wrong, marks):
            return f"{AT_SPECIALS} {name}"
    if np.isfinite(good).all():
        for name, marks in (("NaN", np.isnan(bad)), ("infinite", np.isinf(bad)), ("0", bad == 0)):
            if marks.all():
                return f"each is {name}" if bad.size > 1 else ""
    elif not np.isfinite(good).any():
        return "only where NaN or an infinity is expected"
    if not (np.isfinite(bad).all() and np.isfinite(good).all()):
        return ""
    if not is_float(dtype):
        return "each is off by 1" if bad.size > 1 and (np.abs(bad - good) == 1).all() else ""
    eps = format_of(dtype).eps
    ratio = bad / good
    factor = float(np.median(ratio))
    constant = (np.abs(ratio - factor) <= 8 * eps * abs(factor)).all()
    if constant and np.unique(good).size >= 4 and abs(factor - 1) > 64 * eps:
        return f"each is {factor:.{max(3, int(-np.log10(eps)) - 1)}g} times the expected value"
    # A thousandth, or a few steps of a 16-bit type: more than that is no rounding problem.
    if (worst := float(np.abs(ratio - 1).max())) <= max(2e-3, 8 * eps):
        steps = math.ceil((np.abs(bad - good) / ulp(good, dtype)).max())
        if worst < 1e-5:
            return f"all are close: at most {steps:,} ULP off"
        percent = Context(2, ROUND_UP).create_decimal(100 * worst)
        return f"each is within {percent:f}%, and at most {steps:,} ULP off"
    return ""


def _special_inputs(inputs: Sequence[Array]) -> list[tuple[str, Array]]:
    floats = [array for array in inputs if is_float(array.dtype)]
    kinds: dict[str, Callable[[Array], Array]] = {
        "NaN": np.isnan,
        "infinite": np.isinf,
        "zero": lambda a: a == 0,
        "subnormal": lambda a: (a != 0) & (np.abs(a) < format_of(a.dtype).normal),
    }
    marks = [(n, np.logical_or.reduce([test(a) for a in floats])) for n, test in kinds.items()]
    every = np.logical_or.reduce([mark for _, mark in marks])
    return [*marks, ("NaN, infinite, zero or subnormal", every)] if floats else []


def _transposed(got: Array, right: Array, dtype: DType) -> bool:
    close = 64 * format_of(dtype).eps if is_float(dtype) else 0
    orders = [np.swapaxes(right, -1, -2), right.T]
    return np.unique(right).size >= 4 and any(
        np.allclose(got.ravel(), other.ravel(), rtol=close, atol=0, equal_nan=True)
        and not np.array_equal(other.ravel(), right.ravel(), equal_nan=True)
        for other in orders
    )


def by_place(wrong: Array, axis_names: str = "", again: Array | None = None) -> str:
    """The smallest plain region that holds every wrong element, or nothing.

    `again` marks what other values get wrong. A place that moves with the data says nothing.
    """
    subject = "all are" if wrong.sum() > 1 else "it is"
    if again is not None:
        wrong = wrong | again
    if wrong.all() or (again is not None and not again.any()):
        return ""
    count = int(wrong.sum())
    hit = [
        np.flatnonzero(wrong.any(axis=tuple(a for a in range(wrong.ndim) if a != axis)))
        for axis in range(wrong.ndim)
    ]
    # Each candidate holds every wrong element: its size, and what to call it.
    places = [(wrong.size - int(wrong.argmax()), "in the last {size:,} of the whole tensor")]
    names = [f"axis {name}" for name in axis_names or range(wrong.ndim)]
    if not axis_names:
        names[-1] = "the innermost axis"
    for name, indices, n in zip(names, hit, wrong.shape, strict=True):
        layer, first, last = wrong.size // n, int(indices[0]), int(indices[-1])
        places.append((layer * (n - first), f"in the last {n - first:,} of {name}"))
        places.append((layer * (last + 1), f"in the first {last + 1:,} of {name}"))
        if first == last:
            places.append((layer, f"at index {first:,} of {name}"))
    if wrong.ndim >= 2 and min(wrong.shape[-2:]) > 2 and not wrong[..., 1:-1, 1:-1].any():
        places.append(
            (wrong.size - wrong[..., 1:-1, 1:-1].size, "on the edge of the last two axes")
        )
    size, place = min(places, key=lambda candidate: candidate[0])
    # The elements of a row often go wrong together, so across rows each row counts once.
    across = any(place.endswith(name) for name in names[:-1])
    trials = int(wrong.any(axis=-1).sum()) if across else count
    filled = size == count and wrong.size >= 8
    if 2 * size > wrong.size or not (filled or (size / wrong.size) ** trials <= _CHANCE):
        return ""
    return f"{subject} {place.format(size=size)}"


def _telling(wrong: Array, marks: Array) -> bool:
    share = float(marks.mean())
    return share < 1 and (share ** int(wrong.sum()) < _CHANCE or bool(wrong[marks].all()))
