"""valfw run matmul --backend examples/sgemm/fixed.py"""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

import valfw

backend = valfw.Backend("fixed")


@cache
def sgemm():
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_suffix(".c"), f"{folder}/sgemm.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        function = ctypes.CDLL(library).sgemm
    function.argtypes = [ctypes.c_long] * 3 + [ctypes.c_void_p, ctypes.c_long] * 3
    function.restype = None
    return function


def matrix(array):
    """Its address and its leading dimension."""
    return array.ctypes.data, array.strides[0] // array.itemsize


@backend.kernel("matmul", dtypes=["f32"], memory=["contiguous", "padded", "offset"])
def matmul(a, b, out):
    *batch, m, n = out.shape
    k = a.shape[-1]
    a, b = np.broadcast_to(a, (*batch, m, k)), np.broadcast_to(b, (*batch, k, n))
    for i in np.ndindex(*batch):
        sgemm()(m, n, k, *matrix(a[i]), *matrix(b[i]), *matrix(out[i]))
