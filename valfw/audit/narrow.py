"""Runs an unchanged reference with too few bits in its accumulators."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from valfw.operators.operator import Operator
from valfw.operators.reference import Attributes
from valfw.tensors.dtypes import Array, Tensors, is_float, widened

# Longer sums round after each block of terms, which keeps them quick.
_STEPS = 256


def shortened(values: Array, digits: int) -> Array:
    """Fewer significant bits with the same range, so that only precision is at stake."""
    fraction, exponent = np.frexp(values)
    return np.asarray(np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits))


def with_narrow_sums(
    operator: Operator, inputs: Tensors, attributes: Attributes, digits: int
) -> Tensors:
    """The results, or none if the reference has no sum that this can reach."""
    reached = False

    def accumulate(count: int, terms: Callable[[slice], Any]) -> Array:
        nonlocal reached
        reached = True
        total, step = np.array(0.0), math.ceil(count / _STEPS)
        for start in range(0, count, step):
            total = shortened(total + terms(slice(start, start + step)), digits)
        return total

    class Narrow(np.ndarray[Any, Any]):
        def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
            arrays = [_unwrapped(argument) for argument in arguments]
            if "out" in options:
                options["out"] = tuple(map(_unwrapped, options["out"]))
            result = getattr(ufunc, method)(*arrays, **options)
            x = np.asarray(arrays[0])
            if isinstance(result, tuple) or np.asarray(result).dtype != np.float64 or not x.size:
                return result
            if ufunc is np.add and method == "reduce" and options.get("where", True) is True:
                rows = _rows(x, options.get("axis", 0))
                total = accumulate(len(rows), lambda part: rows[part].sum(0))
                result = total.reshape(np.shape(result))
            elif ufunc is np.matmul and np.ndim(y := arrays[1]) > 1:
                result = accumulate(x.shape[-1], lambda part: x[..., part] @ y[..., part, :])
            return np.asarray(result).view(Narrow)

        def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
            """Functions such as `pad` and `where` would hand on a plain array."""
            result = super().__array_function__(function, types, args, kwargs)
            is_data = isinstance(result, np.ndarray) and result.dtype == np.float64
            return result.view(Narrow) if is_data else result

    def narrow(array: Array) -> Array:
        return widened(array).view(Narrow) if is_float(array.dtype) else array.copy()

    values = {name: narrow(array) for name, array in inputs.items()}
    try:
        results = operator.reference.formula(inputs, attributes).on(values)
    except Exception:  # it cannot be planted in this reference, which is no merit of the suite
        return {}
    return {name: np.asarray(result) for name, result in results.items()} if reached else {}


def _unwrapped(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, np.ndarray) else value


def _rows(x: Array, axis: Any) -> Array:
    """The terms of each sum, along the first axis."""
    axes = [*range(x.ndim)] if axis is None else np.atleast_1d(axis).tolist()
    moved = np.moveaxis(x, axes, range(len(axes)))
    return moved.reshape(-1, *moved.shape[len(axes) :])
