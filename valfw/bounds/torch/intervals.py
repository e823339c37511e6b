"""Runs a traced graph on tracked arrays, so that it gets the worst-case rules of NumPy's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_map

from valfw.bounds.interval import Interval, opened
from valfw.bounds.numpy.tracked import Tracked, all_tracked, monotone, substitute
from valfw.bounds.precision import Precision
from valfw.bounds.rules import WorstCase
from valfw.bounds.torch import operations
from valfw.bounds.torch.interpreter import Interpreter, Linear, Step, widened
from valfw.tensors.dtypes import Array, DType, is_float
from valfw.tensors.torch_tensors import numpy_dtype, to_numpy, to_torch

_PATTERNS = 48


class Intervals(Interpreter):
    """Raises Untracked where an index depends on rounding."""

    def __init__(self, graph: fx.GraphModule, precision: Precision) -> None:
        super().__init__(graph, torch.device("cpu"), precision)
        self._rules = WorstCase(precision._replace(narrow=None))

    def constant(self, tensor: Tensor) -> Any:
        return Tracked(self._rules.constant(to_numpy(widened(tensor))), self._rules)

    def plain(self, value: Any) -> Any:
        if not isinstance(value, Tracked):
            return value
        return to_torch(value.interval.value if is_float(value.dtype) else value.certain())

    def stored(self, value: Any, dtype: DType) -> Any:
        return Tracked(self._rules.stored(value.interval, dtype), self._rules)

    def pointwise(self, step: Step) -> Any:
        name = operations.POINTWISE[step.name]
        operands = _under(WorstCase(step.precision), step.args)
        if step.traced.is_floating_point():
            operands = [_as_floats(x) for x in operands]
        elif step.traced.dtype != torch.bool:
            operands = [self._typed(x, numpy_dtype(step.traced.dtype)) for x in operands]
        if hasattr(np, name):
            return getattr(np, name)(*operands)
        ufunc = _on_arrays(lambda *tensors: self.call(step, tensors))
        ufunc.__name__ = name
        [x] = operands
        return Tracked(x.rules.apply(ufunc, [x.interval], ufunc(x.interval.value)), x.rules)

    def _typed(self, x: Any, dtype: DType) -> Any:
        return x.astype(dtype) if isinstance(x, Tracked) and x.dtype != dtype else x

    def unrounded(self, step: Step) -> Any:
        name, args = step.name, step.args
        if name == "_to_copy":
            dtype = numpy_dtype(step.traced.dtype)
            return self._typed(args[0], np.dtype(np.float64) if is_float(dtype) else dtype)
        if name == "where":
            return np.where(*args)
        if name in operations.PLACES:
            options = dict(zip(("axis", "keepdims"), args[1:], strict=False))
            return getattr(np, name)(args[0], **options)
        if not isinstance(step.traced, list | tuple):
            return self._monotone(step, lambda result: result)
        if name in operations.PICKING:
            return [self._monotone(step, lambda pair: pair[0]), self._places(step)]
        return [self._monotone(step, lambda parts, i=i: parts[i]) for i in range(len(step.traced))]  # type: ignore[misc]

    def _monotone(self, step: Step, pick: Callable[[Any], Tensor]) -> Tracked:
        function = _on_arrays(lambda *tensors: pick(self.call(step, tensors)))
        return monotone(function, *map(_as_lists, step.args))

    def _places(self, step: Step) -> Tracked:
        """Where rounding could put another element in a place, a kernel may give either index."""
        x, args = step.args[0], step.args
        places = _on_arrays(lambda tensor: self.call(step, [tensor, *args[1:]])[1])
        value = places(x.interval.value)
        if step.name in ("max", "min") and any(user.args[1:] == (1,) for user in step.node.users):
            options = dict(zip(("axis", "keepdims"), args[1:], strict=False))
            found: Tracked = getattr(np, f"arg{step.name}")(x, **options)
            return found
        sure = Interval(value, value, value)
        if x.interval.exact or not any(user.args[1:] == (1,) for user in step.node.users):
            return Tracked(sure, x.rules)
        # Two elements that could change places do so under one of these patterns, all but surely.
        rng, unsure = np.random.default_rng(0), np.zeros(value.shape, bool)
        for _ in range(_PATTERNS):
            unsure |= (
                places(np.where(rng.random(x.shape) < 0.5, x.interval.low, x.interval.high))
                != value
            )
        return Tracked(opened(sure, unsure), x.rules)

    def total(self, step: Step, linear: Linear, n: int) -> Any:
        rules, x = WorstCase(step.precision), _as_floats(linear.operands[0])
        return Tracked(rules.total(_on_arrays(linear.function), x.interval, n), rules)

    def product(self, step: Step, linear: Linear, n: int) -> Any:
        rules, x = WorstCase(step.precision), _as_floats(linear.operands[0])
        return Tracked(rules.product(_on_arrays(linear.function), x.interval, n), rules)

    def contraction(self, step: Step, linear: Linear, n: int) -> Any:
        rules, operands = WorstCase(step.precision), [x.interval for x in linear.operands]
        return Tracked(rules.contraction(_on_arrays(linear.function), operands, n), rules)


def _under(rules: WorstCase, args: list[Any]) -> list[Any]:
    """The same operands, for a step that has these rules. One that comes twice stays one."""
    again = {id(x): Tracked(x.interval, rules) for x in all_tracked(args)}
    return list(substitute(args, lambda x: again[id(x)]))


def _as_floats(x: Any) -> Any:
    return x.astype(np.float64) if isinstance(x, Tracked) and not is_float(x.dtype) else x


def _as_lists(argument: Any) -> Any:
    """fx has a list type of its own."""
    return list(argument) if isinstance(argument, list) else argument


def _on_arrays(function: Callable[..., Tensor]) -> Any:
    def call(*arguments: Any) -> Array:
        tensors = tree_map(
            lambda a: to_torch(a) if isinstance(a, np.ndarray | np.generic) else a, arguments
        )
        return to_numpy(function(*tensors))

    return call
