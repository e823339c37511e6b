"""An array that carries its error through an unchanged reference, by NumPy's dispatch protocols."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from valfw.compare import pointwise
from valfw.compare.interval import Interval, constant, hull
from valfw.compare.precision import Precision
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, DType, is_float

# NumPy's functions, and what stands in for them. `tracked_functions` fills it.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}

_METHODS = {"all", "any", "argmax", "argmin", "argsort", "clip", "cumprod", "cumsum", "diagonal"}
_METHODS |= {"dot", "max", "mean", "min", "prod", "round", "std", "sum", "trace", "var"}
_MOVING_METHODS = {"copy", "flatten", "ravel", "repeat", "reshape", "squeeze", "swapaxes", "take"}
_MOVING_METHODS |= {"transpose"}
_REDUCTIONS: dict[tuple[str, str], Callable[..., Any]] = {
    ("add", "reduce"): np.sum,
    ("add", "accumulate"): np.cumsum,
    ("multiply", "reduce"): np.prod,
    ("multiply", "accumulate"): np.cumprod,
}


class Tracked(NDArrayOperatorsMixin):
    __slots__ = ("interval", "precision")

    def __init__(self, interval: Interval, precision: Precision) -> None:
        self.interval = interval
        self.precision = precision

    def lift(self, operand: Any) -> Interval:
        if isinstance(operand, Tracked):
            return operand.interval
        return constant(operand, self.precision)

    def certain(self) -> Array:
        """The plain integers or truth values, for use as an index or a condition."""
        value, low, high, *_ = self.interval
        if is_float(value.dtype):
            raise Untracked("it turns a tensor into a plain array or number")
        if not np.array_equal(low, high):
            raise Untracked("it branches or indexes on a rounded value")
        return value

    @property
    def shape(self) -> tuple[int, ...]:
        return self.interval.value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> DType:
        return self.interval.value.dtype

    def __len__(self) -> int:
        return len(self.interval.value)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.array(self.certain(), dtype)

    def __bool__(self) -> bool:
        return bool(self.certain())

    def __index__(self) -> int:
        return int(self.certain())

    def __float__(self) -> float:
        return float(self.certain())

    def __getitem__(self, index: Any) -> Any:
        index = substitute(index, Tracked.certain)
        return moved(lambda array: array[index], self)

    def __setitem__(self, index: Any, item: Any) -> None:
        index = substitute(index, Tracked.certain)
        old, new = self.interval, self.lift(item)
        low, high = (old.value.copy(), old.value.copy()) if old.exact else (old.low, old.high)
        old.value[index], low[index], high[index] = new.value, new.low, new.high
        self.interval = Interval(old.value, low, high, max(old.terms, new.terms))

    def __getattr__(self, name: str) -> Any:
        if name in ("T", "mT", "real"):
            return moved(lambda array: getattr(array, name), self)
        if name in _MOVING_METHODS:
            return lambda *args, **kwargs: moved(
                lambda array, *rest: getattr(array, name)(*rest, **kwargs), self, *args
            )
        if name in _METHODS:
            return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)
        raise AttributeError(f"it uses ndarray.{name}")

    def astype(self, dtype: Any, **_: Any) -> Any:
        result = moved(lambda array: array.astype(dtype), self)
        if result.dtype != np.float64:
            result.interval = result.interval._replace(whole=None)
        return result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in FUNCTIONS or kwargs.get("out") is not None:
            raise Untracked(f"it calls {function.__name__}")
        return FUNCTIONS[function](*args, **kwargs)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        name = ufunc.__name__
        if (name, method) in _REDUCTIONS:
            return _REDUCTIONS[name, method](*inputs, **{"axis": 0, **kwargs})
        if name in ("maximum", "minimum", "fmax", "fmin") and method in ("reduce", "accumulate"):
            return moved(getattr(ufunc, method), *inputs, **kwargs)
        if method == "outer":
            inputs = inputs[0][(..., *[None] * np.ndim(inputs[1]))], inputs[1]
        elif method != "__call__" or ufunc.nout != 1:
            raise Untracked(f"it calls {name}.{method}")
        [out], where = kwargs.pop("out", [None]), kwargs.pop("where", True)
        if name == "expit":  # as kernels compute it, overflow included
            result = 1 / (1 + np.exp(-inputs[0]))
        elif ufunc in FUNCTIONS:
            result = FUNCTIONS[ufunc](*inputs, **kwargs)
        else:
            value = ufunc(
                *(x.interval.value if isinstance(x, Tracked) else x for x in inputs), **kwargs
            )
            operands = [self.lift(x) for x in inputs]
            result = Tracked(
                pointwise.apply(ufunc, operands, value, self.precision), self.precision
            )
        if out is None:
            return result
        if where is not True:
            result = np.where(where, result, out)
        if isinstance(out, Tracked):
            out[...] = result
            return out
        # `total += x` rebinds the name to the result. Any other use of the plain array
        # reads these NaNs, and then the tracked result differs from the reference's.
        out[...] = np.nan
        return result


def substitute(tree: Any, leaf: Callable[[Tracked], Any]) -> Any:
    """Arguments with each tracked array replaced."""
    if isinstance(tree, Tracked):
        return leaf(tree)
    if type(tree) in (list, tuple):
        return type(tree)([substitute(item, leaf) for item in tree])
    if type(tree) is dict:
        return {key: substitute(item, leaf) for key, item in tree.items()}
    return tree


def moved(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Apply a function that copies or selects elements, and so keeps their order by size."""
    found: list[Tracked] = []

    def value_of(tracked: Tracked) -> Array:
        found.append(tracked)
        return tracked.interval.value if is_float(tracked.dtype) else tracked.certain()

    def call(leaf: Callable[[Tracked], Array]) -> Any:
        return function(*substitute(args, leaf), **substitute(kwargs, leaf))

    values = lows = highs = call(value_of)
    intervals = [tracked.interval for tracked in found]
    if not all(interval.exact for interval in intervals):
        lows, highs = call(lambda t: t.interval.low), call(lambda t: t.interval.high)
    terms = max(interval.terms for interval in intervals)
    limits = [interval.whole for interval in intervals if interval.whole is not None]
    whole = max(limits) if len(limits) == len(intervals) else None

    def wrap(*arrays: Any) -> Tracked:
        value = np.asarray(arrays[0])
        low, high = (value if end is arrays[0] else np.asarray(end) for end in arrays[1:])
        # Constants, such as padding, may have come in beside the whole numbers.
        still = whole is not None and bool(((value % 1 == 0) & (np.abs(value) <= whole)).all())
        return Tracked(
            Interval(value, low, high, terms, whole if still else None), found[0].precision
        )

    if isinstance(values, list | tuple):
        return [wrap(*parts) for parts in zip(values, lows, highs, strict=True)]
    return wrap(values, lows, highs)


def selected(condition: Any, *choices: Any) -> Tracked:
    """`np.where`. Where rounding could tip the condition, a kernel may take either choice."""
    first = first_tracked((condition, *choices))
    test, yes, no = (first.lift(x) for x in (condition, *choices))
    value = np.where(test.value, *substitute(choices, lambda t: t.interval.value))
    if test.exact and yes.exact and no.exact:
        return Tracked(Interval(value, value, value), first.precision)
    sides = [test.value] if test.exact else [test.low, test.high]
    ends = [
        np.where(side, *pair) for side in sides for pair in ((yes.low, no.low), (yes.high, no.high))
    ]
    return Tracked(Interval(value, *hull(value, ends), max(yes.terms, no.terms)), first.precision)


def first_tracked(operands: Sequence[Any]) -> Tracked:
    return next(operand for operand in operands if isinstance(operand, Tracked))
