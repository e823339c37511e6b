"""The memory form `far`, which shows offsets that are computed in 32 bits."""

import ctypes

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import valfw
from valfw.tensors.forms import geometry


def element(array, offset):
    return ctypes.c_float.from_address(array.ctypes.data + int(offset))


def negating(narrow=np.int64, in_bytes=False, only=None, beyond=0):
    """It works out where each row starts in the integer type `narrow`."""

    def start(name, array, row):
        unit = 1 if in_bytes else 4
        kind = narrow if only in (None, name) else np.int64
        return int(np.int64(row * array.strides[0] // unit).astype(kind)) * unit

    def kernel(x, out):
        for row in range(x.shape[0]):
            for i in range(x.shape[1] + beyond):
                value = element(x, start("x", x, row) + 4 * i).value
                element(out, start("out", out, row) + 4 * i).value = -value

    return kernel


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(1, 9), min_size=2, max_size=5).filter(lambda s: max(s[:-1]) > 1))
def test_no_two_elements_meet_and_each_axis_is_far(shape):
    layout = geometry("far", tuple(shape), 0, "")
    strides = np.add(layout.strides, [*layout.leaps, *[0] * (len(shape) - len(layout.leaps))])
    offsets = np.tensordot(strides, np.indices(shape), 1)
    assert np.unique(offsets).size == offsets.size
    assert strides[-1] == 1
    long = [axis for axis, n in enumerate(shape[:-1]) if n > 1][:3]
    assert all(strides[axis] * (shape[axis] - 1) >= 2**31 for axis in long)
    assert all(strides[axis] < 2**31 for axis in long if shape[axis] > 2)


@pytest.mark.parametrize("name", ["x", "out"])
@pytest.mark.parametrize("narrow", [np.int32, np.uint32])
@pytest.mark.parametrize("in_bytes", [False, True])
def test_a_32_bit_offset_is_caught(attempt, name, narrow, in_bytes):
    row = {"shape": [5, 7], f"{name}.memory": "far"}
    assert attempt("neg", negating(), row).status == "passed"
    assert attempt("neg", negating(narrow, in_bytes, name), {"shape": [5, 7]}).status == "passed"
    failed = attempt("neg", negating(narrow, in_bytes, name), row)
    assert failed.check in (["values"] if name == "x" else ["unwritten", "guard"])


def test_gaps_and_inputs_are_still_watched(attempt):
    row = {"shape": [5, 7], "memory": "far"}
    assert attempt("neg", negating(beyond=1), row).check == "guard"

    def scratching(x, out):
        out[...] = -x
        x[4, 6] = 0

    assert attempt("neg", scratching, row).check == "input"
    in_place = attempt("neg", negating(), row | {"inplace": "x"}, inplace=True)
    assert in_place.status == "passed"


def test_a_right_kernel_passes_between_protected_pages(project):
    done = project.report("valfw run slice --backend numpy -k memory:far")
    assert {case["status"] for case in done.cases} == {"passed"}


def test_torch_kernels_get_far_tensors(attempt):
    def run(kernel):
        backend = valfw.TorchBackend("mine", device="cpu")
        row = {"shape": [5, 3, 7], "x.memory": "far"}
        return attempt("neg", kernel, row, backend=backend, returns=True)

    def narrow(x):
        assert x.stride(0) * 4 >= 2**31
        return torch.zeros_like(x)

    def short_of_memory(x):
        return torch.empty(x.stride(0) << 20)

    assert run(torch.neg).status == "passed"
    assert run(narrow).check == "values"
    assert run(short_of_memory).status == "skipped"


def test_a_device_without_room_skips_with_the_figures(attempt):
    class Small(valfw.Backend):
        def _room(self):
            return 13 * 2**30

    record = attempt("neg", negating(), {"shape": [5, 7], "x.memory": "far"}, backend=Small("s"))
    assert record.status == "skipped"
    assert record.message == "it needs 24.0 GiB of memory, and 13.0 GiB are free"


def test_opencl_regions_are_written_and_read_in_parts():
    region = valfw.OpenCLBackend("mine")._reserve(1 << 20)
    region.write(1000, np.arange(9, dtype=np.uint8))
    assert region.read(1002, 3).tolist() == [2, 3, 4]


def test_precommit_and_check_find_it(project):
    project.kernels("""
        @backend.function("softmax", dtypes=["f32"], where="axis == -1")
        def softmax(x, *, axis):
            if x.size and (x.shape[0] - 1) * max(x.strides) >= 2**31:
                x = np.zeros_like(x)
            powers = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf))
            return powers / powers.sum(-1, keepdims=True)
    """)
    done = project.report("valfw run softmax --backend kernels.py -k Strides")
    assert done.failed
    assert all("memory:far" in case["id"] for case in done.failed)
    assert "needs  x.memory=far" in done.text

    def kernel(x):
        return np.zeros_like(x) if x.size and x.strides[0] > 2**27 else -x

    with pytest.raises(AssertionError, match="memory=far"):
        valfw.check(kernel, np.negative, np.ones((5, 7), np.float32))
