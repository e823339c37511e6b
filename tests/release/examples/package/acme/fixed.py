"""valfw run suite.yaml --backend acme-fixed"""

import numpy as np

import acme.operators  # noqa: F401 (it registers the operator)
import valfw

backend = valfw.Backend("acme-fixed")


@backend.function("softplus", dtypes=["f32"])
def softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
