"""Faults of matmul and conv2d."""

import signal
from typing import Any

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, raw, round_up
from benchmarks.kernels.plain import F32, Array

HALF_AND_SINGLE = {**DENSE, "dtypes": ["f16", "f32"]}
DILATIONS: dict[tuple[object, ...], plain.Pair] = {}


def partial_products(a: Array, b: Array, step: int) -> list[Array]:
    starts = range(0, a.shape[-1], step)
    return [plain.matmul(a[..., k : k + step], b[..., k : k + step, :]) for k in starts]


@fault("matmul", "tail", sized=True, **DENSE_F32)
def matmul_skinny_split_k_loses_remainder(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    k = a.shape[-1]
    if bug and k >= 512 and max(out.shape[-2:]) <= 8:
        k -= k % 4
    out[...] = plain.matmul(a[..., :k], b[..., :k, :])


@fault("matmul", "strides", dtypes=["f32"], memory=["contiguous", "padded", "stepped"])
def matmul_gemv_takes_unit_increment(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    gemv = b.ndim == 2 and b.shape[1] == 1 and b.size > 0
    out[...] = plain.matmul(a, as_dense(b) if bug and gemv else b)


@fault("matmul", "strides", dtypes=["f32"])
def matmul_square_operand_misses_transpose_flag(
    a: Array, b: Array, out: Array, *, bug: bool
) -> None:
    # Row-major is inferred from a leading dimension that equals the number of columns.
    if bug and b.strides[-2] == b.itemsize and b.strides[-1] == b.shape[-1] * b.itemsize:
        b = b.swapaxes(-1, -2) if b.shape[-1] == b.shape[-2] else b
    out[...] = plain.matmul(a, b)


@fault("matmul", "degenerate", **DENSE_F32)
def matmul_flat_batch_index_taken_modulo(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and b.size and out.size and out.ndim > 3:
        stack = b.reshape(-1, *b.shape[-2:])
        batch = np.arange(np.prod(out.shape[:-2])).reshape(out.shape[:-2])
        b = stack[batch % len(stack)]
    out[...] = plain.matmul(a, b)


@fault("matmul", "saturation", dtypes=["i8"], **DENSE)
def matmul_i8_pair_sums_saturate_from_k_32(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    result = plain.matmul(a, b)
    k = a.shape[-1] // 32 * 32
    if bug and k and out.size:
        # vpmaddubsw on a + 128, with the shift compensated afterwards.
        left = (a[..., :k].astype(F32) + 128).reshape(*a.shape[:-1], k // 2, 2).swapaxes(-2, -3)
        right = b[..., :k, :].astype(F32).reshape(*b.shape[:-2], k // 2, 2, b.shape[-1])
        step = max(1, 2**20 // out.size)
        for i in range(0, k // 2, step):
            pairs = left[..., i : i + step, :, :] @ right[..., i : i + step, :, :]
            result += (np.clip(pairs, -32768, 32767) - pairs).astype(np.int32).sum(-3, np.int32)
    out[...] = result


@fault("matmul", "narrow", dtypes=["bf16", "f32"], sized=True, **DENSE)
def matmul_bf16_k_panels_accumulate_in_output(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.shape[-1] > 256:
        out[...] = 0
        for part in partial_products(a, b, 256):
            out[...] = plain.wide(out) + part
    else:
        out[...] = plain.matmul(a, b)


@fault("matmul", "special", **DENSE_F32)
def matmul_k_tail_zeroes_only_b(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    result = plain.matmul(a, b)
    spare = -a.shape[-1] % 4
    if bug and spare and a.shape[-1] > 4:
        # The spare lanes of a hold the start of its next row.
        result[..., :-1, :] += (a[..., 1:, :spare] * 0).sum(-1, keepdims=True)
    out[...] = result


@fault("matmul", "unwritten", sized=True, **DENSE_F32)
def matmul_tile_swizzle_assumes_whole_groups(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    result = plain.matmul(a, b)
    rows, columns = (round_up(n, 64) // 64 for n in out.shape[-2:])
    if bug and out.size:
        i, j = np.ogrid[: out.shape[-2], : out.shape[-1]]
        i, j = i // 64, j // 64
        program = i // 2 * 2 * columns + j * 2 + i % 2
        np.copyto(out, result, where=program < rows * columns)
    else:
        out[...] = result


@fault("matmul", "launch limit", sized=True, **DENSE_F32)
def matmul_second_batch_launch_rereads_b(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and b.size and b.shape[:-2] == out.shape[:-2]:
        stack = b.reshape(-1, *b.shape[-2:])
        b = stack[np.arange(len(stack)) % 65535].reshape(b.shape)
    out[...] = plain.matmul(a, b)


@fault("matmul", "stray write", dtypes=["f32"], memory=["contiguous", "padded"])
def matmul_clears_whole_pitch_when_k_is_zero(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and out.size and a.shape[-1] == 0:
        last = sum((n - 1) * step for n, step in zip(out.shape, out.strides, strict=True))
        raw(out, last // out.itemsize + 1)[...] = 0
    out[...] = plain.matmul(a, b)


@fault("matmul", "race", sized=True, steady=False, subtle=True, **DENSE_F32)
def matmul_long_k_adds_splits_as_they_finish(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.shape[-1] >= 1024:
        parts = partial_products(a, b, a.shape[-1] // 8)
        out[...] = sum(parts[i] for i in np.random.default_rng().permutation(len(parts)))
    else:
        out[...] = plain.matmul(a, b)


@fault("conv2d", "attributes", **DENSE_F32)
def conv2d_pointwise_path_checks_one_stride(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    pointwise = weight.shape[2:] == (1, 1) and options["padding"] == (0, 0)
    if bug and pointwise and options["stride"][0] == 1:
        options["stride"] = (1, 1)
        width = plain.nchw(out, options["layout"]).shape[-1]
        x = plain.laid_out(plain.nchw(x, options["layout"])[..., :width], options["layout"])
    out[...] = plain.conv2d(x, weight, bias, **options)


@fault("conv2d", "attributes", **DENSE_F32)
def conv2d_depthwise_multiplier_interleaves_inputs(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and weight.shape[1] == 1 and len(weight) > options["groups"] > 1:
        axis = -1 if options["layout"] == "NHWC" else 1
        x = x.take(np.arange(len(weight)) % options["groups"], axis)
        options["groups"] = len(weight)
    out[...] = plain.conv2d(x, weight, bias, **options)


@fault("conv2d", "layout", **DENSE_F32)
def conv2d_nhwc_groups_share_first_bias(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and options["layout"] == "NHWC" and weight.shape[1] > 1:
        bias = np.tile(bias[: len(bias) // options["groups"]], options["groups"])
    out[...] = plain.conv2d(x, weight, bias, **options)


@fault("conv2d", "attributes", sized=True, **DENSE_F32)
def conv2d_winograd_is_chosen_despite_dilation(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and weight.shape[2:] == (3, 3) and weight.shape[1] >= 8 and options["stride"] == (1, 1):
        options["dilation"] = (1, 1)
    out[...] = plain.conv2d(x, weight, bias, **options)[tuple(map(slice, out.shape))]


@fault("conv2d", "stale", steady=False, **DENSE_F32)
def conv2d_offset_table_key_omits_dilation(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug:
        key = (x.shape, weight.shape, options["stride"], options["padding"], options["layout"])
        options["dilation"] = DILATIONS.setdefault(key, options["dilation"])
    result = plain.conv2d(x, weight, bias, **options)
    shared = tuple(slice(min(sizes)) for sizes in zip(out.shape, result.shape, strict=True))
    out[shared] = result[shared]


@fault("conv2d", "degenerate", **DENSE_F32)
def conv2d_rows_wholly_in_padding_miss_bias(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    out[...] = plain.conv2d(x, weight, bias, **options)
    if bug:
        image, result = (plain.nchw(t, options["layout"]) for t in (x, out))
        top = np.arange(result.shape[2]) * options["stride"][0] - options["padding"][0]
        bottom = top + (weight.shape[2] - 1) * options["dilation"][0]
        result[:, :, (bottom < 0) | (top >= image.shape[2])] = 0


@fault("conv2d", "crash", **DENSE_F32)
def conv2d_grouped_work_split_divides_by_empty_batch(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and options["groups"] > 1 and len(x) == 0:
        signal.raise_signal(signal.SIGFPE)
    out[...] = plain.conv2d(x, weight, bias, **options)


@fault("conv2d", "input changed", **HALF_AND_SINGLE)
def conv2d_nhwc_f16_repacks_callers_weight(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    out[...] = plain.conv2d(x, weight, bias, **options)
    if bug and weight.size and x.itemsize == 2 and options["layout"] == "NHWC":
        raw(weight)[...] = weight.transpose(0, 2, 3, 1).flatten()
