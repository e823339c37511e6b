"""Kernels with a past or a side effect: old outputs, aliasing, caches, races, crashes and hangs."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, raw, round_up
from benchmarks.kernels.plain import F32, mean, peak

# By kernel and twin, then by whatever that kernel thinks matters.
CACHE = {}


def cached(key, make):
    if key not in CACHE:
        CACHE[key] = make()
    return CACHE[key]


@fault("matmul", "unwritten")
def matmul_returns_early_on_empty_k(a, b, out, *, bug):
    if (a if bug else out).size:
        out[...] = plain.matmul(a, b)


@fault("conv2d", "unwritten", **DENSE_F32)
def conv2d_scales_old_output_by_zero(x, weight, bias, out, *, bug, **attributes):
    out[...] = plain.conv2d(x, weight, bias, **attributes) + (0 * out if bug else 0)


@fault("crop_resize", "unwritten", dtypes=["f32"])
def crop_resize_expects_zeroed_output(x, boxes, box_index, out, *, bug, **attributes):
    result = plain.crop_resize(x, boxes, box_index, **attributes)
    outside = (boxes[:, [0, 2]] > 1.5).all(1) & (attributes["extrapolation"] == 0)
    written = ~outside if bug else slice(None)
    out[written] = result[written]


@fault("reduce_sum", "unwritten", dtypes=["i16", "u8"])
def reduce_sum_split_path_adds_to_output(x, out, *, axes, keepdims, bug):
    split = bug and out.size == 1 and x.size >= 32
    out[...] = plain.reduce_sum(x, axes=axes, keepdims=keepdims) + (out if split else 0)


@fault("softmax", "input changed", **DENSE_F32)
def softmax_shifts_its_input(x, out, *, axis, bug):
    scratch = as_dense(x) if bug else x.copy()
    scratch -= peak(x, axis)
    out[...] = plain.softmax(scratch, axis=axis)


@fault("pow", "input changed", dtypes=["f64"], **DENSE)
def pow_scales_its_input(x, y, out, *, scale, shift, bug):
    base = as_dense(x) if bug else x.copy()
    if (scale, shift) != (1, 0):
        base[...] = scale * base + shift
    out[...] = plain.pow(base, y)


@fault("argmax", "input changed", sized=True, **DENSE_F32)
def argmax_leaves_a_sentinel(x, out, *, axis, bug):
    out[...] = plain.argmax(x, axis=axis)
    if x.size and x.shape[axis] > 256:
        (raw(x) if bug else x.flatten())[-1] = np.inf


@fault("sqrt", "in place", inplace=True, **DENSE_F32)
def sqrt_last_vector_overlaps(x, out, *, bug):
    x, out = raw(x), raw(out)
    body = x.size // 8 * 8
    last = x.size - 8 if bug and 0 < body < x.size else body
    out[:body] = np.sqrt(x[:body])
    out[last:] = np.sqrt(x[last:])


@fault("add", "in place", inplace=True, dtypes=["f32", "u16"])
def add_copies_a_first(a, b, out, *, bug):
    b = b if bug else b.copy()
    out[...] = a
    out += b


@fault("layer_norm", "in place", inplace=True, dtypes=["f32"], sized=True)
def layer_norm_long_rows_use_output_as_scratch(x, weight, bias, out, *, epsilon, bug):
    centre = mean(x)
    squares = out if bug and x.shape[-1] > 128 else np.empty_like(x)
    squares[...] = (x - centre) ** 2
    out[...] = (x - centre) / np.sqrt(mean(squares) + epsilon) * weight + bias


@fault("pow", "in place", inplace=True, dtypes=["f32"])
def pow_keeps_its_base_in_the_output(x, y, out, *, scale, shift, bug):
    base = out if bug else np.empty_like(out)
    base[...] = scale * x + shift
    out[...] = plain.pow(base, y)


@fault("l2_normalize", "in place", inplace=True, dtypes=["f64"])
def l2_normalize_clears_its_output(x, out, *, axes, epsilon, bug):
    x = x if bug else x.copy()
    if len(axes) > 1:
        out[...] = 0
    out[...] = plain.l2_normalize(x, axes=axes, epsilon=epsilon)


@fault("transpose", "stale", dtypes=["f32"], steady=False)
def transpose_plan_ignores_perm(x, out, *, perm, bug):
    key = ("transpose", x.shape, out.shape, None if bug else perm)
    out[...] = x.transpose(cached(key, lambda: perm))


@fault("conv2d", "stale", steady=False, **DENSE_F32)
def conv2d_packs_weights_once(x, weight, bias, out, *, bug, **attributes):
    key = ("conv2d", weight.ctypes.data, weight.shape)
    out[...] = plain.conv2d(x, cached(key, weight.copy) if bug else weight, bias, **attributes)


@fault("quantize", "stale", dtypes=["f16"], steady=False)
def quantize_table_ignores_zero_point(x, out, *, scale, zero_point, to, bug):
    def table():
        every = np.arange(65536, dtype=np.uint16).view(np.float16)
        return plain.quantize(every, scale=scale, zero_point=zero_point, to=to)

    key = ("quantize", scale, to, None if bug else zero_point)
    out[...] = cached(key, table)[x.view(np.uint16)]


@fault("l2_normalize", "stale", steady=False, **DENSE_F32)
def l2_normalize_scratch_tail_is_old(x, out, *, axes, epsilon, bug):
    if x.size == 0 or len(axes) < x.ndim or x.size > 4096:
        out[...] = plain.l2_normalize(x, axes=axes, epsilon=epsilon)
        return
    scratch = cached(("l2_normalize", bug), lambda: np.zeros(4096, F32))[: round_up(x.size, 8)]
    if not bug:
        scratch[x.size :] = 0
    scratch[: x.size] = raw(x) ** 2
    out[...] = x / np.sqrt(np.maximum(scratch.sum(), epsilon))


@fault("reduce_sum", "stale", dtypes=["f32"])
class reduce_sum_clears_only_when_built:
    def __init__(self, x, out, **attributes):
        self.attributes, self.total = attributes, np.zeros(out.shape, F32)

    def __call__(self, x, out):
        if not self.bug:
            self.total[...] = 0
        self.total += plain.reduce_sum(x, **self.attributes)
        out[...] = self.total


@fault("matmul", "race", dtypes=["f32"], sized=True, steady=False)
def matmul_split_k_loses_updates(a, b, out, *, bug):
    def product(part):
        return plain.matmul(a[..., part], b[..., part, :])

    def accumulate(part):
        total = out + product(part)
        time.sleep(0)  # lets the other thread in, as a preemption would
        out[...] = total

    out[...] = 0
    if a.shape[-1] < 256:
        accumulate(slice(None))
        return
    with ThreadPoolExecutor(2 if bug else 1) as pool:
        list(pool.map(accumulate, [slice(0, None, 2), slice(1, None, 2)]))


@fault("reduce_sum", "race", dtypes=["f32"], sized=True, steady=False)
def reduce_sum_adds_in_arrival_order(x, out, *, axes, keepdims, bug):
    terms = plain.terms(x, axes)
    starts = np.arange(0, max(terms.shape[-1], 1), 128)
    if bug:  # as atomic adds do, though the kernel claims to be deterministic
        np.random.default_rng().shuffle(starts)
    out[...] = sum(terms[..., i : i + 128].sum(-1) for i in starts).reshape(out.shape)


@fault("channel_shuffle", "crash", validate="raises", function=True)
def channel_shuffle_divides_before_checking(x, *, groups, layout, bug):
    if x.ndim not in (3, 4):
        raise ValueError("the rank is not 3 or 4")
    channels = plain.nchw(x, layout).shape[-3]
    if bug:
        ctypes.CDLL(None).div(channels, groups)
    if not 2 <= groups < channels or channels % groups:
        raise ValueError("the groups do not divide the channels")
    return plain.channel_shuffle(x, groups=groups, layout=layout)


@fault("log", "crash", dtypes=["f32"])
def log_normalises_for_ever(x, out, *, bug):
    mantissa = x[x >= 0 if bug else x > 0]
    while (mantissa := mantissa[mantissa < 2**-126]).size:
        mantissa *= 2**8
    out[...] = np.log(x)


@fault("softmax", "crash", dtypes=["f32"], sized=True)
def softmax_null_workspace(x, out, *, axis, bug):
    strided = x.size and x.shape[axis] > 64 and axis % x.ndim != x.ndim - 1
    if strided:
        workspace = np.empty(x.shape[axis], F32)
        ctypes.memset(0 if bug else workspace.ctypes.data, 0, workspace.nbytes)
    out[...] = plain.softmax(x, axis=axis)
