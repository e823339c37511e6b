"""Products of matrices."""

import numpy as np

from valfw.kernels.onnxruntime.adapter import FLOATS, UP_TO_F32, backend
from valfw.kernels.onnxruntime.quantised import BYTES, Quants, operand, scaling
from valfw.kernels.onnxruntime.session import CONTRIB, run
from valfw.tensors.dtypes import Array


@backend.kernel("matmul", dtypes=[*FLOATS, "i8", "u8", *BYTES])
def matmul(a: Array, b: Array, out: Array, *, quant: Quants) -> None:
    if quant:
        operands = [*operand(a, quant["a"]), *operand(b, quant["b"], channels=b.ndim - 1)]
        run("QLinearMatMul", [*operands, *scaling(out, quant["out"])], out)
    else:
        run("MatMulInteger" if a.itemsize == 1 else "MatMul", [a, b], out)


@backend.kernel("linear", dtypes=[*FLOATS, *BYTES], where="x.ndim == 2")
def linear(x: Array, weight: Array, bias: Array | None, out: Array, *, quant: Quants) -> None:
    if quant:
        operands = [*operand(x, quant["x"]), *operand(weight, quant["weight"], channels=0)]
        run(f"{CONTRIB}.QGemm", [*operands, bias, *scaling(out, quant["out"])], out, transB=1)
    else:
        run("Gemm", [x, weight, bias], out, transB=1)


@backend.kernel("int4_matmul", dtypes=UP_TO_F32, where="group_size in [16, 32, 64, 128, 256]")
def int4_matmul(
    x: Array,
    weight: Array,
    scale: Array,
    zero_point: Array | None,
    bias: Array | None,
    out: Array,
    *,
    group_size: int,
) -> None:
    # The node takes whole groups, even where the last is cut short.
    rows, groups = scale.shape
    missing = groups * group_size // 2 - weight.shape[1]
    whole = np.pad(weight, [(0, 0), (0, missing)]) if missing else weight
    inputs = [x, whole.reshape(rows, groups, group_size // 2), scale, zero_point, None, bias]
    run(f"{CONTRIB}.MatMulNBits", inputs, out, K=x.shape[-1], N=rows, block_size=group_size)
