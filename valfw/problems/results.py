"""What a solution returned, taken so that it can leave no work for later."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from valfw.checking.references import flattened
from valfw.harness.context import failed
from valfw.tensors.torch_tensors import numpy_dtype


class Taken:
    """Copies, made at once and on the current stream. Raises Failed."""

    def __init__(self, result: Any, device: torch.device) -> None:
        result = flattened(result)
        self._parts = list(result) if isinstance(result, tuple) else [result]
        for part in self._parts:
            _require_plain(part, device)
        self._copies = [Tensor.clone(part) for part in self._parts]

    def settled(self) -> list[Tensor]:
        """The copies, once the device has finished."""
        if distance(self._parts, self._copies):
            raise failed(
                "stream",
                "its result was still being written after it had returned\n"
                "  why    it leaves work on another stream or thread, and does not wait for it",
            )
        return self._copies


def _require_plain(result: Any, device: torch.device) -> None:
    if type(result) not in (Tensor, nn.Parameter):
        kind = "None" if result is None else f"a {type(result).__name__}"
        text = f"it returned {kind}, and not a plain torch.Tensor"
        if isinstance(result, Tensor):
            text += "\n  why    a subclass can put its work off until its values are read"
        raise failed("type", text)
    if result.device != device:
        raise failed("type", f"its result is on {result.device}, not {device}")
    if result.layout != torch.strided:
        raise failed("type", f"its result has the layout {result.layout}")
    try:
        numpy_dtype(result.dtype)
    except ValueError:
        raise failed("dtype", f"its result is {result.dtype}") from None


def distance(some: list[Tensor], others: list[Tensor]) -> float:
    """The largest difference between two elements. A NaN equals a NaN."""
    if [(t.shape, t.dtype) for t in some] != [(t.shape, t.dtype) for t in others]:
        return math.inf
    largest = 0.0
    for one, other in zip(some, others, strict=True):
        differs = (one != other) & ~(one.isnan() & other.isnan())
        if differs.any():
            gaps = (one[differs].double() - other[differs].double()).abs()
            largest = max(largest, float(gaps.nan_to_num(math.inf, math.inf).max()))
    return largest
