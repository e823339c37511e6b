"""A CuPy kernel and a numba-cuda one. Run: valfw run sqrt tanh --backend buggy.py"""

import math

import cupy
import torch
from numba import cuda

import valfw

THREADS = 256

with_cupy = valfw.TorchBackend("cupy", device="cuda")
with_numba = valfw.TorchBackend("numba_cuda", device="cuda")

sqrt_kernel = cupy.RawKernel(
    """
    extern "C" __global__ void root(const float* x, float* out, long long n) {
        long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) out[i] = sqrtf(x[i]);
    }
    """,
    "root",
)


# CuPy compiles every kernel with -ftz=true.
@with_cupy.function("sqrt", dtypes=["f32"], flush_to_zero=True)
def sqrt(x: torch.Tensor) -> cupy.ndarray:
    with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
        # The bug: a raw kernel gets the pointer alone, and the array may have strides.
        array = cupy.from_dlpack(x)
        out = cupy.empty(tuple(x.shape), cupy.float32)
        if out.size:
            sqrt_kernel((math.ceil(out.size / THREADS),), (THREADS,), (array, out, out.size))
    return out


@cuda.jit
def tanh_kernel(x, out):
    i = cuda.grid(1)
    # The bug: one thread too many passes this test.
    if i <= x.size:
        out[i] = math.tanh(x[i])


@with_numba.kernel("tanh", dtypes=["f32", "f64"], memory=["contiguous", "offset"], inplace=True)
def tanh(x: torch.Tensor, out: torch.Tensor) -> None:
    if x.numel():
        # numba-cuda takes torch tensors as they are.
        blocks = math.ceil(x.numel() / THREADS)
        stream = cuda.external_stream(torch.cuda.current_stream().cuda_stream)
        tanh_kernel[blocks, THREADS, stream](x.view(-1), out.view(-1))
