"""`valfw.maybe_rounded`: how a NumPy reference allows a rounding to 16 bits at one step."""

from typing import Any

from valfw.bounds.notes import note_narrowing
from valfw.bounds.numpy.tracked import Tracked


def maybe_rounded(x: Any, *, rescaled: bool = False) -> Any:
    """Mark a value in a NumPy reference that even a strict kernel may round to 16 bits.

    It changes no result, only the error that is allowed. It needs f16 or bf16 tensors.
    With `rescaled`, a kernel may round a multiple of x instead, and divide the factor out later.
    """
    if not isinstance(x, Tracked):
        note_narrowing(overflows=False)  # for a bound that is estimated
        return x
    dtype = x.rules.precision.sixteen
    return x if dtype is None else Tracked(x.rules.marked(x.interval, dtype, rescaled), x.rules)
