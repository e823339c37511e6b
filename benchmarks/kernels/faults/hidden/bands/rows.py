"""Norms, scans and searches along an axis."""

import math

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden.maths import (
    F32,
    as_rows,
    ceil_div,
    in_blocks,
    row_max,
    row_mean,
    single,
    store_rows,
)

# The widths for which a kernel that holds its row in registers is compiled.
CAPACITIES = 1024, 2048, 3072, 3584, 4096


@fault("layer_norm", "size band", dtypes=["f32", "f16"], sized=True)
def layer_norm_loads_per_thread_round_down(x, weight, bias, out, *, epsilon, bug):
    width = x.shape[-1]
    capacity = next((size for size in CAPACITIES if size >= width), ceil_div(width, 4096) * 4096)
    per_load = 128 * 16 // x.itemsize  # 128 threads take 16 bytes each
    loads = capacity // per_load if bug else ceil_div(capacity, per_load)
    rows = single(x)
    held = slice(loads * per_load)
    centred = rows - rows[..., held].sum(-1, keepdims=True) / F32(width)
    variance = np.square(centred[..., held]).sum(-1, keepdims=True) / F32(width)
    out[...] = centred / np.sqrt(variance + F32(epsilon)) * single(weight) + single(bias)


@fault("softmax", "size band", dtypes=["f32", "bf16"], sized=True)
def spatial_softmax_halves_keep_their_own_maximum(x, out, *, axis, bug):
    inner = math.prod(x.shape[axis % x.ndim + 1 :])
    rows = single(as_rows(x, [axis]))
    top = row_max(rows)
    if bug and 2 <= inner <= 16 and 160 <= rows.shape[1] <= 768:
        # Too few columns for a warp, so two threads share each. They exchange only their sums.
        halves = np.array_split(rows, 2, 1)
        top = np.hstack([np.broadcast_to(row_max(half), half.shape) for half in halves])
    powers = np.exp(rows - top)
    store_rows(out, [axis], powers / powers.sum(1, keepdims=True))


@fault("cumsum", "size band", dtypes=["i32", "i64"], sized=True)
def column_scan_carries_its_last_exclusive_sum(x, out, *, axis, exclusive, reverse, bug):
    inner = math.prod(x.shape[axis % x.ndim + 1 :])
    step = -1 if reverse else 1
    rows = as_rows(x, [axis])[:, ::step]
    by_columns = inner >= 32
    segments = in_blocks(rows, 96 if by_columns else rows.shape[1])
    inclusive = np.add.accumulate(segments, 2, x.dtype)
    sums = inclusive - segments if exclusive else inclusive
    totals = (sums if bug else inclusive)[:, :-1, -1:]
    sums[:, 1:] += np.add.accumulate(totals, 1, x.dtype)
    joined = sums.reshape(len(rows), sums.shape[1] * sums.shape[2])[:, : rows.shape[1]]
    store_rows(out, [axis], joined[:, ::step])


@fault("argmax", "size band", dtypes=["bf16", "f32"], sized=True)
def split_argmax_gives_ties_to_the_later_block(x, out, *, axis, bug):
    rows = single(as_rows(x, [axis]))
    count, length = rows.shape
    # A few middling rows cannot fill the device, so each is shared among four blocks.
    blocks = 4 if count <= 8 and 2560 <= length <= 12288 else 1
    size = ceil_div(length, blocks)
    starts = range(0, length, size)
    places = np.stack([start + rows[:, start : start + size].argmax(1) for start in starts], 1)
    if bug:
        places = places[:, ::-1]
    best = np.take_along_axis(rows, places, 1).argmax(1)
    out[...] = places[np.arange(count), best].reshape(out.shape)


def best_first(rows, largest):
    rising = rows.argsort(1)
    return rising[:, ::-1] if largest else rising


@fault("topk", "size band", dtypes=["f32", "f16"], sized=True)
def topk_chunks_keep_one_candidate_a_lane(x, values, indices, *, k, axis, largest, sorted, bug):
    rows = single(as_rows(x, [axis]))
    length = rows.shape[1]
    if k <= 64 and length >= 2048:
        kept = min(k, 32) if bug else k
        chunks = [(start, rows[:, start : start + 1024]) for start in range(0, length, 1024)]
        places = np.hstack([start + best_first(part, largest)[:, :kept] for start, part in chunks])
        order = best_first(np.take_along_axis(rows, places, 1), largest)
        places = np.take_along_axis(places, order[:, :k], 1)
    else:
        places = best_first(rows, largest)[:, :k]
    store_rows(indices, [axis], places)
    store_rows(values, [axis], np.take_along_axis(rows, places, 1))


@fault("group_norm", "size band", dtypes=["f16"], sized=True)
def group_norm_pairs_straddle_groups(x, weight, bias, out, *, groups, epsilon, layout, bug):
    if layout == "NHWC":
        x, out = x.transpose(0, 3, 1, 2), out.transpose(0, 3, 1, 2)
    if x.size == 0:
        return
    batch, channels = x.shape[:2]
    images = single(x)
    rows = images.reshape(batch, groups, -1)
    mean = row_mean(rows)
    scale = 1 / np.sqrt(row_mean(np.square(rows - mean)) + F32(epsilon))
    channel = np.arange(channels)
    if bug and layout == "NHWC" and channels % 2 == 0 and 80 <= channels <= 640:
        channel -= channel % 2  # a thread has two channels, and looks up one group
    group = channel // (channels // groups)
    mean, scale = mean[:, group, None], scale[:, group, None]
    if weight is not None:
        scale = scale * single(weight)[:, None, None]
    y = (images - mean) * scale
    out[...] = y if bias is None else y + single(bias)[:, None, None]
