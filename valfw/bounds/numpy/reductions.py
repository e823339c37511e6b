"""Stand-ins for NumPy's sums, statistics, norms and products of matrices."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from valfw.bounds.interval import Interval
from valfw.bounds.notes import note_wrap
from valfw.bounds.numpy.tracked import Tracked, all_tracked, first_tracked, monotone, substitute
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, is_float


def _count(x: Any, axis: Any) -> int:
    axes = range(x.ndim) if axis is None or not x.ndim else normalize_axis_tuple(axis, x.ndim)
    return math.prod(x.shape[axis] for axis in axes)


def accumulate(
    function: Any,
    x: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    initial: Any = None,
    where: Any = True,
    **kwargs: Any,
) -> Any:
    """`sum`, `prod`, `cumsum` or `cumprod`."""
    adds = function in (np.sum, np.cumsum)
    if where is not True:
        x = np.where(where, x, int(not adds))
    if dtype is not None and dtype != x.dtype:
        x = x.astype(dtype)
    along = partial(function, axis=axis, dtype=None if is_float(x.dtype) else dtype, **kwargs)
    if is_float(x.dtype):
        rule = {np.sum: x.rules.total, np.cumsum: x.rules.scan}.get(function, x.rules.product)
        result = Tracked(rule(along, x.interval, _count(x, axis)), x.rules)
    elif adds or not x.in_doubt():
        result = monotone(along, x)
        note_wrap(result.interval.value, along(x.interval.floats().value, dtype=None))
    else:
        raise Untracked("it multiplies integers that come from rounded values")
    return result if initial is None else result + initial if adds else result * initial


def mean(x: Any, axis: Any = None, dtype: Any = None, *, ddof: float = 0, **kwargs: Any) -> Any:
    n = count = _count(x, axis)
    if kwargs.get("where", True) is not True:
        count = np.sum(
            np.broadcast_to(kwargs["where"], x.shape), **{**kwargs, "where": True}, axis=axis
        )
    total = accumulate(np.sum, x, axis, dtype or (None if is_float(x.dtype) else float), **kwargs)
    quotient = total / (np.maximum(count - ddof, 0) if ddof else count)
    return Tracked(x.rules.mean(quotient.interval, n), x.rules)


def average(x: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    if weights is None:
        return mean(x, axis, keepdims=keepdims)
    if np.shape(weights) != np.shape(x):
        weights = np.moveaxis(np.reshape(weights, (-1,) + (1,) * (x.ndim - 1)), 0, axis)
    weights = np.broadcast_to(weights, np.shape(x))
    return np.sum(x * weights, axis, keepdims=keepdims) / np.sum(weights, axis, keepdims=keepdims)


def var(x: Any, axis: Any = None, dtype: Any = None, **kwargs: Any) -> Any:
    if "correction" in kwargs:
        kwargs["ddof"] = kwargs.pop("correction")
    if (centre := kwargs.pop("mean", None)) is None:
        centre = mean(x, axis, dtype, keepdims=True, where=kwargs.get("where", True))
    return mean(np.square(x - centre), axis, dtype, **kwargs)


def std(*args: Any, **kwargs: Any) -> Any:
    return np.sqrt(var(*args, **kwargs))


def skipping_nan(function: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    plain = getattr(np, function.__name__.removeprefix("nan"))
    return plain(x, *args, where=~np.isnan(x) & kwargs.pop("where", True), **kwargs)


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if ord in (None, "fro") or len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord in (None, "fro") else ord)
    if ord not in (1, -1, np.inf, -np.inf):
        raise Untracked(f"it calls norm on a matrix with ord={ord}")
    lines = np.sum(np.abs(x), axes[abs(ord) != 1], keepdims=True)
    return (np.max if ord > 0 else np.min)(lines, axes, keepdims=keepdims)


def vector_norm(x: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = x if is_float(x.dtype) else x.astype(np.float64)
    total = partial(np.sum, axis=axis, keepdims=keepdims)
    if ord == 2:
        return np.sqrt(total(np.square(x)))
    if ord == np.inf:
        return np.max(np.abs(x), axis, keepdims=keepdims, initial=0)
    if ord == -np.inf:
        return np.min(np.abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return total(x != 0).astype(x.dtype)
    return total(np.abs(x)) if ord == 1 else total(np.abs(x) ** ord) ** (1 / ord)


def contract(function: Any, *args: Any, **kwargs: Any) -> Any:
    """A function that sums products of its operands."""
    places = range(2)
    if function is np.einsum:
        places = range(1, len(args)) if isinstance(args[0], str) else range(0, len(args) - 1, 2)
    first = first_tracked(args)
    operands = [first.lift(args[i]) for i in places]
    floats = any(is_float(operand.value.dtype) for operand in operands)
    if not floats and not any(x.in_doubt() for x in all_tracked(args)):
        value = np.asarray(function(*substitute(args, Tracked.certain), **kwargs))
        if not is_float(value.dtype):
            in_floats = substitute(args, lambda x: x.interval.floats().value)
            if value.dtype != bool and "dtype" not in kwargs:
                note_wrap(value, function(*in_floats, **kwargs))
            return Tracked(Interval(value, value, value), first.rules)
    dtype = kwargs.pop("dtype", None)

    def run(*arrays: Array) -> Any:
        given = dict(zip(places, arrays, strict=True))
        return function(*(given.get(i, arg) for i, arg in enumerate(args)), **kwargs)

    if dtype is not None:
        operands = [first.rules.converted(operand, np.dtype(dtype)) for operand in operands]
    if function is np.matmul and not kwargs:
        n = operands[0].value.shape[-1]
    else:
        n = int(np.max(run(*(np.ones(o.value.shape) for o in operands)), initial=0))
    result = first.rules.contraction(run, operands, n)
    dtype = result.value.dtype
    if not is_float(dtype):
        result = first.rules.converted(result.floats(), dtype)
    return Tracked(result, first.rules)
