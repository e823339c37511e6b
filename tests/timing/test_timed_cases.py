"""What a timed turn lets through and what it catches, on each kind of backend."""

import os
import time

import numpy as np
import pytest

import valfw
from valfw.engine.executor import InProcess
from valfw.model.case import Case
from valfw.settings import Settings

ROW = {"shape": [5, 67]}


@pytest.fixture
def turns(tmp_path):
    """Checks a case, which must pass, and gives the outcomes of three timed turns."""

    def run(operator, code, row=ROW, backend=None, cache="usual", returns=False, **options):
        backend = backend or valfw.Backend("mine")
        (backend.function if returns else backend.kernel)(operator, **options)(code)
        settings = Settings(tmp_path, tmp_path, backends=("mine",), make_backend=lambda: backend)
        executor = InProcess(settings)
        checked = executor.run(Case("id", operator, "mine", "run", row))
        assert checked.status == "passed", checked
        return [executor.run(Case("id", operator, "mine", "run", row, timed=cache)) for _ in "abc"]

    return run


def checks(outcomes):
    return {outcome.check or outcome.status for outcome in outcomes}


class NewBuffers(valfw.Backend):
    """It has no `overwrite`, so new data come in new buffers."""

    def upload(self, data):
        return data.copy()

    def download(self, buffer):
        return buffer.copy()

    def wrap(self, view):
        return np.ndarray(view.shape, view.dtype, view.buffer, view.offset, view.strides)


@pytest.fixture(params=["host", "new buffers", "torch"])
def backend(request):
    if request.param == "torch":
        pytest.importorskip("torch")
        return valfw.TorchBackend("mine", device="cpu")
    return {"host": valfw.Backend, "new buffers": NewBuffers}[request.param]("mine")


def neg(x, out):
    out[...] = -x


@pytest.mark.parametrize("row", [ROW, ROW | {"inplace": "x"}, ROW | {"memory": "stepped"}])
def test_a_right_kernel_passes_and_its_bytes_are_counted(turns, backend, row):
    outcomes = turns("neg", neg, row, backend, inplace=True)
    assert checks(outcomes) == {"passed"}
    assert outcomes[0].turn.bytes == 2 * 4 * 5 * 67


def test_no_call_sees_an_input_that_an_earlier_one_changed(turns, backend):
    def scribbling(x, out):
        assert not (x == 12345).any()
        out[...] = -x
        x[...] = 12345

    assert checks(turns("neg", scribbling, backend=backend, clobbers=["x"])) == {"passed"}


def test_an_operator_that_accumulates_starts_afresh_in_each_call(turns, monkeypatch):
    monkeypatch.setattr("valfw.operators.registry._project", {})

    @valfw.operator("timed_accumulate", shapes={"x": "N", "total": "N"}, mutates=["total"])
    def reference(x, total):
        total += x

    def kernel(x, total):
        assert np.abs(total).max() <= 10
        total += x

    assert checks(turns("timed_accumulate", kernel, {"N": 33})) == {"passed"}


@pytest.mark.parametrize("row", [ROW, ROW | {"inplace": "x"}])
def test_a_kernel_that_stops_working_fails(turns, backend, row):
    calls = iter(range(4))

    def tiring(x, out):
        if next(calls, None) is not None:
            neg(x, out)

    assert checks(turns("neg", tiring, row, backend, inplace=True)) == {"repeat"}


def test_a_function_that_goes_on_returning_an_old_result_fails(turns, backend):
    results = []

    def tiring(x):
        if len(results) < 4:
            results.append(-x)
        return results[-1]

    assert "repeat" in checks(turns("neg", tiring, backend=backend, returns=True))


def test_a_kernel_that_skips_the_same_values_at_the_same_address_fails(turns):
    latest = [None]

    def skipping(x, out):
        key = x.ctypes.data, x.flat[0]
        if key != latest[0]:
            neg(x, out)
        latest[0] = key

    assert "repeat" in checks(turns("neg", skipping))


def test_a_stray_write_in_a_timed_call_fails(turns):
    calls = iter(range(4))

    def straying(x, out):
        neg(x, out)
        if next(calls, None) is None:
            np.lib.stride_tricks.as_strided(out.reshape(-1), (out.size + 1,))[-1] = 0

    assert checks(turns("neg", straying)) == {"guard"}


def test_results_that_differ_within_their_bound_pass(turns):
    rng = np.random.default_rng(0)

    def jittering(x):
        y = np.exp(x)
        return np.where(rng.random(x.shape) < 0.5, y, np.nextafter(y, np.float32(0)))

    assert checks(turns("exp", jittering, returns=True, deterministic=False)) == {"passed"}


def test_a_backend_that_cannot_empty_its_caches_says_so(turns):
    [outcome, *_] = turns("neg", neg, backend=NewBuffers("mine"), cache="cold")
    assert (outcome.status, "cannot be emptied" in outcome.reason) == ("skipped", True)


@pytest.mark.parametrize("cache", ["warm", "cold"])
@pytest.mark.parametrize("seen", [True, False])
def test_opencl_is_timed_by_the_device_however_it_is_launched(turns, tmp_path, cache, seen):
    backend = valfw.OpenCLBackend("mine")
    try:
        backend.start()
    except valfw.Unavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))
    import pyopencl as cl

    source = tmp_path / "neg.cl"
    source.write_text("""
        __kernel void neg(__global const float *x, long a, __global float *out, long b) {
            out[b + get_global_id(0)] = -x[a + get_global_id(0)];
        }""")
    program, enqueue = backend.program(source), cl.enqueue_nd_range_kernel
    raw = cl.Kernel(cl.Program(backend.context, source.read_text()).build(), "neg")

    def kernel(x, out):
        time.sleep(0.03)
        if seen:
            program.launch("neg", x.size, 1, x, out)
        else:
            offsets = np.int64(x.element_offset), np.int64(out.element_offset)
            raw.set_args(x.buffer, offsets[0], out.buffer, offsets[1])
            enqueue(backend.queue, raw, (x.size,), (1,))

    outcomes = turns("neg", kernel, backend=backend, cache=cache)
    assert checks(outcomes) == {"passed"}
    turn = min((outcome.turn for outcome in outcomes), key=lambda turn: turn.seconds)
    assert turn.clock == ("OpenCL events" if seen else "OpenCL markers")
    assert turn.seconds > 0
    assert turn.seconds < 0.03 or not seen  # the host's sleep is no part of it
    assert cl.enqueue_nd_range_kernel is enqueue
