"""The OpenCL kernels under Oclgrind's checks. Each test runs this file as a script under it.

The buffers here have no guard bands, so Oclgrind sees a read of even one element too many.
"""

import os
import shutil
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import valfw

FAULTS = {
    "data race": "__local float s[64]; s[i] = i; x[at + i] = s[63 - i];",
    "Invalid read": "if (i == 0) x[at] = x[at + 64];",
}


def tensor(backend, shape, dtype, values=1, reverse=False, padding=0):
    """A view that just fills its buffer, optionally with every axis reversed."""
    padded = (*shape[:-1], shape[-1] + padding) if shape else ()
    whole = np.full(padded, values).astype(dtype)
    part = np.flip(whole) if reverse and shape else whole
    buffer = backend.upload(whole.reshape(-1).view(np.uint8))
    offset = part.ctypes.data - whole.ctypes.data
    return valfw.View(buffer, offset, shape, part.strides, whole.dtype)


def launch_every_kernel(dtype, reverse):
    from valfw.kernels.opencl import backend, kernels

    def new(*shape, dtype=dtype, **options):
        return tensor(backend, shape, dtype, reverse=reverse, **options)

    for shape in (), (3, 5):
        infos = [valfw.TensorInfo(shape, dtype) for _ in range(2)]
        exp = kernels.Exp(*infos)
        x, out = (new(*shape, padding=info.padding) for info in infos)
        exp(x, out)
        exp(x, x)
    kernels.pow(new(5, 13), new(1), new(5, 13), scale=2.0, shift=1.0)
    kernels.add(new(5, 1), new(13), new(5, 13))
    kernels.channel_shuffle(new(6, 3, 5), new(6, 3, 5), groups=3, layout="NCHW")
    # Teams of one work-item, of a few with some teams idle, and of the whole group.
    for rows, n in (3, 1), (5, 37), (2, 300):
        x = new(rows, n)
        for out in new(rows, n), x:
            kernels.softmax(x, out, axis=1)
            kernels.l2_normalize(x, out, axes=(0, 1), epsilon=1e-4)
            kernels.layer_norm(x, new(n), new(n), out, epsilon=1e-5)
        kernels.reduce_sum(x, new(rows), axes=(1,), keepdims=False)
    kernels.matmul(new(2, 33, 17), new(17, 3), new(2, 33, 3))
    kernels.matmul(new(3, 2), new(2, 33), new(3, 33))
    boxes = new(3, 4, dtype="f4", values=[[0, 0, 1, 1], [1, 1, 0, 0], [-1, -1, 2, 2]])
    for method in "nearest", "bilinear":
        tensors = new(2, 3, 4, 2), boxes, new(3, dtype="i4"), new(3, 5, 7, 2, dtype="f4")
        kernels.crop_resize(*tensors, crop_size=(5, 7), method=method, extrapolation=9.0)
    return backend


def launch_file(path):
    backend = valfw.OpenCLBackend("faulty")
    backend.program(path).launch("faulty", 64, 64, tensor(backend, (64,), "f4"))
    return backend


def reports(*arguments):
    if not shutil.which("oclgrind") and not os.environ.get("CI"):
        pytest.skip("Oclgrind is not installed")
    checks = ["--data-races", "--uniform-writes"]
    done = subprocess.run(
        ["oclgrind", *checks, sys.executable, __file__, *arguments],
        env=os.environ | {"VALFW_OPENCL_DEVICE": "Oclgrind"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("Oclgrind")
    return done.stderr


def test_the_built_in_kernels_are_clean():
    assert reports() == ""


@pytest.mark.parametrize("report", FAULTS)
def test_a_fault_is_reported(report, tmp_path):
    path = tmp_path / "faulty.cl"
    head = "__kernel void faulty(__global float *x, long at)"
    path.write_text(f"{head} {{ int i = get_local_id(0); {FAULTS[report]} }}")
    assert report in reports(path)


if __name__ == "__main__":
    if sys.argv[1:]:
        used = launch_file(sys.argv[1])
    else:
        for each in ("f4", False), ("f2", True), (ml_dtypes.bfloat16, False), ("f8", True):
            used = launch_every_kernel(*each)
    used.synchronize()
    print(used.start())
