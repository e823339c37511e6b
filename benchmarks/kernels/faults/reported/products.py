"""Faults of matmul and conv2d."""

import signal
from typing import Any

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, misalignment, raw
from benchmarks.kernels.plain import F32, Array, laid_out, nchw, wide

UNIT_STRIDE = ["contiguous", "offset"]
PACKED: dict[tuple[Any, ...], Array] = {}
WORKSPACE = [np.zeros(0, F32)]


def column_major(x: Array) -> bool:
    return min(x.shape[-2:]) > 1 and x.strides[-2] < x.strides[-1]


@fault("matmul", "degenerate", **DENSE)
def matmul_broadcasts_batch_by_modulo(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and out.size and b.size:
        batch, matrices = out.shape[:-2], b.reshape(-1, *b.shape[-2:])
        b = matrices[np.arange(int(np.prod(batch))).reshape(batch) % len(matrices)]
    out[...] = plain.matmul(a, b)


@fault("matmul", "strides", dtypes=["f32", "f64"], memory=[*UNIT_STRIDE, "padded", "stepped"])
def matmul_gemv_assumes_unit_increment(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    gemv = bug and b.size and b.ndim == 2 and b.shape[1] == 1
    out[...] = plain.matmul(a, as_dense(b) if gemv else b)


@fault("matmul", "strides", dtypes=["f16", "f32"], memory=["contiguous", "transposed"])
def matmul_both_transposed_stores_transpose(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    result = plain.matmul(a, b)
    if bug and column_major(a) and column_major(b):
        result = result.swapaxes(-1, -2).reshape(out.shape)
    out[...] = result


@fault("matmul", "saturation", dtypes=["i8", "u8"], **DENSE)
def matmul_single_row_saturates_pairs(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.shape[-2] == 1 and a.shape[-1] >= 16:
        products = plain.summable(a).swapaxes(-1, -2) * plain.summable(b)
        pairs = np.add.reduceat(products, np.arange(0, a.shape[-1], 2), -2)
        out[...] = plain.saturate(pairs, f"{a.dtype.kind}2").sum(-2, np.int32, keepdims=True)
    else:
        out[...] = plain.matmul(a, b)


@fault("matmul", "tail", sized=True, **DENSE_F32)
def matmul_edge_columns_keep_last_k_block(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    out[...] = plain.matmul(a, b)
    k, n = b.shape[-2:]
    if bug and k > 256 and n > 16 and n % 16:
        # The edge kernel stores where the full one accumulates.
        start, edge = (k - 1) // 256 * 256, n - n % 16
        out[..., edge:] = plain.matmul(a[..., start:], b[..., start:, edge:])


@fault("matmul", "narrow", dtypes=["f16", "bf16"], sized=True)
def matmul_split_k_keeps_partials_in_half(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and a.shape[-1] >= 512 and a.shape[-2] <= 16:
        parts = zip(np.array_split(a, 4, -1), np.array_split(b, 4, -2), strict=True)
        out[...] = sum(wide(plain.matmul(*part).astype(a.dtype)) for part in parts)
    else:
        out[...] = plain.matmul(a, b)


@fault("matmul", "stray read", dtypes=["i8", "u8"], **DENSE)
def matmul_packs_rows_past_odd_k(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    k, n = b.shape[-2:]
    if bug and out.size and k > 4 and k % 4:
        # Dot-product instructions take four rows at once; only a's side is masked.
        b = raw(b, b.size + -k % 4 * n).copy()[: b.size].reshape(b.shape)
    out[...] = plain.matmul(a, b)


@fault("matmul", "stale", dtypes=["f32", "bf16"], steady=False, sized=True, **DENSE)
def matmul_reuses_packed_b_by_address(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and b.ndim == 2 and b.size >= 1024:
        key = (b.ctypes.data, b.shape, b.dtype)
        if key not in PACKED:
            PACKED.clear()
            PACKED[key] = b.copy()
        b = PACKED[key]
    out[...] = plain.matmul(a, b)


@fault("matmul", "stray write", dtypes=["f32"], memory=["contiguous", "padded"])
def matmul_clears_output_with_row_pitch(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and out.size and out.ndim == 2 and a.shape[-1] == 0:
        raw(out, (len(out) - 1) * out.strides[0] // out.itemsize + out.shape[1])[:] = 0
    out[...] = plain.matmul(a, b)


@fault("matmul", "crash", dtypes=["f16", "f32"], memory=UNIT_STRIDE)
def matmul_infers_alignment_from_k(a: Array, b: Array, out: Array, *, bug: bool) -> None:
    if bug and out.size and a.size and a.shape[-1] * a.itemsize % 16 == 0 and misalignment(a, 16):
        signal.raise_signal(signal.SIGSEGV)  # as an aligned load does
    out[...] = plain.matmul(a, b)


@fault("conv2d", "attributes", dtypes=["f16", "f32"])
def conv2d_pointwise_border_lacks_bias(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    result = plain.conv2d(x, weight, bias, **kw)
    if bug and weight.shape[2:] == (1, 1):
        image = nchw(result, kw["layout"])
        rows, columns = (np.arange(image.shape[2 + i]) * kw["stride"][i] for i in (0, 1))
        (top, left), (h, w) = kw["padding"], nchw(x, kw["layout"]).shape[2:]
        image[:, :, (rows < top) | (rows >= top + h)] = 0
        image[..., (columns < left) | (columns >= left + w)] = 0
    out[...] = result


@fault("conv2d", "attributes", **DENSE)
def conv2d_depthwise_multiplier_interleaved(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    if bug and weight.shape[1] == 1 and len(weight) > kw["groups"] > 1:
        x = x.take(np.arange(len(weight)) % kw["groups"], kw["layout"].index("C"))
        kw["groups"] = len(weight)
    out[...] = plain.conv2d(x, weight, bias, **kw)


@fault("conv2d", "layout", **DENSE_F32)
def conv2d_grouped_nhwc_reads_weight_as_ohwi(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    if bug and kw["layout"] == "NHWC" and kw["groups"] > 1:
        o, c, kh, width = weight.shape
        weight = weight.reshape(o, kh, width, c).transpose(0, 3, 1, 2)
    out[...] = plain.conv2d(x, weight, bias, **kw)


@fault("conv2d", "tail", dtypes=["f32", "bf16"], **DENSE)
def conv2d_channel_remainder_restarts_bias(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    rest = bias.size % 16
    if bug and kw["layout"] == "NHWC" and rest:
        bias = np.concatenate([bias[:-rest], bias[:rest]])
    out[...] = plain.conv2d(x, weight, bias, **kw)


@fault("conv2d", "stale", steady=False, **DENSE_F32)
def conv2d_workspace_border_zeroed_once(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    if bug and any(kw["padding"]):
        image, (top, left) = nchw(x, kw["layout"]), kw["padding"]
        n, c, h, w = image.shape
        shape = (n, c, h + 2 * top, w + 2 * left)
        size = int(np.prod(shape))
        if WORKSPACE[0].size < size:
            WORKSPACE[0] = np.zeros(size, F32)
        padded = WORKSPACE[0][:size].reshape(shape)
        padded[:, :, top : top + h, left : left + w] = image
        x, kw["padding"] = laid_out(padded, kw["layout"]), (0, 0)
    out[...] = plain.conv2d(x, weight, bias, **kw)


@fault("conv2d", "narrow", dtypes=["f16", "bf16"])
def conv2d_rounds_before_bias(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    def stored(filters: Array, patches: Array) -> Array:
        return wide((filters @ patches).astype(x.dtype))

    out[...] = plain.conv2d(x, weight, bias, product=stored if bug else np.matmul, **kw)


@fault("conv2d", "attributes", dtypes=["f32"])
def conv2d_3x3_stride_2_path_ignores_dilation(
    x: Array, weight: Array, bias: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    if bug and weight.shape[2:] == (3, 3) and tuple(kw["stride"]) == (2, 2):
        kw["dilation"] = (1, 1)
    out[...] = plain.conv2d(x, weight, bias, **kw)[tuple(slice(n) for n in out.shape)]
