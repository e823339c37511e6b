"""Kernels that are right for most shapes: tails, sizes of 0 and 1, layouts and launch limits."""

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import raw
from benchmarks.kernels.plain import mean, nchw, wide


@fault("exp", "tail", **DENSE_F32)
def exp_drops_the_tail(x, out, *, bug):
    n = x.size // 16 * 16 if bug and x.size > 16 else x.size
    raw(out)[:n] = plain.exp(raw(x)[:n])


@fault("tanh", "tail", dtypes=["bf16"], **DENSE)
def tanh_tail_switch_lacks_a_case(x, out, *, bug):
    n = x.size - (bug and x.size % 16 == 13)
    raw(out)[:n] = plain.tanh(raw(x)[:n])


@fault("add", "tail", dtypes=["i16"], sized=True, **DENSE)
def add_last_block_is_empty(a, b, out, *, bug):
    n = max(out.size - 1, 0) // 1024 * 1024 + out.size % 1024 if bug else out.size
    raw(out)[:n] = plain.add(a, b).ravel()[:n]


@fault("matmul", "tail", sized=True, **DENSE_F32)
def matmul_unrolled_k(a, b, out, *, bug):
    k = a.shape[-1]
    if bug and k >= 128:
        k -= k % 4
    out[...] = plain.matmul(a[..., :k], b[..., :k, :])


@fault("matmul", "tail", dtypes=["f16", "bf16"], sized=True)
def matmul_skips_the_corner_tile(a, b, out, *, bug):
    result = plain.matmul(a, b)
    m, n = (size // 32 * 32 for size in out.shape[-2:])
    if bug and m and n:
        result[..., m:, n:] = 0
    out[...] = result


@fault("softmax", "tail", dtypes=["f32"], sized=True)
def softmax_pads_with_zero(x, out, *, axis, bug):
    x = np.moveaxis(x, axis, -1)
    n = x.shape[-1]
    lanes = [(0, 0)] * (x.ndim - 1) + [(0, -n % 128 if n > 128 else 0)]
    padded = np.pad(x, lanes, constant_values=0 if bug else -np.inf)
    np.moveaxis(out, axis, -1)[...] = plain.softmax(padded)[..., :n]


@fault("reduce_sum", "tail", dtypes=["f32", "f64"], sized=True)
def reduce_sum_floors_the_chunk_count(x, out, *, axes, keepdims, bug):
    terms = plain.terms(x, axes)
    n = terms.shape[-1]
    if bug and n > 4096:
        n -= n % 4096
    out[...] = terms[..., :n].sum(-1).reshape(out.shape)


@fault("layer_norm", "tail", dtypes=["f16", "f32"], sized=True)
def layer_norm_counts_masked_lanes(x, weight, bias, out, *, epsilon, bug):
    n, d = x.shape[-1], plain.centred(x)
    variance = mean(d * d)
    if bug and n > 1024:  # each masked lane holds 0 - mean
        variance += -n % 1024 * mean(wide(x)) ** 2 / n
    out[...] = d / np.sqrt(variance + epsilon) * wide(weight) + wide(bias)


@fault("transpose", "tail", sized=True, **DENSE)
def transpose_whole_tiles_only(x, out, *, perm, bug):
    result = x.transpose(perm)
    if bug and x.ndim > 1 and perm[-1] % x.ndim != x.ndim - 1 and min(out.shape[-2:]) >= 32:
        out, result = (t[..., : t.shape[-1] // 32 * 32] for t in (out, result))
    out[...] = result


@fault("argmax", "tail", dtypes=["i32", "f16"], sized=True)
def argmax_tail_index_is_relative(x, out, *, axis, bug):
    index, body = plain.argmax(x, axis=axis), x.shape[axis] // 64 * 64
    out[...] = np.where(index >= body, index - body, index) if bug else index


@fault("conv2d", "tail", dtypes=["f32"], layouts=["NHWC"])
def conv2d_tail_channels_lack_bias(x, weight, bias, out, *, bug, **attributes):
    if bug and bias.size > 8:
        bias = np.where(np.arange(bias.size) < bias.size // 8 * 8, bias, 0)
    out[...] = plain.conv2d(x, weight, bias, **attributes)


@fault("max_pool2d", "tail", dtypes=["u8", "i8"], layouts=["NHWC"])
def max_pool2d_tail_channels_overlap(x, out, *, bug, **attributes):
    result, c = plain.max_pool2d(x, **attributes), x.shape[-1]
    if bug and c > 16 and c % 16:  # the load steps back to fit, and the store does not
        result[..., c - c % 16 :] = result[..., c - 16 :][..., : c % 16]
    out[...] = result


@fault("transpose", "degenerate")
def transpose_same_shape_is_a_copy(x, out, *, perm, bug):
    trivial = x.shape == out.shape if bug else perm == tuple(range(x.ndim))
    out[...] = x if trivial else x.transpose(perm)


@fault("channel_shuffle", "degenerate", dtypes=["u8", "f32"])
def channel_shuffle_divides_by_batch(x, out, *, groups, layout, bug):
    if x.size == 0 and not bug:
        return
    images = len(x) if x.ndim == 4 else 1
    if x.size // images:
        out[...] = plain.channel_shuffle(x, groups=groups, layout=layout)


@fault("add", "degenerate", **DENSE_F32)
def add_broadcasts_by_modulo(a, b, out, *, bug):
    if bug and a.shape == out.shape:
        b = np.resize(b, out.shape)
    out[...] = plain.add(a, b)


@fault("mul", "degenerate", dtypes=["f16", "i64"])
def mul_two_way_broadcast(a, b, out, *, bug):
    if bug and out.shape not in (a.shape, b.shape):
        b = np.resize(b, out.shape)
    out[...] = plain.mul(a, b)


@fault("matmul", "degenerate", dtypes=["f64"])
def matmul_batches_by_modulo(a, b, out, *, bug):
    if bug:
        a = np.resize(a, (*out.shape[:-2], *a.shape[-2:]))
    out[...] = plain.matmul(a, b)


@fault("matmul", "degenerate", dtypes=["f32"])
def matmul_vector_path_is_unbatched(a, b, out, *, bug):
    if bug and b.shape[-1] == 1 and b.size:
        b = b[(0,) * (b.ndim - 2)]
    out[...] = plain.matmul(a, b)


@fault("layer_norm", "degenerate")
def layer_norm_of_one_is_zero(x, weight, bias, out, *, epsilon, bug):
    out[...] = 0 if bug and x.shape[-1] == 1 else plain.layer_norm(x, weight, bias, epsilon=epsilon)


@fault("crop_resize", "degenerate", dtypes=["f32"])
def crop_resize_one_row_takes_the_centre(x, boxes, box_index, out, *, bug, **attributes):
    def place(i, extent, count):
        return (extent - 1) / 2 if bug and count == 1 else plain.place(i, extent, count)

    out[...] = plain.crop_resize(x, boxes, box_index, place=place, **attributes)


@fault("sqrt", "degenerate", dtypes=["f16"])
def sqrt_skips_rank_zero(x, out, *, bug):
    if x.ndim or not bug:
        out[...] = plain.sqrt(x)


@fault("l2_normalize", "degenerate", dtypes=["f32"])
def l2_normalize_of_one_is_the_sign(x, out, *, axes, epsilon, bug):
    lone = bug and all(x.shape[axis] == 1 for axis in axes)
    out[...] = np.sign(x) if lone else plain.l2_normalize(x, axes=axes, epsilon=epsilon)


@fault("max_pool2d", "layout", **DENSE)
def max_pool2d_stores_nchw(x, out, *, layout, bug, **attributes):
    result = plain.max_pool2d(x, layout=layout, **attributes)
    out[...] = nchw(result, layout).reshape(out.shape) if bug else result


@fault("conv2d", "layout", dtypes=["f32"])
def conv2d_expects_ohwi_weights(x, weight, bias, out, *, layout, bug, **attributes):
    if bug:
        weight = nchw(weight.reshape(plain.laid_out(weight, layout).shape), layout)
    out[...] = plain.conv2d(x, weight, bias, layout=layout, **attributes)


@fault("conv2d", "layout", dtypes=["bf16"], layouts=["NHWC"])
def conv2d_depthwise_3x3_is_transposed(x, weight, bias, out, *, groups, bug, **attributes):
    if bug and groups > 1 and weight.shape[1:] == (1, 3, 3):
        weight = weight.swapaxes(2, 3)
    out[...] = plain.conv2d(x, weight, bias, groups=groups, **attributes)


@fault("channel_shuffle", "layout", dtypes=["i64", "f64"])
def channel_shuffle_nhwc_unshuffles(x, out, *, groups, layout, bug):
    if bug and layout == "NHWC":
        groups = x.shape[-1] // groups
    out[...] = plain.channel_shuffle(x, groups=groups, layout=layout)


@fault("max_pool2d", "layout", dtypes=["f16"], layouts=["NHWC"])
def max_pool2d_one_channel_swaps_axes(x, out, *, bug, **attributes):
    n, h, w, c = x.shape
    if bug and c == 1:
        x = x.reshape(n, w, h, c).swapaxes(1, 2)
    out[...] = plain.max_pool2d(x, **attributes)


@fault("channel_shuffle", "launch limit", dtypes=["u8", "f16"], sized=True)
def channel_shuffle_16_bit_table(x, out, *, groups, layout, bug):
    x, out = nchw(x, layout), nchw(out, layout)
    table = np.arange(x.shape[-3]).reshape(groups, -1).T.ravel()
    out[...] = x.take(table.astype(np.uint16) if bug else table, -3)


@fault("softmax", "launch limit", dtypes=["f16", "f32"], sized=True)
def softmax_grid_holds_65535_rows(x, out, *, axis, bug):
    result, out = (np.moveaxis(t, axis, -1) for t in (plain.softmax(x, axis=axis), out))
    row = np.arange(np.prod(out.shape[:-1], dtype=int)).reshape(*out.shape[:-1], 1)
    out[...] = np.where(row < 65535, result, wide(out)) if bug else result


@fault("argmax", "launch limit", dtypes=["f32"], sized=True)
def argmax_16_bit_index(x, out, *, axis, bug):
    out[...] = plain.argmax(x, axis=axis).astype(np.uint16 if bug else np.int64)


@fault("matmul", "launch limit", sized=True, **DENSE_F32)
def matmul_grid_holds_65535_batches(a, b, out, *, bug):
    n = min(out.size, 65535 * out.shape[-2] * out.shape[-1]) if bug else out.size
    raw(out)[:n] = plain.matmul(a, b).ravel()[:n]


@fault("layer_norm", "launch limit", dtypes=["bf16"], sized=True)
def layer_norm_caches_4096_columns(x, weight, bias, out, *, epsilon, bug):
    cached = slice(4096 if bug else None)
    d = wide(x) - mean(wide(x)[..., cached])
    out[...] = d / np.sqrt(mean((d * d)[..., cached]) + epsilon) * wide(weight) + wide(bias)


@fault("max_pool2d", "launch limit", dtypes=["f32"], sized=True)
def max_pool2d_grid_holds_65536_channels(x, out, *, layout, bug, **attributes):
    result = nchw(plain.max_pool2d(x, layout=layout, **attributes), layout)
    launched = slice(65536 if bug else None)
    nchw(out, layout)[:, launched] = result[:, launched]


@fault("log", "launch limit", dtypes=["f64"], sized=True, **DENSE)
def log_lacks_a_grid_stride_loop(x, out, *, bug):
    n = min(x.size, 256 * 256) if bug else x.size
    raw(out)[:n] = plain.log(raw(x)[:n])
