"""valfw run suite.yaml --backend acme-buggy"""

import numpy as np

import acme.operators  # noqa: F401 (it registers the operator)
import valfw

backend = valfw.Backend("acme-buggy")


@backend.function("softplus", dtypes=["f32"])
def softplus(x):
    return np.log1p(np.exp(x))  # the bug: exp overflows from x = 89
