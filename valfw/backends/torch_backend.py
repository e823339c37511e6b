"""A backend whose kernels take torch tensors, on any device. It imports torch only when used."""

import gc
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from valfw.backends.base import Allocations, Backend, Manner, View
from valfw.errors import Unavailable, Unsupported
from valfw.model.case import Cache
from valfw.names import MEMORY_FORMS
from valfw.tensors.dtypes import Array, DType, is_small_float, name_of
from valfw.tensors.info import TensorInfo
from valfw.tensors.regions import HostRegion, Region, host_room, require_room
from valfw.timing.measure import torch_stopwatch
from valfw.timing.stopwatch import Stopwatch

if TYPE_CHECKING:
    import torch

NO_TORCH = "torch is not installed; get it with: pip install torch"
# To torch, ROCm is "cuda" too.
_GPUS = ("cuda", "xpu", "mps")


def choose_device(wanted: "str | torch.device | None" = None) -> "torch.device":
    """The one wanted, else VALFW_TORCH_DEVICE, else a GPU if there is one, else the CPU."""
    try:
        import torch
    except ImportError:
        raise Unavailable(NO_TORCH) from None
    wanted = wanted or os.environ.get("VALFW_TORCH_DEVICE")
    present = (
        kind for kind in _GPUS if hasattr(torch, kind) and getattr(torch, kind).is_available()
    )
    wanted = wanted or next(present, "cpu")
    try:
        # Only a round trip shows that a device works: torch accepts names it cannot serve.
        trial = torch.ones(1, device=wanted)
        trial.cpu()
    except Exception as error:  # its type depends on the device and on torch's build
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise Unavailable(
            f"torch cannot use the device {str(wanted)!r} ({cause}); "
            "choose another with device= or VALFW_TORCH_DEVICE"
        ) from None
    return trial.device


def _is_numbered(device: "torch.device") -> bool:
    """A machine may have several of its kind, so torch's functions for it take the device."""
    return device.type in ("cuda", "xpu")


def _lacks(device: "torch.device", dtype: DType) -> bool:
    import torch

    if device.type == "xpu":
        return dtype == np.float64 and not torch.xpu.get_device_properties(device).has_fp64
    return device.type == "mps" and (dtype == np.float64 or is_small_float(dtype))


class _DeviceRegion:
    def __init__(self, buffer: "torch.Tensor") -> None:
        self.buffer = buffer

    def write(self, offset: int, data: Array) -> None:
        import torch

        source = torch.from_numpy(np.require(data, requirements="W"))
        self.buffer[offset : offset + data.size].copy_(source)

    def read(self, offset: int, count: int) -> Array:
        return self.buffer[offset : offset + count].cpu().numpy()

    def copy(self, target: int, source: int, count: int) -> None:
        self.buffer[target : target + count].copy_(self.buffer[source : source + count])

    def same(self, one: int, other: int, count: int) -> bool:
        return self.buffer[one : one + count].equal(self.buffer[other : other + count])


class TorchBackend(Backend):
    """A backend whose kernels get torch tensors, such as those of Triton or of an extension.

    Each tensor is a view of its whole guarded allocation, which lies on `device`: by default that
    of VALFW_TORCH_DEVICE, or else a GPU, or else the CPU.
    """

    # torch has no negative strides.
    memory_forms = tuple(form for form in MEMORY_FORMS if form != "reversed")

    def __init__(
        self,
        name: str,
        *,
        device: "str | torch.device | None" = None,
        known: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(name, known=known)
        self._wanted = device

    @cached_property
    def device(self) -> "torch.device":
        return choose_device(self._wanted)

    def start(self) -> str:
        device = self.device
        import torch

        name = (
            getattr(torch, device.type).get_device_name(device) if _is_numbered(device) else device
        )
        return f"{name}, torch {torch.__version__}"

    def upload(self, data: Array) -> "torch.Tensor":
        import torch

        if _is_numbered(self.device):
            # Triton and raw launches go to the current device, wherever their tensors are.
            getattr(torch, self.device.type).set_device(self.device)
        # A copy even on the CPU, since torch's allocators all align to 64 bytes or more.
        return torch.tensor(data, device=self.device)

    def download(self, buffer: "torch.Tensor") -> Array:
        return buffer.to("cpu", copy=True).numpy()

    def overwrite(self, buffer: "torch.Tensor", data: Array) -> "torch.Tensor":
        import torch

        # from_numpy warns of a read-only array, although this one is only read.
        return buffer.copy_(torch.from_numpy(np.require(data, requirements="W")))

    def synchronize(self) -> None:
        import torch

        # This waits for the whole device, so for the streams of other libraries too.
        module = getattr(torch, self.device.type)
        if _is_numbered(self.device):
            module.synchronize(self.device)
        else:
            module.synchronize()

    def wrap(self, view: View) -> "torch.Tensor":
        import torch

        if _lacks(self.device, view.dtype):
            raise Unsupported(f"{self.device} has no {name_of(view.dtype)}")
        buffer: torch.Tensor = view.buffer
        whole = len(buffer) - len(buffer) % view.dtype.itemsize
        elements = buffer[:whole].view(getattr(torch, view.dtype.name))
        return elements.as_strided(view.shape, view.element_strides, view.element_offset)

    def to_numpy(self, result: Any) -> Array:
        import torch

        from valfw.tensors.torch_tensors import to_numpy

        if not isinstance(result, torch.Tensor | np.ndarray):
            if hasattr(result, "__dlpack__"):
                result = torch.utils.dlpack.from_dlpack(result)
            elif hasattr(result, "__cuda_array_interface__"):
                result = torch.as_tensor(result, device=self.device)
        return to_numpy(result) if isinstance(result, torch.Tensor) else np.asarray(result)

    def _has_streams(self) -> bool:
        return self.device.type == "cuda" and type(self).upload is TorchBackend.upload

    def _launch(self, manner: Manner, call: Callable[[], Any], buffers: Sequence[Any]) -> Any:
        from valfw.backends import torch_launches

        if type(self).upload is not TorchBackend.upload:
            return call()
        launch = {
            "side stream": torch_launches.on_side_stream,
            "graph": torch_launches.from_graph,
            "repeated": torch_launches.until_different,
        }
        return launch[manner](call, buffers)

    def _stopwatch(self, cache: Cache | None) -> Stopwatch:
        stopwatch = torch_stopwatch(self.device, cache)
        if cache and stopwatch.cache != cache:
            raise Unsupported(f"the caches of {self.device} cannot be emptied")
        return stopwatch

    def _hardware(self, started: str) -> str:
        """Without torch's version, whose effect is worth comparing."""
        name = started.partition(", torch ")[0]
        if self.device.type == "cuda":
            return name
        return super()._hardware("host" if name == "cpu" else name)

    def _room(self, dense: bool = False) -> float:
        import torch

        if type(self).upload is not TorchBackend.upload or self.device.type not in ("cpu", "cuda"):
            return 0
        if self.device.type == "cpu":
            return host_room(dense)
        if dense:
            gc.collect()  # the traceback of a failure may still hold an earlier region
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(self.device)[0]

    def _reserve(self, size: int, dense: bool = False) -> Region:
        import torch

        if self.device.type == "cpu":
            region = HostRegion.of_size(size, dense)
            region.buffer = torch.from_numpy(region.bytes)
            return region
        if size > self._room():
            require_room(size, self._room(dense=True))
        torch.cuda.set_device(self.device)
        return _DeviceRegion(torch.empty(size, dtype=torch.uint8, device=self.device))

    def _region_of(self, result: Any) -> tuple[Region, TensorInfo]:
        import torch

        if not isinstance(result, torch.Tensor):
            return super()._region_of(result)
        dense = result.detach().contiguous().view(-1)
        info = TensorInfo(result.shape, self.to_numpy(dense[:0]).dtype)
        return _DeviceRegion(dense.view(torch.uint8)), info

    def _rounds_to_nearest(self) -> bool:
        return self.device.type == "cuda"

    def _allocations(self, pattern: int) -> Allocations:
        from valfw.backends.torch_allocations import GuardedAllocations

        return GuardedAllocations(self.device, pattern)

    def _hindered(self, error: BaseException | None) -> bool:
        # torch cannot construct a subclass of Tensor while a dispatch mode is active.
        return isinstance(error, RuntimeError) and "Creating a new Tensor subclass" in str(error)
