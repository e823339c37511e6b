"""Steps that several backward references share."""

from typing import Any

import numpy as np


def summed_to(gradient: Any, shape: tuple[int, ...]) -> Any:
    """The gradient of an operand of this shape, from that of its broadcast copy."""
    added = gradient.ndim - len(shape)
    stretched = [axis for axis, n in enumerate(shape, added) if n != gradient.shape[axis]]
    axes = (*range(added), *stretched)
    return np.sum(gradient, axis=axes).reshape(shape) if axes else gradient


def only_gradients(*inputs: Any, **attributes: Any) -> bool:
    """An `unspecified=` that covers no result. With it, a gradient of NaN may be anything."""
    return False


def unspecified_at(gradient: Any, x: Any, *corners: Any) -> Any:
    """NaN where x is at one of the corners or is NaN, since libraries disagree on the slope there.

    The operator must have `unspecified=`. A corner may be None.
    """
    disputed = np.isnan(x)
    for corner in corners:
        if corner is not None:
            disputed = disputed | (x == corner)
    return np.where(disputed, np.nan, gradient)
