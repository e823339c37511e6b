"""Tells whether torch's own operators account for a solution's results.

Those of one call are recorded, and replayed on other inputs. Whatever else the solution runs, be it
CUDA, Triton or NumPy, is missing from the replay, which then gives other results. A kernel that is
launched for show, and whose result is not used, changes nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from valfw.tensors.torch_tensors import tensors_in

_OWN_NAMESPACES = ("aten", "prims", "prim")
# Of the largest result. Sums by atomic additions differ from call to call.
_ALIKE = 1e-4


class _Step(NamedTuple):
    operator: Any
    args: Any
    kwargs: Any
    # Keeping them alive keeps their ids apart.
    results: Any


class _Tape(TorchDispatchMode):
    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.steps: list[_Step] = []

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise `torch.compile` would run eagerly, and none of its own kernels."""
        return True

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        results = func(*args, **(kwargs or {}))
        if func.namespace in _OWN_NAMESPACES:
            self.steps.append(_Step(func, args, kwargs or {}, results))
        return results


def is_torch_alone(model: Callable[..., Any], some: Sequence[Any], others: Sequence[Any]) -> bool:
    """`some` and `others` are two sets of inputs."""
    with _Tape() as tape:
        recorded = model(*some)
    copies = tree_map_only(Tensor, Tensor.clone, others)
    try:
        replayed = _replay(tape.steps, dict(zip(map(id, some), copies, strict=True)), recorded)
    except Exception:  # as when it indexes with what a kernel should have written
        return False
    return all(map(alike, replayed, tensors_in(model(*others))))


def _replay(steps: list[_Step], replaced: dict[int, Any], recorded: Any) -> list[Tensor]:
    def current(values: Any) -> Any:
        return tree_map_only(Tensor, lambda tensor: replaced.get(id(tensor), tensor), values)

    for step in steps:
        results = step.operator(*current(step.args), **current(step.kwargs))
        if "empty" in step.operator.__name__ and results.is_floating_point():
            results.fill_(torch.nan)  # its memory may hold an earlier result
        replaced.update(zip(map(id, tensors_in(step.results)), tensors_in(results), strict=True))
    return [tensor.clone() for tensor in tensors_in(current(recorded))]


def alike(one: Tensor, other: Tensor) -> bool:
    if one.shape != other.shape or not one.numel():
        return one.shape == other.shape
    one, other = one.double(), other.double()
    largest = float(other.nan_to_num(0, 0, 0).abs().max())
    return torch.allclose(one, other, 0, _ALIKE * largest, equal_nan=True)
