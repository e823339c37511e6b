"""OpenCL C kernels, on the same `OpenCLBackend` that users get."""

from valfw.backends.opencl_device import pyopencl
from valfw.kernels.opencl import kernels

__all__ = ["backend"]

# Raises Unavailable where the package is missing.
pyopencl()

backend = kernels.backend
