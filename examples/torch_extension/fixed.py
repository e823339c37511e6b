"""A CUDA extension for torch. Run: valfw run exp --backend fixed.py"""

from torch.utils.cpp_extension import load_inline

import valfw

CUDA = """
#include <cstdint>

__global__ void exp_kernel(const float* x, float* out, int64_t n, bool vectors) {
    int64_t i = 4 * ((int64_t)blockIdx.x * blockDim.x + threadIdx.x);
    if (vectors && i + 4 <= n) {
        float4 v = *(const float4*)(x + i);
        *(float4*)(out + i) = make_float4(expf(v.x), expf(v.y), expf(v.z), expf(v.w));
    } else {
        for (int64_t j = i; j < i + 4 && j < n; ++j) out[j] = expf(x[j]);
    }
}

void launch(const float* x, float* out, int64_t n, cudaStream_t stream) {
    bool vectors = ((uintptr_t)x | (uintptr_t)out) % sizeof(float4) == 0;
    if (n) exp_kernel<<<(n + 1023) / 1024, 256, 0, stream>>>(x, out, n, vectors);
}
"""

BINDING = """
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>

void launch(const float* x, float* out, int64_t n, cudaStream_t stream);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
    module.def("exp", [](at::Tensor x, at::Tensor out) {
        auto stream = c10::cuda::getCurrentCUDAStream();
        launch(x.data_ptr<float>(), out.data_ptr<float>(), x.numel(), stream);
    });
}
"""

extension = load_inline("exp_fixed", BINDING, CUDA, no_implicit_headers=True)

backend = valfw.TorchBackend("extension", device="cuda")
backend.kernel("exp", dtypes=["f32"], memory=["contiguous", "offset"], inplace=True)(extension.exp)
