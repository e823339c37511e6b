"""Ufuncs on tracked arrays: calls, and the methods such as `reduce`, `outer` and `at`."""

from functools import partial
from typing import Any

import numpy as np

from valfw.bounds.interval import Interval, rounded
from valfw.bounds.notes import note_wrap
from valfw.bounds.numpy.tracked import FUNCTIONS, Tracked, monotone, stored, substitute, truth
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, is_float

_REDUCTIONS: dict[tuple[str, str], Any] = {
    ("add", "reduce"): np.sum,
    ("add", "accumulate"): np.cumsum,
    ("multiply", "reduce"): np.prod,
    ("multiply", "accumulate"): np.cumprod,
    ("maximum", "reduce"): np.max,
    ("minimum", "reduce"): np.min,
    ("fmax", "reduce"): np.nanmax,
    ("fmin", "reduce"): np.nanmin,
    ("logical_and", "reduce"): np.all,
    ("logical_or", "reduce"): np.any,
}
# Those that can overflow an integer, each with its like for floats.
_OVERFLOWING: dict[Any, Any] = {
    **{same: same for same in (np.add, np.subtract, np.multiply, np.square, np.power)},
    **{same: same for same in (np.negative, np.absolute)},
    np.left_shift: lambda x, places: x * 2.0**places,
}


def _dispatch(first: Tracked, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
    name = ufunc.__name__
    if ufunc.nout != 1:
        return _split(first, ufunc, inputs)
    [out] = kwargs.pop("out", [None])
    if method in ("__call__", "outer"):
        if method == "outer":
            inputs = (
                np.reshape(inputs[0], np.shape(inputs[0]) + (1,) * np.ndim(inputs[1])),
                inputs[1],
            )
        where = kwargs.pop("where", True)
        result = _call(first, ufunc, inputs, kwargs)
        if out is not None and where is not True:
            result = np.where(where, result, out)
    elif (name, method) in _REDUCTIONS:
        result = _REDUCTIONS[name, method](*inputs, **{"axis": 0, **kwargs})
    elif method in ("reduce", "accumulate"):
        result = _fold(ufunc, method, *inputs, **kwargs)
    elif (name, method) == ("add", "at") and isinstance(inputs[0], Tracked):
        return _add_at(*inputs)
    elif method == "reduceat" and name in ("add", "maximum", "minimum"):
        result = _reduce_segments(first, ufunc, *inputs, **kwargs)
    else:
        raise Untracked(f"it calls {name}.{method}")
    return stored(result, out)


def _call(first: Tracked, ufunc: Any, inputs: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if ufunc.__name__ == "expit":  # as kernels compute it, overflow included
        return 1 / (1 + np.exp(-inputs[0]))
    if ufunc in FUNCTIONS:
        return FUNCTIONS[ufunc](*inputs, **kwargs)
    if ufunc.signature:
        raise Untracked(f"it calls {ufunc.__name__}")
    if ufunc.__name__.startswith("logical_"):
        inputs = tuple(map(truth, inputs))
    operands = [first.lift(x) for x in inputs]
    # Python's numbers stay as they are, since they take the dtype of what they meet.
    pairs = zip(inputs, operands, strict=True)
    value = ufunc(*(x if np.isscalar(x) else operand.value for x, operand in pairs), **kwargs)
    if ufunc in _OVERFLOWING and np.asarray(value).dtype.kind in "iu":
        in_floats = _OVERFLOWING[ufunc](*(operand.floats().value for operand in operands))
        note_wrap(np.asarray(value), in_floats)
    has_float_exponent = ufunc is np.power and isinstance(inputs[1], float)
    if has_float_exponent and inputs[1] != float(np.float32(inputs[1])):
        # Even float64 does not hold an exponent such as 1/3, and a kernel may call cbrt.
        exponent = np.asarray(inputs[1])
        operands[1] = rounded(exponent, exponent, exponent, 1, first.rules.precision)
    return Tracked(first.rules.apply(ufunc, operands, value), first.rules)


def _split(first: Tracked, ufunc: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
    """Ufuncs with two results."""
    if ufunc is np.divmod:
        return np.floor_divide(*inputs), np.remainder(*inputs)
    if ufunc not in (np.modf, np.frexp) or not first.interval.exact:
        raise Untracked(f"it calls {ufunc.__name__}")
    parts = map(np.asarray, ufunc(first.interval.value))
    return tuple(Tracked(Interval(part, part, part), first.rules) for part in parts)


def _fold(
    ufunc: Any, method: str, x: Any, axis: Any = 0, dtype: Any = None, keepdims: bool = False
) -> Any:
    """Any other reduction, a slice at a time."""
    shape = np.sum(np.zeros(x.shape, bool), axis, keepdims=keepdims).shape
    slices = iter(x.ravel() if axis is None else np.moveaxis(x, axis, 0))
    steps = [next(slices)]
    for item in slices:
        steps.append(ufunc(steps[-1], item, dtype=dtype))
    return np.stack(steps, axis) if method == "accumulate" else steps[-1].reshape(shape).copy()


def _reduce_segments(first: Tracked, ufunc: Any, x: Any, starts: Any, axis: int = 0) -> Tracked:
    data, starts = Tracked(first.lift(x), first.rules), substitute(starts, Tracked.certain)
    reduce = partial(ufunc.reduceat, indices=starts, axis=axis)
    if ufunc is not np.add or not is_float(data.dtype):
        return monotone(reduce, data)
    longest = int(np.diff(starts, append=data.shape[axis]).max(initial=1))
    return Tracked(first.rules.total(reduce, data.interval, longest), first.rules)


def _add_at(target: Tracked, index: Any, items: Any) -> None:
    """Each element becomes the sum of itself and the items that land on it."""
    own = np.arange(target.size)
    landing = own.reshape(target.shape)[substitute(index, Tracked.certain)]
    places = np.append(own, landing)
    terms: Any = np.concatenate([target.ravel(), np.broadcast_to(items, landing.shape).ravel()])

    def add_up(array: Array) -> Array:
        result = np.zeros(target.size, array.dtype)
        np.add.at(result, places, array)
        return result.reshape(target.shape)

    if is_float(target.dtype):
        n = int(np.bincount(places).max(initial=1))
        total = target.rules.total(add_up, terms.interval, n)
        target[...] = Tracked(total, target.rules)
    else:
        target[...] = add_up(terms.certain())


FUNCTIONS[np.ufunc] = _dispatch
