"""Products of matrices."""

from valfw.kernels.onnxruntime.adapter import FLOATS, backend
from valfw.kernels.onnxruntime.session import run
from valfw.tensors.dtypes import Array


@backend.kernel("matmul", dtypes=[*FLOATS, "i8", "u8"])
def matmul(a: Array, b: Array, out: Array) -> None:
    run("MatMulInteger" if a.itemsize == 1 else "MatMul", [a, b], out)
