"""Faults planted in the Triton kernel of `matmul_kernel`."""

import torch

from benchmarks.kernels.gpu.faults.edit import Edit, edited
from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault


def _fault(name: str, dtype: torch.dtype, edit: Edit) -> Fault:
    original = f"{__package__}.matmul_kernel"

    def make(faulty: bool) -> Code:
        kernel = edited(original, edit if faulty else None)
        return lambda a, b: kernel.matmul(a, b)

    return Fault(name, "matmul", dtype, make, planted=(original, edit))


FAULTS = [
    # At the production shape, 20 tiles of 512 are never written.
    _fault(
        "last group of tiles is taken to be full",
        F16,
        Edit("tl.minimum(down - first, GROUP)", "GROUP"),
    ),
    _fault(
        "persistent program keeps its accumulator between tiles",
        BF16,
        Edit("total = tl.zeros([TILE, TILE], tl.float32)  # For the next tile.", ""),
    ),
    _fault(
        "columns of b wrap around one too early",
        F16,
        Edit("columns % n", "columns % tl.maximum(n - 1, 1)"),
    ),
    _fault(
        "last step of K reuses the tile of b before it",
        BF16,
        Edit(
            "inner[:, None] * b_row",
            "tl.where((inner >= k - STEP) & (inner >= STEP), inner - STEP, inner)[:, None] * b_row",
        ),
    ),
    _fault(
        "product is truncated to bf16, not rounded",
        BF16,
        Edit(
            "total.to(out_ptr.dtype.element_ty)",
            "(total.to(tl.int32, bitcast=True) & -65536).to(tl.float32, bitcast=True)",
        ),
    ),
    _fault(
        "epilogue casts to f16 whatever the dtype",
        F32,
        Edit("total.to(out_ptr.dtype.element_ty)", "total.to(tl.float16)"),
    ),
]
