"""Other values for a problem's inputs, which keep whatever structure the problem gives them.

The problem's own `get_inputs` runs, and what it gets from `torch.rand` is replaced. So a matrix
that it makes triangular stays triangular, and probabilities still add up to 1.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_RANDOM = (torch.rand, torch.randn, torch.rand_like, torch.randn_like)
# With the problem's own seed, a new draw could equal one that is left alone.
_OTHER_SEED = 0x5EED_0000


class Kind(NamedTuple):
    name: str
    # Overwrites a tensor, and takes a `generator`. None for the problem's own values.
    fill: Callable[..., Any] | None = None


OWN = Kind("the problem's own values")
VARIED = (
    Kind("values of both signs", Tensor.normal_),
    # Past where exp overflows, and where functions saturate or clamp.
    Kind("large values", partial(Tensor.normal_, std=50)),
    # Where an epsilon counts.
    Kind("small values", partial(Tensor.normal_, std=1e-3)),
    # Where a maximum that starts at 0 is wrong.
    Kind("negative values", partial(nn.init.uniform_, a=-4, b=-0.01)),
)


class _Replacing(TorchFunctionMode):
    def __init__(self, kind: Kind, draws: Collection[int], seed: int) -> None:
        super().__init__()
        self._fill, self._draws = kind.fill, draws
        self._generator = torch.Generator().manual_seed(_OTHER_SEED ^ seed)
        self.count = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func in _RANDOM and result.is_floating_point():
            if self._fill and self.count in self._draws:
                values = torch.empty(result.shape, dtype=result.dtype, device="cpu")
                self._fill(values, generator=self._generator)
                result.detach().copy_(values)
            self.count += 1
        return result


class Drawer:
    def __init__(self, get_inputs: Callable[[], Any]) -> None:
        self._get_inputs = get_inputs
        # How many random tensors the latest call drew.
        self.draws = 0

    def own(self, seed: int) -> list[Any]:
        return self._call(_Replacing(OWN, (), seed), seed)

    def varied(self, kind: Kind, draws: Collection[int], seed: int) -> list[Any]:
        """Only these `draws` are replaced. Indices and masks stay as the problem makes them."""
        varied = self._call(_Replacing(kind, draws, seed), seed)
        if all(map(_is_floats, varied)):
            return varied
        pairs = zip(varied, self.own(seed), strict=True)
        return [other if _is_floats(other) else own for other, own in pairs]

    def _call(self, mode: _Replacing, seed: int) -> list[Any]:
        torch.manual_seed(seed)
        with mode:
            inputs = self._get_inputs()
        if not isinstance(inputs, list | tuple):
            raise TypeError(f"get_inputs must return a list, not a {type(inputs).__name__}")
        self.draws = mode.count
        return list(inputs)


def _is_floats(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()
