"""A failure says how bad it is, and what it prints as a remedy does make the case pass."""

import numpy as np
import pytest

import valfw

PRODUCT = {"a.shape": [16, 256], "b.shape": [256, 16]}


def by_exp2(x):
    return np.exp2(x * np.float32(np.log2(np.e)))


def flushing(x):
    result = np.exp(x)
    return np.where(result < np.finfo("f4").tiny, np.float32(0), result)


def losing_nan(x):
    return np.exp(np.fmin(x, np.float32(100)))


def saturating(x):
    return np.minimum(np.exp(x), np.finfo("f4").max)


def in_bf16(a, b):
    a, b = ((t.view("u4") & 0xFFFF0000).view("f4") for t in (a.copy(), b.copy()))
    return a @ b


def summing_in_f16(a, b):
    return np.cumsum(a[:, :, None] * b, 1)[:, -1]


def losing_a_term(a, b):
    return (a[:, 1:].astype("f4") @ b[1:].astype("f4")).astype(a.dtype)


def exp_of(fill):
    return {"shape": [400], "fill": fill}


@pytest.mark.parametrize(
    ("operator", "kernel", "row", "severity", "declared"),
    [
        ("exp", by_exp2, exp_of({"uniform": [40, 80]}), "imprecise", {"precision": "fast"}),
        ("exp", flushing, exp_of({"uniform": [-100, 0]}), "special", {"flush_to_zero": True}),
        ("exp", losing_nan, exp_of("pairs"), "special", {"finite_only": True}),
        ("matmul", in_bf16, PRODUCT, "imprecise", {"matmul_inputs": "bf16"}),
        ("matmul", summing_in_f16, PRODUCT | {"dtype": "f16"}, "imprecise", {"accumulator": "f16"}),
    ],
)
def test_the_least_declaration_is_named_and_passes(
    attempt, operator, kernel, row, severity, declared
):
    record = attempt(operator, kernel, row, returns=True)
    assert (record.check, record.severity, record.declaration) == ("values", severity, declared)
    assert attempt(operator, kernel, row, returns=True, **declared).status == "passed"


def test_a_kernel_that_does_not_overflow_is_told_its_domain(attempt):
    row = exp_of({"uniform": [0, 100]})
    record = attempt("exp", saturating, row, returns=True)
    assert record.severity == "special"
    assert 85 < record.declaration["domain"]["x"][1] < 88.8
    assert attempt("exp", saturating, row, returns=True, **record.declaration).status == "passed"


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_a_lost_term_is_wrong_even_where_a_narrow_accumulator_would_err_as_much(attempt, dtype):
    row = {"a.shape": [16, 1024], "b.shape": [1024, 16], "dtype": dtype}
    record = attempt("matmul", losing_a_term, row, returns=True)
    assert (record.status, record.severity) == ("failed", "wrong")
    assert not record.declaration


def test_fast_allows_neither_tf32_nor_a_narrow_accumulator(attempt):
    for kernel, dtype in ((in_bf16, "f32"), (summing_in_f16, "f16")):
        row = PRODUCT | {"dtype": dtype}
        assert attempt("matmul", kernel, row, returns=True, precision="fast").status == "failed"


def test_a_sum_of_both_infinities_may_be_either(attempt):
    def saturated(x, *, axes, keepdims):
        return np.full(len(x), np.inf, x.dtype)

    row = {"shape": [2, 3], "axes": [1]}
    for values, status in (([np.inf, 1, -np.inf], "passed"), ([np.inf, 1, np.nan], "failed")):
        record = attempt("reduce_sum", saturated, row | {"fill": {"values": values}}, returns=True)
        assert record.status == status


def test_coarse_products_are_named_even_if_a_later_step_makes_their_errors_small():
    def reference(a, b):
        return 0.002 * (a @ b) + 1

    def kernel(a, b):
        return np.float32(0.002) * (a.astype("f2").astype("f4") @ b) + 1

    a, b = np.random.default_rng(0).standard_normal((2, 64, 64), "f4")
    with pytest.raises(AssertionError, match="tf32"):
        valfw.check(kernel, reference, a, b, vary=[], shrink=False)
