"""Quantised kernels pass with no typed tolerance, and the usual slips fail and are named."""

import math

import numpy as np
import pytest

import valfw

SHAPE = {"shape": [5, 67]}
SCALES = {
    "a.quant": {"scale": 0.021, "zero_point": 20},
    "b.quant": {"scale": 0.013, "zero_point": 10},
    "out.quant": {"scale": 0.019, "zero_point": 5},
}


def steps_of_sum(a, b, quant):
    """Without the output's zero point."""
    x = (a.astype(np.float32) - quant["a"].zero_point) * quant["a"].scale
    y = (b.astype(np.float32) - quant["b"].zero_point) * quant["b"].scale
    return (x + y) / quant["out"].scale


def store(steps, out, zero_point, least=None):
    limits = np.iinfo(out.dtype)
    out[...] = np.clip(steps + zero_point, least or limits.min, limits.max)


def in_float32(a, b, out, *, quant):
    store(np.rint(steps_of_sum(a, b, quant)), out, quant["out"].zero_point)


def rescaled(integers, factor):
    """A multiplier of 31 bits and then a shift, each of which rounds."""
    fraction, exponent = math.frexp(factor)
    high = (integers * round(fraction * 2**31) + 2**30) >> 31
    return (high + (1 << -exponent - 1)) >> -exponent


def in_fixed_point(x, out, *, quant):
    positive = np.maximum(x.astype(np.int64) - quant["x"].zero_point, 0)
    store(rescaled(positive, quant["x"].scale / quant["out"].scale), out, quant["out"].zero_point)


def truncating(a, b, out, *, quant):
    store(np.floor(steps_of_sum(a, b, quant)), out, quant["out"].zero_point)


def clamping_early(a, b, out, *, quant):
    store(np.rint(steps_of_sum(a, b, quant)), out, quant["out"].zero_point, least=-127)


def reading_signed(a, b, out, *, quant):
    in_float32(a.view(np.int8), b.view(np.int8), out, quant=quant)


def without_zero_point(a, b, out, *, quant):
    store(np.rint(steps_of_sum(a, b, quant)), out, 0)


def wrapping(a, b, out, *, quant):
    out[...] = (np.rint(steps_of_sum(a, b, quant)) + quant["out"].zero_point).astype(np.int32)


@pytest.mark.parametrize("dtype", ["qu8", "qi8", "qi16"])
@pytest.mark.parametrize("scales", [SCALES, {}], ids=["written", "made up"])
@pytest.mark.parametrize("fill", ["uniform", "limits", "exhaustive"])
def test_a_kernel_in_float32_passes(attempt, dtype, scales, fill):
    record = attempt("add", in_float32, SHAPE | scales | {"dtype": dtype, "fill": fill})
    assert record.status == "passed", record.message


@pytest.mark.parametrize(
    ("kernel", "dtype", "said"),
    [
        (truncating, "qu8", "truncat"),
        (clamping_early, "qi8", "-127"),
        (reading_signed, "qu8", "wrong"),
        (without_zero_point, "qi8", "zero point"),
        (wrapping, "qi8", "should have saturated"),
    ],
)
def test_a_slip_fails_and_is_named(attempt, kernel, dtype, said):
    for scales in (SCALES, {}):
        row = {"shape": [15, 67], "dtype": dtype} | scales
        record = attempt("add", kernel, row, requantize="fixed_point")
        assert (record.status, record.check) == ("failed", "values")
    assert said in attempt("add", kernel, row | SCALES).message


@pytest.mark.parametrize("fill", ["zeros", "ties", "integers", "negative"])
def test_named_fills_count_from_the_zero_point(attempt, fill):
    seen = []

    def kernel(a, b, out, *, quant):
        seen.append(a.astype(int) - 20)
        in_float32(a, b, out, quant=quant)

    assert (
        attempt("add", kernel, SHAPE | SCALES | {"dtype": "qu8", "fill": fill}).status == "passed"
    )
    assert (seen[0] < 0).all() if fill == "negative" else np.abs(seen[0]).max() <= 4


def test_rounding_twice_passes_only_when_it_is_declared(attempt):
    row = {"shape": [256], "dtype": "qu8", "fill": "exhaustive"}
    row |= {"x.quant": {"scale": 0.031, "zero_point": 7}, "out.quant": {"scale": 0.1}}
    undeclared = attempt("relu", in_fixed_point, row)
    assert undeclared.status == "failed"
    assert 'requantize="fixed_point"' in undeclared.message
    assert attempt("relu", in_fixed_point, row, requantize="fixed_point").status == "passed"


def test_one_step_of_tolerance_does_not_hide_truncation(run, project):
    project.kernels("""
        @backend.kernel("tanh", dtypes=["qu8"])
        def tanh(x, out, *, quant):
            real = np.tanh((x.astype(np.float32) - quant["x"].zero_point) * quant["x"].scale)
            steps = real / quant["out"].scale + quant["out"].zero_point
            out[...] = np.clip(np.floor(steps), 0, 255)
    """)
    project.write(
        "s.yaml",
        "operator: tanh\ntolerance: {abs: 1}\n"
        "tests: {T: {dataset: {shape: [[256]], dtype: qu8, fill: exhaustive}}}",
    )
    assert run("valfw run s.yaml --backend kernels.py").endings == ["values"]


def test_scales_by_channel_follow_the_layout_in_a_users_operator(attempt):
    valfw.operator("halve", shapes={"x": "N C H W"}, layouts=["x", "out"])(lambda x: x / 2)

    def halve(x, out, *, layout, quant, first_only=False):
        shape = [-1 if axis == quant["x"].axis else 1 for axis in range(4)]
        scale = quant["x"].scale[0] if first_only else quant["x"].scale.reshape(shape)
        real = (x.astype(np.float32) - quant["x"].zero_point.reshape(shape)) * scale
        store(np.rint(real / 2 / quant["out"].scale), out, quant["out"].zero_point)

    def one_scale(x, out, *, layout, quant):
        halve(x, out, layout=layout, quant=quant, first_only=True)

    for layout in ("NCHW", "NHWC"):
        row = {"shape": [2, 5, 3, 4], "dtype": "qi8", "x.quant": {"axis": 1}, "layout": layout}
        assert attempt("halve", halve, row).status == "passed"
        assert attempt("halve", one_scale, row).status == "failed"


@pytest.mark.parametrize(
    ("quant", "said"),
    [
        ("{scale: 0}", "a scale lies between"),
        ("{scael: 0.1}", "did you mean 'scale'"),
        ("{scale: [0.1, 0.2]}", "needs an axis"),
        ("{scale: [0.1, 0.2], axis: 0}", "2 numbers for 3 channels"),
        ("{scale: 0.1, axis: 4}", "no axis 4"),
        ("{scale: 0.1, zero_point: 300}", "cannot hold the zero point 300"),
    ],
)
def test_a_bad_quant_is_refused_with_its_line(run, project, quant, said):
    row = f"{{shape: [3], dtype: qu8, quant: {quant}}}"
    project.write("s.yaml", f"operator: relu\ntests:\n  T: {{dataset: {{table: [{row}]}}}}")
    done = run("valfw run s.yaml --backend numpy")
    assert done.code == 2
    assert "s.yaml:3" in done.text
    assert said in done.text


def test_saved_tensors_are_the_integers_and_their_scales(run, project):
    project.kernels("""
        @backend.kernel("relu", dtypes=["qi8"])
        def relu(x, out, *, quant):
            out[...] = np.maximum(x, 0)
    """)
    project.write("s.yaml", "operator: relu\ntests: {T: {dataset: {shape: [[67]], dtype: qi8}}}")
    assert run("valfw run s.yaml --backend kernels.py --save saved").endings == ["values"]
    saved = np.load(min((project.path / "saved").iterdir()))
    assert np.array_equal(saved["out"], np.maximum(saved["x"], 0))
    real = (saved["x"].astype(float) - saved["x_zero_point"]) * saved["x_scale"]
    expected = np.maximum(real, 0) / saved["out_scale"] + saved["out_zero_point"]
    assert np.allclose(saved["out_expected"], expected, atol=1e-3)


def test_a_kernel_that_does_not_ask_for_quantised_rows_gets_none(run, project):
    project.kernels("backend.function('relu')(lambda x: np.maximum(x, 0))")
    listed = run("valfw list relu --backend kernels.py").text
    assert "dtype:i8" in listed
    assert "dtype:q" not in listed
    assert "dtype:f8" not in listed


def test_the_audit_plants_quantised_faults(run, project):
    row = "{shape: [[67]], dtype: qi8}"
    project.write("s.yaml", f"operator: tanh\ntests: {{T: {{dataset: {row}}}}}")
    lines = [
        " ".join(line.split()) for line in run("valfw audit s.yaml", worker=True).text.splitlines()
    ]
    assert "caught truncates, qi8 T (values)" in lines
    assert "caught zero point dropped, qi8 T (values)" in lines
