"""On each built-in backend, each operator's own suite passes the kernel and fails a wrong one."""

import copy
import dataclasses
import inspect
from pathlib import Path

import pytest
from msgspec.structs import replace
from numpy.lib.stride_tricks import as_strided

from valfw import View
from valfw.planning.plan import Plan
from valfw.settings import Settings
from valfw.worker.worker import Worker

ROOT = Path(__file__).parents[2]
COMPILED = (
    "channel_shuffle exp pow l2_normalize crop_resize softmax layer_norm reduce_sum matmul add"
)
# The audit plants faults for the other operators.
KERNELS = [("numpy", name) for name in [*COMPILED.split(), "attention", "rms_norm", "conv2d"]]
KERNELS += [(backend, name) for backend in ("numba", "opencl") for name in COMPILED.split()]


def first_row_only(x):
    """A stride of 0 on the longest axis, as if the kernel forgot to step along it."""
    strides = [0 if i == x.shape.index(max(x.shape)) else s for i, s in enumerate(x.strides)]
    if isinstance(x, View):
        return x._replace(strides=tuple(strides))
    return as_strided(x, x.shape, strides)


def broken(code):
    if inspect.isclass(code):
        return type(
            "Broken",
            (code,),
            {"__call__": lambda k, x, out: code.__call__(k, first_row_only(x), out)},
        )
    return lambda x, *rest, **attributes: code(first_row_only(x), *rest, **attributes)


@pytest.mark.parametrize(("name", "operator"), KERNELS)
def test_a_wrong_kernel_fails(name, operator):
    settings = Settings(ROOT, ROOT, backends=(name,), mode="precommit")
    worker = Worker(settings)
    tests = Plan(settings, worker.catalog(), worker).suite(ROOT / "suites" / f"{operator}.yaml")
    case = next(
        case
        for test, planned in tests
        for case, _ in planned
        if test.names[-1] == "Values" and case.row.get("dtype", "f32") == "f32"
    )
    assert worker.execute(case).status == "passed"

    wrong = copy.copy(worker.backends.named[name])
    kernel = wrong._kernels[operator]
    wrong.name = "wrong"
    wrong._kernels = {operator: dataclasses.replace(kernel, code=broken(kernel.code))}
    worker.backends.adopt([wrong])
    assert worker.execute(replace(case, backend="wrong")).check == "values"
