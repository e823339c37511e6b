"""The interface between kernels and valfw. Built-in backends use nothing else."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, Unpack

import numpy as np

from valfw import redefinition
from valfw.backends.kernel import Kernel, Options, declare_all
from valfw.errors import RegistrationError, Unsupported
from valfw.model.case import Cache
from valfw.model.failure import Fence, StrayWrites
from valfw.names import MEMORY_FORMS
from valfw.operators.registry import find_operator
from valfw.tensors.dtypes import Array, DType
from valfw.tensors.forms import ALIGNMENT
from valfw.tensors.info import TensorInfo
from valfw.tensors.memory import Guarded
from valfw.tensors.regions import HostRegion, Region, host_room, require_room
from valfw.timing.host import processor
from valfw.timing.stopwatch import HostStopwatch, Stopwatch

F = TypeVar("F", bound=Callable[..., Any])
Manner = Literal["side stream", "graph", "repeated"]


class View(NamedTuple):
    """A tensor in a backend's own memory. As in NumPy, `offset` and `strides` count bytes."""

    buffer: Any
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DType

    @property
    def element_offset(self) -> int:
        return self.offset // self.dtype.itemsize

    @property
    def element_strides(self) -> tuple[int, ...]:
        return tuple(stride // self.dtype.itemsize for stride in self.strides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))


class Placed(NamedTuple):
    """A tensor for a remote kernel, which must leave the allocation as it left its own copy."""

    tensor: Guarded
    # The byte that lies around its elements, and in them unless it is `filled` with data.
    pattern: int
    filled: bool
    # Where a protected page is to lie.
    fence: Fence


class Allocations(Protocol):
    def __enter__(self) -> Any: ...

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> Any: ...

    def strays(self) -> StrayWrites | None: ...


class Backend:
    """A named set of kernels, which `kernel` and `function` register.

    `known` is a file of known failures that ships with it. To give it memory of its own, override
    `upload` and `download`.
    """

    # The memory forms that its tensors can express.
    memory_forms: tuple[str, ...] = MEMORY_FORMS
    # Its kernels run in another process, and get a `Placed` for each tensor.
    _is_remote = False

    def __init__(self, name: str, *, known: str | os.PathLike[str] | None = None) -> None:
        if not isinstance(name, str) or not name or any(c in name for c in "[]\n"):
            raise RegistrationError(f"a backend's name is text without brackets, not {name!r}")
        self.name = name
        self._known = os.path.abspath(known) if known else None
        self._kernels: dict[str, Kernel] = {}
        self._registered: dict[str, Callable[..., Any]] = {}

    def kernel(self, operator: str, **options: Unpack[Options]) -> Callable[[F], F]:
        """Register a kernel that takes the inputs, then the outputs, which it writes.

        `options` say what it takes and how it computes, such as `dtypes`, `where` and `precision`.
        """
        return self._register(operator, options, returns=False)

    def function(self, operator: str, **options: Unpack[Options]) -> Callable[[F], F]:
        """Register a kernel that takes the inputs and returns its results. See `kernel`."""
        return self._register(operator, options, returns=True)

    def _register(self, operator: str, options: Options, returns: bool) -> Callable[[F], F]:
        if not isinstance(operator, str):
            raise RegistrationError('name the operator, as in @backend.kernel("exp")')

        def register(code: F) -> F:
            try:
                kernels = declare_all(
                    find_operator(operator), code, options, returns, self.memory_forms
                )
                for name in (kernel.operator.name for kernel in kernels):
                    if name in self._registered:
                        redefinition.require_rerun(
                            "kernel for this operator", code, self._registered[name]
                        )
            except ValueError as error:
                where = f"backend {self.name!r}, kernel for {operator!r}"
                raise RegistrationError(f"{where}: {error}") from None
            for kernel in kernels:
                self._kernels[kernel.operator.name] = kernel
                self._registered[kernel.operator.name] = code
            return code

        return register

    def start(self) -> str:
        """Make ready and name the device, or raise `Unavailable` saying how to get one."""
        return "host"

    def upload(self, data: Array) -> Any:
        """Copy a tensor's whole guarded allocation, an array of bytes, into a new buffer."""
        raise NotImplementedError

    def download(self, buffer: Any) -> Any:
        """All the bytes of a buffer, as any bytes-like object."""
        raise NotImplementedError

    def overwrite(self, buffer: Any, data: Array) -> Any:
        """Put new bytes in a buffer and return it. Reusing it exposes caches keyed on it."""
        return self.upload(data)

    def synchronize(self) -> None:
        """Wait for all work on the device. Raise if the device can no longer be used."""

    def wrap(self, view: View) -> Any:
        """What a kernel gets for a tensor in this backend's memory."""
        return view

    def to_numpy(self, result: Any) -> Array:
        """Bring a result that a `function` returned to the host."""
        return np.asarray(result)

    def _overwrite_all(self, pairs: Sequence[tuple[Any, Array]]) -> list[Any]:
        """For a backend that can wait once for several copies. So can it in `_download_all`."""
        return [self.overwrite(buffer, data) for buffer, data in pairs]

    def _download_all(self, buffers: Sequence[Any]) -> list[Any]:
        return [self.download(buffer) for buffer in buffers]

    def _has_streams(self) -> bool:
        return False

    def _launch(self, manner: Manner, call: Callable[[], Any], buffers: Sequence[Any]) -> Any:
        """Without a quicker way to repeat a call and compare its results, once will do."""
        return call()

    def _stopwatch(self, cache: Cache | None) -> Stopwatch:
        """With the caches that are usual for the device, unless told. May raise Unsupported."""
        if cache == "cold" and type(self).upload is not Backend.upload:
            raise Unsupported("the caches of a backend's own memory cannot be emptied")
        waits = type(self).synchronize is not Backend.synchronize
        return HostStopwatch(cache or "warm", self.synchronize if waits else None)

    def _hardware(self, started: str) -> str:
        """What a time depends on, given what `start` said. Times are compared only if it agrees."""
        return processor() if started == "host" else f"{started}; {processor()}"

    def _room(self, dense: bool = False) -> float:
        """The most bytes that a region may have now. Of a `dense` one, every byte is used."""
        return host_room(dense) if type(self).upload is Backend.upload else 0

    def _reserve(self, size: int, dense: bool = False) -> Region:
        """Raises Unsupported, with the figures, if there is no room."""
        require_room(size, self._room())
        return HostRegion.of_size(size, dense)

    def _argument(self, view: View) -> Any:
        """What a kernel gets for a tensor in a region."""
        if type(self).upload is not Backend.upload:
            return self.wrap(view)
        return np.ndarray(view.shape, view.dtype, view.buffer, view.offset, view.strides)

    def _region_of(self, result: Any) -> tuple[Region, TensorInfo]:
        """What a `function` returned, as dense bytes where it lies."""
        array = np.asarray(self.to_numpy(result), order="C")
        return HostRegion(array.reshape(-1).view(np.uint8)), TensorInfo(array.shape, array.dtype)

    def _keep_time(self, limit: float) -> bool:
        """Is told the limit on the next call, and says whether it will enforce that itself."""
        return False

    def _rounds_to_nearest(self) -> bool:
        """Whether that is known of its additions. Otherwise a sum may drift, as by truncation."""
        return False

    def _flushed_dtypes(self) -> tuple[str, ...]:
        """Those whose subnormals the device may flush, whatever a kernel declares."""
        return ()

    def _alignment(self) -> int:
        """In bytes, of a tensor's place in its allocation, in every memory form but `offset`."""
        return ALIGNMENT

    def _allocations(self, pattern: int) -> Allocations | None:
        """Guards what a kernel allocates during one call, if the backend can see that."""
        return None

    def _hindered(self, error: BaseException | None) -> bool:
        """Whether a kernel's exception came only from the guarding of its allocations."""
        return False
