"""Faults that lie inside the worst case of a long sum, beside right kernels that come near them."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import valfw
from benchmarks import typical
from valfw.compare import standard
from valfw.compare.batches import Sliced, formula_for
from valfw.operators.reference import Reference
from valfw.operators.registry import find_operator


def normal(*shape, dtype=torch.float32, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def rejection(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        valfw.assert_close(*arguments, **options)
    return str(caught.value)


def attention(q, k, v):
    scores = q @ k.mT / q.shape[-1] ** 0.5
    future = torch.ones(scores.shape[-2:], dtype=torch.bool).triu(1)
    return scores.masked_fill(future, -torch.inf).softmax(-1) @ v


QKV = [normal(1, 2, 512, 64, dtype=torch.bfloat16, seed=seed) for seed in range(3)]


def fused(lost=(), factor=1.0):
    seen = torch.ones(512, 512, dtype=torch.bool).tril()
    if lost:
        seen[lost] = False
    return functional.scaled_dot_product_attention(*QKV, seen, scale=factor / 8)


@pytest.fixture(params=["both limits", "the typical error alone"])
def _either_way(request, monkeypatch):
    if request.param != "both limits":
        monkeypatch.setattr(standard, "_HEAVY", 0)


@pytest.mark.usefixtures("_either_way")
def test_attention_in_bf16():
    valfw.assert_close(fused(), attention, *QKV)
    valfw.assert_close(attention(*QKV), attention, *QKV)
    assert "last 64 of axis 2" in rejection(fused(np.s_[448:, 64:128]), attention, *QKV)
    assert rejection(fused(np.s_[200:, 7]), attention, *QKV)
    assert "typical error" in rejection(fused(factor=1.04), attention, *QKV)


@pytest.mark.parametrize("kind", [torch.Tensor.numpy, torch.Tensor.clone])
def test_a_scan_may_add_one_term_at_a_time(monkeypatch, kind):
    """As on CUDA, where no allowance for truncation covers rows that err as a whole."""
    for backend in (valfw.Backend, valfw.TorchBackend):
        monkeypatch.setattr(backend, "_rounds_to_nearest", lambda _: True)

    def reference(x):
        return x.cumsum(1)

    def check(seed, factor):
        def in_turn(x):
            return kind(torch.from_numpy(np.add.accumulate(np.asarray(x), 1)) * factor)

        valfw.check(in_turn, reference, kind(normal(128, 4000, seed=seed)), vary=[], shrink=False)

    for seed in (14, 20, 26):  # each has a row that strays far, and comes back
        check(seed, 1)
    with pytest.raises(AssertionError, match="typical error"):
        check(0, 1.0001)


def test_weights_that_underflow_in_f32_are_left_to_the_worst_case():
    def weighted(scores, v):
        return scores.exp() @ v

    scores, v = normal(8, 64) - 100, 64 * normal(64, 8, seed=1)
    valfw.assert_close(weighted(scores, v), weighted, scores, v, precision="strict")
    assert rejection(weighted(scores + 3, v), weighted, scores, v, precision="strict")


def test_tf32_inside_a_long_f32_product():
    a, b = normal(32, 4096), normal(4096, 32)
    tf32 = [((t.view(torch.int32) + 0x1000) & -0x2000).view(torch.float32) for t in (a, b)]
    assert 'matmul_inputs="tf32"' in rejection(tf32[0] @ tf32[1], torch.mm, a, b)
    valfw.assert_close(tf32[0] @ tf32[1], torch.mm, a, b, matmul_inputs="tf32")


@pytest.mark.parametrize("lost", [0, 1])
def test_one_lost_term_of_a_long_sum_in_a_suite(attempt, lost):
    def kernel(x, *, axes, keepdims):
        return np.cumsum(x[:, lost:], -1)[:, -1]

    record = attempt("reduce_sum", kernel, {"shape": [8, 20000], "axes": [1]}, returns=True)
    assert record.status == ("failed" if lost else "passed")
    assert lost or record.used < record.typical < 1


def test_a_correctly_rounded_result_uses_none_of_its_bound(attempt):
    def kernel(x):
        return np.exp(x.astype("f8")).astype(x.dtype)

    assert attempt("exp", kernel, {"shape": [999], "dtype": "f16"}, returns=True).used == 0


def test_equal_terms_round_alike_so_only_the_worst_case_holds():
    x = np.full((4, 50000), 0.1, "f4")
    valfw.assert_close(np.cumsum(x, -1)[:, -1], lambda x: x.sum(-1), x)
    assert rejection(1.02 * x.sum(-1), lambda x: x.sum(-1), x)


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_in_f64_the_replays_cannot_show_one_rounding(monkeypatch, kind):
    monkeypatch.setattr(standard, "_HEAVY", 0)
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-2, 2, (50000, 2)), rng.uniform(-2, 2, (2, 2))
    unfused = (a[:, :, None] * b).sum(1)
    valfw.assert_close(kind(unfused), lambda a, b: a @ b, kind(a), kind(b))
    assert rejection(kind(unfused * (1 + 1e-13)), lambda a, b: a @ b, kind(a), kind(b))


def test_a_sum_may_drift_unless_the_hardware_is_known_to_round_to_nearest(monkeypatch):
    x = normal(64, 4096).abs()
    drifted = x.sum(-1) * (1 - 5e-5)
    valfw.assert_close(drifted, lambda x: x.sum(-1), x)
    monkeypatch.setattr(valfw.TorchBackend, "_rounds_to_nearest", lambda _: True)
    valfw.assert_close(torch.from_numpy(x.numpy().cumsum(-1)[:, -1]), lambda x: x.sum(-1), x)
    assert rejection(drifted, lambda x: x.sum(-1), x)


def test_a_large_elementwise_case_still_meets_the_worst_case(monkeypatch):
    monkeypatch.setattr(standard, "_HEAVY", 0)
    x = normal(512, 512)
    valfw.assert_close(1 / (1 + torch.exp2(-x * np.log2(np.e))), torch.sigmoid, x)
    assert "all are in" not in rejection(1 / (1 + torch.exp2(-x * 1.4427)), torch.sigmoid, x)


def test_no_style_of_summation_is_blamed_and_scaled_results_are():
    with np.errstate(all="ignore"):
        trials = [trial for seed in range(100) for trial in typical.trials(seed)]
    assert [name for name, right, failed in trials if right == failed] == []


@pytest.mark.parametrize(("axis", "independent"), [(-1, True), (0, False)])
def test_a_batch_is_sliced_only_where_its_slices_are_independent(monkeypatch, axis, independent):
    monkeypatch.setattr(Reference, "slice_elements", lambda _: 1 << 10)
    inputs = {"x": np.random.default_rng(0).normal(size=(32, 64, 256)).astype("f4")}
    reference = find_operator("softmax").reference
    formula = formula_for(reference, inputs, {"axis": axis})
    assert isinstance(formula, Sliced) == independent
    whole = reference.formula(inputs, {"axis": axis}).results()
    assert np.array_equal(formula.results()["out"], whole["out"])
