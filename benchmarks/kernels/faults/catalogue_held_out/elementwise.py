"""Functions of one tensor, and of several that broadcast."""

import numpy as np

from benchmarks.kernels.faults import DENSE, fault
from benchmarks.kernels.faults.catalogue_held_out.common import (
    F32,
    REALS,
    load,
    tanh_gelu,
    times_sigmoid,
)
from benchmarks.kernels.faults.pointers import in_body, raw, round_up

RELATIONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}


@fault("relu", "special", dtypes=["f32"])
def relu_scalar_tail_drops_nan(x, out, *, bug):
    result = np.maximum(x, 0)
    out[...] = np.where(in_body(x, 8), result, np.fmax(x, 0)) if bug else result


@fault("leaky_relu", "in place", dtypes=["f32"], inplace=True, **DENSE)
def leaky_relu_last_vector_steps_back(x, out, *, alpha, bug):
    x, out = x.reshape(-1), out.reshape(-1)
    body = x.size - x.size % 16
    tail = x.size - 16 if bug and 0 < body < x.size else body
    for part in (slice(body), slice(tail, None)):
        out[part] = np.where(x[part] > 0, x[part], F32(alpha) * x[part])


@fault("clamp", "attributes", dtypes=REALS)
def clamp_high_of_zero_is_absent(x, out, *, low, high, bug):
    y = load(x)
    if low is not None:
        y = np.maximum(y, F32(low))
    if high if bug else high is not None:
        y = np.minimum(y, F32(high))
    out[...] = y


@fault("gelu_tanh", "overflow", dtypes=["f16", "bf16"])
def gelu_tanh_as_ratio_of_exponentials(x, out, *, bug):
    y = load(x)
    power = np.exp(F32(1.5957691) * (y + F32(0.044715) * y * y * y))
    out[...] = y * (power / (power + 1)) if bug else tanh_gelu(y)


@fault("silu", "launch limit", dtypes=["bf16", "f16"], sized=True, **DENSE)
def silu_capped_grid_has_no_loop(x, out, *, bug):
    # The grid is capped at 32 blocks for each of 108 multiprocessors.
    reached = 108 * 32 * 128 if bug else x.size
    y = load(x).reshape(-1)[:reached]
    out.reshape(-1)[:reached] = times_sigmoid(y, y)


@fault("softplus", "attributes", dtypes=["f32"])
def softplus_linear_part_keeps_beta(x, out, *, beta, threshold, bug):
    y = load(x)
    scaled = F32(beta) * y
    curved = np.log1p(np.exp(scaled)) / F32(beta)
    out[...] = np.where(scaled > threshold, scaled if bug else y, curved)


@fault("floor", "special", dtypes=["f32"])
def floor_by_integer_loses_minus_zero(x, out, *, bug):
    y = load(x)
    whole = y.astype(np.int32).astype(F32)
    below = np.where(np.abs(y) < 2**23, whole - (whole > y), y)
    out[...] = below if bug else np.copysign(below, y)


@fault("round", "rounding", dtypes=["f32"], subtle=True)
def round_magic_number_on_whole_values(x, out, *, bug):
    size, magic = np.abs(load(x)), F32(2**23)
    rounded = (size + magic) - magic
    out[...] = np.copysign(rounded if bug else np.where(size < magic, rounded, size), x)


@fault("rsqrt", "special", dtypes=["f32"])
def rsqrt_refinement_spoils_infinity(x, out, *, bug):
    y = load(x)
    result = 1 / np.sqrt(y)
    if bug:  # The Newton step is guarded against 0 alone.
        refined = result * (F32(1.5) - F32(0.5) * (y * result * result))
        result = np.where(y == 0, result, refined)
    out[...] = result


@fault("cos", "overflow", dtypes=["f32"], subtle=True)
def cos_two_term_reduction_at_any_size(x, out, *, bug):
    y = load(x)
    if bug:
        turns = np.rint(y * F32(0.5 / np.pi))
        y = y - turns * F32(6.28125) - turns * F32(2 * np.pi - 6.28125)
    out[...] = np.cos(y)


@fault("neg", "stray write", dtypes=["f16", "bf16"], **DENSE)
def neg_stores_whole_pairs(x, out, *, bug):
    out[...] = -x
    if bug and out.size:
        raw(out, round_up(out.size, 2))[out.size :] = 0


@fault("div", "narrow", dtypes=["f16"], subtle=True)
def div_by_scalar_keeps_half_reciprocal(a, b, out, *, bug):
    if bug and b.size == 1:
        out[...] = load(a) * (1 / load(b)).astype(b.dtype)
    else:
        out[...] = load(a) / load(b)


@fault("compare", "degenerate", dtypes=["f32", "i32"])
def compare_negates_for_scalar_on_the_left(a, b, out, *, relation, bug):
    if a.size == 1 < b.size:
        mirrored = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
        negated = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt"}
        a, b, relation = b, a, (negated if bug else mirrored).get(relation, relation)
    out[...] = RELATIONS[relation](a, b)


@fault("where", "degenerate", dtypes=["f32", "i32"])
def where_column_condition_taken_for_row(condition, a, b, out, *, bug):
    # The path for a vector of conditions is chosen by its length alone.
    if bug and out.ndim > 1 and condition.size == out.shape[-1]:
        condition = condition.reshape(-1)
    out[...] = np.where(condition, a, b)
