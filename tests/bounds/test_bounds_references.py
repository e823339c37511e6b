"""References as users write them: right kernels pass, wrong ones fail, and the bound is named."""

import math
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from valfw.bounds.estimate import estimate
from valfw.bounds.precision import Precision
from valfw.bounds.ranges import derive
from valfw.compare.expected import Expected, ExpectedIntegers
from valfw.compare.judge import judge
from valfw.errors import Untracked
from valfw.names import VARIED_FILLS
from valfw.tensors import fills
from valfw.tensors.domain import Domain
from valfw.tensors.dtypes import BY_NAME, format_of, is_float, round_to
from valfw.tensors.info import TensorInfo

K = {"axis": -1, "keepdims": True}
N = 24
X, W = (6, N), (N,)
LABELS = (6,), N  # a shape and a limit: integers below it
CAUSAL = np.tril(np.ones((6, 6), bool))
KNOTS = np.linspace(-2, 2, 9)
ANGLES = np.arange(6)[:, None] * 100.0 ** -np.linspace(0, 1, N // 2)


def total(x):
    """One term at a time, from the end."""
    return np.cumsum(x[..., ::-1], -1)[..., -1:]


def mean(x):
    return total(x) * (1 / x.shape[-1])


def variance(x, ddof=0):
    return total((x - mean(x)) ** 2) / (x.shape[-1] - ddof)


def product(a, b):
    return total(a[..., :, None, :] * b.mT[..., None, :, :])[..., 0]


def short(x):
    """With 13 bits fewer: in float32, what tf32 keeps."""
    return (x.view(f"i{x.itemsize}") & ~0x1FFF).view(x.dtype)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    e = np.exp(x - x.max(**K))
    return e / e.sum(**K)


def logsumexp(x):
    top = x.max(**K)
    top = np.where(np.isfinite(top), top, 0)
    return np.log(total(np.exp(x - top))) + top


def log_softmax(x):
    x = x - np.max(x, **K)
    return x - np.log(np.sum(np.exp(x), **K))


def softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def gelu(x):
    return (special.erf(x * 0.5**0.5) + 1) * x * 0.5


def gelu_tanh(x):
    return 0.5 * x * (1 + np.tanh(0.7978845608028654 * (x + 0.044715 * x**3)))


def rms_norm(x, w, eps=1e-5):
    return w * x * (1 / np.sqrt(mean(x * x) + eps))


def standardize(x, ddof=0):
    return (x - mean(x)) * (1 / np.sqrt(variance(x, ddof) + 1e-5))


def attention(q, k, v):
    scores = np.einsum("id,jd->ij", q, k) / math.sqrt(q.shape[-1])
    return np.einsum("ij,jd->id", softmax(np.where(CAUSAL, scores, -np.inf)), v)


def flash(q, k, v, narrow=lambda x: x):
    scores = np.where(CAUSAL, product(narrow(q), narrow(k).T) * N**-0.5, -np.inf)
    e = np.exp(scores - scores.max(**K))
    return product(narrow(e), narrow(v)) / total(e)


def rope(x, cos, sin):
    a, b = np.split(x, 2, axis=-1)
    return np.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)


def rope_kernel(x, cos, sin):
    return np.tile(sin, 2) * np.hstack([-x[:, N // 2 :], x[:, : N // 2]]) + x * np.tile(cos, 2)


def rope_with_angles(x):
    angles = np.arange(6.0, like=x)[:, None] * ANGLES[1]
    return rope(x, np.cos(angles), np.sin(angles))


def rope_in_working_type(x, wrong=1):
    angles = np.arange(6, dtype=x.dtype)[:, None] * (ANGLES[1] * wrong).astype(x.dtype)
    return rope_kernel(x, np.cos(angles), np.sin(angles))


def convolution(zeros):
    def reference(x, w):
        out = zeros(x[:, :-4])
        for i in range(len(x)):
            for k in range(5):
                out[i, :] += x[i, k : k + N - 4] * w[k]
        return out

    return reference


def conv_kernel(x, w):
    return total(sliding_window_view(x, 5, -1) * w)[..., 0]


def scatter(zeros):
    def reference(x, rows):
        out = zeros(x)
        np.add.at(out, rows, x)
        return out

    return reference


def scatter_kernel(x, rows):
    out = np.zeros_like(x)
    np.add.at(out, rows[::-1], x[::-1])
    return out


def in_place(x):
    x -= x.max(**K)
    np.exp(x, out=x)
    x /= x.sum(**K)
    return x


def through_views(x):
    earlier = x.T
    for row in x:
        row -= row.mean()
    return earlier.T


def accumulator(x):
    acc = np.zeros(len(x))
    for column in x.T:
        acc += column
    return acc


def plain_buffer(x):
    buffer = np.empty(x.shape)
    np.exp(x, out=buffer)
    return np.fmax(buffer, x)


def masked(x, w):
    y = x @ w
    y[y < 0] = 0
    return y


def by_mask(x):
    out = np.empty_like(x)
    up = x >= 0
    out[up] = 1 / (1 + np.exp(-x[up]))
    out[~up] = np.exp(x[~up]) / (1 + np.exp(x[~up]))
    return out


def single(x, w):
    x = x.astype(np.float32)
    return x / np.sqrt((x**2).mean(**K) + 1e-5) * w


def quantize(steps):
    return np.clip(np.rint(steps), -128, 127).astype(np.int8)


def top_values(x):
    return np.take_along_axis(x, np.argsort(-x, axis=-1)[:, :3], axis=-1)


def top_kernel(x):
    return -np.sort(-x)[:, :3]


def dft(x):
    return np.fft.rfft(x[:, ::-1][:, np.r_[N - 1, : N - 1]]).real


class Example(NamedTuple):
    inputs: list[Any]
    reference: Any
    right: Any
    # Without one, the wrong kernel is the right one on inputs that lost 13 bits.
    wrong: Any = None


E = Example
DERIVED = {
    "rms_norm": E(
        [X, W],
        lambda x, w: x / np.sqrt(np.mean(x**2, **K) + 1e-5) * w,
        rms_norm,
        lambda x, w: rms_norm(x, w, 1e-6),
    ),
    "float32_at_the_top": E([X, W], single, rms_norm),
    "log_softmax": E([X], log_softmax, lambda x: x - x.max(**K) - logsumexp(x - x.max(**K))),
    "logsumexp": E([X], logsumexp, lambda x: logsumexp(x[:, ::-1])),
    "logaddexp_reduce": E([X], lambda x: np.logaddexp.reduce(x, **K), logsumexp),
    "softmax_in_place": E([X], in_place, lambda x: softmax(x[:, ::-1])[:, ::-1]),
    "silu": E([X], lambda x: x * special.expit(x), lambda x: x / (1 + np.exp(-x))),
    "sigmoid_by_mask": E([X], by_mask, lambda x: np.exp(np.minimum(x, 0)) * sigmoid(abs(x))),
    "softplus": E([X], lambda x: np.logaddexp(0, x), softplus, lambda x: np.log(1 + np.exp(x))),
    "mish": E([X], lambda x: x * np.tanh(np.log1p(np.exp(x))), lambda x: np.tanh(softplus(x)) * x),
    "leaky_relu": E([X], lambda x: np.where(x > 0, x, 0.01 * x), lambda x: np.maximum(x, x / 100)),
    "elu": E(
        [X],
        lambda x: np.select([x > 0], [x], np.expm1(x)),
        lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
        lambda x: np.where(x > 0, x, np.exp(x) - 1),
    ),
    "hardswish": E(
        [X], lambda x: x * np.clip(x + 3, 0, 6) / 6, lambda x: (x + 3).clip(0, 6) * (1 / 6) * x
    ),
    "gelu": E([X], lambda x: 0.5 * x * (1 + special.erf(x / np.sqrt(2))), gelu, gelu_tanh),
    "gelu_tanh": E(
        [X],
        gelu_tanh,
        lambda x: x * sigmoid(x * (x * x * 0.044715 + 1) * (8 / math.pi) ** 0.5),
        gelu,
    ),
    "ndtr": E([X], special.ndtr, lambda x: special.erfc(x * -(0.5**0.5)) / 2),
    "gammaln": E([X], lambda x: special.gammaln(abs(x) + 1), lambda x: special.gammaln(1 + abs(x))),
    "xlogy": E(
        [X],
        lambda x: special.xlogy(abs(x), abs(x)),
        lambda x: np.where(x == 0, 0, abs(x) * np.log(abs(x))),
    ),
    "sin_cos": E([X], lambda x: np.sin(3 * x) * np.cos(x), lambda x: np.cos(x) * np.sin(x + x + x)),
    "attention": E([X, X, X], attention, flash),
    "rope": E([X, (6, N // 2), (6, N // 2)], rope, rope_kernel),
    "rope_angles": E(
        [X], rope_with_angles, rope_in_working_type, lambda x: rope_in_working_type(x, 1.0001)
    ),
    "cumsum": E(
        [X],
        lambda x: x.cumsum(axis=1),
        lambda x: total(np.where(np.tri(N, dtype=bool), x[:, None], 0))[..., 0],
    ),
    "cumprod": E(
        [(6, 3)], lambda x: np.cumprod(x, -1)[:, -1], lambda x: x[:, 2] * x[:, 1] * x[:, 0]
    ),
    "var": E(
        [X],
        lambda x: x.var(ddof=1, **K),
        lambda x: variance(x, 1),
        lambda x: (total(x * x) - total(x) ** 2 / N) / (N - 1),
    ),
    "std": E([X], lambda x: np.std(x, **K), lambda x: np.sqrt(variance(x))),
    "batch_norm": E(
        [X],
        lambda x: (x - x.mean(0)) / np.sqrt(x.var(0) + 1e-5),
        lambda x: standardize(x.T).T,
        lambda x: (x - x.mean(0)) / (x.std(0) + 1e-5),
    ),
    "group_norm": E(
        [(2, 3, 2, 4)],
        lambda x: (
            (x - x.mean((2, 3), keepdims=True)) / (x.var((2, 3), keepdims=True) + 1e-5) ** 0.5
        ),
        lambda x: standardize(x.reshape(6, 8)).reshape(x.shape),
    ),
    "masked_mean": E(
        [X],
        lambda x: np.mean(x, where=x > 0, **K),
        lambda x: total(np.where(x > 0, x, 0)) / total((x > 0).astype(x.dtype)),
    ),
    "nanmean": E(
        [X],
        lambda x: np.nanmean(x, **K),
        lambda x: total(np.where(x == x, x, 0)) / total((x == x).astype(x.dtype)),
    ),
    "average": E(
        [X, W],
        lambda x, w: np.average(x, 1, abs(w) + 1),
        lambda x, w: (total(x * (abs(w) + 1)) / total(abs(w) + 1))[:, 0],
    ),
    "norm": E([X], lambda x: np.linalg.norm(x, **K), lambda x: np.sqrt(total(x * x))),
    "norm_3": E([X], lambda x: np.linalg.norm(x, 3, **K), lambda x: np.cbrt(total(abs(x) * x * x))),
    "matrix_norm": E([X], lambda x: np.linalg.norm(x, np.inf), lambda x: total(abs(x)).max()),
    "cosine": E(
        [X, X],
        lambda a, b: (
            np.vecdot(a, b)
            / np.maximum(np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1), 1e-8)
        ),
        lambda a, b: (
            total(a * b) / np.maximum(np.sqrt(total(a * a)) * np.sqrt(total(b * b)), 1e-8)
        )[:, 0],
    ),
    "cross_entropy": E(
        [X, LABELS],
        lambda x, y: -log_softmax(x)[np.arange(len(y)), y].mean(),
        lambda x, y: mean(np.take_along_axis(-log_softmax(x), y[:, None], 1)[:, 0])[0],
    ),
    "huber": E(
        [X, X],
        lambda a, b: np.where(abs(a - b) < 1, 0.5 * (a - b) ** 2, abs(a - b) - 0.5).mean(),
        lambda a, b: mean(((m := np.minimum(abs(a - b), 1)) * (abs(a - b) - m / 2)).ravel())[0],
        lambda a, b: mean(np.minimum((a - b) ** 2 / 2, abs(a - b)).ravel())[0],
    ),
    "embedding_bag": E(
        [(N, 5), ((3, 7), N)], lambda t, i: t[i].sum(1), lambda t, i: total(t[i].mT)[..., 0]
    ),
    "scatter_add": E([X, ((6,), 2)], scatter(np.zeros_like), scatter_kernel),
    "avg_pool": E(
        [X],
        lambda x: sliding_window_view(np.pad(x, 1), (3, 3))[::2, ::2].mean(axis=(-2, -1)),
        lambda x: total(sliding_window_view(np.pad(x, 1) / 9, (3, 3))[::2, ::2].reshape(3, -1, 9))[
            ..., 0
        ],
    ),
    "conv_loops": E([X, (5,)], convolution(np.zeros_like), conv_kernel),
    "linear": E(
        [X, (5, N), (5,)],
        lambda x, w, b: x.dot(w.T) + b,
        lambda x, w, b: total(np.dstack([x[:, None] * w, np.tile(b, (6, 1))]))[..., 0],
    ),
    "bilinear": E(
        [X, (N, N), X],
        lambda a, w, b: np.einsum("bi,ij,bj->b", a, w, b, optimize=True),
        lambda a, w, b: total(product(a, w) * b)[:, 0],
    ),
    "relu_by_mask": E([X, (N, 5)], masked, lambda x, w: np.maximum(product(x, w), 0)),
    "python_sum": E([X], lambda x: sum(x.T), lambda x: total(x)[:, 0]),
    "three_terms": E([X, X, X], lambda a, b, c: a + b + c, lambda a, b, c: a + (b + c)),
    "accumulator": E([X], accumulator, lambda x: total(x)[:, 0]),
    "through_views": E([X], through_views, lambda x: x - mean(x)),
    "dequantize": E(
        [(X, 100), W],
        lambda q, s: (q.astype(np.float64) - 3) * s,
        lambda q, s: s * (q - 3).astype(s.dtype),
    ),
    "integer_weights": E(
        [X, ((N, 5), 100)],
        lambda x, q: x @ q * 0.1,
        lambda x, q: product(x, q.astype(x.dtype)) / 10,
    ),
    "quantize": E(
        [X],
        lambda x: quantize(x / 0.1).T,
        lambda x: quantize(x * 10).T,
        lambda x: quantize(np.trunc(x * 10)).T,
    ),
    "dynamic_quantize": E(
        [X],
        lambda x: np.round(x / (abs(x).max(**K) / 127)).clip(-127, 127).astype(np.int8),
        lambda x: quantize(x * (127 / abs(x).max(**K))),
        lambda x: quantize(x * (127.5 / abs(x).max(**K))),
    ),
    "quantized_product": E(
        [X, ((N, 5), 100)],
        lambda x, q: quantize(x / 0.1).astype(np.int32) @ q,
        lambda x, q: quantize(x * 10).astype(np.int32) @ q,
        lambda x, q: quantize(x * 10.1).astype(np.int32) @ q,
    ),
    "top_k": E([X], top_values, top_kernel),
    "top_k_of_softmax": E(
        [X], lambda x: top_values(softmax(x)), lambda x: top_kernel(softmax(x[:, ::-1]))
    ),
    "sort": E([X, W], lambda x, w: np.sort(x / 3 + w), lambda x, w: np.sort(w + x * (1 / 3))),
    "median": E([X], lambda x: np.median(x, axis=1), lambda x: np.median(x[:, ::-1], axis=1)),
    "argmax": E(
        [X, (N, 5)],
        lambda x, w: (x @ w).argmax(1),
        lambda x, w: product(x, w).argmax(1),
        lambda x, w: (x[:, 1:] @ w[1:]).argmax(1),
    ),
    "count": E(
        [X],
        lambda x: (x > x.mean(**K)).sum(1),
        lambda x: (x > mean(x)).sum(1),
        lambda x: (x > 0).sum(1),
    ),
    "polyval": E(
        [X],
        lambda x: np.polyval([0.3, -1.1, 0.7], x),
        lambda x: x * x * (0 * x + 0.3) + (0.7 - 1.1 * x),
    ),
    "tril": E([X], lambda x: np.tril(x @ x.T), lambda x: np.where(CAUSAL, product(x, x.T), 0)),
    "scalar": E([()], lambda x: np.tanh(x * 0.3) + x.sum(), lambda x: x + np.tanh(0.3 * x)),
}
ESTIMATED = {
    "asarray": E(
        [X, W],
        lambda x, w: rms_norm(np.asarray(x), w),
        lambda x, w: rms_norm(x[:, ::-1], w[::-1])[:, ::-1],
    ),
    "asarray_variance": E([X], lambda x: standardize(np.asarray(x)[:, ::-1])[:, ::-1], standardize),
    "asarray_attention": E([X, X, X], lambda *qkv: attention(*map(np.asarray, qkv)), flash),
    "asarray_quantize": E(
        [X],
        lambda x: quantize(np.asarray(x) / 0.1),
        lambda x: quantize(x * 10),
        lambda x: quantize(np.trunc(x * 10)),
    ),
    "long_sum": E(
        [(3, 1000)], lambda x: np.array([row.sum() for row in x]), lambda x: total(x)[:, 0]
    ),
    "scipy_softmax": E(
        [X], lambda x: special.softmax(x, axis=-1), lambda x: softmax(x[:, ::-1])[:, ::-1]
    ),
    "scipy_logsumexp": E([X], lambda x: special.logsumexp(x, **K), logsumexp),
    "vectorize": E(
        [X], lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / 2**0.5)), gelu, gelu_tanh
    ),
    "conv_into_zeros": E([X, (5,)], convolution(lambda x: np.zeros(x.shape)), conv_kernel),
    "scatter_into_zeros": E([X, ((6,), 2)], scatter(lambda x: np.zeros(x.shape)), scatter_kernel),
    "plain_buffer": E([X], plain_buffer, np.exp),
    "item": E([X], lambda x: x - x.mean().item(), lambda x: x - mean(x.ravel())),
    "float": E(
        [X],
        lambda x: x / math.sqrt(float((x * x).sum()) + 1),
        lambda x: x / np.sqrt(total((x * x).ravel()) + 1),
    ),
    "interp": E([X], lambda x: np.interp(x, KNOTS, KNOTS * 3), lambda x: x.clip(-2, 2) * 3),
    "fft": E(
        [X],
        lambda x: np.fft.rfft(np.nan_to_num(x, posinf=0, neginf=0)).real,
        lambda x: dft(np.nan_to_num(x, posinf=0, neginf=0)),
    ),
    "complex": E(
        [X],
        lambda x: (np.tanh(x) * (0.6 + 0.8j) * (0.8 + 0.5j)).real,
        lambda x: np.tanh(x) * 0.6 * 0.8 - np.tanh(x) * 0.4,
    ),
}
EXAMPLES = DERIVED | ESTIMATED


def draw(example, dtype, fill, seed):
    rng, inputs = np.random.default_rng(seed), []
    for i, shape in enumerate(example.inputs):
        if shape and isinstance(shape[0], tuple):
            inputs.append(rng.integers(shape[1], size=shape[0], dtype=np.int32))
        else:
            inputs.append(
                fills.generate(fill, TensorInfo(shape, dtype), Domain(), rng, i, seed % 2)
            )
    return inputs


def cast(arrays, dtype):
    return [a.astype(dtype if is_float(a.dtype) else a.dtype) for a in arrays]


def verdict(example, kernel, dtype, fill, seed, **declared):
    """Whether the kernel passes, and whether the bound was derived."""
    precision = Precision(dtype == "f64", **declared)
    with np.errstate(all="ignore"):
        inputs = draw(example, dtype, fill, seed)
        got = np.asarray(kernel(*cast(inputs, np.float64 if precision.double else np.float32)))
        [result] = cast(
            [np.array(example.reference(*cast(inputs, np.float64)), order="C")], np.float64
        )

        def bound(method):
            named = {str(i): array for i, array in enumerate(cast(inputs, np.float64))}
            reference = lambda arrays: {"out": example.reference(*arrays.values())}  # noqa: E731
            return method(reference, named, {"out": result}, precision)["out"]

        try:
            (low, high), derived = bound(derive), True
        except Untracked:
            (low, high), derived = bound(estimate), False
        out = BY_NAME[dtype] if is_float(result.dtype) else result.dtype
        got = round_to(got, out)
        if precision.flush_to_zero and is_float(out):
            got = np.where(abs(got) < format_of(out).normal, got * 0, got).astype(out)
        expected = (Expected if is_float(out) else ExpectedIntegers)(
            result,
            out,
            lambda index: (low.reshape(-1)[index], high.reshape(-1)[index]),
            flush_to_zero=precision.flush_to_zero,
        )
        assert got.shape == result.shape
        return judge(got, expected).wrong is None, derived


def wrong_kernel(example):
    def shortened(*arrays):
        return example.right(*(short(a) if is_float(a.dtype) else a for a in arrays))

    return example.wrong or shortened


pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_right_kernel_passes_under_the_promised_kind_of_bound(name):
    example = EXAMPLES[name]
    for seed, fill in enumerate(VARIED_FILLS):
        for dtype in ("f32", ("f16", "bf16", "f64")[seed % 3]):
            found = verdict(example, example.right, dtype, fill, seed, flush_to_zero=seed % 4 == 3)
            assert found == (True, name in DERIVED), (dtype, fill)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_subtly_wrong_kernel_fails(name):
    example = EXAMPLES[name]
    verdicts = (verdict(example, wrong_kernel(example), "f32", fill, 0) for fill in VARIED_FILLS)
    assert not all(passed for passed, _ in verdicts)


@pytest.mark.parametrize("name", ["attention", "asarray_attention"])
def test_tf32_passes_only_when_declared(name):
    def kernel(q, k, v):
        return flash(q, k, v, short)

    assert not verdict(EXAMPLES[name], kernel, "f32", "uniform", 0)[0]
    for fill in VARIED_FILLS:
        assert verdict(EXAMPLES[name], kernel, "f32", fill, 0, matmul_inputs="tf32")[0], fill
