"""TorchBackend on the CPU: the same class, and the same checks, as on a GPU."""

import importlib
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import valfw
from valfw.names import PACKED
from valfw.tensors.dtypes import BY_NAME

KERNELS = """
import torch
import valfw

def kernel(code):
    globals()[code.__name__ + "_backend"] = backend = valfw.TorchBackend(code.__name__)
    return backend.kernel("exp")(code)

@kernel
def right(x, out):
    torch.exp(x, out=out)

@kernel
def stray(x, out):
    right(x, out)
    out.as_strided((), (), out.storage_offset() - 1).zero_()

@kernel
def scratch(x, out):
    out.copy_(x.exp_())

@kernel
def dense(x, out):
    torch.exp(x.as_strided(x.shape, (x.shape[1], 1)), out=out)

results = {}

@kernel
def cached(x, out):
    out.copy_(results.setdefault((x.data_ptr(), x.shape), x.exp()))

class Fragile(valfw.TorchBackend):
    broken = False

    def synchronize(self):
        if self.broken:
            raise RuntimeError("an illegal memory access was encountered")

fragile = Fragile("fragile")

@fragile.kernel("exp")
def breaks_the_device(x, out):
    fragile.broken |= x.shape == (5, 7)
    right(x, out)
"""

SUITE = """
operator: exp
dataset:
  table:
    - {shape: [4, 7]}
    - {shape: [5, 7]}
    - {shape: [6, 7], dtype: bf16, memory: offset}
    - {shape: [7, 7], x.memory: stepped}
    - {shape: [8, 7], x.memory: reversed}
tests: {Run: {}}
"""


@pytest.fixture(scope="module")
def torch():
    load = importlib.import_module if os.environ.get("CI") else pytest.importorskip
    return load("torch")


@pytest.fixture(scope="module")
def verdicts(torch, tmp_path_factory):
    """For each backend and each first dimension: "passed", or the check that failed."""
    folder = tmp_path_factory.mktemp("torch")
    (folder / "kernels.py").write_text(KERNELS)
    (folder / "suite.yaml").write_text(SUITE)
    command = ["run", "suite.yaml", "--backend", "kernels.py", "--report-json", "report.json"]
    command += ["--no-shrink"]  # each attempt would start a process and import torch
    done = subprocess.run(
        [sys.executable, "-m", "valfw", *command],
        cwd=folder,
        env=os.environ | {"VALFW_TORCH_DEVICE": "cpu"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stdout + done.stderr
    found = {}
    for case in json.loads((folder / "report.json").read_text())["cases"]:
        verdict = case.get("check") or case["status"]
        found.setdefault(case["backend"], {})[case["params"]["shape"][0]] = verdict
    return found


def test_a_right_kernel_passes_and_is_not_offered_reversed_tensors(verdicts):
    assert verdicts["right"] == dict.fromkeys([4, 5, 6, 7], "passed")


@pytest.mark.parametrize(
    ("backend", "check"), [("stray", "guard"), ("scratch", "input"), ("cached", "repeat")]
)
def test_a_fault_fails_its_check(verdicts, backend, check):
    assert verdicts[backend] == dict.fromkeys([4, 5, 6, 7], check)


def test_ignored_strides_fail_where_there_are_strides(verdicts):
    assert verdicts["dense"] == {4: "passed", 5: "passed", 6: "passed", 7: "values"}


def test_a_device_that_stays_broken_costs_one_case(verdicts):
    assert verdicts["fragile"] == {4: "passed", 5: "exception", 6: "passed", 7: "passed"}


# A kernel gets 4-bit tensors as bytes.
@pytest.mark.parametrize("dtype", [name for name in BY_NAME if name not in PACKED])
def test_a_tensor_is_a_view_of_the_whole_aligned_buffer(torch, dtype):
    backend, kind = valfw.TorchBackend("mine", device="cpu"), BY_NAME[dtype]
    values = np.arange(20).astype(kind)
    buffer = backend.upload(np.append(values.view(np.uint8), np.uint8(7)))
    size = kind.itemsize
    tensor = backend.wrap(valfw.View(buffer, 3 * size, (2, 3), (size, 4 * size), kind))
    assert buffer.data_ptr() % 64 == 0
    assert tensor.data_ptr() == buffer.data_ptr() + 3 * size
    expected = values[[[3, 7, 11], [4, 8, 12]]]
    np.testing.assert_array_equal(backend.to_numpy(tensor), expected, strict=True)


def test_a_download_keeps_its_bytes_when_the_buffer_is_overwritten(torch):
    backend = valfw.TorchBackend("mine", device="cpu")
    buffer = backend.upload(np.frombuffer(b"old", np.uint8))
    before = backend.download(buffer)
    assert backend.overwrite(buffer, np.frombuffer(b"new", np.uint8)) is buffer
    assert (bytes(before), bytes(backend.download(buffer))) == (b"old", b"new")


def test_results_may_need_gradients_or_come_through_dlpack(torch):
    tensor = torch.tensor([1.5, -2], dtype=torch.bfloat16)

    class Foreign:
        __dlpack__, __dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    backend = valfw.TorchBackend("mine", device="cpu")
    for result in (tensor.clone().requires_grad_(), Foreign()):
        array = backend.to_numpy(result)
        assert (array.dtype, array.tolist()) == (BY_NAME["bf16"], [1.5, -2])


@pytest.mark.parametrize("device", ["cuda:99", "gpu", "meta"])
def test_a_device_that_does_not_work_is_named_in_one_line(torch, monkeypatch, device):
    monkeypatch.setenv("VALFW_TORCH_DEVICE", device)
    with pytest.raises(valfw.Unavailable, match=f"^torch cannot use the device '{device}'.*$"):
        valfw.TorchBackend("mine").start()
    assert valfw.TorchBackend("mine", device="cpu").start().startswith("cpu, torch 2.")


def test_without_torch_it_takes_kernels_and_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    backend = valfw.TorchBackend("mine")
    backend.kernel("exp")(lambda x, out: None)
    with pytest.raises(valfw.Unavailable, match="pip install torch"):
        backend.start()
