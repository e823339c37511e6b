"""Kernels over sequences of unequal length, which offsets describe."""

import numpy as np

from benchmarks.kernels.faults import fault

F32 = np.float32


def owners(offsets):
    """The segment of each row."""
    return np.searchsorted(offsets, np.arange(offsets[-1]), "right") - 1


def segments(x, offsets, reduction, *, start=-np.inf, wide=F32, count=np.int32, rows=slice(None)):
    counts = (offsets[1:] - offsets[:-1])[:, None]
    held = np.full((len(counts), x.shape[1]), start if reduction == "max" else 0, wide)
    combine = np.maximum if reduction == "max" else np.add
    combine.at(held, owners(offsets)[rows], x[rows].astype(wide))
    if reduction == "mean":
        held = held / counts.astype(count).astype(F32)
    return np.where(counts > 0, held, 0)


@fault("segment_reduce", "degenerate", dtypes=["f32"])
def segment_empty_takes_next_row(x, offsets, out, *, reduction, bug):
    out[...] = segments(x, offsets, reduction)
    if bug:  # the first row is loaded before the length is looked at
        empty = (offsets[:-1] == offsets[1:]) & (offsets[:-1] < len(x))
        out[empty] = x[offsets[:-1][empty]]


@fault("segment_reduce", "saturation", dtypes=["f32"])
def segment_max_starts_at_tiny(x, offsets, out, *, reduction, bug):
    # FLT_MIN is the least positive float, not the lowest.
    out[...] = segments(x, offsets, reduction, start=np.finfo(F32).tiny if bug else -np.inf)


@fault("segment_reduce", "narrow", dtypes=["f16"], subtle=True)
def segment_adds_in_half(x, offsets, out, *, reduction, bug):
    out[...] = segments(x, offsets, reduction, wide=x.dtype if bug else F32)


@fault("segment_reduce", "tail", dtypes=["f32"], sized=True)
def segment_loses_middle_tiles(x, offsets, out, *, reduction, bug):
    # A segment is pieced together from the tiles of 256 rows in which it starts and ends.
    tile, owner = np.arange(len(x)) // 256, owners(offsets)
    at_an_end = (tile == offsets[owner] // 256) | (tile == (offsets[owner + 1] - 1) // 256)
    out[...] = segments(x, offsets, reduction, rows=at_an_end if bug else slice(None))


@fault("segment_reduce", "narrow", dtypes=["f32"], sized=True)
def segment_count_in_16_bits(x, offsets, out, *, reduction, bug):
    out[...] = segments(x, offsets, reduction, count=np.int16 if bug else np.int32)


def bags(table, indices, offsets, weights, mean, real, *, counted=None):
    owner, scale = owners(offsets), np.ones(len(indices), F32) if weights is None else weights
    terms = table[indices].astype(F32) * scale.astype(F32)[:, None]
    sums = np.zeros((len(offsets) - 1, table.shape[1]), F32)
    np.add.at(sums, owner, np.where(real[:, None], terms, 0))
    return sums / sizes(offsets, real if counted is None else counted) if mean else sums


def sizes(offsets, real):
    seen = np.concatenate([[0], np.cumsum(real)])
    return np.maximum(seen[offsets[1:]] - seen[offsets[:-1]], 1).astype(F32)[:, None]


@fault("embedding_bag", "attributes", dtypes=["f32"])
def bag_mean_counts_padding(table, indices, offsets, weights, out, *, mean, padding_index, bug):
    real = indices != padding_index
    out[...] = bags(table, indices, offsets, weights, mean, real, counted=real | bug)


@fault("embedding_bag", "narrow", dtypes=["f16"], sized=True)
def bag_index_in_16_bits(table, indices, offsets, weights, out, *, mean, padding_index, bug):
    staged = indices.astype(np.uint16 if bug else np.uint32)
    out[...] = bags(table, staged, offsets, weights, mean, indices != padding_index)


@fault("embedding_bag", "degenerate", dtypes=["f16"])
def bag_lookup_path_drops_weights(
    table, indices, offsets, weights, out, *, mean, padding_index, bug
):
    if bug and (np.diff(offsets) == 1).all():  # bags of one are a plain gather
        weights = None
    out[...] = bags(table, indices, offsets, weights, mean, indices != padding_index)


@fault("embedding_bag", "degenerate", dtypes=["f32"])
def bag_repeated_index_counts_once(
    table, indices, offsets, weights, out, *, mean, padding_index, bug
):
    real = indices != padding_index
    taken = real.copy()
    if bug and len(table) <= 32:  # a small table's rows are marked in one word for each bag
        _, first = np.unique(owners(offsets) * 32 + indices, return_index=True)
        taken &= np.isin(np.arange(len(indices)), first)
    out[...] = bags(table, indices, offsets, weights, mean, taken, counted=real)


@fault("embedding_bag", "unwritten", dtypes=["bf16"])
def bag_last_empty_bags_unwritten(
    table, indices, offsets, weights, out, *, mean, padding_index, bug
):
    # The loop runs over the indices, and ends with the last of them.
    end = np.searchsorted(offsets, len(indices)) if bug else len(out)
    out[:end] = bags(table, indices, offsets, weights, mean, indices != padding_index)[:end]
