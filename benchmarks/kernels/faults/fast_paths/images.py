"""Faults of max_pool2d and crop_resize."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE, DENSE_F32, fault
from benchmarks.kernels.faults.pointers import raw
from benchmarks.kernels.plain import F32, Array


def cells(x: Array, fill: float, options: dict[str, Any]) -> list[Array]:
    """What each cell of the pooling window meets, in x's layout."""
    layout = options["layout"]
    geometry = (options["window"], options["stride"], options["padding"], (1, 1))
    return [plain.laid_out(t, layout) for t in plain.taps(plain.nchw(x, layout), *geometry, fill)]


def corners(x: Array, boxes: Array) -> Array:
    """The boxes in whole pixels."""
    return plain.snap(boxes * (np.array(x.shape[1:3] * 2, F32) - 1))


@fault("max_pool2d", "saturation", dtypes=["i8", "u8"], **DENSE)
def max_pool2d_i8_nhwc_pads_from_zero_buffer(
    x: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    zeros = bug and options["layout"] == "NHWC"
    out[...] = np.max(cells(x, 0, options), 0) if zeros else plain.max_pool2d(x, **options)


@fault("max_pool2d", "special", **DENSE_F32)
def max_pool2d_nhwc_channel_tail_calls_fmax(
    x: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    out[...] = plain.max_pool2d(x, **options)
    if bug and options["layout"] == "NHWC" and x.shape[-1] > 4:
        body = x.shape[-1] // 4 * 4
        out[..., body:] = plain.max_pool2d(x[..., body:], larger=np.fmax, **options)


@fault("max_pool2d", "attributes", **DENSE_F32)
def max_pool2d_global_path_overlooks_padding(
    x: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and x.size and options["window"] == plain.nchw(x, options["layout"]).shape[2:]:
        options["padding"] = (0, 0)
    out[...] = plain.max_pool2d(x, **options)


@fault("max_pool2d", "tail", dtypes=["f32", "u8"], **DENSE)
def max_pool2d_multipass_skips_last_partial_pass(
    x: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    # Nine cells in the first pass and eight in each later one, so odd squares come out whole.
    count = options["window"][0] * options["window"][1]
    if bug and count > 9:
        out[...] = np.max(cells(x, plain.lowest(x), options)[: count - (count - 9) % 8], 0)
    else:
        out[...] = plain.max_pool2d(x, **options)


@fault("max_pool2d", "tail", **DENSE_F32)
def max_pool2d_2x2_path_assumes_even_width(
    x: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    halves = options["window"] == options["stride"] == (2, 2) and options["padding"] == (0, 0)
    if bug and halves and options["layout"] == "NCHW":
        n, c, h, w = x.shape
        x = x.reshape(n, c, h * w)[..., : h * (w - w % 2)].reshape(n, c, h, w - w % 2)
    out[...] = plain.max_pool2d(x, **options)


@fault("max_pool2d", "launch limit", sized=True, **DENSE_F32)
def max_pool2d_pixel_offsets_are_16_bit(x: Array, out: Array, *, bug: bool, **options: Any) -> None:
    image = plain.nchw(x, options["layout"])
    n, c, h, w = image.shape
    if bug and h * w > 65536:
        wrapped = image.reshape(n, c, h * w)[..., np.arange(h * w).astype(np.uint16)]
        x = plain.laid_out(wrapped.reshape(image.shape), options["layout"])
    out[...] = plain.max_pool2d(x, **options)


@fault("max_pool2d", "description", function=True, **DENSE_F32)
def max_pool2d_one_channel_nhwc_returns_nchw(x: Array, *, bug: bool, **options: Any) -> Array:
    result = plain.max_pool2d(x, **options)
    # With one channel the two layouts have the same strides, from which the layout is guessed.
    return plain.nchw(result, options["layout"]) if bug and x.shape[-1] == 1 else result


@fault("crop_resize", "attributes", **DENSE_F32)
def crop_resize_unscaled_copy_forgets_mirroring(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    out[...] = plain.crop_resize(x, boxes, box_index, **options)
    if bug:
        at = corners(x, boxes)
        reach = at[:, 2:] - at[:, :2]
        copied = (np.abs(reach) + 1 == options["crop_size"]).all(1) & (reach[:, 1] < 0)
        out[copied] = out[copied][:, :, ::-1]


@fault("crop_resize", "saturation", dtypes=["u32", "i32"], **DENSE)
def crop_resize_bilinear_converts_u32_as_signed(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    signed = bug and options["method"] == "bilinear"
    out[...] = plain.crop_resize(x.view(np.int32) if signed else x, boxes, box_index, **options)


@fault("crop_resize", "attributes", dtypes=["u8", "i16", "f32"], **DENSE)
def crop_resize_nearest_fills_in_the_input_type(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and options["method"] == "nearest" and x.dtype.kind in "iu":
        options["extrapolation"] = float(plain.saturate(F32(options["extrapolation"]), x.dtype))
    out[...] = plain.crop_resize(x, boxes, box_index, **options)


@fault("crop_resize", "rounding", **DENSE_F32)
def crop_resize_negative_halves_snap_away_from_zero(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    def roundf(v: Array) -> Array:
        return np.copysign(plain.snap(np.abs(v)), v)

    out[...] = plain.crop_resize(x, boxes, box_index, snap=roundf if bug else plain.snap, **options)


@fault("crop_resize", "strides", dtypes=["f32"], memory=["contiguous", "padded"])
def crop_resize_image_stride_comes_from_shape(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug:
        x = as_strided(x, x.shape, (x[0].size * x.itemsize, *x.strides[1:]))
    out[...] = plain.crop_resize(x, boxes, box_index, **options)


@fault("crop_resize", "stray read", dtypes=["u8", "f32"], memory=["contiguous", "offset"])
def crop_resize_rgb_bytes_are_loaded_as_words(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    if bug and x.itemsize == 1 and x.shape[-1] == 3:
        last = np.zeros((*x.shape[:3], 1), np.uint8)
        last[-1, -1, -1] = 1
        if plain.crop_resize(last, boxes, box_index, **{**options, "extrapolation": 0.0}).any():
            raw(x, 4, x.size - 3).copy()
    out[...] = plain.crop_resize(x, boxes, box_index, **options)


@fault("crop_resize", "rounding", dtypes=["u8", "f32"], subtle=True, **DENSE)
def crop_resize_u8_weights_are_11_bit_fixed_point(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    def fixed(*operands: Array) -> Array:
        return plain.four_weights(*operands[:4], *(np.rint(t * 2048) / 2048 for t in operands[4:]))

    blend = fixed if bug and x.itemsize == 1 else None
    out[...] = plain.crop_resize(x, boxes, box_index, blend=blend, **options)


@fault("crop_resize", "input changed", **DENSE_F32)
def crop_resize_orders_mirrored_corners_in_callers_boxes(
    x: Array, boxes: Array, box_index: Array, out: Array, *, bug: bool, **options: Any
) -> None:
    out[...] = plain.crop_resize(x, boxes, box_index, **options)
    if bug and boxes.size:
        raw(boxes).reshape(-1, 2, 2).sort(1)
