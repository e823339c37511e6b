"""An operator and a kernel for it. Check it with `pytest -m precommit`.

For a built-in operator (`valfw operators` lists them) you need only the kernel.
"""

import numpy as np
from numpy.typing import NDArray

import valfw

Array = NDArray[np.floating]


# The reference says what is right. It gets float64, and the allowed error is derived from it.
@valfw.operator("leaky_relu")
def reference(x: Array, *, slope: float = 0.01) -> Array:
    return np.where(x < 0, slope * x, x)


backend = valfw.Backend("mine")


# The kernel is under test. It gets the row's dtype and memory form, and writes `out`.
@backend.kernel("leaky_relu", dtypes=["f16", "bf16", "f32", "f64"], inplace=True)
def leaky_relu(x: Array, out: Array, *, slope: float) -> None:
    work = x.astype(np.float64 if x.dtype == np.float64 else np.float32)
    np.multiply(work, slope, out=work, where=np.signbit(work))
    out[...] = work
