"""Guard bands around the tensors that a torch kernel allocates itself, and poison inside them."""

from collections import deque
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from valfw.model.failure import StrayWrites
from valfw.tensors.memory import BAND

_UNWRITTEN = {"empty", "empty_like", "empty_strided", "empty_permuted"}
_UNWRITTEN |= {"new_empty", "new_empty_strided"}
_WRITTEN = {"zeros", "zeros_like", "new_zeros", "ones", "ones_like", "new_ones"}
_WRITTEN |= {"full", "full_like", "new_full", "clone"}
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
        result = _growing(func, args, kwargs, args[0] if name == "resize_" else kwargs.get("out"))
        allocates = (name in _UNWRITTEN or name in _WRITTEN) and "out" not in kwargs
        if allocates and self._can_guard(result):
            return self._guarded(result, name)
        return result

    def _inside(self, func: Any, args: Any, kwargs: Any) -> Any:
        """A custom operator allocates too, and would do so with this mode set aside."""
        tensors = [argument for argument in args if isinstance(argument, Tensor)]
        if not tensors or not all(map(self._is_plain, tensors)):
            return func(*args, **kwargs)
        key = torch._C._dispatch_key_parse(torch._C._dispatch_key_for_device(self._device.type))
        with self:
            return func.redispatch(torch._C.DispatchKeySet(key), *args, **kwargs)

    def _is_plain(self, tensor: Tensor) -> bool:
        strided = tensor.layout == torch.strided and not tensor.is_quantized
        return strided and tensor.device == self._device

    def _can_guard(self, tensor: Any) -> bool:
        if type(tensor) is not Tensor or not self._is_plain(tensor):
            return False
        # The pattern would be written by each replay of the graph, and not before the first.
        if self._device.type == "cuda" and torch.cuda.is_current_stream_capturing():
            return False
        # With the strides of a far tensor, the pattern would fill gigabytes.
        is_far = tensor.untyped_storage().nbytes() > _KEPT_BYTES + 8 * tensor.nbytes
        return tensor.numel() > 0 and not tensor.is_pinned() and not is_far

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
        while self._keeps_too_much():
            self._inspect(self._kept.popleft())
        return tensor

    def _keeps_too_much(self) -> bool:
        """The newest is still in use, however large it is."""
        older = sum(len(allocation.memory) for allocation in self._kept) - len(
            self._kept[-1].memory
        )
        return len(self._kept) > _KEPT_ALLOCATIONS or older > _KEPT_BYTES

    def _inspect(self, allocation: _Allocation) -> None:
        memory, width, name = allocation
        changed = (torch.stack([memory[:BAND].flip(0), memory[-BAND:]]) != self._pattern).cpu()
        if self._found or not changed.any():
            return
        before, reach_before = _count_and_reach(changed[0], width)
        after, reach_after = _count_and_reach(changed[1], width)
        self._found = StrayWrites(name, before, reach_before, 0, after, reach_after)


def _count_and_reach(changed: Tensor, width: int) -> tuple[int, int]:
    """In elements, of one band whose bytes run from the tensor outwards."""
    places = changed.reshape(-1, width).any(1).nonzero().flatten().tolist()
    return len(places), max(places, default=-1) + 1


def _growing(func: Any, args: Any, kwargs: Any, target: Any) -> Any:
    """A call that may resize `target`. Between guard bands it cannot grow, so then it moves."""
    if not isinstance(target, Tensor) or target.untyped_storage().resizable():
        return func(*args, **kwargs)
    geometry = target.storage_offset(), target.shape, target.stride()
    try:
        return func(*args, **kwargs)
    except RuntimeError as error:
        if "not resizable" not in str(error):
            raise
    target.set_(target.untyped_storage().clone(), *geometry)
    return func(*args, **kwargs)
