"""Finds an OpenCL device that really works."""

import os
import warnings
from functools import cache
from typing import Any

import numpy as np

from valfw.caches import cache_variables
from valfw.errors import Unavailable

DRIVERS = "install your GPU's driver, Debian's pocl-opencl-icd or conda-forge's pocl-cpu"
TRIAL = "__kernel void trial(__global int *out) { *out = 42; }"


def pyopencl() -> Any:
    """The module, imported late so that a backend file loads without it."""
    try:
        import pyopencl
    except ImportError as error:
        raise Unavailable(f"pyopencl cannot be imported ({error}): pip install pyopencl") from None
    return pyopencl


def label(device: Any) -> str:
    return f"{device.name.strip()} ({device.platform.name.strip()})"


def flushed_dtypes(device: Any) -> tuple[str, ...]:
    """Those whose subnormals it may take for zero. OpenCL allows that for all but f64."""
    denorm = pyopencl().device_fp_config.DENORM
    # bf16 is computed as f32, and has the same exponents.
    names = [] if device.single_fp_config & denorm else ["f32", "bf16"]
    # Without the extension there are only vload_half and vstore_half, which must not flush.
    if "cl_khr_fp16" in device.extensions and not device.half_fp_config & denorm:
        names.append("f16")
    return tuple(names)


@cache
def open_queue(wanted: str) -> Any:
    """A queue on the first working device whose label holds `wanted`. GPUs come first."""
    os.environ.update(cache_variables())
    cl = pyopencl()
    platforms = _listed(cl.get_platforms)
    devices = [device for platform in platforms for device in _listed(platform.get_devices)]
    if not devices:
        raise Unavailable(f"there is no OpenCL device: {DRIVERS}")
    matches = [device for device in devices if wanted.lower() in label(device).lower()]
    if not matches:
        found = "; ".join(map(label, devices))
        raise Unavailable(f"no OpenCL device matches {wanted!r}; the devices are {found}")
    for device in sorted(matches, key=lambda device: not device.type & cl.device_type.GPU):
        if queue := _trial(device):
            return queue
    tried = "; ".join(map(label, matches))
    raise Unavailable(f"a trial kernel does not build and run on {tried}: {DRIVERS}")


def _listed(query: Any) -> list[Any]:
    # OpenCL reports an empty list as an error.
    try:
        return list(query())
    except pyopencl().Error:
        return []


def _trial(device: Any) -> Any:
    """A queue, or None. Some drivers list a device on which they can build nothing."""
    cl = pyopencl()
    result = np.zeros(1, np.int32)
    try:
        profiling = cl.command_queue_properties.PROFILING_ENABLE  # for `valfw bench`
        queue = cl.CommandQueue(cl.Context([device]), properties=profiling)
        buffer = cl.Buffer(queue.context, cl.mem_flags.WRITE_ONLY, result.nbytes)
        with warnings.catch_warnings(action="ignore"):
            kernel = cl.Kernel(cl.Program(queue.context, TRIAL).build(), "trial")
        kernel.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, result, buffer)
    except cl.Error:
        return None
    return queue if result[0] == 42 else None
