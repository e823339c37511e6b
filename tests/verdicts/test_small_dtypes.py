"""fp8 and 4-bit tensors, from their fills to the verdict."""

import ml_dtypes
import numpy as np
import pytest

import valfw
from valfw.dtype_table import TABLE
from valfw.kernels.numpy.conversion import cast
from valfw.names import SMALL_FLOATS, VARIED_FILLS, dtype_name
from valfw.tensors.dtypes import BY_NAME

FP8 = [name for name in SMALL_FLOATS if TABLE[name].bits == 8 and TABLE[name].signed]


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_the_table_agrees_with_the_values_of_the_type(name):
    facts = TABLE[name]
    values = np.arange(2**facts.bits, dtype=np.uint8).view(BY_NAME[name]).astype(np.float32)
    assert facts.infinity == np.isinf(values).any()
    assert facts.nan == np.isnan(values).any()
    assert facts.negative_zero == np.signbit(values[values == 0]).any()
    assert facts.signed == (values < 0).any()


def test_the_names_of_libraries_work():
    assert dtype_name("float8_e4m3fn") == dtype_name("torch.float8_e4m3fn") == "f8e4m3"
    assert dtype_name(np.dtype(ml_dtypes.uint4)) == "u4"


@pytest.mark.parametrize("dtype", FP8)
def test_a_result_may_saturate_or_overflow_but_not_truncate(attempt, dtype):
    largest = float(ml_dtypes.finfo(BY_NAME[dtype]).max)

    def overflowing(x, out):
        out[...] = np.exp(x.astype(np.float32))

    def saturating(x, out):
        out[...] = np.minimum(np.exp(x.astype(np.float32)), largest)

    def truncating(x, out):
        high_bytes = np.exp(x.astype(np.float16)).view(np.uint16) & 0xFF00
        out[...] = high_bytes.view(np.float16)

    for fill in (*VARIED_FILLS, "exhaustive"):
        row = {"shape": [256], "dtype": dtype, "fill": fill}
        for kernel in (overflowing, saturating):
            assert attempt("exp", kernel, row, dtypes=[dtype]).status == "passed"
    assert attempt("exp", truncating, row, dtypes=[dtype]).check == "values"


def test_cast_says_whether_to_saturate(attempt):
    def always(x, out, *, to, saturate):
        cast(x, out, to=to, saturate=True, packed={})

    def never(x, out, *, to, saturate):
        cast(x, out, to=to, saturate=False, packed={})

    row = {"shape": [65536], "dtype": "f16", "fill": "exhaustive", "to": "f8e4m3"}
    for saturate, right, wrong in ((True, always, never), (False, never, always)):
        assert attempt("cast", right, row | {"saturate": saturate}).status == "passed"
        assert attempt("cast", wrong, row | {"saturate": saturate}).check == "values"


def test_a_kernel_that_does_not_name_saturate_gets_only_floats(run, project):
    project.kernels("backend.function('cast')(lambda x, *, to: x.astype(to))")
    listed = run("valfw list cast --backend kernels.py").text
    assert "to:bf16" in listed
    assert [word for word in ("f8", "f4", "u4", "saturate:true") if f":{word}" in listed] == []


def define_dot():
    shapes, dtypes = {"w": "N", "x": "N"}, {"w": ["u4"], "x": ["f32"], "out": "x"}
    valfw.operator("dot4", shapes=shapes, dtypes=dtypes)(lambda w, x: np.sum(w * x))


def dot(first, second, x):
    weights = np.stack([first, second], -1).reshape(-1)[: x.size]
    return np.asarray(weights.astype(np.float32) @ x)


@pytest.mark.parametrize("length", [64, 67])
def test_the_first_nibble_is_the_low_one(attempt, length):
    define_dot()
    row = {"N": length}
    right = attempt("dot4", lambda w, x: dot(w & 15, w >> 4, x), row, returns=True)
    assert right.status == "passed", right.message
    assert attempt("dot4", lambda w, x: dot(w >> 4, w & 15, x), row, returns=True).check == "values"


def test_the_spare_nibble_of_an_odd_row_is_not_zero(attempt):
    valfw.operator("total4", dtypes={"w": ["u4"], "out": ["i32"]})(lambda w: w.sum(-1, np.int32))

    def counting_it(w, out):
        out[...] = (w & 15).sum(-1) + (w >> 4).sum(-1)

    def right(w, out, *, packed):
        out[...] = (w & 15).sum(-1) + (w >> 4)[..., : packed["w"].shape[-1] // 2].sum(-1)

    assert attempt("total4", right, {"shape": [9, 7]}).status == "passed"
    assert attempt("total4", counting_it, {"shape": [9, 7]}).check == "values"


def test_an_odd_row_may_be_broadcast(attempt):
    define_dot()
    row = {"N": 67, "w.memory": "broadcast"}
    assert (
        attempt("dot4", lambda w, x: dot(w & 15, w >> 4, x), row, returns=True).status == "passed"
    )


def test_check_takes_fp8_examples():
    x = np.linspace(-3, 3, 67).astype(ml_dtypes.float8_e4m3fn)

    def kernel(x):
        return np.tanh(x.astype(np.float32)).astype(x.dtype)

    valfw.check(kernel, np.tanh, x)
    with pytest.raises(AssertionError):
        valfw.check(lambda x: np.clip(x.astype(np.float32), -1, 1).astype(x.dtype), np.tanh, x)
