"""Products of matrices."""

import numpy as np

from valfw.kernels.numpy.slabs import widen
from valfw.tensors.dtypes import Array


def matmul(a: Array, b: Array, out: Array) -> None:
    if out.dtype == np.int32:
        # BLAS has no integers. Sums of 16-bit products are exact in float64, and wrap from int64.
        out[...] = np.matmul(a, b, dtype=np.float64).astype(np.int64)
    else:
        np.matmul(widen(a), widen(b), out=out, casting="unsafe")
