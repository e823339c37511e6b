import subprocess
import sys

import pytest


@pytest.mark.parametrize(("backend", "package"), [("numba", "numba"), ("opencl", "pyopencl")])
def test_a_backend_without_its_package_says_how_to_get_it(backend, package):
    code = f"import sys; sys.modules[{package!r}] = None; import valfw.kernels.{backend}"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    error = done.stderr.splitlines()[-1]
    assert error.startswith("valfw.errors.Unavailable")
    assert error.endswith(f"pip install {package}")
