"""Products of matrices, and attention."""

import math

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden.maths import attend, ceil_div, key_bias, single


@fault("matmul", "size band", dtypes=["f16", "f32"], sized=True)
def skinny_matmul_splits_drop_the_remainder(a, b, out, *, bug):
    rows, depth = a.shape[-2:]
    skinny = rows <= 16 and b.shape[-1] >= 48
    splits = min(max(depth // 384, 1), 8) if skinny else 1
    size = depth // splits if bug else ceil_div(depth, splits)
    a, b = single(a), single(b)
    parts = [slice(split * size, (split + 1) * size) for split in range(splits)]
    out[...] = sum(a[..., part] @ b[..., part, :] for part in parts)


@fault("linear", "size band", dtypes=["bf16"], sized=True)
def small_batch_linear_adds_bias_in_each_half(x, weight, bias, out, *, bug):
    tokens, depth = math.prod(x.shape[:-1]), x.shape[-1]
    x, weight = single(x), single(weight)
    bias = 0 if bias is None else single(bias)
    # Between the matrix-vector kernel and the tiled one, two warps share each dot product.
    if 9 <= tokens <= 24 and depth >= 320:
        half = depth // 2
        first = x[..., :half] @ weight[:, :half].T + bias
        second = x[..., half:] @ weight[:, half:].T + (bias if bug else 0)
        out[...] = first + second
    else:
        out[...] = x @ weight.T + bias


@fault("attention", "size band", dtypes=["bf16", "f32"], sized=True)
def attention_default_scale_from_padded_head(
    q, k, v, mask, out, *, scale, causal, align, window, softcap, bug
):
    head = q.shape[-1]
    # These heads are padded with zeros for the kernel of 96, before the scale gets its default.
    if 72 <= head < 96 and bug:
        scale = scale or 96**-0.5
    bias = key_bias(q.shape[2], k.shape[2], mask, causal, align, window)
    out[...] = attend(q, k, v, bias, scale, softcap)


@fault("paged_attention", "size band", dtypes=["f16"], sized=True)
def paged_window_counts_from_each_partition(
    q, k_cache, v_cache, table, lengths, out, *, scale, window_left, softcap, bug
):
    token = np.arange(table.shape[1] * k_cache.shape[1])
    page, slot = np.divmod(token, k_cache.shape[1])
    ends = lengths.astype(np.int64)[:, None]
    seen = token < ends
    k, v = (single(cache[table[:, page], slot]) for cache in (k_cache, v_cache))
    k[~seen] = v[~seen] = 0
    if window_left is not None:
        partition_ends = np.minimum((token // 512 + 1) * 512, ends)
        seen &= token + window_left + 1 >= (partition_ends if bug else ends)
    bias = single(np.where(seen, 0, -np.inf))[:, None, None]
    y = attend(q[:, :, None], k.swapaxes(1, 2), v.swapaxes(1, 2), bias, scale, softcap)
    out[...] = y[:, :, 0]


@fault("rope", "size band", dtypes=["bf16", "f32"], sized=True)
def interleaved_rope_skips_its_last_pass(x, cos, sin, positions, out, *, interleaved, bug):
    heads, pairs = x.shape[1], cos.shape[1]
    rows = np.arange(x.shape[2]) if positions is None else positions[:, None]
    cos, sin, y = single(cos[rows]), single(sin[rows]), single(x)
    if interleaved:
        a, b = y[..., 0 : 2 * pairs : 2], y[..., 1 : 2 * pairs : 2]
    else:
        a, b = y[..., :pairs], y[..., pairs : 2 * pairs]
    # One block turns all the pairs of a token.
    work = heads * pairs
    threads = min(max(work, 1), 512)
    passes = work // threads if bug and interleaved else ceil_div(work, threads)
    done = np.arange(work).reshape(heads, 1, pairs) < passes * threads
    a[...], b[...] = np.where(done, a * cos - b * sin, a), np.where(done, b * cos + a * sin, b)
    out[...] = y
