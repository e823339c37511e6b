"""An array that carries its error through an unchanged reference, by NumPy's dispatch protocols."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from valfw.bounds.interval import (
    Interval,
    hull,
    most_terms,
    opened,
    real,
)
from valfw.bounds.notes import note_escape, refuse_if_lost
from valfw.bounds.rules import Rules
from valfw.errors import Untracked
from valfw.tensors.dtypes import Array, DType, is_float

# NumPy's functions, and what stands in for them. `functions` fills it, and
# `ufuncs` adds the entry for every `np.ufunc`.
FUNCTIONS: dict[Any, Callable[..., Any]] = {}
# These reach a tracked array through `like=`.
_CREATING = {np.arange, np.eye, np.full, np.ones, np.zeros}

_METHODS = {"all", "any", "argmax", "argmin", "argpartition", "argsort", "clip", "conj", "cumprod"}
_METHODS |= {"cumsum", "diagonal", "dot", "max", "mean", "min", "nonzero", "prod", "repeat"}
_METHODS |= {"round", "std", "sum", "take", "trace", "var"}
_REARRANGING = {"copy", "flatten", "ravel", "reshape", "squeeze", "swapaxes", "transpose"}

Rearrange = Callable[[Array], Any]


class Tracked(NDArrayOperatorsMixin):
    __slots__ = ("_interval", "_origin", "_storage", "_writable", "rules")

    def __init__(self, interval: Interval, rules: Rules, storage: DType | None = None) -> None:
        """`storage` is the dtype of the input that this stands for, if the reference updates it."""
        self._interval = interval
        self.rules = rules
        self._storage = storage
        # For a view: the array that it views, the interval which that had then, and how.
        self._origin: tuple[Tracked, Interval, Rearrange] | None = None
        self._writable = False

    @property
    def interval(self) -> Interval:
        if self._origin:
            parent, seen, view = self._origin
            if (now := parent.interval) is not seen:
                self._interval, self._origin = _rearranged(now, view), (parent, now, view)
        return self._interval

    def lift(self, operand: Any) -> Interval:
        if isinstance(operand, Tracked):
            return operand.interval
        refuse_if_lost(operand)
        return self.rules.constant(operand)

    def certain(self) -> Array:
        """The plain integers or truth values, for use as an index or a condition."""
        if is_float(self.dtype):
            raise Untracked("it turns a tensor into a plain array or number")
        if self.in_doubt():
            raise Untracked("it branches or indexes on a rounded value")
        return self.interval.value

    def _escaped(self) -> Array:
        """The same, for code whose use of them cannot be followed."""
        plain = self.certain()
        note_escape(plain)
        return plain

    def in_doubt(self) -> bool:
        interval = self.interval
        return not interval.exact and not np.array_equal(interval.low, interval.high)

    def rearranged(self, how: Rearrange) -> "Tracked":
        """Apply a function that only picks elements by their place. It may give a view."""
        source = self.interval
        result = Tracked(_rearranged(source, how), self.rules)
        if np.may_share_memory(result._interval.value, source.value):
            result._origin, result._storage = (self, source, how), self._storage
        return result

    def gathered(self, pick: Callable[[Array, Any], Any], index: Any) -> "Tracked":
        """Where rounding could change the index, a kernel may read another element."""
        if not any(x.dtype.kind in "iu" and x.in_doubt() for x in all_tracked(index)):
            index = substitute(index, Tracked.certain)
            return self.rearranged(lambda array: pick(array, index))

        def places(end: int) -> Any:
            def leaf(x: Tracked) -> Any:
                return x.interval[end] if x.dtype.kind in "iu" else x.certain()

            return pick(np.arange(self.size).reshape(self.shape), substitute(index, leaf))

        result = _rearranged(self.interval, lambda array: array.reshape(-1)[places(0)])
        return Tracked(opened(result, places(1) != places(2))._replace(whole=None), self.rules)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._interval.value.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> DType:
        return self._interval.value.dtype

    def __len__(self) -> int:
        return len(self._interval.value)

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.array(self._escaped(), dtype)

    def __bool__(self) -> bool:
        return bool(truth(self).certain())

    def __index__(self) -> int:
        return int(self._escaped())

    def __float__(self) -> float:
        return float(self._escaped())

    def __truediv__(self, divisor: Any) -> Any:
        quotient = super().__truediv__(divisor)
        if self.ndim or is_float(self.dtype) or not isinstance(divisor, int | np.integer):
            return quotient
        return _Quotient(quotient.interval, self)

    def __getitem__(self, index: Any) -> Any:
        return self.gathered(lambda array, index: array[index], index)

    def __setitem__(self, index: Any, item: Any) -> None:
        if isinstance(index, Tracked) and index.dtype.kind == "b" and np.ndim(item) == 0:
            mask = index[(..., *[None] * (self.ndim - index.ndim))]
            index, item = ..., selected(mask, item, self)
        index, new = substitute(index, Tracked.certain), self.lift(item)
        if new.value.dtype != self.dtype:
            new = self.rules.converted(new, self.dtype)
        if self._storage is not None:  # a kernel may read back what it has stored
            new = self.rules.stored(new, self._storage)
        if self.rules.keeps_points:
            self.interval.value[index] = new.value
            return
        self._make_writable()
        # Copies, since the item may be a view of this array.
        parts = [np.array(part) for part in _parts(new)]
        for target, part in zip(_parts(self.interval), parts, strict=True):
            target[index] = part

    def _make_writable(self) -> None:
        """Give each part of the interval memory of its own, laid out alike, for views to share."""
        if self._origin:
            self._origin[0]._make_writable()
        elif not self._writable:
            value, *parts = _parts(self._interval)
            ends = np.float64 if is_float(value.dtype) else value.dtype
            kinds: list[Any] = [ends, ends, np.int64, np.float64]
            copies = [np.empty_like(value, kind) for kind in kinds]
            for copy, part in zip(copies, parts, strict=True):
                copy[...] = part
            low, high, terms, mass = copies
            self._interval, self._writable = Interval(value, low, high, terms, mass), True

    def __getattr__(self, name: str) -> Any:
        if name in ("T", "mT", "real"):
            return self.rearranged(lambda array: getattr(array, name))
        if name in _REARRANGING:
            return lambda *args, **kwargs: self.rearranged(
                lambda array: getattr(array, name)(*args, **kwargs)
            )
        if name in _METHODS:
            return lambda *args, **kwargs: getattr(np, name)(self, *args, **kwargs)
        if name in ("item", "tolist"):
            return getattr(self._escaped(), name)
        raise AttributeError(f"it uses ndarray.{name}")

    def astype(self, dtype: Any, **_: Any) -> Any:
        if np.dtype(dtype).kind == "b":
            return self != 0
        dtype = np.dtype(np.float64 if np.dtype(dtype).kind == "O" else dtype)
        return Tracked(self.rules.converted(self.interval, dtype), self.rules)

    def fill(self, item: Any) -> None:
        self[...] = item

    def sort(self, *args: Any, **kwargs: Any) -> None:
        self[...] = FUNCTIONS[np.sort](self, *args, **kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in _CREATING:
            array = function(*args, **kwargs)
            return Tracked(self.rules.constant(array), self.rules)
        if function not in FUNCTIONS:
            raise Untracked(f"it calls {function.__name__}")
        out = kwargs.pop("out", None)
        return stored(FUNCTIONS[function](*args, **kwargs), out)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return FUNCTIONS[np.ufunc](self, ufunc, method, *inputs, **kwargs)


class _Quotient(Tracked):
    """Of an integer. `np.arange(n)` finds its length as `float(n / step)`, which loses nothing."""

    __slots__ = ("_dividend",)

    def __init__(self, interval: Interval, dividend: Tracked) -> None:
        super().__init__(interval, dividend.rules)
        self._dividend = dividend

    def __float__(self) -> float:
        self._dividend._escaped()
        return float(self.interval.value)


def _parts(x: Interval) -> list[Any]:
    return [x.value, x.low, x.high, x.terms, np.abs(x.floats().value) if x.mass is None else x.mass]


def _rearranged(x: Interval, how: Rearrange) -> Interval:
    value = np.asarray(how(x.value))
    if x.exact:
        return Interval(value, value, value, whole=x.whole)
    terms = x.terms if isinstance(x.terms, int) else np.asarray(how(x.terms))
    mass = None if x.mass is None else np.asarray(how(x.mass))
    return Interval(value, np.asarray(how(x.low)), np.asarray(how(x.high)), terms, mass, x.whole)


def stored(result: Any, out: Any) -> Any:
    """What a call with `out=` returns."""
    if out is None:
        return result
    if isinstance(out, Tracked):
        if not out.ndim:  # it stands for a NumPy scalar, which `+=` replaces
            return result
        out[...] = result
    elif is_float(out.dtype):
        # `total += x` rebinds the name to the result. Any other use of the plain array
        # reads these NaNs, and then the tracked result differs from the reference's.
        out[...] = np.nan
        return result if result.dtype == out.dtype else result.astype(out.dtype)
    else:
        out[...] = np.asarray(result)
    return out


def substitute(tree: Any, leaf: Callable[[Tracked], Any]) -> Any:
    """Arguments with each tracked array replaced."""
    if isinstance(tree, Tracked):
        return leaf(tree)
    if type(tree) in (list, tuple):
        return type(tree)([substitute(item, leaf) for item in tree])
    if type(tree) is dict:
        return {key: substitute(item, leaf) for key, item in tree.items()}
    return tree


def all_tracked(tree: Any) -> list[Tracked]:
    found: list[Tracked] = []
    substitute(tree, found.append)
    return found


def truth(x: Any) -> Any:
    return x != 0 if isinstance(x, Tracked) and x.dtype.kind != "b" else x


def monotone(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Tracked:
    """Apply a function that rounds nothing, and whose results never fall as its data rise.

    Integers after the first argument are taken for places or counts, not for data.
    """
    found = all_tracked((args, kwargs))

    def call(end: int) -> Array:
        def data(x: Tracked) -> Any:
            return x.interval[end]

        def other(x: Tracked) -> Any:
            return data(x) if is_float(x.dtype) else x.certain()

        first, rest = substitute(args[:1], data), substitute(args[1:], other)
        return real(function(*first, *rest, **substitute(kwargs, other)))

    intervals = [tracked.interval for tracked in found]
    value = low = high = call(0)
    if not all(interval.exact for interval in intervals):
        low, high = call(1), call(2)
    limits = [interval.whole for interval in intervals if interval.whole is not None]
    whole = max(limits) if len(limits) == len(intervals) else None
    # Constants, such as padding, may have come in beside the whole numbers.
    if whole is not None and not ((np.rint(value) == value) & (np.abs(value) <= whole)).all():
        whole = None
    terms = max(map(most_terms, intervals))
    return Tracked(Interval(value, low, high, terms, whole=whole), found[0].rules)


def selected(condition: Any, *choices: Any) -> Any:
    """`np.where`. Where rounding could tip the condition, a kernel may take either choice."""
    if not choices:
        return np.nonzero(condition)
    first = first_tracked((condition, *choices))
    test, yes, no = (first.lift(x) for x in (truth(condition), *choices))
    value = np.where(test.value, *substitute(choices, lambda t: t.interval.value))
    if test.exact and yes.exact and no.exact:
        return Tracked(Interval(value, value, value), first.rules)
    sides = [test.value] if test.exact else [test.low, test.high]
    pairs = (yes.low, no.low), (yes.high, no.high)
    low, high = hull(value, (np.where(side, *pair) for side in sides for pair in pairs))
    terms = max(most_terms(yes), most_terms(no))
    return Tracked(Interval(value, low, high, terms), first.rules)


def first_tracked(operands: Sequence[Any]) -> Tracked:
    return next(operand for operand in operands if isinstance(operand, Tracked))
