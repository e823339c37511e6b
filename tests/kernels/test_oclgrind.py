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
from valfw.tensors.quant import Quant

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


def launch_elementwise(new, dtype):
    from valfw.kernels.opencl import elementwise

    for shape in (), (3, 5):
        infos = [valfw.TensorInfo(shape, dtype) for _ in range(2)]
        exp = elementwise.Exp(*infos)
        x, out = (new(*shape, padding=info.padding) for info in infos)
        exp(x, out)
        exp(x, x)
    elementwise.pow(new(5, 13), new(1), new(5, 13), scale=2.0, shift=1.0)
    elementwise.binary("add")(new(5, 1), new(13), new(5, 13))
    elementwise.compare(new(3, 1), new(5), new(3, 5, dtype=bool), relation="ge")
    elementwise.where(new(3, 1, dtype=bool), new(5), new(), new(3, 5))
    elementwise.channel_shuffle(new(6, 3, 5), new(6, 3, 5), groups=3, layout="NCHW")


def launch_reductions(new):
    from valfw.kernels.opencl import reductions

    # Teams of one work-item, of a few with some teams idle, and of the whole group.
    for rows, n in (3, 1), (5, 37), (1, 300):
        x = new(rows, n)
        for out in new(rows, n), x:
            reductions.softmax(x, out, axis=1)
            reductions.l2_normalize(x, out, axes=(0, 1), epsilon=1e-4)
            reductions.layer_norm(x, new(n), new(n), out, epsilon=1e-5)
        reductions.rms_norm(x, new(n), x, epsilon=1e-6, weight_offset=1.0)
        reductions.reduce_sum(x, new(rows), axes=(1,), keepdims=False)
        reductions.argmax(x, new(rows, dtype="i8"), axis=1)


def launch_products(new):
    from valfw.kernels.opencl import products

    products.matmul(new(2, 33, 17), new(17, 3), new(2, 33, 3))
    products.matmul(new(3, 2), new(2, 33), new(3, 33))
    # Some queries stand before the first key, and windows reach past the last.
    tensors = new(1, 2, 3, 2), new(1, 1, 2, 2), new(1, 1, 2, 65)
    options = {"scale": None, "align": "bottom_right", "window": (1, 2), "softcap": 2.0}
    for mask, causal in (None, True), (new(1, 1, 3, 2, dtype=bool), False):
        products.attention(*tensors, mask, new(1, 2, 3, 65), causal=causal, **options)


def launch_images(new):
    from valfw.kernels.opencl import images

    moves = {"stride": (2, 1), "padding": (1, 1), "layout": "NCHW"}
    x, weight, bias = new(1, 2, 4, 3), new(2, 1, 3, 2), new(2)
    images.conv2d(x, weight, bias, new(1, 2, 2, 3), dilation=(1, 2), groups=2, **moves)
    pooling = {"window": (3, 2), "ceil_mode": True, "count_include_pad": True}
    images.avg_pool2d(x, new(1, 2, 3, 4), **pooling, **moves)
    boxes = new(3, 4, dtype="f4", values=[[0, 0, 1, 1], [1, 1, 0, 0], [-1, -1, 2, 2]])
    for method in "nearest", "bilinear":
        tensors = new(2, 3, 4, 2, dtype="u1"), boxes, new(3, dtype="i4")
        out = new(3, 5, 7, 2, dtype="f4")
        images.crop_resize(*tensors, out, crop_size=(5, 7), method=method, extrapolation=9.0)


def launch_quantised(new):
    from valfw.kernels.opencl import elementwise, quantised

    by_channel = Quant(np.array([0.5, 0.25, 2], "f4"), np.array([1, 2, 3], "i4"), axis=0)
    quant = {"a": by_channel, "b": Quant(0.5, 7), "out": by_channel}
    quantised.add(new(3, 1), new(5), new(3, 5), quant=quant)
    elementwise.quantize(new(5, dtype="f4"), new(5), scale=0.5, zero_point=3, to=np.dtype("u1"))


def launch_every_kernel():
    """A dtype is a run-time value to these kernels, so only the elementwise ones get each."""
    from valfw.kernels.opencl import backend

    def maker(default, reverse):
        def new(*shape, dtype=default, **options):
            return tensor(backend, shape, dtype, reverse=reverse, **options)

        return new

    for dtype, reverse in ("f4", False), ("f2", True), (ml_dtypes.bfloat16, False), ("f8", True):
        launch_elementwise(maker(dtype, reverse), dtype)
    for new in maker("f2", False), maker("f8", True):
        launch_reductions(new)
        launch_products(new)
        launch_images(new)
    launch_quantised(maker("u1", True))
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
    used = launch_file(sys.argv[1]) if sys.argv[1:] else launch_every_kernel()
    used.synchronize()
    print(used.start())
