"""Known to every valfw command once the package is installed."""

import numpy as np

import valfw


@valfw.operator("softplus")
def softplus(x):
    """log(1 + exp(x))."""
    return np.logaddexp(0, x)
