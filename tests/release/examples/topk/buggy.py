"""valfw run suite.yaml --backend buggy.py"""

import numpy as np
import reference  # noqa: F401 (it registers the operator)

import valfw

backend = valfw.Backend("buggy")


@backend.kernel("topk", dtypes=["f32"])
def topk(x, values, indices, *, k):
    taken = np.zeros(x.shape, bool)
    for place in range(k):
        best = np.max(x, -1, keepdims=True, where=~taken, initial=-np.inf)
        matches = (x == best) | np.isnan(x) & np.isnan(best)
        index = np.argmax(matches & ~taken, -1, keepdims=True)
        taken |= matches  # the bug: this strikes out every equal value, not just the chosen one
        values[..., place], indices[..., place] = best[..., 0], index[..., 0]
