"""Validate tensor kernels. The names in `__all__` are the whole public Python interface.

Start with `check`, for one kernel, or with `Backend`, to register kernels for suites and CI.

PYTEST_DONT_REWRITE: `valfw run` imports this package before it starts pytest.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from valfw.backends.base import Backend, View
    from valfw.backends.opencl_backend import OpenCLBackend
    from valfw.backends.remote.backend import RemoteBackend
    from valfw.backends.torch_backend import TorchBackend
    from valfw.bounds.numpy.storage import maybe_rounded
    from valfw.checking.api import assert_close, check
    from valfw.datasets.api import parametrize, rows
    from valfw.errors import Unavailable, Unsupported, ValfwError
    from valfw.fixtures.registry import fixture
    from valfw.operators.definition import operator
    from valfw.operators.values import indices, numbers, offsets
    from valfw.tensors.info import TensorInfo

__all__ = [
    "Backend",
    "OpenCLBackend",
    "RemoteBackend",
    "TensorInfo",
    "TorchBackend",
    "Unavailable",
    "Unsupported",
    "ValfwError",
    "View",
    "assert_close",
    "check",
    "fixture",
    "indices",
    "maybe_rounded",
    "numbers",
    "offsets",
    "operator",
    "parametrize",
    "rows",
]

# Loaded on first use: pytest imports this package in every project, opted in or not.
_HOMES = {
    "Backend": "backends.base",
    "OpenCLBackend": "backends.opencl_backend",
    "RemoteBackend": "backends.remote.backend",
    "TensorInfo": "tensors.info",
    "TorchBackend": "backends.torch_backend",
    "Unavailable": "errors",
    "Unsupported": "errors",
    "ValfwError": "errors",
    "View": "backends.base",
    "assert_close": "checking.api",
    "check": "checking.api",
    "fixture": "fixtures.registry",
    "indices": "operators.values",
    "maybe_rounded": "bounds.numpy.storage",
    "numbers": "operators.values",
    "offsets": "operators.values",
    "operator": "operators.definition",
    "parametrize": "datasets.api",
    "rows": "datasets.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'valfw' has no attribute {name!r}")
    if _HOMES[name] not in ("errors", "datasets.api"):
        import_module("valfw.errors").refuse_windows()
    return getattr(import_module(f"valfw.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
