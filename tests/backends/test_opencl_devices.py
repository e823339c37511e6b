"""Devices that use what OpenCL leaves open: flushing, small work-groups, and their alignment."""

import os
from pathlib import Path

import numpy as np
import pytest

import valfw

cl = pytest.importorskip("pyopencl")

SOURCE = """
__kernel void twice(__global float *x, long x_at, __global float *out, long out_at) {
    long i = get_global_id(0);
    out[out_at + i] = x[x_at + i] * FACTOR;
}
"""
FLUSHING_DEVICE = Path(__file__).with_name("flushing_device.py")
TINY = 1e-40


@pytest.fixture
def backend():
    backend = valfw.OpenCLBackend("test")
    try:
        backend.start()
    except valfw.Unavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    return backend


@pytest.fixture
def source(project):
    return project.write("twice.cl", SOURCE)


def lack_subnormals(monkeypatch):
    monkeypatch.setattr(cl.Device, "single_fp_config", cl.device_fp_config.INF_NAN)


@pytest.mark.parametrize("device_says_so", [False, True])
def test_flushing_passes_only_on_a_device_that_says_so(
    attempt, backend, source, monkeypatch, device_says_so
):
    if device_says_so:
        lack_subnormals(monkeypatch)
    program = backend.program(source, options="-cl-denorms-are-zero -DFACTOR=2")

    def mul(a, b, out):
        program.launch("twice", a.size, 1, a, out)

    row = {"shape": [2], "a.fill": {"values": [TINY, 1]}, "b.fill": {"values": [2]}}
    record = attempt("mul", mul, row, backend=backend)
    assert record.status == ("passed" if device_says_so else "failed"), record.message
    assert backend.start().endswith("may flush subnormals of f32, bf16") == device_says_so


@pytest.mark.parametrize(("dtype", "subnormal"), [("f64", 1e-310), ("f16", 1e-6)])
def test_such_a_device_must_keep_other_subnormals(attempt, backend, monkeypatch, dtype, subnormal):
    lack_subnormals(monkeypatch)
    row = {"shape": [2], "dtype": dtype, "fill": {"values": [subnormal]}}
    zeros = lambda x: np.zeros(x.shape, x.dtype)  # noqa: E731
    assert attempt("abs", zeros, row, backend=backend, returns=True).check == "values"


@pytest.mark.parametrize(
    ("operator", "kernel", "a", "b", "right"),
    [
        pytest.param("maximum", lambda a, b: b.copy(), 0, -TINY, True, id="chosen as a zero"),
        pytest.param("maximum", lambda a, b: b / 2, 0, -TINY, False, id="made up"),
        pytest.param("maximum", lambda a, b: b.copy(), 1, -TINY, False, id="chosen wrongly"),
        pytest.param("compare", lambda a, b, relation: 0 * a < b, 2 * TINY, TINY, True, id="one"),
        pytest.param("compare", lambda a, b, relation: b < a, TINY, -TINY, False, id="neither"),
    ],
)
def test_any_operand_may_be_flushed(attempt, operator, kernel, a, b, right):
    row = {"shape": [1], "a.fill": {"values": [a]}, "b.fill": {"values": [b]}}
    if operator == "compare":
        row["relation"] = "lt"
    record = attempt(operator, kernel, row, returns=True, flush_to_zero=True)
    assert record.check == (None if right else "values"), record.message


SAMPLE = {
    "maximum": "{shape: [3, 67], fill: pairs}",
    "erf": "{shape: [3, 335], fill: magnitudes}",
    "matmul": "{a.shape: [17, 19], b.shape: [19, 35]}",
    "reduce_sum": "{shape: [3, 700], axes: [1]}",
}


@pytest.mark.usefixtures("backend")
def test_the_built_in_kernels_pass_with_flushing_and_groups_of_24(project):
    for name, row in SAMPLE.items():
        suite = f"operator: {name}\ntests: {{One: {{dataset: {{table: [{row}]}}}}}}"
        project.write(f"sample/{name}.yaml", suite)
    project.env["POCL_MAX_WORK_GROUP_SIZE"] = "24"
    done = project.report(f"valfw run sample --backend {FLUSHING_DEVICE}")
    assert [case["status"] for case in done.cases] == ["passed"] * len(SAMPLE), done.text
    assert "may flush subnormals" in str(done.report)


@pytest.mark.parametrize("bits", [None, 4096])
@pytest.mark.parametrize("size", [1, 16, 1023])
def test_a_contiguous_tensor_can_be_a_sub_buffer(attempt, backend, source, monkeypatch, bits, size):
    if bits:
        monkeypatch.setattr(cl.Device, "mem_base_addr_align", bits)
    program = backend.program(source, options=["-D", "FACTOR=-1"])

    def neg(x, out):
        assert all(view.offset * 8 % backend.device.mem_base_addr_align == 0 for view in (x, out))
        parts = [view.buffer.get_sub_region(view.offset, 4 * size) for view in (x, out)]
        program.launch("twice", size, 1, parts[0], 0, parts[1], 0)

    record = attempt("neg", neg, {"shape": [size]}, backend=backend)
    assert record.status == "passed", record.message


def test_bad_options_are_named(backend, source):
    with pytest.raises(valfw.ValfwError, match="options is text or a list of texts"):
        backend.program(source, options={"FACTOR": 2})
    with pytest.raises(RuntimeError, match="does not build with -cl-misspelt"):
        backend.program(source, options="-cl-misspelt").launch("twice", 1, 1)
