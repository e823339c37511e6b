"""`valfw.maybe_rounded` allows a rounding to 16 bits at the step that it marks, and no more."""

import itertools

import numpy as np
import pytest

import valfw

_numbers = itertools.count()


def define(mark):
    def product_less(a, b, c):
        return mark(a * b) - c

    name = f"marked_{next(_numbers)}"
    valfw.operator(name)(product_less)
    return name


def rounding_to(dtype=None):
    """A kernel that rounds its product to this dtype, or else to that of its tensors."""

    def kernel(a, b, c, out):
        product = a.astype("f4") * b.astype("f4")
        out[...] = product.astype(dtype or a.dtype).astype("f4") - c.astype("f4")

    return kernel


def row(dtype):
    return {"shape": [4099], "dtype": dtype}


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_a_strict_kernel_may_round_only_a_step_that_is_marked(attempt, dtype):
    marked, unmarked = define(valfw.maybe_rounded), define(lambda x: x)
    assert attempt(marked, rounding_to(), row(dtype)).status == "passed"
    assert attempt(marked, rounding_to("f4"), row(dtype)).status == "passed"
    assert attempt(unmarked, rounding_to(), row(dtype)).status == "failed"


@pytest.mark.parametrize(("dtype", "step"), [("f32", "float16"), ("f16", "bfloat16")])
def test_it_allows_no_coarser_dtype_than_the_tensors_have(attempt, dtype, step):
    assert attempt(define(valfw.maybe_rounded), rounding_to(step), row(dtype)).status == "failed"


def test_an_estimated_bound_allows_it_too(attempt):
    marked = define(lambda x: valfw.maybe_rounded(np.asarray(x)))
    record = attempt(marked, rounding_to(), row("f16"))
    assert (record.status, record.bound) == ("passed", "estimated")
    assert attempt(define(np.asarray), rounding_to(), row("f16")).status == "failed"


def normalized(x):
    x = x.astype("f4")
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-6)


def llama(x, weight, out, **_):
    out[...] = normalized(x).astype(x.dtype) * weight


def gemma(x, weight, out, **_):
    out[...] = normalized(x) * weight.astype("f4")


def rounding_the_squares(x, weight, out, **_):
    root = np.sqrt(np.mean((x * x).astype("f4"), -1, keepdims=True) + 1e-6).astype(x.dtype)
    out[...] = x / root * weight


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize(
    ("kernel", "status"), [(llama, "passed"), (gemma, "passed"), (rounding_the_squares, "failed")]
)
def test_rms_norm_may_round_before_or_after_its_weight(attempt, dtype, kernel, status):
    assert attempt("rms_norm", kernel, {"shape": [33, 257], "dtype": dtype}).status == status


def flash(rounding_scores):
    def kernel(q, k, v, mask, out, **_):
        scores = q.astype("f4") @ k.astype("f4").swapaxes(2, 3) / np.float32(q.shape[3]) ** 0.5
        if rounding_scores:
            scores = scores.astype(q.dtype).astype("f4")
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        out[...] = powers.astype(v.dtype).astype("f4") @ v.astype("f4") / powers.sum(-1)[..., None]

    return kernel


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize(("rounding_scores", "status"), [(False, "passed"), (True, "failed")])
def test_attention_may_round_its_weights_before_it_divides(attempt, dtype, rounding_scores, status):
    sizes = {"B": 2, "Hq": 3, "Hkv": 3, "Lq": 33, "Lk": 5, "D": 16, "Dv": 16}
    case = sizes | {"dtype": dtype, "mask.present": False}
    assert attempt("attention", flash(rounding_scores), case).status == status


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_cross_entropy_may_store_its_rows_losses_before_their_mean(attempt, dtype):
    def kernel(logits, target, out, *, ignore_index, **_):
        rows, target = logits[target != ignore_index].astype("f4"), target[target != ignore_index]
        losses = np.log(np.exp(rows).sum(1)) - rows[np.arange(len(rows)), target]
        out[...] = losses.astype(logits.dtype).astype("f4").mean()

    for classes in range(2, 12):
        case = {"shape": [9, classes], "dtype": dtype}
        assert attempt("cross_entropy", kernel, case).status == "passed"
