import os
import subprocess
import sys
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest

import valfw
from valfw.backends import opencl_device
from valfw.errors import RegistrationError

FILL = """
__kernel void fill(__global double *out, long offset, int n, uchar a, float b, double c) {
    int i = get_global_id(0);
    if (i < n) out[offset + i] = SIGN * (a + b + c);
}
"""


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
def write(tmp_path):
    def write(source, name="kernel.cl"):
        path = tmp_path / "with space" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
        return path

    return write


def view_of(backend, values, skip=0):
    buffer = backend.upload(values.view(np.uint8))
    shape = (len(values) - skip,)
    return valfw.View(buffer, skip * values.itemsize, shape, values.strides, values.dtype)


def start_error(prelude="", **variables):
    code = f"{prelude}\nimport valfw\nvalfw.OpenCLBackend('b').start()"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
    )
    return done.stderr.splitlines()[-1]


def test_a_missing_package_says_how_to_get_it():
    error = start_error("import sys; sys.modules['pyopencl'] = None")
    assert "Unavailable" in error
    assert error.endswith("pip install pyopencl")


@pytest.mark.usefixtures("backend")
def test_a_missing_driver_says_how_to_get_one(tmp_path):
    error = start_error(OCL_ICD_VENDORS=str(tmp_path), PYOPENCL_HOME=str(tmp_path))
    assert "Unavailable" in error
    assert "pocl-opencl-icd" in error


def test_a_device_is_chosen_by_a_part_of_its_name_or_its_platforms(backend):
    for name in backend.device.name.strip()[1:].upper(), backend.device.platform.name.strip():
        assert valfw.OpenCLBackend("b", device=name).device == backend.device


def test_the_argument_wins_over_the_variable(backend, monkeypatch):
    monkeypatch.setenv("VALFW_OPENCL_DEVICE", "abacus")
    assert valfw.OpenCLBackend("b", device=backend.start()).device == backend.device
    with pytest.raises(valfw.Unavailable, match="no OpenCL device matches 'abacus'") as error:
        valfw.OpenCLBackend("b").start()
    assert backend.start() in str(error.value)


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize(
    ("working", "chosen"), [("cpu one two", "one"), ("cpu two", "two"), ("cpu", "cpu")]
)
def test_the_default_is_the_first_gpu_that_works(monkeypatch, working, chosen):
    cl = opencl_device.pyopencl()
    platform = SimpleNamespace(name="platform", get_devices=lambda: devices)
    kinds = {"cpu": cl.device_type.CPU, "one": cl.device_type.GPU, "two": cl.device_type.GPU}
    devices = [SimpleNamespace(name=n, type=kind, platform=platform) for n, kind in kinds.items()]
    monkeypatch.setattr(cl, "get_platforms", lambda: [platform])
    monkeypatch.setattr(opencl_device, "_trial", lambda d: d.name if d.name in working else None)
    assert opencl_device.open_queue.__wrapped__("") == chosen


@pytest.mark.usefixtures("backend")
def test_a_device_that_builds_nothing_is_not_used(monkeypatch):
    monkeypatch.setattr(opencl_device, "TRIAL", "not C")
    with pytest.raises(valfw.Unavailable, match="a trial kernel does not build"):
        opencl_device.open_queue.__wrapped__("")


def test_f64_is_skipped_where_the_device_lacks_it():
    backend = valfw.OpenCLBackend("test")
    platform = SimpleNamespace(name="platform")
    backend.device = SimpleNamespace(name="small", platform=platform, extensions="cl_khr_icd")
    single = valfw.View(None, 0, (), (), np.dtype("f4"))
    assert backend.wrap(single) is single
    with pytest.raises(valfw.Unsupported, match=r"small .* has no f64"):
        backend.wrap(single._replace(dtype=np.dtype("f8")))


def test_overwrite_reuses_the_buffer(backend):
    buffer = backend.upload(np.zeros(3, np.uint8))
    assert backend.overwrite(buffer, np.arange(3, dtype=np.uint8)) is buffer
    assert backend.download(buffer).tolist() == [0, 1, 2]


def test_numbers_take_their_parameters_types_and_the_size_is_rounded_up(backend, write):
    out = view_of(backend, np.zeros(12), skip=2)
    program = backend.program(write(FILL))
    for sign in 1, -1:
        program.launch("fill", 9, 8, out, 9, 200, 3, 0.1, defines={"SIGN": sign})
        assert backend.to_numpy(out).tolist() == [sign * 203.1] * 9 + [0]


def test_an_empty_launch_does_nothing(backend, write):
    out = view_of(backend, np.zeros(2))
    program = backend.program(write(FILL))
    program.launch("fill", (8, 0), (8, 1), out, 2, 1, 1, 1, defines={"SIGN": 1})
    assert backend.to_numpy(out).tolist() == [0, 0]


def test_headers_are_found_beside_the_file(backend, write):
    write("#define SIGN 2", "sign.h")
    out = view_of(backend, np.zeros(1))
    backend.program(write('#include "sign.h"' + FILL)).launch("fill", 1, None, out, 1, 1, 1, 1)
    assert backend.to_numpy(out).tolist() == [6]


def test_a_wrong_name_or_count_is_explained(backend, write):
    program = backend.program(write(FILL))
    with pytest.raises(RuntimeError, match="has no kernel 'fil', only fill"):
        program.launch("fil", 1, 1, defines={"SIGN": 1})
    with pytest.raises(TypeError, match="fill has 6 parameters, but got 2"):
        program.launch("fill", 1, 1, view_of(backend, np.zeros(1)), defines={"SIGN": 1})


def test_a_path_starts_at_the_calling_file():
    with pytest.raises(RegistrationError, match=r"no file .*tests.backends.absent\.cl"):
        valfw.OpenCLBackend("test").program("absent.cl")


def test_a_build_error_holds_the_log_and_is_not_built_again(backend, write):
    path = write("__kernel void broken() {\n    misspelt = 1;\n}")
    program = backend.program(path)
    messages = []
    for _ in range(2):
        with pytest.raises(RuntimeError, match="misspelt") as error:
            program.launch("broken", 1, 1)
        assert type(error.value) is RuntimeError
        messages.append(str(error.value))
        # A second build would now succeed.
        path.write_text("__kernel void broken() {}")
    assert messages[0] == messages[1]
    assert f"{path}:2:" in messages[0]


def from_e4m3(launch):
    return lambda x, out, *, to: launch("from_e4m3", x.size, x, out)


def from_i4(launch):
    return lambda x, out, *, to, packed: launch("from_i4", out.size, x, out, packed["x"].shape[-1])


def to_i4(launch):
    return lambda x, out, *, to: launch("to_i4", out.size, x, out, x.shape[-1])


def less(launch):
    return lambda a, b, out, *, relation: launch("less", out.size, a, b, out)


def add_qu8(launch):
    def add(a, b, out, *, quant):
        parameters = [(quant[name].scale, quant[name].zero_point) for name in ("a", "b", "out")]
        launch("add_qu8", out.size, a, b, out, *chain(*parameters))

    return add


@pytest.mark.parametrize(
    ("operator", "make_kernel", "row"),
    [
        ("cast", from_e4m3, {"dtype": "f8e4m3", "to": "f32", "fill": "exhaustive"}),
        ("cast", from_i4, {"dtype": "i4", "to": "f32"}),
        ("cast", to_i4, {"dtype": "bool", "to": "i4"}),
        ("compare", less, {"dtype": "f32", "relation": "lt"}),
        ("add", add_qu8, {"dtype": "qu8"}),
    ],
)
@pytest.mark.parametrize("faulty", [False, True])
def test_a_users_kernel_takes_small_dtypes(attempt, backend, operator, make_kernel, row, faulty):
    program = backend.program("small_dtypes.cl")

    def launch(name, items, *args):
        program.launch(name, items, 1, *args, faulty)

    options = {"backend": backend, "dtypes": [row["dtype"]]}
    record = attempt(operator, make_kernel(launch), {"shape": [5, 67], **row}, **options)
    verdict = ("failed", "values") if faulty else ("passed", None)
    assert (record.status, record.check) == verdict, record.message
