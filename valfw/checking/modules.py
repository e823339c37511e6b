"""An `nn.Module` as a reference: its parameters and buffers become inputs."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from valfw.checking.call import example_of
from valfw.operators.values import Drawn, Kept, Values
from valfw.tensors.dtypes import Array, is_float

_MASK_VALUES = (0, 1, np.inf, -np.inf)


class State:
    def __init__(self, module: nn.Module, taken: Collection[str]) -> None:
        """`taken` are names that other tensors have. Raises ValueError."""
        self._module = module
        tensors = state_of(module)
        # By the name that it has as an input, its name in the module.
        self._paths: dict[str, str] = {}
        for path in tensors:
            name = ("_" if path[0].isdigit() else "") + path.replace(".", "_")
            while name in taken or name in self._paths:
                name += "_"
            self._paths[name] = path
        self.examples = {n: example_of(n, tensors[path]) for n, path in self._paths.items()}
        self.trained = [n for n, path in self._paths.items() if tensors[path].requires_grad]
        buffers = dict(module.named_buffers())
        # Batch normalisation updates these while it trains.
        self.updated = [n for n, p in self._paths.items() if p in buffers and module.training]

    def values(self, randomised: bool) -> dict[str, Values]:
        found: dict[str, Values] = {}
        for name, (array, _) in self.examples.items():
            drawn = randomised and may_randomise(array)
            found[name] = Drawn(partial(near, array)) if drawn else Kept(array)
        return found

    def call(
        self, tensors: Mapping[str, Any], arguments: list[Any], keywords: dict[str, Any]
    ) -> Any:
        """The module, with these tensors in place of its own."""
        state = {
            path: tensors[name].clone() if name in self.updated else tensors[name]
            for name, path in self._paths.items()
        }
        return torch.func.functional_call(self._module, state, tuple(arguments), keywords)

    def holders(self, kernel: Any) -> dict[str, Tensor]:
        """The tensors that a kernel reads: its own, or else the reference's. Raises ValueError."""
        theirs = state_of(self._module)
        own = state_of(kernel) if isinstance(kernel, nn.Module) else {}
        if not own:
            return {name: theirs[path] for name, path in self._paths.items()}
        if own.keys() >= theirs.keys():
            found = {name: own[path] for name, path in self._paths.items()}
        else:  # as under torch.compile, which prefixes the names
            found = dict(zip(self._paths, own.values(), strict=False))
        if [t.shape for t in found.values()] != [t.shape for t in theirs.values()]:
            raise ValueError(
                f"the kernel's parameters and buffers ({', '.join(own)}) "
                f"do not match the reference's ({', '.join(theirs)})"
            )
        return found


@contextmanager
def holding(holders: Mapping[str, Tensor], tensors: Mapping[str, Any]) -> Iterator[None]:
    """The objects stay the same, so a kernel that has closed over them sees the new values too."""
    before = {name: holder.data for name, holder in holders.items()}
    try:
        for name, holder in holders.items():
            holder.data = tensors[name]
        yield
    finally:
        for name, holder in holders.items():
            holder.data = before[name]


def state_of(module: nn.Module) -> dict[str, Tensor]:
    return dict(module.named_parameters()) | dict(module.named_buffers())


def may_randomise(array: Array) -> bool:
    """Masks and integers stay as they are."""
    is_mask = np.isin(array, _MASK_VALUES).all() and (array != array.flat[:1]).any()
    return is_float(array.dtype) and not is_mask


def near(example: Array, rng: np.random.Generator, *_: object) -> Array:
    """Of the same scale, so that a deep module keeps its activations in range.

    Fresh ones and zeros would hide a kernel that ignores them. A variance stays positive.
    """
    change, wide = rng.uniform(-0.5, 0.5, example.shape), example.astype(np.float64)
    return wide * (1 + change) if wide.any() else change
