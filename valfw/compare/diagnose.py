"""What the wrong elements have in common. Each statement is checked, never guessed."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from valfw.model.failure import Likeness, Place
from valfw.tensors.dtypes import Array, DType, format_of, is_float, ulp
from valfw.tensors.integers import distance

# A place is named only if this many wrong elements would rarely fall in it by chance.
_CHANCE = 1e-4


def by_value(
    got: Array, right: Array, wrong: Array, dtype: DType, inputs: Sequence[Array]
) -> Likeness | None:
    """`inputs` are those of an elementwise operator. Every array has the output's shape."""
    if not is_float(dtype) and wrong.sum() > 1 and (distance(got, right)[wrong] == 1).all():
        return Likeness("off by one")
    got, right = got.astype(np.float64), right.astype(np.float64)
    bad, good = got[wrong], right[wrong]
    if ((bad == 0) & (good == 0)).all():
        return Likeness("sign of zero")
    if bad.size >= 4 and got.ndim >= 2 and _transposed(got, right, dtype):
        return Likeness("transposed")
    for specials, marks in _special_inputs(inputs):
        if marks[wrong].all() and _telling(wrong, marks):
            return Likeness("at special inputs", specials)
    if np.isfinite(good).all():
        for name, marks in (("NaN", np.isnan(bad)), ("infinite", np.isinf(bad)), ("0", bad == 0)):
            if marks.all():
                return Likeness("each", (name,)) if bad.size > 1 else None
    elif not np.isfinite(good).any():
        return Likeness("at special results")
    finite = np.isfinite(bad).all() and np.isfinite(good).all()
    return _by_ratio(bad, good, dtype) if finite and is_float(dtype) else None


def _by_ratio(bad: Array, good: Array, dtype: DType) -> Likeness | None:
    eps = format_of(dtype).eps
    ratio = bad / good
    factor = float(np.median(ratio))
    constant = (np.abs(ratio - factor) <= 8 * eps * abs(factor)).all()
    if constant and np.unique(good).size >= 4 and abs(factor - 1) > 64 * eps:
        return Likeness("scaled", amount=factor, steps=max(3, int(-np.log10(eps)) - 1))
    # A thousandth, or a few steps of a 16-bit type: more than that is no rounding problem.
    if (worst := float(np.abs(ratio - 1).max())) <= max(2e-3, 8 * eps):
        steps = math.ceil((np.abs(bad - good) / ulp(good, dtype)).max())
        return Likeness("close", amount=worst, steps=steps)
    return None


def _special_inputs(inputs: Sequence[Array]) -> list[tuple[tuple[str, ...], Array]]:
    floats = [array for array in inputs if is_float(array.dtype)]
    kinds: dict[str, Callable[[Array], Array]] = {
        "NaN": np.isnan,
        "infinite": np.isinf,
        "zero": lambda a: a == 0,
        "subnormal": lambda a: (a != 0) & (np.abs(a) < format_of(a.dtype).normal),
    }
    marks = {n: np.logical_or.reduce([test(a) for a in floats]) for n, test in kinds.items()}
    every = np.logical_or.reduce([*marks.values()])
    return [*(((n,), mark) for n, mark in marks.items()), (tuple(marks), every)] if floats else []


def _transposed(got: Array, right: Array, dtype: DType) -> bool:
    close = 64 * format_of(dtype).eps if is_float(dtype) else 0

    def fits(other: Array) -> bool:
        return np.allclose(got.ravel(), other.ravel(), rtol=close, atol=0, equal_nan=True)

    # Results that are all alike fit in any order.
    if np.unique(right).size < 4 or fits(right):
        return False
    return fits(np.swapaxes(right, -1, -2)) or fits(right.T)


def by_place(wrong: Array, axis_names: str = "", again: Array | None = None) -> Place | None:
    """The smallest plain region that holds every wrong element, or nothing.

    `again` marks what other values get wrong. A place that moves with the data says nothing.
    """
    if again is not None:
        wrong = wrong | again
    if wrong.all() or (again is not None and not again.any()):
        return None
    count = int(wrong.sum())
    labels: list[int | str | None] = [*axis_names] or [*range(wrong.ndim - 1), None]
    size, place = min(_regions(wrong, labels), key=lambda candidate: candidate[0])
    # The elements of a row often go wrong together, so across rows each row counts once.
    across = place.axis in labels[:-1]
    trials = int(wrong.any(axis=-1).sum()) if across else count
    filled = size == count and wrong.size >= 8
    if 2 * size > wrong.size or not (filled or (size / wrong.size) ** trials <= _CHANCE):
        return None
    return place


def _regions(wrong: Array, labels: Sequence[int | str | None]) -> Iterator[tuple[int, Place]]:
    """Each holds every wrong element, and comes with its size."""
    rest = wrong.size - int(wrong.argmax())
    yield rest, Place("end", rest)
    for axis, (label, n) in enumerate(zip(labels, wrong.shape, strict=True)):
        hit = np.flatnonzero(wrong.any(axis=tuple(a for a in range(wrong.ndim) if a != axis)))
        layer, first, last = wrong.size // n, int(hit[0]), int(hit[-1])
        yield layer * (n - first), Place("last", n - first, label)
        yield layer * (last + 1), Place("first", last + 1, label)
        if first == last:
            yield layer, Place("at", first, label)
    if wrong.ndim >= 2 and min(wrong.shape[-2:]) > 2 and not wrong[..., 1:-1, 1:-1].any():
        yield wrong.size - wrong[..., 1:-1, 1:-1].size, Place("edge")


def _telling(wrong: Array, marks: Array) -> bool:
    share = float(marks.mean())
    return share < 1 and (share ** int(wrong.sum()) < _CHANCE or bool(wrong[marks].all()))


def by_range(got: Array, right: Array, within: tuple[float, float]) -> Likeness | None:
    """Wrong results that are nearly right, but past an end of the function's range."""
    bad, good = got.astype(np.float64), right.astype(np.float64)
    low, high = within
    if ((bad < low) | (bad > high)).all() and (np.abs(bad - good) < 0.01).all():
        return Likeness("out of range", amount=high if (bad > high).any() else low)
    return None
