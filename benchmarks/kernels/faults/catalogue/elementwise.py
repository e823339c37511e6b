"""Unary and binary operators."""

import numpy as np

from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.catalogue import maths
from benchmarks.kernels.faults.catalogue.maths import F32
from benchmarks.kernels.faults.pointers import in_body


@fault("leaky_relu", "attributes", dtypes=["f16"])
def leaky_relu_as_a_maximum(x, out, *, alpha, bug):
    x = x.astype(F32)
    sloped = F32(alpha) * x
    out[...] = np.fmax(x, sloped) if bug else np.where(x > 0, x, sloped)


@fault("clamp", "attributes", dtypes=["f32", "i32"])
def clamp_limit_of_zero_is_no_limit(x, out, *, low, high, bug):
    if bug:
        low, high = low or None, high or None
    if low is not None:
        x = np.where(x < x.dtype.type(low), x.dtype.type(low), x)
    if high is not None:
        x = np.where(x > x.dtype.type(high), x.dtype.type(high), x)
    out[...] = x


@fault("silu", "in place", dtypes=["bf16"], inplace=True, **DENSE)
def silu_last_vector_overlaps(x, out, *, bug):
    x, out = x.reshape(-1), out.reshape(-1)
    body = x.size - x.size % 16
    out[:body] = maths.silu(x[:body].astype(F32))
    tail = x.size - 16 if bug and 0 < body < x.size else body
    out[tail:] = maths.silu(x[tail:].astype(F32))


@fault("gelu_tanh", "overflow", dtypes=["f16"])
def gelu_tanh_from_one_exponential(x, out, *, bug):
    def quotient(u):
        power = np.exp(2 * u)
        return (power - 1) / (power + 1)

    out[...] = maths.gelu_tanh(x.astype(F32), quotient if bug else np.tanh)


@fault("elu", "overflow", dtypes=["f32"])
def elu_branches_blended_by_products(x, out, *, alpha, bug):
    below = F32(alpha) * np.expm1(x)
    if bug:  # 0 times a branch that has overflowed
        out[...] = np.maximum(x, 0) + (x <= 0) * below
    else:
        out[...] = np.where(x > 0, x, below)


@fault("softplus", "attributes", dtypes=["f32"], subtle=True)
def softplus_threshold_before_beta(x, out, *, beta, threshold, bug):
    scaled = F32(beta) * x
    linear = (x if bug else scaled) > F32(threshold)
    out[...] = np.where(linear, x, np.log1p(np.exp(scaled)) / F32(beta))


def in_memory_order(x):
    return x.transpose(np.argsort([-stride for stride in x.strides], kind="stable"))


@fault("abs", "strides", dtypes=["f32", "i32"])
def abs_flat_loop_for_any_dense_order(x, out, *, bug):
    source, target = in_memory_order(x), in_memory_order(out)
    dense = source.flags.c_contiguous and target.flags.c_contiguous
    if dense and (bug or x.strides == out.strides):
        np.abs(source.reshape(-1), out=target.reshape(-1))
    else:
        np.abs(x, out=out)


@fault("neg", "special", dtypes=["f16"], subtle=True)
def neg_subtracts_from_zero(x, out, *, bug):
    out[...] = (F32(0.0) if bug else F32(-0.0)) - x.astype(F32)


@fault("floor", "overflow", dtypes=["f32"])
def floor_through_int32(x, out, *, bug):
    truncated = np.copysign(x.astype(np.int32).astype(F32), x)
    floored = np.where(truncated > x, truncated - 1, truncated)
    already_whole = ~np.isfinite(x) if bug else ~(np.abs(x) < 2**23)
    out[...] = np.where(already_whole, x, floored)


@fault("round", "rounding", dtypes=["f32"])
def round_tail_ties_away_from_zero(x, out, *, bug):
    rounded = np.rint(x)
    if bug:  # the scalar tail calls roundf
        tie = np.abs(x - rounded) == 0.5
        rounded = np.where(tie & ~in_body(x, 8), x + np.copysign(F32(0.5), x), rounded)
    out[...] = rounded


@fault("rsqrt", "special", dtypes=["bf16"])
def rsqrt_newton_step_at_zero(x, out, *, bug):
    x = x.astype(F32)
    estimate = (1 / np.sqrt(x)).astype(out.dtype).astype(F32)
    refined = estimate * (F32(1.5) - F32(0.5) * (x * estimate * estimate))
    out[...] = refined if bug else np.where((x == 0) | (x == np.inf), estimate, refined)


@fault("sin", "narrow", dtypes=["f32"], subtle=True)
def sin_short_reduction_for_all_angles(x, out, *, bug):
    if not bug:
        np.sin(x, out=out)
        return
    turns, rest = np.rint(x * F32(1 / np.pi)), x
    # Three parts of pi, whose products with `turns` are exact only while that is small.
    for part in F32([3.140625, 9.675025939941406e-4, 1.5099579909783764e-7]):
        rest = np.where(turns == 0, x, rest - turns * part)
    out[...] = np.where(turns % 2 == 0, np.sin(rest), -np.sin(rest))


@fault("cos", "tail", sized=True, **DENSE_F32)
def cos_threads_drop_the_remainder(x, out, *, bug):
    x, out = x.reshape(-1), out.reshape(-1)
    threads = 8 if x.size > 32768 else 1
    share = x.size // threads if bug else -(-x.size // threads)
    for thread in range(threads):
        part = slice(thread * share, (thread + 1) * share)
        np.cos(x[part], out=out[part])


@fault("erf", "narrow", dtypes=["f32"], subtle=True)
def erf_one_formula_down_to_zero(x, out, *, bug):
    out[...] = maths.erf_far_from_zero(x) if bug else maths.erf(x)


@fault("sub", "degenerate", dtypes=["f32", "i32"])
def sub_scalar_path_swaps_operands(a, b, out, *, bug):
    if bug and a.size == 1 and b.size > 1:
        a, b = b, a
    np.subtract(a, b, out=out)


@fault("div", "overflow", dtypes=["f16"], subtle=True)
def div_scalar_reciprocal_in_half(a, b, out, *, bug):
    a, b = a.astype(F32), b.astype(F32)
    if bug and b.size == 1:
        out[...] = a * (1 / b).astype(out.dtype).astype(F32)
    else:
        out[...] = a / b


@fault("minimum", "special", dtypes=["f32"])
def minimum_drops_nan_on_the_left(a, b, out, *, bug):
    takes_a = a < b if bug else (a < b) | np.isnan(a)
    out[...] = np.where(takes_a, a, b)


@fault("maximum", "overflow", dtypes=["u16", "u32"])
def maximum_vectors_compare_as_signed(a, b, out, *, bug):
    takes_a = a > b
    if bug:
        signed = f"i{a.itemsize}"
        takes_a = np.where(in_body(out, 8), a.astype(signed) > b.astype(signed), takes_a)
    out[...] = np.where(takes_a, a, b)


@fault("compare", "overflow", dtypes=["i32"])
def compare_by_sign_of_difference(a, b, out, *, relation, bug):
    gap = np.subtract(a, b, dtype=np.int32 if bug else np.int64)
    signs = {"lt": [-1], "le": [-1, 0], "gt": [1], "ge": [0, 1], "eq": [0], "ne": [-1, 1]}
    out[...] = np.isin(np.sign(gap), signs[relation])


@fault("where", "degenerate", dtypes={"a": ["f16", "f32"]})
def where_condition_broadcast_by_modulo(condition, a, b, out, *, bug):
    if bug and out.size:  # right only if the leading axes are those that repeat
        condition = condition.ravel()[np.arange(out.size) % condition.size].reshape(out.shape)
    out[...] = b
    np.copyto(out, a, where=condition)
