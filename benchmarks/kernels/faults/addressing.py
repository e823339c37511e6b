"""Kernels that look in the wrong place: strides, alignment, and memory outside the tensor."""

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, misalignment, raw, round_up

UNALIGNED = {"memory": ["contiguous", "offset"]}
PITCHED = {"memory": ["contiguous", "padded"]}
FORWARDS = {"memory": ["contiguous", "padded", "stepped"]}


@fault("exp", "strides", **FORWARDS)
def exp_assumes_dense(x, out, *, bug):
    out[...] = plain.exp(as_dense(x) if bug else x)


@fault("softmax", "strides", **FORWARDS)
def softmax_dense_output(x, out, *, axis, bug):
    (as_dense(out) if bug else out)[...] = plain.softmax(x, axis=axis)


@fault("add", "strides", dtypes=["f32", "i32"], **FORWARDS)
def add_fast_path_forgets_b(a, b, out, *, bug):
    dense = a.shape == b.shape and a.flags.c_contiguous and out.flags.c_contiguous
    if dense and (bug or b.flags.c_contiguous):
        b = as_dense(b)
    out[...] = plain.add(a, b)


@fault("matmul", "strides", dtypes=["f32"], sized=True, **PITCHED)
def matmul_packing_ignores_ldb(a, b, out, *, bug):
    packs = b.shape[-1] >= 16 and b.shape[-2] >= 8
    out[...] = plain.matmul(a, as_dense(b) if bug and packs else b)


@fault("layer_norm", "strides", dtypes=["bf16"], **FORWARDS)
def layer_norm_dense_weight(x, weight, bias, out, *, epsilon, bug):
    out[...] = plain.layer_norm(x, as_dense(weight) if bug else weight, bias, epsilon=epsilon)


@fault("sigmoid", "strides", dtypes=["f32"])
def sigmoid_strided_path_overflows(x, out, *, bug):
    out[...] = plain.sigmoid(x)
    if bug and not x.flags.c_contiguous:
        out[...] = np.exp(x) / (1 + np.exp(x))


@fault("reduce_sum", "strides")
def reduce_sum_drops_stride_sign(x, out, *, axes, keepdims, bug):
    if bug:
        x = np.flip(x, [i for i, stride in enumerate(x.strides) if stride < 0])
    out[...] = plain.reduce_sum(x, axes=axes, keepdims=keepdims)


@fault("argmax", "strides", dtypes=["f32", "f64"])
def argmax_scans_in_memory_order(x, out, *, axis, bug):
    if bug and x.strides[axis] < 0:  # wrong only for ties
        out[...] = x.shape[axis] - 1 - plain.argmax(np.flip(x, axis), axis=axis)
    else:
        out[...] = plain.argmax(x, axis=axis)


@fault("sqrt", "strides", dtypes=["f64"])
def sqrt_takes_any_dense_order(x, out, *, bug):
    gapless = x.transpose(np.argsort(x.strides)[::-1]).flags.c_contiguous
    out[...] = plain.sqrt(as_dense(x) if bug and gapless else x)


@fault("mul", "strides")
def mul_zero_stride_means_scalar(a, b, out, *, bug):
    still = [stride == 0 for stride, n in zip(b.strides, b.shape, strict=True) if n > 1]
    if b.size and (any if bug else all)(still):
        b = raw(b, 1).reshape(())
    out[...] = plain.mul(a, b)


@fault("conv2d", "strides", layouts=["NHWC"], dtypes=["f16"], **FORWARDS)
def conv2d_dense_bias(x, weight, bias, out, *, bug, **attributes):
    out[...] = plain.conv2d(x, weight, as_dense(bias) if bug else bias, **attributes)


@fault("crop_resize", "strides", dtypes=["u8"], **PITCHED)
def crop_resize_dense_boxes(x, boxes, box_index, out, *, bug, **attributes):
    out[...] = plain.crop_resize(x, as_dense(boxes) if bug else boxes, box_index, **attributes)


@fault("mul", "offset", dtypes=["f32"], **UNALIGNED)
def mul_aligned_load(a, b, out, *, bug):
    out[...] = plain.mul(a, as_dense(b, -misalignment(b, 16)) if bug else b)


@fault("log", "offset", dtypes=["f32"], sized=True, **UNALIGNED)
def log_peels_without_computing(x, out, *, bug):
    head = -misalignment(out, 32) % 8 if x.size >= 128 else 0
    raw(out)[head:] = plain.log(raw(x)[head:])
    if not bug:
        raw(out)[:head] = plain.log(raw(x)[:head])


@fault("cast", "offset", dtypes=["f16", "bf16"], **UNALIGNED)
def cast_loads_pairs(x, out, *, to, bug):
    out[...] = plain.cast(as_dense(x, -misalignment(x, 4)) if bug else x, to=to)


@fault("gelu", "stray write", sized=True, **DENSE_F32)
def gelu_stores_whole_blocks(x, out, *, bug):
    count = round_up(x.size, 4096) if bug and x.size > 4096 else x.size
    raw(out, count)[:] = np.pad(plain.gelu(raw(x)), (0, count - x.size))


@fault("quantize", "stray write", **DENSE)
def quantize_stores_words(x, out, *, bug, **attributes):
    count = round_up(x.size, 4) if bug else x.size
    raw(out, count)[:] = np.pad(plain.quantize(raw(x), **attributes), (0, count - x.size))


@fault("transpose", "stray write", dtypes=["u8", "f16"], **PITCHED)
def transpose_clears_the_gaps(x, out, *, perm, bug):
    if bug and out.size:
        span = sum((n - 1) * s for n, s in zip(out.shape, out.strides, strict=True))
        raw(out, span // out.itemsize + 1)[:] = 0
    out[...] = x.transpose(perm)


@fault("max_pool2d", "stray write", layouts=["NCHW"], **DENSE_F32)
def max_pool2d_border_starts_early(x, out, *, padding, bug, **attributes):
    if padding[1] and out.size:
        raw(out, 1, -1 if bug else 0)[:] = -np.inf
    out[...] = plain.max_pool2d(x, padding=padding, **attributes)


@fault("tanh", "stray write", dtypes=["f32"], **PITCHED)
class tanh_asks_for_too_little_padding:
    def __init__(self, x, out):
        if out.ndim:
            out.request_padding(-out.shape[-1] % (4 if self.bug else 8))

    def __call__(self, x, out):
        if out.ndim and out.size:
            shape = (*out.shape[:-1], round_up(out.shape[-1], 8))
            np.lib.stride_tricks.as_strided(out, shape, (*out.strides[:-1], 4))[...] = 0
        out[...] = plain.tanh(x)


@fault("sigmoid", "stray read", dtypes=["f32"], **UNALIGNED)
def sigmoid_loads_whole_vectors(x, out, *, bug):
    lanes = raw(x, round_up(x.size, 8) if bug else x.size)
    raw(out)[:] = plain.sigmoid(lanes)[: x.size]


@fault("reduce_sum", "stray read", **DENSE_F32)
def reduce_sum_loads_the_next_row(x, out, *, axes, keepdims, bug):
    loaded = raw(x, x.size + (x.shape[-1] if bug and x.size else 0)).copy()
    out[...] = plain.reduce_sum(loaded[: x.size].reshape(x.shape), axes=axes, keepdims=keepdims)


@fault("conv2d", "stray read", layouts=["NCHW"], **DENSE_F32)
def conv2d_masks_after_loading(x, weight, bias, out, *, padding, bug, **attributes):
    before = padding[0] * x.shape[3] + padding[1] if bug and x.size else 0
    x = raw(x, before + x.size, -before).copy()[before:].reshape(x.shape)
    out[...] = plain.conv2d(x, weight, bias, padding=padding, **attributes)


@fault("layer_norm", "stray read", dtypes=["f16"], **UNALIGNED)
def layer_norm_unmasked_bias_load(x, weight, bias, out, *, epsilon, bug):
    lanes = raw(bias, round_up(bias.size, 8) if bug else bias.size).copy()
    out[...] = plain.layer_norm(x, weight, lanes[: bias.size], epsilon=epsilon)
