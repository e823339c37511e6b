from collections.abc import Callable
from typing import Any

import numpy as np

import valfw
from benchmarks.kernels.plain import Array

FLOATS = ["f16", "bf16", "f32", "f64"]
Formula = Callable[..., Array]


def offer(backend: valfw.Backend, operator: str, **options: Any) -> Callable[[Formula], Formula]:
    """Register a formula that returns its result unrounded. Only arithmetic is in question here."""

    def register(formula: Formula) -> Formula:
        @backend.kernel(operator, **{"dtypes": FLOATS, "memory": ["contiguous"], **options})
        @np.errstate(all="ignore")
        def kernel(*tensors: Array, **attributes: Any) -> None:
            tensors[-1][...] = formula(*tensors[:-1], **attributes)

        return formula

    return register
