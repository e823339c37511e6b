"""What replaying a reference needs of torch's tensors, on one device."""

from typing import Any

import torch

from valfw.bounds.arrays import Arrays
from valfw.tensors.dtypes import Array, DType, format_of
from valfw.tensors.torch_tensors import to_numpy, to_torch, torch_dtype

_EXPONENT = 0x7FF << 52


class TorchArrays(Arrays):
    def __init__(self, device: torch.device, seed: int = 0) -> None:
        super().__init__(seed)
        self.device, self._on_host = device, device.type == "cpu"
        self._generator = torch.Generator(device).manual_seed(seed)

    def seeded(self, seed: int) -> Arrays:
        return TorchArrays(self.device, seed)

    def put(self, array: Array) -> Any:
        return to_torch(array, self.device).to(torch.float64, copy=True)

    def get(self, array: Any) -> Array:
        return to_numpy(array.contiguous())

    def where(self, condition: Any, yes: Any, no: Any) -> Any:
        return torch.where(condition, yes, no)

    def rounded(self, array: Any, dtype: DType) -> Any:
        return array.to(torch_dtype(dtype)).double()

    def ulp(self, array: Any, dtype: DType) -> Any:
        form = format_of(dtype)
        binade = (array.view(torch.int64) & _EXPONENT).view(torch.float64)
        return binade.clip(form.normal, form.max) * form.eps

    def uniform(self, like: Any) -> Any:
        if self._on_host:
            return self.scaled(torch.ones_like(like), 0, 1)
        return self._empty(like).uniform_(-1, 1, generator=self._generator)

    def normal(self, like: Any) -> Any:
        if self._on_host:
            return to_torch(super().normal(to_numpy(like)))
        return self._empty(like).normal_(generator=self._generator)

    def scaled(self, array: Any, centre: float, spread: float) -> Any:
        if self._on_host:
            return to_torch(
                Arrays(int(self.rng.integers(1 << 62))).scaled(to_numpy(array), centre, spread)
            )
        factors = self._empty(array).uniform_(
            centre - spread, centre + spread, generator=self._generator
        )
        return factors.mul_(array)

    def _empty(self, like: Any) -> torch.Tensor:
        return torch.empty(like.shape, dtype=torch.float64, device=self.device)
