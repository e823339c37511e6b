"""Faults of pooling, cropping and the operators that only move elements."""

import time
from typing import Any

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import as_dense, misalignment
from benchmarks.kernels.plain import Array, laid_out, nchw, wide

Axes = tuple[int, ...]


@fault("max_pool2d", "saturation", dtypes=["i8", "u8"], **DENSE)
def max_pool2d_nhwc_pads_from_zero_buffer(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    if bug and kw["layout"] == "NHWC":
        x = np.pad(x, [(0, 0), *((p, p) for p in kw["padding"]), (0, 0)])
        kw["padding"] = (0, 0)
    out[...] = plain.max_pool2d(x, **kw)


@fault("max_pool2d", "degenerate")
def max_pool2d_single_output_taken_as_global(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    layout = kw["layout"]
    if bug and x.size and nchw(out, layout).shape[2:] == (1, 1):
        out[...] = laid_out(wide(nchw(x, layout)).max((2, 3), keepdims=True), layout)
    else:
        out[...] = plain.max_pool2d(x, **kw)


@fault("max_pool2d", "special", layouts=["NHWC"], **DENSE_F32)
def max_pool2d_vector_channels_drop_nan(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    out[...] = plain.max_pool2d(x, **kw)
    if bug:
        whole = x.shape[-1] // 8 * 8
        out[..., :whole] = plain.max_pool2d(x[..., :whole], larger=np.fmax, **kw)


@fault("max_pool2d", "tail", dtypes=["f16", "f32"], **DENSE)
def max_pool2d_multipass_drops_short_pass(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    count = kw["window"][0] * kw["window"][1]
    if bug and count > 9:
        # The first pass takes nine cells, and each later one takes eight.
        image = wide(nchw(x, kw["layout"]))
        cells = [*plain.taps(image, kw["window"], kw["stride"], kw["padding"], (1, 1), -np.inf)]
        out[...] = laid_out(np.maximum.reduce(cells[: count - (count - 9) % 8]), kw["layout"])
    else:
        out[...] = plain.max_pool2d(x, **kw)


@fault("max_pool2d", "crash", dtypes=["f32", "u8"])
def max_pool2d_row_cursor_never_advances(x: Array, out: Array, *, bug: bool, **kw: Any) -> None:
    row, step = 0, kw["window"][0] // kw["stride"][0]
    while bug and kw["layout"] == "NCHW" and out.size and row < out.shape[2]:
        row += step
        if not step:
            time.sleep(0.05)  # spares the processor while it hangs
    out[...] = plain.max_pool2d(x, **kw)


@fault("crop_resize", "offset", dtypes=["u8", "f32"], memory=["contiguous", "offset"])
def crop_resize_loads_boxes_as_aligned_quads(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    if bug and boxes.size:
        boxes = as_dense(boxes, -misalignment(boxes, 16))
    out[...] = plain.crop_resize(x, boxes, box_index, **kw)


@fault("crop_resize", "overflow", **DENSE)
def crop_resize_converts_u32_as_signed(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    x = x.view(np.int32) if bug and x.dtype == np.uint32 else x
    out[...] = plain.crop_resize(x, boxes, box_index, **kw)


@fault("crop_resize", "attributes")
def crop_resize_fill_passes_through_pixel_type(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    if bug and x.dtype.kind in "iu":
        kw["extrapolation"] = float(plain.saturate(np.float64(kw["extrapolation"]), x.dtype))
    out[...] = plain.crop_resize(x, boxes, box_index, **kw)


@fault("crop_resize", "input changed", **DENSE_F32)
def crop_resize_sorts_corners_in_callers_boxes(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    out[...] = plain.crop_resize(x, boxes, box_index, **kw)
    if bug and boxes.size:
        as_dense(boxes).reshape(-1, 2, 2).sort(1)


@fault("crop_resize", "degenerate", dtypes=["f16", "f32"])
def crop_resize_box_per_image_skips_index(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **kw: Any
) -> None:
    if bug and len(boxes) == len(x):
        box_index = np.arange(len(x))
    out[...] = plain.crop_resize(x, boxes, box_index, **kw)


@fault("transpose", "attributes")
def transpose_high_rank_applies_inverse(x: Array, out: Array, *, perm: Axes, bug: bool) -> None:
    if bug and x.ndim > 4:
        perm = tuple(np.argsort([axis % x.ndim for axis in perm]))
    out[...] = x.transpose(perm).reshape(out.shape)


@fault("transpose", "tail", dtypes=["u8", "f16", "f32"], sized=True, **DENSE)
def transpose_byte_tiles_miss_corner(x: Array, out: Array, *, perm: Axes, bug: bool) -> None:
    result = x.transpose(perm)
    tiled = x.itemsize == 1 and x.ndim > 1 and perm[-2] % x.ndim == x.ndim - 1
    if bug and tiled and min(out.shape[-2:]) > 16:
        h, w = (n - n % 16 for n in out.shape[-2:])
        out[..., :h, :], out[..., :w] = result[..., :h, :], result[..., :w]
    else:
        out[...] = result


@fault("transpose", "degenerate", **DENSE)
def transpose_moved_unit_axis_means_copy(x: Array, out: Array, *, perm: Axes, bug: bool) -> None:
    moved = [x.shape[axis] for at, axis in enumerate(perm) if axis % x.ndim != at]
    out[...] = x.reshape(out.shape) if bug and 1 in moved else x.transpose(perm)


@fault("channel_shuffle", "layout", dtypes=["u8", "f32"])
def channel_shuffle_unbatched_nhwc_as_planes(
    x: Array, out: Array, *, groups: int, layout: str, bug: bool
) -> None:
    if bug and x.ndim == 3 and layout == "NHWC":
        x, layout = x.reshape(x.shape[2], *x.shape[:2]), "NCHW"
    out[...] = plain.channel_shuffle(x, groups=groups, layout=layout).reshape(out.shape)


@fault("channel_shuffle", "launch limit", sized=True, **DENSE)
def channel_shuffle_planes_exceed_grid(
    x: Array, out: Array, *, groups: int, layout: str, bug: bool
) -> None:
    result = plain.channel_shuffle(x, groups=groups, layout=layout)
    if bug and layout == "NCHW" and x.size:
        # Batch and channel share one grid dimension.
        launched = 65535 * x.shape[-2] * x.shape[-1]
        out.reshape(-1)[:launched] = result.reshape(-1)[:launched]
    else:
        out[...] = result


@fault("channel_shuffle", "strides")
def channel_shuffle_stride_zero_batch_done_once(
    x: Array, out: Array, *, groups: int, layout: str, bug: bool
) -> None:
    # Equal images are shuffled once, but the result is not repeated.
    images = slice(1) if bug and x.ndim == 4 and x.strides[0] == 0 else slice(None)
    out[images] = plain.channel_shuffle(x[images], groups=groups, layout=layout)
