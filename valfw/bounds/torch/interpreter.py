"""Walks a traced graph. Its subclasses say what the values are, and how each kind of step errs."""

import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, fx
from torch.utils._pytree import tree_map

from valfw.bounds.precision import Precision
from valfw.bounds.torch import operations
from valfw.tensors.dtypes import DType, width
from valfw.tensors.torch_tensors import numpy_dtype

aten = torch.ops.aten


class Step(NamedTuple):
    """One node, with the values of its arguments."""

    node: fx.Node
    name: str
    args: list[Any]
    kwargs: dict[str, Any]
    precision: Precision

    @property
    def traced(self) -> Any:
        """Its result when it was traced, which has a shape and a dtype."""
        return self.node.meta["val"]


class Linear(NamedTuple):
    """A step as a function of some of its arguments, in each of which it is linear."""

    function: Callable[..., Tensor]
    operands: list[Any]


class Interpreter(fx.Interpreter, ABC):
    def __init__(self, graph: fx.GraphModule, device: torch.device, precision: Precision) -> None:
        super().__init__(graph)
        self.extra_traceback = False
        self.device, self.precision = device, precision
        # The nodes that depend on a float input. The others are tables, such as rotary angles.
        self._from_data: set[fx.Node] = set()

    @abstractmethod
    def constant(self, tensor: Tensor) -> Any: ...

    @abstractmethod
    def plain(self, value: Any) -> Any:
        """An argument as a tensor. Of floats, only the shape is meant to be read."""

    @abstractmethod
    def stored(self, value: Any, dtype: DType) -> Any:
        """A kernel may have rounded it to `dtype`."""

    @abstractmethod
    def pointwise(self, step: Step) -> Any: ...

    @abstractmethod
    def unrounded(self, step: Step) -> Any:
        """A step that moves, picks or converts elements."""

    @abstractmethod
    def total(self, step: Step, linear: Linear, n: int) -> Any: ...

    @abstractmethod
    def product(self, step: Step, linear: Linear, n: int) -> Any: ...

    @abstractmethod
    def contraction(self, step: Step, linear: Linear, n: int) -> Any: ...

    def run_node(self, node: fx.Node) -> Any:
        sources = node.all_input_nodes
        is_input = node.op == "placeholder" and _is_float(node)
        if is_input or (
            not self._from_data.isdisjoint(sources) and _name(node) not in operations.CREATING
        ):
            self._from_data.add(node)
        if node.op == "get_attr":
            return self.constant(super().run_node(node).detach())
        if node.op != "call_function" or node.target is operator.getitem:
            return super().run_node(node)
        precision = self._precision_of(node)
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), lambda n: self._operand(n, node))
        return self._step(Step(node, operations.name_of(node), list(args), dict(kwargs), precision))

    def _operand(self, source: fx.Node, user: fx.Node) -> Any:
        """A table is computed in full precision, and may be rounded where it meets the data."""
        value, narrow = self.env[source], self.precision.narrow
        is_table = user in self._from_data and source not in self._from_data and _is_float(source)
        return self.stored(value, narrow) if is_table and narrow is not None else value

    def _precision_of(self, node: fx.Node) -> Precision:
        """A step may be as coarse as the reference itself takes it."""
        precision = self.precision
        if node not in self._from_data:
            precision = precision._replace(narrow=None)
        if not _is_float(node):
            return precision
        dtype = numpy_dtype(_first(node).dtype)
        if width(dtype) == 16:
            return precision._replace(double=False, narrow=dtype)
        return precision._replace(double=precision.double and width(dtype) == 64)

    def _step(self, step: Step) -> Any:
        name = step.name
        if name in operations.CREATING:
            return self.constant(self._created(step))
        if name in operations.POINTWISE:
            return self.pointwise(step)
        if name == "_to_copy":
            return self._converted(step)
        if name in operations.SCATTERS:
            return self._scattered(step)
        if name in (*operations.SUMS, *operations.PRODUCTS, "mean"):
            return self._reduced(step)
        if name in operations.CONTRACTIONS:
            return self._contracted(step)
        return self.unrounded(step)

    def call(self, step: Step, args: Sequence[Any], target: Any = None) -> Any:
        """The step's operator on plain tensors: in float64, on this device, with any strides."""

        def adapt(argument: Any) -> Any:
            if isinstance(argument, torch.dtype) and argument.is_floating_point:
                return torch.float64
            return self.device if isinstance(argument, torch.device) else argument

        if step.name in ("view", "_unsafe_view", "_reshape_alias"):
            return args[0].reshape(args[1])
        if step.name.startswith("as_strided"):
            args = [self._laid_out_as_traced(step, args[0]), *args[1:]]
        function: Any = target or step.node.target
        result = function(*map(adapt, args), **tree_map(adapt, step.kwargs))
        return tree_map(widened, result)

    def _laid_out_as_traced(self, step: Step, tensor: Tensor) -> Tensor:
        traced = step.node.all_input_nodes[0].meta["val"]
        length = traced.untyped_storage().nbytes() // traced.element_size()
        memory = tensor.new_zeros(length)
        return memory.as_strided(traced.shape, traced.stride(), traced.storage_offset()).copy_(
            tensor
        )

    def _created(self, step: Step) -> Tensor:
        shape, dtype = step.traced.shape, step.traced.dtype
        if "empty" in step.name:
            return torch.zeros(shape, dtype=dtype, device=self.device)
        if _is_float(step.node):  # or torch would round its numbers to float32
            step = step._replace(kwargs=step.kwargs | {"dtype": dtype})
        created: Tensor = self.call(step, [self.plain(argument) for argument in step.args])
        return created

    def _converted(self, step: Step) -> Any:
        value = self.unrounded(step)
        source = step.node.all_input_nodes[0]
        if not _is_float(step.node) or step.traced.dtype == _first(source).dtype:
            return value
        dtype = numpy_dtype(step.traced.dtype)
        widens = _is_float(source) and width(dtype) > width(numpy_dtype(_first(source).dtype))
        narrow = self.precision.narrow
        rounded_already = narrow is not None and dtype == narrow and source in self._from_data
        return value if widens or rounded_already else self.stored(value, dtype)

    def _linear(self, step: Step, places: Sequence[int], target: Any = None) -> Linear:
        fixed = [None if i in places else tree_map(self.plain, a) for i, a in enumerate(step.args)]

        def function(*operands: Tensor) -> Any:
            given = dict(zip(places, operands, strict=True))
            return self.call(step, [given.get(i, a) for i, a in enumerate(fixed)], target)

        return Linear(function, [step.args[i] for i in places])

    def _most_terms(self, linear: Linear) -> int:
        ones = (
            torch.ones(x.shape, dtype=torch.float64, device=self.device) for x in linear.operands
        )
        counts = linear.function(*ones)
        return int(counts.max()) if counts.numel() else 0

    def _reduced(self, step: Step) -> Any:
        if not _is_float(step.node):
            return self.unrounded(step)
        target = None
        if step.name == "mean":
            target = aten.sum.dim_IntList if step.args[1:] else aten.sum.default
        linear, source = self._linear(step, [0], target), step.args[0].shape
        if step.name.startswith("cum"):
            n = source[step.args[1]] if source else 1
        elif step.name.endswith("backward"):
            n = self._most_terms(linear)
        else:
            n = math.prod(source) // max(step.traced.numel(), 1)
        if step.name in operations.PRODUCTS:
            return self.product(step, linear, n)
        if step.name != "mean":
            return self.total(step, linear, n)
        # torch divides before it rounds a mean to 16 bits.
        unrounded = step._replace(precision=step.precision._replace(narrow=self.precision.narrow))
        return self._combined(step, aten.div.Tensor, self.total(unrounded, linear, n), float(n))

    def _combined(self, step: Step, target: Any, *operands: Any) -> Any:
        """One more pointwise step, as a part of `step`."""
        node = fx.Node(step.node.graph, "part", "call_function", target, (), {})
        node.meta = step.node.meta
        return self.pointwise(Step(node, operations.name_of(node), [*operands], {}, step.precision))

    def _scattered(self, step: Step) -> Any:
        if not _is_float(step.node):
            return self.unrounded(step)
        base, source = step.args[0], 2 if "put" in str(step.node.target) else 3
        zeros = self.constant(torch.zeros(step.traced.shape, dtype=torch.float64))
        linear = self._linear(step._replace(args=[zeros, *step.args[1:]]), [source])
        added = self.total(step, linear, self._most_terms(linear) + 1)
        return self._combined(step, aten.add.Tensor, base, added)

    def _contracted(self, step: Step) -> Any:
        name, args = step.name, step.args
        if not _is_float(step.node):
            return self.unrounded(step)
        if name in ("mm", "bmm"):
            return self.contraction(step, self._linear(step, [0, 1]), args[0].shape[-1])
        if name == "convolution":
            weight, transposed, groups = args[1].shape, args[6], args[8]
            channels = weight[0] // groups if transposed else weight[1]
            return self.contraction(
                step, self._linear(step, [0, 1]), channels * math.prod(weight[2:])
            )
        if name == "convolution_backward":
            wanted = args[-1].index(True)
            both, operands = self._linear(step, [0, 2 - wanted])
            linear = Linear(lambda *tensors: both(*tensors)[wanted], operands)
            gradient = self.contraction(step, linear, self._most_terms(linear))
            return [gradient if i == wanted else None for i in range(3)]
        # A pool divides too. A window holds at most a plane, and an adaptive one may be all of it.
        if "adaptive" in name:
            n = math.prod(args[0].shape[-3 if "3d" in name else -2 :])
        else:
            window = args[2 if name.endswith("backward") else 1]
            n = math.prod(window) if window[1:] else window[0] ** (3 if "3d" in name else 2)
        return self.contraction(step, self._linear(step, [0]), n + 4)


def widened(value: Any) -> Any:
    return value.double() if isinstance(value, Tensor) and value.is_floating_point() else value


def _name(node: fx.Node) -> str:
    return operations.name_of(node) if node.op == "call_function" else ""


def _first(node: fx.Node) -> Any:
    """What a node gave when it was traced; of several results, the first."""
    traced = node.meta.get("val")
    return (
        next((t for t in traced if t is not None), None)
        if isinstance(traced, list | tuple)
        else traced
    )


def _is_float(node: fx.Node) -> bool:
    traced = _first(node)
    return isinstance(traced, Tensor) and traced.is_floating_point()
