"""What users would write instead: parametrize, seeded inputs, float64 and `assert_allclose`.

It runs the same kernels on the same shapes, which it reads from cases.json.
"""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

CASES = json.loads(Path("cases.json").read_text())


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


# For each operator: its inputs, its attributes and its reference.
OPERATORS = {
    "exp": (1, {}, np.exp),
    "add": (2, {"quant": {}}, np.add),
    "softmax": (1, {"axis": -1}, softmax),
}


def run(name, operator, inputs, attributes):
    backend = importlib.import_module(f"valfw.kernels.{name}").backend
    kernel, out = backend._kernels[operator].code, np.empty_like(inputs[0])
    if name != "opencl":
        kernel(*inputs, out, **attributes)
        return out
    from valfw import View

    views = [View(backend.upload(a), 0, a.shape, a.strides, a.dtype) for a in (*inputs, out)]
    kernel(*views, **attributes)
    return backend.download(views[-1].buffer).view(out.dtype).reshape(out.shape)


@pytest.mark.parametrize("backend", CASES["backends"])
@pytest.mark.parametrize("m", CASES["m"])
@pytest.mark.parametrize("n", CASES["n"])
@pytest.mark.parametrize("operator", CASES["operators"])
def test_kernel(operator, m, n, backend):
    count, attributes, reference = OPERATORS[operator]
    rng = np.random.default_rng(0)
    inputs = [rng.uniform(-2, 2, (m, n)).astype(np.float32) for _ in range(count)]
    expected = reference(*(x.astype(np.float64) for x in inputs))
    np.testing.assert_allclose(run(backend, operator, inputs, attributes), expected, rtol=1e-5)
