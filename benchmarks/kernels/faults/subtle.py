"""Kernels that are only a little wrong, so that a tolerance decides whether they pass."""

from functools import partial

import numpy as np

from benchmarks.kernels import faults, plain
from benchmarks.kernels.plain import BF16, F32, mean, nudge, peak, tf32, wide

fault = partial(faults.fault, subtle=True)


def blocked_sum(terms, accumulator):
    """Sixteen blocks or fewer, each summed in float32 and added to a running total."""
    total = np.zeros(terms.shape[:-1], accumulator)
    step = max(4, -(-terms.shape[-1] // 16))
    for i in range(0, terms.shape[-1], step):
        total = np.asarray(wide(total) + terms[..., i : i + step].sum(-1)).astype(accumulator)
    return wide(total)


def blocked_product(a, b, accumulator):
    total = (a[..., :0] @ b[..., :0, :]).astype(accumulator)
    step = max(4, -(-a.shape[-1] // 16))
    for i in range(0, a.shape[-1], step):
        total = (wide(total) + a[..., i : i + step] @ b[..., i : i + step, :]).astype(accumulator)
    return wide(total)


def drop(terms, bug):
    """A copy that, with the bug, lacks the last term of each block of 1,024."""
    terms = terms.copy()
    if bug:
        terms[..., 1023::1024] = 0
    return terms


def sum_in_16_bits(x, out, axes, bug):
    out[...] = blocked_sum(plain.terms(wide(x), axes), x.dtype if bug else F32).reshape(out.shape)


@fault("reduce_sum", "narrow", dtypes=["f16"])
def reduce_sum_f16_accumulator(x, out, *, axes, keepdims, bug):
    sum_in_16_bits(x, out, axes, bug)


@fault("reduce_sum", "narrow", dtypes=["bf16"])
def reduce_sum_bf16_accumulator(x, out, *, axes, keepdims, bug):
    sum_in_16_bits(x, out, axes, bug)


@fault("matmul", "narrow", dtypes=["f16"])
def matmul_f16_accumulator(a, b, out, *, bug):
    out[...] = blocked_product(wide(a), wide(b), np.float16 if bug else F32)


@fault("matmul", "narrow", dtypes=["bf16"], sized=True)
def matmul_bf16_split_k(a, b, out, *, bug):
    a, b = wide(a), wide(b)
    head = a[..., :128] @ b[..., :128, :]
    out[...] = (wide(head.astype(BF16)) if bug else head) + a[..., 128:] @ b[..., 128:, :]


@fault("conv2d", "narrow", dtypes=["f16"])
def conv2d_f16_accumulator(x, weight, bias, out, *, bug, **attributes):
    product = partial(blocked_product, accumulator=np.float16 if bug else F32)
    out[...] = plain.conv2d(x, weight, bias, product=product, **attributes)


@fault("softmax", "narrow", dtypes=["bf16"])
def softmax_bf16_accumulator(x, out, *, axis, bug):
    x = np.moveaxis(wide(x), axis, -1)
    e = np.exp(x - peak(x))
    np.moveaxis(out, axis, -1)[...] = e / blocked_sum(e, BF16 if bug else F32)[..., None]


@fault("layer_norm", "narrow", dtypes=["f16"])
def layer_norm_f16_mean(x, weight, bias, out, *, epsilon, bug):
    d = wide(x) - mean(wide(x)).astype(np.float16 if bug else F32)
    out[...] = d / np.sqrt(mean(d * d) + epsilon) * wide(weight) + wide(bias)


@fault("matmul", "narrow", dtypes=["f32"])
def matmul_undeclared_tf32(a, b, out, *, bug):
    out[...] = plain.matmul(tf32(a), tf32(b)) if bug else plain.matmul(a, b)


@fault("matmul", "narrow", dtypes=["f32"], sized=True)
def matmul_tf32_for_aligned_shapes(a, b, out, *, bug):
    tensor_cores = bug and a.shape[-1] >= 64 and a.shape[-1] % 8 == 0 and b.shape[-1] % 8 == 0
    out[...] = plain.matmul(tf32(a), tf32(b)) if tensor_cores else plain.matmul(a, b)


@fault("conv2d", "narrow", dtypes=["f32"])
def conv2d_undeclared_tf32(x, weight, bias, out, *, bug, **attributes):
    if bug:
        x, weight = tf32(x), tf32(weight)
    out[...] = plain.conv2d(x, weight, bias, **attributes)


@fault("reduce_sum", "tail", dtypes=["f32"], sized=True)
def reduce_sum_drops_one_in_1024(x, out, *, axes, keepdims, bug):
    out[...] = drop(plain.terms(x, axes), bug).sum(-1).reshape(out.shape)


@fault("matmul", "tail", dtypes=["bf16"], sized=True)
def matmul_drops_one_in_1024(a, b, out, *, bug):
    out[...] = plain.matmul(drop(a, bug), b)


@fault("softmax", "tail", dtypes=["f32"], sized=True)
def softmax_drops_one_in_1024(x, out, *, axis, bug):
    x = np.moveaxis(x, axis, -1)
    e = np.exp(x - peak(x))
    np.moveaxis(out, axis, -1)[...] = e / drop(e, bug).sum(-1, keepdims=True)


@fault("l2_normalize", "tail", dtypes=["f16"], sized=True)
def l2_normalize_drops_one_in_1024(x, out, *, axes, epsilon, bug):
    total = drop(plain.terms(wide(x) ** 2, axes), bug).sum(-1)
    out[...] = wide(x) / np.sqrt(np.maximum(np.expand_dims(total, axes), epsilon))


def epsilon_outside(x, weight, bias, epsilon, bug):
    d = plain.centred(x)
    deviation = np.sqrt(mean(d * d)) + epsilon if bug else np.sqrt(mean(d * d) + epsilon)
    return d / deviation * wide(weight) + wide(bias)


@fault("layer_norm", "attributes", dtypes=["f32"])
def layer_norm_epsilon_outside_the_root(x, weight, bias, out, *, epsilon, bug):
    out[...] = epsilon_outside(x, weight, bias, epsilon, bug)


@fault("layer_norm", "attributes", dtypes=["bf16"])
def layer_norm_bf16_epsilon_outside_the_root(x, weight, bias, out, *, epsilon, bug):
    out[...] = epsilon_outside(x, weight, bias, epsilon, bug)


@fault("l2_normalize", "attributes", dtypes=["f16", "f32"])
def l2_normalize_adds_epsilon(x, out, *, axes, epsilon, bug):
    total = (wide(x) ** 2).sum(axes, keepdims=True)
    out[...] = wide(x) / np.sqrt((np.add if bug else np.maximum)(total, epsilon))


@fault("exp", "narrow", dtypes=["f32"])
def exp_40_ulp_off(x, out, *, bug):
    out[...] = nudge(np.exp(x), 40 * bug)


@fault("exp", "narrow", dtypes=["f64"])
def exp_f64_40_ulp_off(x, out, *, bug):
    out[...] = nudge(np.exp(x), 40 * bug)


@fault("sigmoid", "narrow", dtypes=["f32"])
def sigmoid_exp_40_ulp_off(x, out, *, bug):
    out[...] = 1 / (1 + nudge(np.exp(-x), 40 * bug))


@fault("softmax", "narrow", dtypes=["f32"])
def softmax_exp_40_ulp_off(x, out, *, axis, bug):
    shifted = x - peak(x, axis)
    # A polynomial's error swings with its argument; a constant one would cancel here.
    e = nudge(np.exp(shifted), np.rint(40 * bug * np.sin(9 * np.maximum(shifted, -200))))
    out[...] = e / e.sum(axis, keepdims=True)


def one_pass(x, weight, bias, epsilon, bug):
    x, d = wide(x), plain.centred(x)
    variance = np.maximum(mean(x * x) - mean(x) ** 2, 0) if bug else mean(d * d)
    return d / np.sqrt(variance + epsilon) * wide(weight) + wide(bias)


@fault("layer_norm", "overflow", dtypes=["f32"])
def layer_norm_one_pass(x, weight, bias, out, *, epsilon, bug):
    out[...] = one_pass(x, weight, bias, epsilon, bug)


@fault("layer_norm", "overflow", dtypes=["f16"])
def layer_norm_f16_one_pass(x, weight, bias, out, *, epsilon, bug):
    out[...] = one_pass(x, weight, bias, epsilon, bug)


@fault("layer_norm", "overflow", dtypes=["f64"])
def layer_norm_f64_one_pass(x, weight, bias, out, *, epsilon, bug):
    out[...] = one_pass(x, weight, bias, epsilon, bug)


@fault("gelu", "narrow", dtypes=["f32"])
def gelu_tanh_form(x, out, *, bug):
    inner = (2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)
    out[...] = x / 2 * (1 + np.tanh(inner)) if bug else plain.gelu(x)
