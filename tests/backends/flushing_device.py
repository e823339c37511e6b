"""The built-in OpenCL backend, as on a device that lacks CL_FP_DENORM."""

import pyopencl as cl

from valfw.kernels.opencl.launch import backend, program

__all__ = ["backend"]

program.options = ("-cl-denorms-are-zero",)
cl.Device.single_fp_config = cl.device_fp_config.INF_NAN | cl.device_fp_config.ROUND_TO_NEAREST
