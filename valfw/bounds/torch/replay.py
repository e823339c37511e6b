"""Runs a traced graph in float64 on a device: exactly, or with random rounding errors."""

from typing import Any

import torch
from torch import Tensor, fx

from valfw.bounds import pointwise
from valfw.bounds.precision import Precision
from valfw.bounds.sampling import Sampler
from valfw.bounds.torch import operations
from valfw.bounds.torch.interpreter import Interpreter, Linear, Step, widened
from valfw.tensors.dtypes import DType


class Exact(Interpreter):
    def __init__(
        self, graph: fx.GraphModule, device: torch.device, precision: Precision | None = None
    ) -> None:
        super().__init__(graph, device, precision or Precision())

    def constant(self, tensor: Tensor) -> Any:
        return widened(tensor.to(self.device))

    def plain(self, value: Any) -> Any:
        return value

    def stored(self, value: Any, dtype: DType) -> Any:
        return value

    def pointwise(self, step: Step) -> Any:
        args = step.args
        if step.traced.is_floating_point():  # or torch would take integers to float32
            args = [a.double() if isinstance(a, Tensor) else a for a in args]
        return self.call(step, args)

    def unrounded(self, step: Step) -> Any:
        return self.call(step, step.args)

    def total(self, step: Step, linear: Linear, n: int) -> Any:
        return linear.function(*linear.operands)

    product = contraction = total


class Noisy(Exact):
    def __init__(
        self, graph: fx.GraphModule, device: torch.device, precision: Precision, sampler: Sampler
    ) -> None:
        super().__init__(graph, device, precision)
        self._sampler = sampler

    def stored(self, value: Any, dtype: DType) -> Any:
        return self._sampler.stored(value, dtype)

    def pointwise(self, step: Step) -> Any:
        name, precision = operations.POINTWISE[step.name], step.precision
        self._sampler.note(name, _floats(step.args))
        if name in pointwise.EXACT or not step.traced.is_floating_point():
            return super().pointwise(step)
        args = [self._operand_of(name, argument, precision) for argument in step.args]
        if name == "power" and not isinstance(args[1], Tensor) and args[1] == 2:
            name = "square"
        return self._sampler.step(name, super().pointwise(step._replace(args=args)), precision)

    def _operand_of(self, name: str, argument: Any, precision: Precision) -> Any:
        if isinstance(argument, float) and name != "power":
            number = torch.tensor(argument, dtype=torch.float64)
            narrow = self.precision.narrow if precision.narrow is not None else None
            return float(self.stored(number, precision.dtype if narrow is None else narrow))
        is_float = isinstance(argument, Tensor) and argument.is_floating_point()
        return self._sampler.operand(name, argument, precision) if is_float else argument

    def unrounded(self, step: Step) -> Any:
        """Places, and integers that are made from floats, jump."""
        picks = step.name in operations.PICKING and any(u.args[1:] == (1,) for u in step.node.users)
        to_integers = step.name == "_to_copy" and not step.traced.is_floating_point()
        if picks or to_integers or step.name in operations.PLACES:
            self._sampler.note_jump(_floats(step.args[:1]))
        return super().unrounded(step)

    def total(self, step: Step, linear: Linear, n: int) -> Any:
        rule = self._sampler.scan if step.name == "cumsum" else self._sampler.total
        return rule(linear.function, linear.operands[0].double(), n, step.precision)

    def product(self, step: Step, linear: Linear, n: int) -> Any:
        return self._sampler.product(linear.function(*linear.operands), n, step.precision)

    def contraction(self, step: Step, linear: Linear, n: int) -> Any:
        return self._sampler.contraction(linear.function, linear.operands, n, step.precision)


def _floats(args: list[Any]) -> list[Tensor]:
    """Numbers too, as tensors."""
    values = [torch.tensor(a, dtype=torch.float64) if type(a) in (int, float) else a for a in args]
    return [value for value in values if isinstance(value, Tensor) and value.is_floating_point()]
