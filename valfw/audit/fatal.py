"""Kernels that cost their process, as backends for the runner to load after the operators."""

import os
import threading

from numpy.lib.array_utils import byte_bounds

from valfw.audit.call import Call, memory_at, plant
from valfw.backends.base import Backend
from valfw.errors import Unsupported
from valfw.operators.registry import all_operators
from valfw.tensors.dtypes import BY_NAME

_VECTOR_BYTES = 64
_lock = threading.Lock()


def _stray_read(call: Call) -> None:
    """The last vector load runs past the input, and its lanes are dropped."""
    memory_at(byte_bounds(call.inputs[0])[1], _VECTOR_BYTES, BY_NAME["u8"]).copy()
    call.write()


def _hang(call: Call) -> None:
    """It never releases its lock, so it can be launched only once."""
    _lock.acquire()
    # A kernel's first case gets time to compile, which is not worth waiting for.
    raise Unsupported


_KERNELS = {
    "stray read": _stray_read,
    "crash": lambda _: os.abort(),
    "hang": _hang,
}
BACKENDS = [Backend(name) for name in _KERNELS]
for _backend in BACKENDS:
    for _operator in all_operators().values():
        plant(_backend, _operator, _KERNELS[_backend.name])
