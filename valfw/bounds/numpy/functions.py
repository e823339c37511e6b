"""The NumPy functions that a tracked array can go through."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from valfw.bounds.numpy import order, reductions
from valfw.bounds.numpy.tracked import FUNCTIONS, Tracked, monotone, selected, substitute, truth
from valfw.errors import Untracked

# Each picks elements of one array by their place.
_REARRANGING = """broadcast_to copy delete diagonal expand_dims flip fliplr flipud matrix_transpose
moveaxis ravel real repeat reshape resize roll rollaxis rot90 squeeze swapaxes tile transpose"""
_SPLITTING = "array_split dsplit hsplit split unstack vsplit"
# These also bring in zeros or other arrays.
_JOINING = "append block column_stack concatenate diag dstack hstack insert stack tril triu vstack"
_DESCRIBING = "iscomplexobj isrealobj ndim result_type shape size"
_CONTRACTING = """convolve correlate dot einsum inner kron matmul matvec outer tensordot vdot vecdot
vecmat"""


def _rearrange(function: Any, x: Any, *args: Any, **kwargs: Any) -> Any:
    rest, named = substitute((args, kwargs), Tracked.certain)
    if not isinstance(x, Tracked):
        return function(x, *rest, **named)
    return x.rearranged(lambda array: function(array, *rest, **named))


def _split(function: Any, x: Any, *args: Any, **kwargs: Any) -> list[Any]:
    def piece(i: int, array: Any, *args: Any, **kwargs: Any) -> Any:
        return function(array, *args, **kwargs)[i]

    count = len(_on_values(function, x, *args, **kwargs))
    return [_rearrange(partial(piece, i), x, *args, **kwargs) for i in range(count)]


def _take(function: Any, x: Any, indices: Any, *args: Any, **kwargs: Any) -> Any:
    if not isinstance(x, Tracked):
        x = Tracked(indices.lift(x), indices.rules)
    return x.gathered(lambda array, index: function(array, index, *args, **kwargs), indices)


def _put_along_axis(x: Any, indices: Any, values: Any, axis: int) -> None:
    places = np.take_along_axis(np.arange(x.size).reshape(x.shape), np.asarray(indices), axis)
    x[np.unravel_index(places, x.shape)] = values


def _copy_to(target: Any, source: Any, casting: str = "same_kind", where: Any = True) -> None:
    target[...] = source if where is True else np.where(where, source, target)


def _broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    shape = np.broadcast_shapes(*map(np.shape, arrays))
    return tuple(np.broadcast_to(array, shape) for array in arrays)


def _on_values(function: Any, *args: Any, **kwargs: Any) -> Any:
    return function(*substitute(args, lambda tracked: tracked.interval.value), **kwargs)


def _fresh(function: Any, x: Tracked, *args: Any, **kwargs: Any) -> Tracked:
    return Tracked(x.rules.constant(function(x.interval.value, *args, **kwargs)), x.rules)


def _full_like(x: Any, fill_value: Any, *args: Any, **kwargs: Any) -> Any:
    result = np.zeros_like(x, *args, **kwargs)
    result[...] = fill_value
    return result


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if np.result_type(x).kind in "iu":  # clip takes limits that the dtype cannot hold
        least, most = np.iinfo(np.result_type(x)).min, np.iinfo(np.result_type(x)).max
        low = None if isinstance(low, int) and low < least else low
        high = None if isinstance(high, int) and high > most else high
    x = np.copy(x) if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _pad(x: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Any:
    copying = mode in ("constant", "edge", "reflect", "symmetric", "wrap", "maximum", "minimum")
    if not copying or kwargs.get("reflect_type") == "odd":
        raise Untracked(f"it pads with mode {mode!r}")
    return monotone(np.pad, x, pad_width, mode, **kwargs)


def _diff(x: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    edge = list(x.shape)
    edge[axis] = 1
    parts = [part for part in (prepend, x, append) if part is not None]
    x = np.concatenate([p if np.ndim(p) else np.broadcast_to(p, edge) for p in parts], axis)
    x = np.moveaxis(x, axis, -1)
    for _ in range(n):
        x = x[..., 1:] - x[..., :-1]
    return np.moveaxis(x, -1, axis)


def _round(x: Any, decimals: int = 0) -> Any:
    if x.dtype.kind in "iu":
        return monotone(np.round, x, decimals)
    return np.rint(x * 10.0**decimals) / 10.0**decimals if decimals else np.rint(x)


def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    largest = np.finfo(x.dtype).max
    result = np.where(np.isnan(x), nan, x)
    result = np.where(x == np.inf, largest if posinf is None else posinf, result)
    return np.where(x == -np.inf, -largest if neginf is None else neginf, result)


def _select(conditions: Any, choices: Any, default: Any = 0) -> Any:
    for condition, choice in reversed([*zip(conditions, choices, strict=True)]):
        default = np.where(condition, choice, default)
    return default


def _polyval(coefficients: Any, x: Any) -> Any:
    result = np.zeros_like(x)
    for coefficient in coefficients:
        result = result * x + coefficient
    return result


def _each(names: str, stand_in: Callable[..., Any]) -> dict[Any, Callable[..., Any]]:
    """Older releases of NumPy lack a few of the names, and `np.linalg` repeats some."""
    found = [getattr(np, name) for name in names.split() if hasattr(np, name)]
    found += [getattr(np.linalg, name) for name in names.split() if hasattr(np.linalg, name)]
    return {function: partial(stand_in, function) for function in found}


# Without the annotation, mypy takes minutes to find a type that all these functions have.
_STAND_INS: dict[Any, Any] = {
    **_each(_REARRANGING, _rearrange),
    **_each("atleast_1d atleast_2d atleast_3d", lambda f, x: _rearrange(f, x)),
    **_each(_SPLITTING, _split),
    **_each(_JOINING, monotone),
    **_each(_DESCRIBING, _on_values),
    **_each("take take_along_axis", _take),
    **_each("zeros_like ones_like", _fresh),
    sliding_window_view: partial(_rearrange, sliding_window_view),
    np.empty_like: partial(_fresh, np.zeros_like),
    np.full_like: _full_like,
    np.copyto: _copy_to,
    np.put_along_axis: _put_along_axis,
    np.broadcast_arrays: _broadcast_arrays,
    np.pad: _pad,
    np.astype: Tracked.astype,
    # Choosing and counting.
    np.where: selected,
    np.select: _select,
    np.clip: _clip,
    np.nan_to_num: _nan_to_num,
    np.isposinf: lambda x: x == np.inf,
    np.isneginf: lambda x: x == -np.inf,
    np.count_nonzero: lambda x, *args, **kwargs: np.sum(truth(x), *args, **kwargs),
    **_each("all any", lambda f, x, *args, **kwargs: monotone(f, truth(x), *args, **kwargs)),
    **_each("argwhere flatnonzero nonzero", lambda f, x: f(truth(x).certain())),
    # Order.
    **_each("amax amin max min", monotone),
    **_each("nanmax nanmin sort", order.ordered),
    **_each("argmax argmin", order.place_of_extreme),
    np.argsort: order.argsort,
    np.argpartition: order.argpartition,
    np.partition: order.partition,
    np.median: order.median,
    np.ptp: lambda x, *args, **kwargs: x.max(*args, **kwargs) - x.min(*args, **kwargs),
    # Arithmetic.
    **_each(_CONTRACTING, reductions.contract),
    **_each("sum prod cumsum cumprod", reductions.accumulate),
    **_each("nansum nanmean nanvar nanstd", reductions.skipping_nan),
    np.mean: reductions.mean,
    np.average: reductions.average,
    np.var: reductions.var,
    np.std: reductions.std,
    np.linalg.norm: reductions.norm,
    np.linalg.vector_norm: reductions.vector_norm,
    np.linalg.matrix_norm: lambda x, *, keepdims=False, ord="fro": reductions.norm(
        x, ord, (-2, -1), keepdims
    ),
    np.trace: lambda x, *args, **kwargs: np.diagonal(x, *args, **kwargs).sum(-1),
    np.diff: _diff,
    np.polyval: _polyval,
    np.round: _round,
    np.around: _round,
}
FUNCTIONS.update(_STAND_INS)
