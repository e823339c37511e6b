"""What the tracker follows, and the corners in which its ranges must stay sound."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from valfw.bounds.precision import Precision
from valfw.bounds.ranges import derive
from valfw.errors import Untracked

EPS = 2.0**-23
NAMES = {"np": np, "special": special, "windows": sliding_window_view}

# Each is an expression in x, of shape (4, 6).
FOLLOWED = """
np.arctan2(x, 2); np.hypot(x, 1); x % 0.7; x // 0.7; divmod(x, 0.7)[1]; np.tan(x); np.cbrt(x)
np.ldexp(x, 2); 2**x; abs(x) ** -0.5; np.sign(x); np.copysign(1, x); np.fmax(x, 0); -x; +x
np.add.outer(x[0], x[1]); np.subtract.outer([1, 2], x[0]); np.multiply(x, 3, dtype=np.float32)
np.divide(1, x, out=np.zeros_like(x), where=x > 0); np.logical_and(x, x > 0); np.logical_not(x)
special.erfc(x); special.erfinv(x / 9); special.logit(special.expit(x)); special.i0(x)
special.log_expit(x); special.digamma(x * x); special.entr(x * x); special.huber(1.0, x)
x.sum(); x.sum((0, 1), keepdims=True); np.sum(x, axis=0, dtype=np.float32); x.sum(1, initial=2)
x.sum(1, where=x > 0); np.sum(x, 0, out=np.zeros_like(x[0])); x.prod(0); x.cumprod(axis=1)
x.max(); x.min(0, keepdims=True); x.max(1, where=x > 0, initial=0); np.amax(x, axis=(0, 1))
np.nanmax(x, 1); np.nansum(x, 0); np.nanvar(x, axis=1, ddof=1); np.ptp(x, axis=0); x.any(0)
(x > 0).all(axis=1); np.count_nonzero(x, axis=1); (x > 0).mean(); x.argmin(axis=0, keepdims=True)
np.add.reduce(x); np.maximum.accumulate(x, axis=1); np.logaddexp.accumulate(x, 1); x.argmax()
np.logical_or.reduce(x > 0, axis=1); np.hypot.reduce(x, axis=None); np.median(x); x.trace()
x.mean(axis=1, dtype=np.float64); x.mean(0, np.float32); np.average(x, 1, np.arange(6)); x.cumsum()
x.var(); np.var(x, 1, correction=1); x.std(axis=0, ddof=1, keepdims=True); x.var(1, where=x < 1)
np.linalg.norm(x); np.linalg.norm(x, 1, axis=0); np.linalg.norm(x, "fro", keepdims=True)
np.linalg.norm(x, 1); np.linalg.norm(x, ord=-np.inf, axis=1); np.linalg.norm(x[0], 0)
np.linalg.norm(x, axis=np.int64(1)); np.linalg.vector_norm(x, ord=4); np.linalg.matrix_norm(x)
x @ x.T; np.ones((2, 4)) @ x; x[0] @ x[1]; np.dot(x, 2.5); x.T.dot(x); np.linalg.matmul(x, x.mT)
np.tensordot(x, x, axes=([0], [0])); np.inner(x, x); np.outer(x, x); np.vdot(x, x); np.kron(x, x)
np.einsum("ij->j", x); np.einsum("...j,...j", x, x); np.einsum(x, [0, 1], x, [2, 1], [0, 2])
np.einsum("ij,kj", x, x, dtype=np.float64); np.convolve(x[0], [1, 2], "same"); (x > 0) @ x.T
np.where(x, 1.0, 2.0); np.where(x > 0)[1]; x.clip(min=0); np.clip(x, None, x[0]); x.round(1)
np.clip(x, a_min=-1, a_max=1); np.nan_to_num(x); x == x.max(); x.astype(bool); np.isfinite(x)
x[::-1, None, 1:]; x[[0, 2], [1, 3]]; x[x > 0]; x[:, x[0].argsort()]; x.take([1, 1], axis=1)
np.take(x[0], x.argmax(1)); np.partition(x, 2)[:, 2]; np.delete(x, 1, 0); x.nonzero()[0]
x.reshape(2, -1); np.reshape(x, (6, 4), order="F"); x.transpose(1, 0); x.flatten(); x.repeat(2, 0)
np.moveaxis(x, 0, 1); np.expand_dims(x, 0).squeeze(); np.roll(x, 1, 1); np.tile(x, (2, 1))
np.broadcast_arrays(x, x[0])[1]; np.atleast_3d(x); np.array_split(x, 4, 1)[1]; np.triu(x, 1)
np.pad(x, 1, constant_values=-np.inf); np.pad(x, (1, 2), "reflect", reflect_type="even")
np.pad(x, 2, mode="edge"); np.concatenate((x, np.ones((1, 6))), axis=0); np.stack([x, x], -1)
np.append(x, 1); np.block([[x, x]]); np.diff(x, 2, prepend=0); np.full_like(x, x[0, 0])
windows(x, (2, 3)).max((2, 3)); windows(x, window_shape=2, axis=0); np.zeros((4, 6), like=x) + x
"""
NOT_FOLLOWED = """
np.asarray(x); np.array([x[0], x[1]]); x * x[0, 0].item(); x / float(x.max()); (x * 1j).imag
x.astype(np.longdouble) / 3; np.fft.fft(x).real; np.linalg.norm(x, 2); np.pad(x, 1, "mean")
x.view(np.int64); np.interp(x, [0, 1], [1, 2]); np.cross(x[:, :3], x[:, 3:])
x + isinstance(x, np.ndarray)
"""


def expressions(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


def derived(reference, *inputs, **declared):
    """The reference's result, and the ends of its range."""
    arrays = [np.array(values, np.float64) for values in inputs]
    with np.errstate(all="ignore"):
        result = np.array(reference(*(array.copy() for array in arrays)))
        result = result.astype(np.float64) if result.dtype.kind == "f" else result
        ranges = derive(
            lambda named: {"out": reference(*named.values())},
            {str(i): array for i, array in enumerate(arrays)},
            {"out": result},
            Precision(**declared),
        )
    return result, *ranges["out"]


def data():
    return np.random.default_rng(0).uniform(-2, 2, (4, 6)).astype(np.float32)


@pytest.mark.parametrize("expression", expressions(FOLLOWED))
@pytest.mark.parametrize("scale", [1, 0.7], ids=["input", "rounded"])
def test_a_followed_function_has_a_tight_range_that_holds_its_float32_result(expression, scale):
    def reference(x):
        return eval(expression, {**NAMES, "x": x * scale})

    result, low, high = derived(reference, data())
    single = reference(data())
    assert low.shape == high.shape == result.shape
    assert ((low <= single) & (single <= high)).all()
    if result.dtype.kind == "f":
        np.testing.assert_allclose(low, high, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("expression", expressions(NOT_FOLLOWED))
def test_anything_else_is_reported_as_untracked(expression):
    with pytest.raises(Untracked):
        derived(lambda x: eval(expression, {**NAMES, "x": x}), data())


def write_into_view(x):
    x[:1][0] *= 0.1
    return x


def read_earlier_view(x):
    view = x.reshape(-1)[:6]
    x *= 0.1
    return view[None]


def write_into_piece(x):
    top, _ = np.split(x, 2)
    top *= 0.1
    return x


@pytest.mark.parametrize("reference", [write_into_view, read_earlier_view, write_into_piece])
def test_error_reaches_every_view_of_the_same_memory(reference):
    result, low, high = derived(reference, data())
    assert ((low < result) & (result < high))[0].all()


def test_adding_to_a_scalar_leaves_its_other_names_alone():
    def reference(x):
        total = first = x[0]
        total += x[1]
        return first

    assert derived(reference, [0.5, 0.25]) == (0.5, 0.5, 0.5)


def test_terms_that_cancel_still_count_against_a_later_one():
    _, low, high = derived(lambda a, b, c: a + b + c, 1e8 + 0.5, -1e8 - 0.5, 1.5)
    assert low <= 0 < high


def test_a_loop_over_elements_does_not_loosen_the_later_ones():
    def reference(x):
        out = np.zeros_like(x)
        for i in range(len(x)):
            out[i] += x[i]
            out[i] += x[i]
        return out

    _, low, high = derived(reference, np.full(100, 1.5))
    assert (high - low).max() == (high - low).min() < 100 * EPS


@pytest.mark.parametrize(
    "then", [lambda y: y * 0, np.tanh, lambda y: np.fmax(y, 0), lambda y: y.astype(np.float32)]
)
@pytest.mark.parametrize("shift", [0, 1e-9, -1e-9])
def test_an_open_element_stays_open(then, shift):
    _, low, high = derived(lambda x: then(np.sqrt(x * 0.1 - (0.1 + shift))), [1.0])
    assert (low, high) == (-np.inf, np.inf)


def test_a_sure_nan_is_not_open():
    assert np.isnan(derived(lambda x: np.exp(x * 0.1).sum(), [1.0, np.nan])).all()


@pytest.mark.parametrize("step", [lambda y: 1 / y, lambda y: y**-1.0, lambda y: y * np.inf])
def test_a_pole_inside_the_range_leaves_the_element_open(step):
    _, low, high = derived(lambda x: np.tanh(step(x * 0.1 - 0.100000001)), [1.0])
    assert (low, high) == (-np.inf, np.inf)


def test_a_negative_base_may_lose_its_sign_with_a_rounded_exponent():
    _, low, high = derived(lambda x, y: x ** (y - 1), [-1.0], [2.0**40])
    assert (low, high) == (-np.inf, np.inf)


def test_overflow_and_underflow_of_the_working_type_are_allowed():
    _, low, high = derived(lambda x: x * x / x, [1e30, 1e-30])
    assert high[0] == np.inf
    assert low[1] == 0
    assert derived(lambda x: x * x / x, [1e30], double=True)[2] < np.inf


def test_only_a_flushing_kernel_may_lose_a_subnormal():
    assert derived(np.exp, [-90.0])[1] > 0
    assert derived(np.exp, [-90.0], flush_to_zero=True)[1] == 0


def test_a_near_tie_may_go_either_way_but_an_exact_one_may_not():
    assert derived(lambda x: np.argmax(x / 3), [0, 1, 1 + EPS, 0]) == (2, 1, 2)
    assert derived(np.argmax, [0, 1, 1, 0]) == (1, 1, 1)


def test_an_index_in_doubt_opens_only_its_own_element():
    _, low, high = derived(lambda x, t: t[np.floor(x / 0.1).astype(int)], [0.2, 0.25], [5, 6, 7])
    assert (low.tolist(), high.tolist()) == ([-np.inf, 7], [np.inf, 7])


def test_nan_as_an_integer_may_be_anything():
    _, low, high = derived(lambda x: x.astype(np.int8), [np.nan, 3.5])
    assert (low.tolist(), high.tolist()) == ([-128, 3], [127, 3])


def test_sums_and_products_of_small_whole_numbers_are_exact():
    assert derived(lambda x: x @ x + x.sum(), [1, -2, 3]) == (16, 16, 16)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
@pytest.mark.parametrize(
    "text", ["np.exp(x).sum(1)", "np.exp(x) @ x.T", "np.sort(x / 3).cumsum(1)"]
)
def test_empty_arrays(text, shape):
    result, low, high = derived(lambda x: eval(text, {**NAMES, "x": x}), np.zeros(shape))
    assert low.tolist() == result.tolist() == high.tolist()
