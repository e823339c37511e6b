"""Faults planted in Liger 0.8.7, in the kernels that an H100 runs at the production shapes."""

import torch

from benchmarks.kernels.gpu.faults.edit import Edit, edited
from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault
from benchmarks.kernels.gpu.libraries import LIGER_CLOBBERS, liger_call


def _fault(
    name: str,
    work: str,
    dtype: torch.dtype,
    edit: Edit,
    grad: bool = False,
    dangerous: bool = False,
) -> Fault:
    original = f"liger_kernel.ops.{work}"

    def make(faulty: bool) -> Code:
        module = edited(original, edit if faulty else None)
        if work == "softmax":
            return lambda x: module.LigerSoftmaxFunction.apply(x)
        return liger_call(work, module)

    clobbers = [x for x in LIGER_CLOBBERS.get(work, []) if grad or not x.startswith("grad_")]
    options = {"clobbers": clobbers}
    return Fault(name, work, dtype, make, grad, options, dangerous, planted=(original, edit))


_RMS_NORM = [
    # The count takes in the kernel for many short rows, which does not run here.
    _fault(
        "fast inverse square root with one Newton step",
        "rms_norm",
        F16,
        Edit(
            "rstd = rsqrt(mean_square + eps)",
            "s = mean_square + eps; "
            "r = (0x5F3759DF - (s.to(tl.int32, bitcast=True) >> 1)).to(tl.float32, bitcast=True); "
            "rstd = r * (1.5 - 0.5 * s * r * r)",
            2,
        ),
    ),
    _fault(
        "backward uses the rstd of its program's first row",
        "rms_norm",
        BF16,
        Edit("tl.load(rstd_base)", "tl.load(RSTD_ptr + row_start * RSTD_row_stride)"),
        grad=True,
    ),
    _fault(
        "weight gradient uses x before normalising",
        "rms_norm",
        BF16,
        Edit("(X_row * rstd_row).to(X_dtype)", "X_row.to(X_dtype)"),
        grad=True,
    ),
]

_LAYER_NORM = [
    _fault(
        "bias is added before the weight",
        "layer_norm",
        F16,
        Edit("X_centered * rstd * W_f32 + B_f32", "(X_centered * rstd + B_f32) * W_f32"),
    ),
    _fault(
        "backward reads the saved means with a stride of zero",
        "layer_norm",
        BF16,
        Edit("row_idx * stride_mean", "row_idx * 0"),
        grad=True,
    ),
    _fault(
        "programs of the backward pass overlap by one row",
        "layer_norm",
        F32,
        Edit("* rows_per_program, n_rows)", "* rows_per_program + 1, n_rows)"),
        grad=True,
    ),
]

_SWIGLU = [
    # Each row also writes the right value of the next row's first element. The last row reads and
    # writes one element past the tensors, which may be past the end of an allocation.
    _fault(
        "mask lets one more column in",
        "swiglu",
        BF16,
        Edit("< n_cols\n\n    # sigmoid", "<= n_cols\n\n    # sigmoid", 2),
        dangerous=True,
    ),
    _fault(
        "gradients of gate and up change places",
        "swiglu",
        F16,
        Edit("return a, b, None, None", "return b, a, None, None"),
        grad=True,
    ),
]

_ROPE = [
    _fault(
        "heads of q are masked by the number of heads of k",
        "rope",
        BF16,
        Edit("[:, None] < n_qh)", "[:, None] < min(n_qh, n_kh))"),
    ),
    _fault(
        "slowest pair of k is not rotated",
        "rope",
        F16,
        Edit("< rd // 2)\n    q_tile_1", "< rd // 2 - 1)\n    q_tile_1"),
    ),
    _fault(
        "backward rotates by the position before",
        "rope",
        F32,
        Edit("= pid % sl", "= tl.maximum(pid % sl - 1, 0) if BACKWARD_PASS else pid % sl"),
        grad=True,
    ),
]

_CROSS_ENTROPY = [
    _fault(
        "z-loss of 1e-4 left in the loss",
        "cross_entropy",
        F32,
        Edit("z_loss = lse_square_scale * lse", "z_loss = 1e-4 * lse"),
    ),
    _fault(
        "label smoothing left in the other classes' gradients",
        "cross_entropy",
        BF16,
        Edit("X_block += -eps", "X_block += -0.1 / n_cols"),
        grad=True,
    ),
    _fault(
        "target's gradient lacks its probability",
        "cross_entropy",
        F32,
        Edit("dx_y = softmax_X_y_m1", "dx_y = softmax_X_y_m1 - softmax_X_y"),
        grad=True,
    ),
]

_SOFTMAX = [
    _fault(
        "exp2 without the factor log2(e)",
        "softmax",
        BF16,
        Edit("tl.exp(x - m)", "tl.exp2(x - m)"),
    ),
    _fault(
        "gradient at the largest element has the wrong sign",
        "softmax",
        F32,
        Edit("(dy_k - dy))", "(dy - dy_k))"),
        grad=True,
    ),
]

FAULTS = [*_RMS_NORM, *_LAYER_NORM, *_SWIGLU, *_ROPE, *_CROSS_ENTROPY, *_SOFTMAX]
