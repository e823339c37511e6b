"""The NumPy functions that a tracked array can go through."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from valfw.compare import sums
from valfw.compare.interval import Interval
from valfw.compare.tracked import FUNCTIONS, Tracked, first_tracked, moved, selected, substitute
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, is_float

_MOVING = """all amax amin any array_split atleast_1d atleast_2d atleast_3d broadcast_arrays
broadcast_to column_stack concatenate copy diag diagonal dstack expand_dims flip fliplr flipud
hsplit hstack matrix_transpose max min moveaxis nanmax nanmin partition ravel repeat reshape roll
rot90 sort split squeeze stack swapaxes take take_along_axis tile transpose tril triu vsplit
vstack"""
# Indices and sizes have no error of their own.
_COUNTING = "argmax argmin argpartition argsort count_nonzero ndim nonzero result_type shape size"
_CONTRACTING = "convolve correlate dot einsum inner matmul outer tensordot vdot vecdot"


def _on_values(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return function(*substitute(args, lambda tracked: tracked.interval.value), **kwargs)


def _count(x: Any, axis: Any) -> int:
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return math.prod(x.shape[axis] for axis in axes)


def _accumulate(
    function: Any, rule: Any, x: Tracked, axis: Any = None, dtype: Any = None, **kwargs: Any
) -> Any:
    if kwargs.keys() - {"keepdims"}:
        raise Untracked(f"it calls {function.__name__} with {', '.join(kwargs)}")
    if not is_float(np.dtype(dtype or x.dtype)):
        return moved(function, x, axis, dtype, **kwargs)
    x = x if x.dtype == np.float64 else x.astype(np.float64)
    along = partial(function, axis=axis, **kwargs)
    return Tracked(rule(along, x.interval, _count(x, axis), x.precision), x.precision)


def _mean(x: Any, axis: Any = None, dtype: Any = None, ddof: float = 0, **kwargs: Any) -> Any:
    n = _count(x, axis)
    mean = np.sum(x, axis, np.float64, **kwargs) / np.float64(n - ddof)
    # Not exact even on whole numbers: a kernel may keep a running mean, or divide each term.
    value, low, high, *_ = mean.interval
    lost = n * x.precision.tiny
    return Tracked(Interval(value, np.where(low == 0, low, low - lost), high + lost), x.precision)


def _var(x: Any, axis: Any = None, dtype: Any = None, **kwargs: Any) -> Any:
    return _mean(np.square(x - _mean(x, axis, keepdims=True)), axis, **kwargs)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    vector = isinstance(axis, int) or x.ndim == 1 or (axis is not None and len(axis) == 1)
    if ord in (None, "fro") or (vector and ord == 2):
        return np.sqrt(np.sum(np.square(x), axis, keepdims=keepdims))
    if not vector or ord <= 0:
        raise Untracked(f"it calls norm with ord={ord}")
    if ord == np.inf:
        return np.max(np.abs(x), axis, keepdims=keepdims)
    if ord == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    return np.sum(np.abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def _contract(function: Any, *args: Any, **kwargs: Any) -> Any:
    start = int(function is np.einsum)
    stop = len(args) if start else 2
    if start and not isinstance(args[0], str):
        raise Untracked("it calls einsum without a string of subscripts")
    first = first_tracked(args)
    operands = [first.lift(operand) for operand in args[start:stop]]
    if not any(is_float(operand.value.dtype) for operand in operands):
        return moved(function, *args, **kwargs)

    def contract(*arrays: Array) -> Any:
        return function(*args[:start], *arrays, *args[stop:], **kwargs)

    if function is np.matmul:
        n = operands[0].value.shape[-1]
    else:
        n = int(np.max(contract(*(np.ones(o.value.shape) for o in operands)), initial=0))
    return Tracked(sums.contraction(contract, operands, n, first.precision), first.precision)


def _fresh(function: Any, x: Tracked, *args: Any, **kwargs: Any) -> Tracked:
    # Three arrays from the start, so that writes through a view reach all of them.
    value = function(x.interval.value, *args, **kwargs)
    return Tracked(Interval(value, value.copy(), value.copy()), x.precision)


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _pad(x: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap") or "reflect_type" in kwargs:
        raise Untracked(f"it pads with mode {mode!r}")
    return moved(np.pad, x, pad_width, mode, **kwargs)


def _diff(x: Any, n: int = 1, axis: int = -1) -> Any:
    x = np.moveaxis(x, axis, -1)
    for _ in range(n):
        x = x[..., 1:] - x[..., :-1]
    return np.moveaxis(x, -1, axis)


def _round(x: Any, decimals: int = 0) -> Any:
    return np.rint(x * 10.0**decimals) / 10.0**decimals if is_float(x.dtype) else x


def _each(names: str, stand_in: Callable[..., Any]) -> dict[Any, Callable[..., Any]]:
    return {(f := getattr(np, name)): partial(stand_in, f) for name in names.split()}


FUNCTIONS.update(
    {
        **_each(_MOVING, moved),
        **_each(_COUNTING, _on_values),
        **_each(_CONTRACTING, _contract),
        **_each("zeros_like ones_like full_like", _fresh),
        np.empty_like: partial(_fresh, np.zeros_like),
        sliding_window_view: partial(moved, sliding_window_view),
        np.sum: partial(_accumulate, np.sum, sums.total),
        np.cumsum: partial(_accumulate, np.cumsum, sums.total),
        np.prod: partial(_accumulate, np.prod, sums.product),
        np.cumprod: partial(_accumulate, np.cumprod, sums.product),
        np.nansum: lambda x, *args, **kwargs: np.sum(selected(np.isnan(x), 0, x), *args, **kwargs),
        np.trace: lambda x, *args, **kwargs: np.diagonal(x, *args, **kwargs).sum(-1),
        np.mean: _mean,
        np.average: lambda x, axis=None, *, keepdims=False: _mean(x, axis, keepdims=keepdims),
        np.var: _var,
        np.std: lambda *args, **kwargs: np.sqrt(_var(*args, **kwargs)),
        np.linalg.norm: _norm,
        np.where: selected,
        np.clip: _clip,
        np.pad: _pad,
        np.diff: _diff,
        np.round: _round,
        np.around: _round,
        np.astype: Tracked.astype,
    }
)
