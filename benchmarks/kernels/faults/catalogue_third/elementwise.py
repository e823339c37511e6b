"""Functions of one, two or three tensors."""

import numpy as np

from benchmarks.kernels.faults import DENSE, fault
from benchmarks.kernels.faults.catalogue_third.common import (
    F32,
    gelu_tanh,
    wide,
)
from benchmarks.kernels.faults.pointers import as_dense, in_body, raw

RELATIONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}


@fault("relu", "special", dtypes=["f32"])
def relu_vector_max_swallows_nan(x, out, *, bug):
    result = np.maximum(x, 0)
    out[...] = np.where(in_body(x, 8), np.fmax(x, 0), result) if bug else result


@fault("clamp", "attributes", dtypes=["f32", "f16"])
def clamp_upper_zero_means_unset(x, out, *, low, high, bug):
    y = wide(x) if low is None else np.maximum(wide(x), F32(low))
    limited = bool(high) if bug else high is not None
    out[...] = np.minimum(y, F32(high)) if limited else y


@fault("gelu_tanh", "saturation", dtypes=["f16"], subtle=True)
def gelu_tanh_clamped_tail_never_reaches_zero(x, out, *, bug):
    x = wide(x)
    result = gelu_tanh(x)
    # The approximation's argument is clamped to its interval, but the factor x is not.
    out[...] = np.where(x < -4, x * (gelu_tanh(F32(-4)) / -4), result) if bug else result


@fault("elu", "attributes", dtypes=["f32"])
def elu_selects_by_maximum(x, out, *, alpha, bug):
    below = F32(alpha) * np.expm1(np.minimum(x, 0))
    out[...] = np.maximum(x, below) if bug else np.where(x > 0, x, below)


@fault("softplus", "rounding", dtypes=["bf16", "f16"], subtle=True)
def softplus_adds_one_before_log(x, out, *, beta, threshold, bug):
    x = wide(x)
    z = F32(beta) * x
    small = np.exp(-np.abs(z))
    smooth = np.maximum(z, 0) + (np.log(1 + small) if bug else np.log1p(small))
    out[...] = np.where(z > F32(threshold), x, smooth / F32(beta))


@fault("abs", "special", dtypes=["f32", "f16"], subtle=True)
def abs_by_select_keeps_minus_zero(x, out, *, bug):
    out[...] = np.where(x < 0, -x, x) if bug else np.abs(x)


@fault("floor", "rounding", dtypes=["f32"])
def floor_magic_constant_unguarded(x, out, *, bug):
    magic = np.copysign(F32(2**23), x)
    nearest = np.copysign((x + magic) - magic, x)
    if not bug:
        nearest = np.where(np.abs(x) < 2**23, nearest, x)
    out[...] = np.where(nearest > x, nearest - 1, nearest)


@fault("round", "tail", dtypes=["f32"])
def round_remainder_calls_roundf(x, out, *, bug):
    result = np.rint(x)
    if bug:
        tie = np.abs(x - np.trunc(x)) == 0.5
        result = np.where(tie & ~in_body(x, 4), x + np.copysign(F32(0.5), x), result)
    out[...] = result


@fault("rsqrt", "special", dtypes=["f16"])
def rsqrt_refines_zero_and_infinity(x, out, *, bug):
    x = wide(x)
    estimate = 1 / np.sqrt(x)
    refined = estimate * (F32(1.5) - F32(0.5) * x * estimate * estimate)
    out[...] = refined if bug else np.where((x == 0) | np.isinf(x), estimate, refined)


@fault("sin", "rounding", dtypes=["f16", "bf16"], subtle=True)
def sin_reduced_by_single_float_period(x, out, *, bug):
    x = wide(x)
    out[...] = np.sin(np.fmod(x, F32(2 * np.pi)) if bug else x)


@fault("cos", "tail", dtypes=["f32"], sized=True, **DENSE)
def cos_thread_shares_round_down(x, out, *, bug):
    threads = min(max(x.size // 16384, 1), 8)
    done = x.size // threads * threads if bug else x.size
    out.reshape(-1)[:done] = np.cos(x.reshape(-1)[:done])


@fault("hard_swish", "in place", dtypes=["f32"], inplace=True, **DENSE)
def hard_swish_last_vector_reloaded(x, out, *, bug):
    def activation(v):
        return v * (np.clip(v + 3, 0, 6) / 6)

    x, out = x.reshape(-1), out.reshape(-1)
    if x.size < 16 or x.size % 16 == 0:
        out[:] = activation(x)
        return
    body = x.size - x.size % 16
    last = x[-16:] if bug else x[-16:].copy()
    out[:body] = activation(x[:body])
    out[-16:] = activation(last)


@fault("div", "narrow", dtypes=["f16"], subtle=True)
def div_scalar_inverted_in_half(a, b, out, *, bug):
    if bug and b.size == 1 and out.size > 1:
        out[...] = wide(a) * (1 / wide(b)).astype(b.dtype).astype(F32)
    else:
        out[...] = wide(a) / wide(b)


@fault("minimum", "saturation", dtypes=["u32"])
def minimum_vector_compare_is_signed(a, b, out, *, bug):
    less = a < b
    if bug:
        less = np.where(in_body(out, 4), a.astype(np.int32) < b.astype(np.int32), less)
    out[...] = np.where(less, a, b)


@fault("maximum", "stray write", dtypes=["f16"], **DENSE)
def maximum_stores_whole_last_pair(a, b, out, *, bug):
    out[...] = np.maximum(a, b)
    if bug and out.size % 2:
        raw(out, out.size + 1)[-1] = 0


@fault("compare", "narrow", dtypes=["i32"])
def compare_scalar_operand_passed_as_float(a, b, out, *, relation, bug):
    if bug and b.size == 1:
        a, b = wide(a), wide(b)
    out[...] = RELATIONS[relation](a, b)


@fault("where", "strides", dtypes=["f32", "bf16"])
def where_fast_path_checks_only_values(condition, a, b, out, *, bug):
    dense = all(t.flags.c_contiguous and t.shape == condition.shape for t in (a, b, out))
    if bug and dense and out.size:
        condition = as_dense(condition.view(np.uint8)) != 0
    out[...] = np.where(condition, a, b)


@fault("sub", "degenerate", dtypes=["f32"])
def sub_takes_any_vector_for_a_row(a, b, out, *, bug):
    if bug and out.ndim >= 2 and b.size == out.shape[-1] == max(b.shape, default=0):
        b = b.reshape(-1)
    out[...] = a - b
