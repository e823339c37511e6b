"""The built-in OpenCL backend, as on a device that lacks CL_FP_DENORM."""

import pyopencl as cl

from valfw.kernels.opencl.launch import backend, program

__all__ = ["backend"]

build = program._build


def build_flushing(defines):
    # The option flushes f64 too, which no device may do unasked.
    program.options = () if "DOUBLE" in dict(defines) else ("-cl-denorms-are-zero",)
    return build(defines)


program._build = build_flushing
cl.Device.single_fp_config = cl.device_fp_config.INF_NAN | cl.device_fp_config.ROUND_TO_NEAREST
