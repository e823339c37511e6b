"""Guard bands around the tensors that a torch kernel allocates itself, and poison inside them."""

from collections import deque
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from valfw.model.failure import StrayWrites
from valfw.tensors.memory import BAND

_UNWRITTEN = (
    "empty",
    "empty_like",
    "empty_strided",
    "empty_permuted",
    "new_empty",
    "new_empty_strided",
)
_WRITTEN = (
    "zeros",
    "zeros_like",
    "new_zeros",
    "ones",
    "ones_like",
    "new_ones",
    "full",
    "full_like",
    "new_full",
    "clone",
)
# Past these, the oldest allocation is inspected at once and let go.
_KEPT_BYTES, _KEPT_ALLOCATIONS = 1 << 30, 64


class _Allocation(NamedTuple):
    # With its bands.
    memory: Tensor
    width: int
    name: str


class GuardedAllocations(TorchDispatchMode):
    """Active during one call of a kernel."""

    supports_higher_order_operators = True

    def __init__(self, device: torch.device, pattern: int) -> None:
        super().__init__()
        self._device, self._pattern = device, pattern
        self._kept: deque[_Allocation] = deque()
        self._found: StrayWrites | None = None

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise `torch.compile` would run the function eagerly, and not be tested at all."""
        return True

    def strays(self) -> StrayWrites | None:
        """Call it once the device has finished."""
        while self._kept:
            self._inspect(self._kept.popleft())
        return self._found

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not isinstance(func, torch._ops.OpOverload):
            return func(*args, **kwargs)
        if func.namespace not in ("aten", "prims", "prim") and not types:
            return self._inside(func, args, kwargs)
        name = func.overloadpacket.__name__
        if name == "resize_" and not args[0].untyped_storage().resizable():
            _move_to_own_storage(args[0])
        result = func(*args, **kwargs)
        if name in (*_UNWRITTEN, *_WRITTEN) and "out" not in kwargs and self._can_guard(result):
            return self._guarded(result, name)
        return result

    def _inside(self, func: Any, args: Any, kwargs: Any) -> Any:
        """A custom operator allocates too, and would do so with this mode set aside."""
        key = torch._C._dispatch_key_for_device(self._device.type)
        tensors = [argument for argument in args if isinstance(argument, Tensor)]
        if not tensors or any(
            t.device != self._device or t.layout != torch.strided for t in tensors
        ):
            return func(*args, **kwargs)
        with self:
            return func.redispatch(
                torch._C.DispatchKeySet(torch._C._dispatch_key_parse(key)), *args, **kwargs
            )

    def _can_guard(self, tensor: Any) -> bool:
        plain = (
            type(tensor) is Tensor and tensor.layout == torch.strided and not tensor.is_quantized
        )
        return (
            plain
            and tensor.device == self._device
            and tensor.numel() > 0
            and not tensor.is_pinned()
        )

    def _guarded(self, like: Tensor, function: str) -> Tensor:
        size = like.untyped_storage().nbytes()
        memory = torch.full([size + 2 * BAND], self._pattern, dtype=torch.uint8, device=like.device)
        # A storage of its own, so that its offset is 0 as that of any new tensor is.
        storage = memory.untyped_storage()[BAND : BAND + size]
        tensor = like.new_empty(0).set_(storage, 0, like.shape, like.stride())
        if function in _WRITTEN:
            tensor.copy_(like)
        shape = "x".join(map(str, like.shape)) or "scalar"
        name = f"the {shape} tensor that it made with {function}"
        self._kept.append(_Allocation(memory, like.element_size(), name))
        while (
            len(self._kept) > _KEPT_ALLOCATIONS
            or sum(len(a.memory) for a in self._kept) - len(memory) > _KEPT_BYTES
        ):
            self._inspect(self._kept.popleft())
        return tensor

    def _inspect(self, allocation: _Allocation) -> None:
        memory, width, name = allocation
        changed = (torch.stack([memory[:BAND].flip(0), memory[-BAND:]]) != self._pattern).cpu()
        if self._found or not changed.any():
            return
        # Each side, counted in elements from the tensor outwards.
        before, after = (
            side.reshape(-1, width).any(1).nonzero().flatten().tolist() for side in changed
        )
        self._found = StrayWrites(
            name,
            len(before),
            max(before, default=-1) + 1,
            0,
            len(after),
            max(after, default=-1) + 1,
        )


def _move_to_own_storage(tensor: Any) -> None:
    storage = tensor.untyped_storage().clone()
    tensor.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride())
