"""Kernels that are accurate, but whose results can lie just outside the function's range."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden import operators  # noqa: F401
from benchmarks.kernels.faults.hidden.maths import F32, single

# A least-squares fit of erf(x) / x on [0, 4], as polynomials in x^2. It is good to 8 ULP.
NUMERATOR = F32([2.00146635e-6, 2.82831629e-4, 3.8033965e-3, 0.0528525246, 0.191672577, 1.12837916])
DENOMINATOR = F32([3.74828492e-5, 1.16636666e-3, 0.0150461021, 0.114574754, 0.503198294, 1])


@fault("erf", "range", dtypes=["f32"], subtle=True)
def rational_erf_passes_one(x, out, *, bug):
    x = np.clip(x, -4, 4)
    y = x * (np.polyval(NUMERATOR, x * x) / np.polyval(DENOMINATOR, x * x))
    out[...] = y if bug else np.clip(y, -1, 1)


@fault("row_cosine", "range", dtypes=["f32"], subtle=True)
def cosine_of_parallel_rows_passes_one(a, b, out, *, epsilon, bug):
    def inverse_norm(rows):
        return 1 / np.maximum(np.sqrt(np.square(rows).sum(1)), F32(epsilon))

    a, b = single(a), single(b)
    y = (a * b).sum(1) * inverse_norm(a) * inverse_norm(b)
    out[...] = y if bug else np.clip(y, -1, 1)
