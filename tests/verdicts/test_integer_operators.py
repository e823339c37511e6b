"""Integers in a project's operators work as they do in the built-in ones."""

import numpy as np
import pytest

import valfw
from valfw.errors import BadRow
from valfw.names import INTEGERS, VARIED_FILLS
from valfw.tensors.dtypes import BY_NAME

BYTES = {"shape": [16, 33], "dtype": "i8"}


@pytest.fixture
def judge(attempt):
    """Defines an operator, and runs one row of it on a function."""

    def judge(reference, kernel, row, **options):
        valfw.operator("mine", **options)(reference)
        return attempt("mine", kernel, row, returns=True)

    return judge


@pytest.mark.parametrize("dtype", INTEGERS)
def test_varied_fills_reach_the_limits_and_every_bit(judge, dtype):
    seen = []

    def kernel(a, b):
        seen.append((a.flatten(), b.flatten()))
        return np.maximum(a, b)

    def reference(a, b):
        return np.maximum(a, b)

    for fill in VARIED_FILLS:
        assert judge(reference, kernel, BYTES | {"dtype": dtype, "fill": fill}).status == "passed"
    limits = np.iinfo(BY_NAME[dtype])
    for values in map(np.concatenate, zip(*seen, strict=True)):
        assert (values.min(), values.max()) == (limits.min, limits.max)
        # Not by the limits or the sign alone: each bit differs from the next somewhere.
        words = values.view(f"u{values.itemsize}")
        assert np.bitwise_or.reduce(words ^ (words >> 1)) == 2**limits.bits - 1


def test_a_negation_that_does_not_saturate_is_found(project, run):
    project.kernels("""
        @valfw.operator("negate")
        def reference(x):
            return np.clip(-x.astype(np.int32), -32768, 32767).astype(np.int16)

        backend.function("negate")(np.negative)
    """)
    project.write(
        "s.yaml",
        "{operator: negate, vary: [fill], tests: {T: {dataset: {shape: [[9, 8]], dtype: i16}}}}",
    )
    done = run("valfw run s.yaml --backend kernels.py --no-shrink")
    assert (done.code, done.endings[0]) == (1, "passed")
    assert all("-32768, expected 32767" in case["message"] for case in done.failed)


@pytest.mark.parametrize("dtype", ["i8", "u8", "i32"])
@pytest.mark.parametrize(("rounding", "check"), [(np.rint, None), (np.floor, "values")])
def test_requantising_in_float32_may_break_ties_either_way(judge, dtype, rounding, check):
    row = {"shape": [2000], "dtype": dtype, "fill": {"integers": [0, 120]}}
    assert (np.rint(np.arange(120) * 0.7) != np.rint(np.arange(120, dtype="f4") * 0.7)).any()
    record = judge(
        lambda x: np.rint(x * 0.7).astype(np.int16),
        lambda x: rounding(x.astype("f4") * 0.7).astype(np.int16),
        row,
    )
    assert (record.check, record.bound) == (check, "derived")


@pytest.mark.parametrize(("compute", "check"), [("f4", None), ("f2", "values")])
def test_float_arithmetic_on_integers_has_a_float32_bound(judge, compute, check):
    record = judge(
        lambda a, b: (a * 0.013) @ (b * 0.17).T,
        lambda a, b: ((a.astype(compute) * 0.013) @ (b.astype(compute) * 0.17).T).astype("f4"),
        BYTES,
    )
    assert (record.check, record.bound) == (check, "derived")


def wide(array):
    return array.astype(np.int64)


# Each reference, and the same without the overflow.
WRAPPING = {
    "mean": (lambda a, b: (a + b) / 2, lambda a, b: ((wide(a) + b) / 2).astype("f4")),
    "zero point": (lambda a, b: (a - 100) * 0.5, lambda a, b: ((wide(a) - 100) / 2).astype("f4")),
    "dot": (lambda a, b: (a * b).sum(-1), lambda a, b: (wide(a) * b).sum(-1)),
    "matmul": (lambda a, b: wide(a @ b.T), lambda a, b: wide(a) @ b.T),
    "einsum": (lambda a, b: wide(np.einsum("ik,jk", a, b)), lambda a, b: wide(a) @ b.T),
    "shift": (lambda a, b: wide(a << 4), lambda a, b: wide(a) << 4),
    "square": (lambda a, b: wide(a**2), lambda a, b: wide(a) ** 2),
}


@pytest.mark.parametrize("name", WRAPPING)
@pytest.mark.parametrize("kernel_wraps", [False, True])
def test_a_reference_that_loses_high_bits_judges_no_kernel(judge, name, kernel_wraps):
    reference, right = WRAPPING[name]

    def wraps(a, b):
        return reference(a, b).astype(right(a, b).dtype)

    with pytest.raises(BadRow, match=r"test_integer_operators\.py:\d+: .*integers wrap"):
        judge(reference, wraps if kernel_wraps else right, BYTES)


def test_a_reference_that_wraps_only_at_the_limits_skips_those_fills(judge):
    def reference(a, b):
        return (a + b) / 2

    def kernel(a, b):
        return ((wide(a) + b) / 2).astype("f4")

    row = BYTES | {"dtype": "i16"}
    assert judge(reference, kernel, row).status == "passed"
    record = judge(reference, kernel, row | {"fill": "limits"})
    assert (record.status, "16-bit integers wrap" in record.message) == ("skipped", True)


def mix(x):
    return x * 31 + 7


@pytest.mark.parametrize("declared", [False, True])
def test_a_hash_may_wrap_and_is_still_judged(judge, declared):
    right = judge(mix, mix, BYTES, wraps=declared)
    line = f"{__file__}:{mix.__code__.co_firstlineno + 1}"
    assert (right.status, right.wraps) == ("passed", "" if declared else line)
    assert judge(mix, lambda x: mix(x) ^ 1, BYTES, wraps=declared).check == "values"


def test_a_kernel_that_saturates_is_not_blamed_for_a_reference_that_wraps(judge):
    with pytest.raises(BadRow, match="wrap in the reference, and not in the kernel"):
        judge(mix, lambda x: np.clip(mix(wide(x)), -128, 127).astype("i1"), BYTES)


def test_the_summary_names_the_line_that_wraps(project, run):
    project.kernels("""
        @valfw.operator("mix")
        def mix(x):
            return x * 31

        backend.function("mix")(mix)
    """)
    project.write("s.yaml", "{operator: mix, tests: {T: {dataset: {shape: [[64]], dtype: u8}}}}")
    done = run("valfw run s.yaml --backend kernels.py")
    assert done.code == 0
    assert f"mix: integers wrap in its reference: {project.path}/kernels.py:8" in done.text


@pytest.mark.parametrize("dtype", ["i64", "u64"])
@pytest.mark.parametrize(
    "reference", [lambda x: x >> 1, lambda x: x.max(-1), lambda x: np.sort(x) // 2 + 1]
)
def test_the_last_of_64_bits_counts(judge, monkeypatch, dtype, reference):
    monkeypatch.setattr(np, "longdouble", np.float64)  # as on Apple silicon
    row = {"shape": [4, 9], "dtype": dtype, "fill": "large_mean"}
    assert judge(reference, reference, row).status == "passed"
    assert judge(reference, lambda x: reference(x) ^ 1, row).check == "values"
