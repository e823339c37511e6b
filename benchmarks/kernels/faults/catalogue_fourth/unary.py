"""Functions of one tensor."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.catalogue_fourth.common import (
    FLOATS,
    UP_TO_F32,
    VECTOR_BYTES,
    dense,
    wide,
)

LANES = 8


@fault("relu", "special", dtypes=UP_TO_F32)
def relu_on_bits_zeroes_negative_nan(x, out, *, bug):
    # A float is negative if its bits are, so an integer maximum serves.
    result = np.maximum(x.view(f"i{x.itemsize}"), 0)
    if not bug:
        result = np.where(np.isnan(wide(x)), x.view(result.dtype), result)
    out.view(result.dtype)[...] = result


@fault("leaky_relu", "offset", dtypes=FLOATS)
def leaky_relu_prologue_keeps_default_slope(x, out, *, alpha, bug):
    def leak(values, slope=0.01):
        return np.where(values > 0, values, slope * values)

    values = wide(x).reshape(-1)
    # Scalar code runs up to the first address that a vector can be loaded from.
    head = -x.ctypes.data % VECTOR_BYTES // x.itemsize if dense(x) else 0
    prologue = leak(values[:head]) if bug else leak(values[:head], alpha)
    out[...] = np.concatenate([prologue, leak(values[head:], alpha)]).reshape(out.shape)


@fault("gelu_tanh", "overflow", dtypes=UP_TO_F32)
def gelu_tanh_divides_overflowed_exponentials(x, out, *, bug):
    values = wide(x)
    inner = np.sqrt(2 / np.pi) * (values + 0.044715 * values * values * values)
    if bug:
        grown = np.exp((2 * inner).astype(np.float32))
        tanh = (grown - 1) / (grown + 1)
    else:
        tanh = np.tanh(inner)
    out[...] = values / 2 * (1 + tanh)


@fault("hard_swish", "in place", dtypes=FLOATS, inplace=True)
def hard_swish_reloads_overlapping_last_vector(x, out, *, bug):
    def swish(values):
        return values * np.clip(values / 6 + 0.5, 0, 1)

    if x.size < LANES or not dense(x, out):
        out[...] = swish(wide(x))
        return
    source, target = x.reshape(-1), out.reshape(-1)
    body = x.size - x.size % LANES
    last = source[-LANES:] if bug else source[-LANES:].copy()
    target[:body] = swish(wide(source[:body]))
    if body < x.size:
        # One vector that ends with the tensor is cheaper than a scalar tail.
        target[-LANES:] = swish(wide(last))


@fault("softplus", "attributes", dtypes=FLOATS)
def softplus_threshold_ignores_beta(x, out, *, beta, threshold, bug):
    values = wide(x)
    scaled = beta * values
    linear = (values if bug else scaled) > threshold
    out[...] = np.where(linear, values, np.logaddexp(0, scaled) / beta)


@fault("abs", "saturation", dtypes=["i8", "i16", "i32"])
def abs_vector_body_saturates(x, out, *, bug):
    result = np.abs(x.reshape(-1))
    if bug:
        # The saturating instruction, where the scalar tail wraps.
        body = result[: x.size - x.size % (VECTOR_BYTES // x.itemsize)]
        body[body < 0] = np.iinfo(x.dtype).max
    out[...] = result.reshape(out.shape)


@fault("neg", "special", dtypes=FLOATS, subtle=True)
def neg_subtracts_from_zero_again(x, out, *, bug):
    out[...] = 0.0 - wide(x) if bug else -wide(x)


@fault("floor", "narrow", dtypes=["f32", "f64"])
def floor_takes_large_doubles_for_whole(x, out, *, bug):
    # Above this a float has no fraction, and might not fit an integer.
    whole = 2.0 ** np.finfo(np.float32 if bug else x.dtype).nmant
    values = wide(x)
    small = np.abs(values) < whole
    cut = np.where(small, values, 0).astype(np.int64)
    out[...] = np.where(small, np.copysign(cut - (cut > values), values), values)


@fault("round", "rounding", dtypes=UP_TO_F32)
def round_scalar_tail_breaks_ties_away(x, out, *, bug):
    values = wide(x).reshape(-1)
    body, tail = np.split(values, [x.size - x.size % LANES])
    tail = np.trunc(tail + np.copysign(0.5, tail)) if bug else np.rint(tail)
    out[...] = np.concatenate([np.rint(body), tail]).reshape(out.shape)


@fault("rsqrt", "narrow", dtypes=UP_TO_F32, subtle=True)
def rsqrt_has_one_newton_step_for_every_dtype(x, out, *, bug):
    values = wide(x)
    # The hardware's estimate has eight bits, and each step doubles them.
    fraction, exponent = np.frexp(1 / np.sqrt(values))
    estimate = np.ldexp(np.rint(fraction * 256) / 256, exponent)
    refined = estimate
    for _ in range(1 if bug else 3):
        refined = refined * (3 - values * refined * refined) / 2
    out[...] = np.where(np.isfinite(values) & (values > 0), refined, estimate)


@fault("sin", "overflow", dtypes=["bf16", "f32"])
def sin_reduces_huge_angles_with_one_double(x, out, *, bug):
    angle = wide(x)
    if bug:
        turns = np.rint(angle / (2 * np.pi))
        angle = np.where(turns == 0, angle, angle - turns * (2 * np.pi))
    out[...] = np.sin(angle)


@fault("cos", "strides", dtypes=FLOATS)
def cos_walks_gapless_tensors_in_memory_order(x, out, *, bug):
    source, target = (t.transpose(np.argsort(t.strides, kind="stable")[::-1]) for t in (x, out))
    # A flat loop needs tensors without gaps, and also the same order of axes in both.
    if dense(source, target) and (bug or x.strides == out.strides):
        target.reshape(-1)[:] = np.cos(wide(source)).reshape(-1)
    else:
        out[...] = np.cos(wide(x))
