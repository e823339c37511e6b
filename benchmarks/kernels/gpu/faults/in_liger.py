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
    _fault(
        "mean square divided by n - 1",
        "rms_norm",
        F32,
        Edit("axis=0) / n_cols", "axis=0) / (n_cols - 1)"),
    ),
    _fault(
        "epsilon fixed at 1e-5",
        "rms_norm",
        F32,
        Edit("(mean_square + eps)", "(mean_square + 1e-5)", 2),
    ),
    _fault(
        "sum of squares misses the last 32 columns",
        "rms_norm",
        F16,
        Edit(
            "X_row * X_row, axis=0",
            "tl.where(col_offsets < n_cols - 32, X_row * X_row, 0.0), axis=0",
        ),
    ),
    _fault(
        "weight has Gemma's offset of one",
        "rms_norm",
        BF16,
        Edit("(offset + W_row)", "(1.0 + W_row)", 2),
    ),
    _fault(
        "partial weight gradients added in 16 bits",
        "rms_norm",
        BF16,
        Edit("_dW.sum(dim=0).to(W.dtype)", "sum(_dW.to(W.dtype))"),
        grad=True,
    ),
    _fault(
        "rows per program rounded down",
        "rms_norm",
        F16,
        Edit("math.ceil(n_rows / sm_count)", "max(1, n_rows // sm_count)"),
        grad=True,
    ),
    _fault(
        "dx lacks one factor of rstd in its correction",
        "rms_norm",
        F32,
        Edit("* rstd_row * rstd_row *", "* rstd_row *"),
        grad=True,
    ),
]

_LAYER_NORM = [
    _fault(
        "variance is not centred",
        "layer_norm",
        F32,
        Edit("(mask, X_centered, 0.0)", "(mask, X_f32, 0.0)"),
    ),
    _fault(
        "mean is not taken from the output",
        "layer_norm",
        BF16,
        Edit("X_centered * rstd * W_f32", "X_f32 * rstd * W_f32"),
    ),
    _fault(
        "dx lacks the mean's term",
        "layer_norm",
        F16,
        Edit("c1 + c2", "c1"),
        grad=True,
    ),
    _fault(
        "bias gradient is overwritten, not added to",
        "layer_norm",
        BF16,
        Edit("db_row += db", "db_row = db"),
        grad=True,
    ),
    _fault(
        "rstd saved in bf16",
        "layer_norm",
        F16,
        Edit("(row_RSTD_ptr, rstd)", "(row_RSTD_ptr, rstd.to(tl.bfloat16).to(tl.float32))"),
        grad=True,
    ),
]

# A count of 2 takes in the variant for Blackwell, whose lines are the same.
_SWIGLU = [
    # Each row writes 5,376 zeros over the start of the next, in a race with it. The last row
    # writes them past the result: 10.5 KiB.
    _fault(
        "store has no mask",
        "swiglu",
        BF16,
        Edit("c_row, mask=mask)", "c_row)", 2),
        dangerous=True,
    ),
    _fault(
        "gate clamped at 4",
        "swiglu",
        BF16,
        Edit("silu(a_row)", "silu(tl.minimum(a_row, 4.0))", 2),
    ),
    _fault(
        "silu cast to f16 whatever the dtype",
        "swiglu",
        F32,
        Edit(".cast(b_row.dtype)", ".cast(tl.float16)", 2),
    ),
    _fault(
        "silu's derivative lacks the product rule",
        "swiglu",
        BF16,
        Edit("silu_a * (1 - sig_a) + sig_a", "sig_a", 2),
        grad=True,
    ),
    _fault(
        "sigmoid recomputed in bf16",
        "swiglu",
        F16,
        Edit("tl.sigmoid(a_row)", "tl.sigmoid(a_row).to(tl.bfloat16).to(tl.float32)", 2),
        grad=True,
    ),
]

_ROPE = [
    _fault(
        "position passes through bf16",
        "rope",
        BF16,
        # The minimum keeps a position that rounds up inside the table.
        Edit(
            "= pid % sl",
            "= tl.minimum((pid % sl).to(tl.float32).to(tl.bfloat16).to(tl.int64), sl - 1)",
        ),
    ),
    _fault(
        "second half of k uses the rotated first half",
        "rope",
        F16,
        Edit("+ k_tile_1 * sin_row", "+ new_k_tile_1 * sin_row"),
    ),
    _fault(
        "table of cosines cached in f16",
        "rope",
        F32,
        Edit("cos = cos.contiguous()\n    sin", "cos = cos.half().to(cos.dtype)\n    sin", 2),
    ),
    _fault(
        "second half of dk is rotated forwards",
        "rope",
        BF16,
        Edit("- k_tile_1 * sin_row", "+ k_tile_1 * sin_row"),
        grad=True,
    ),
]

_CROSS_ENTROPY = [
    _fault(
        "padding of the vocabulary loads as zero",
        "cross_entropy",
        F16,
        Edit('other=float("-inf")', "other=0.0", 2),
    ),
    _fault(
        "target counted twice in the sum",
        "cross_entropy",
        F32,
        Edit("X_offsets != y", "X_offsets < n_cols"),
    ),
    _fault(
        "upstream gradient of the first token used for all",
        "cross_entropy",
        BF16,
        Edit("grad_output.unsqueeze(dim=1)", "grad_output[:1].unsqueeze(dim=1)"),
        grad=True,
    ),
    _fault(
        "subnormal gradients flushed to zero",
        "cross_entropy",
        F16,
        Edit(", X_block, mask=", ", tl.where(X_block < 6.1e-5, 0.0, X_block), mask="),
        grad=True,
    ),
]

_SOFTMAX = [
    _fault(
        "backward takes the mean of dy, not its weighted mean",
        "softmax",
        F32,
        Edit("tl.sum(dy * y, axis=0)", "tl.sum(dy, axis=0) / n_cols"),
        grad=True,
    ),
]

FAULTS = [*_RMS_NORM, *_LAYER_NORM, *_SWIGLU, *_ROPE, *_CROSS_ENTROPY, *_SOFTMAX]
