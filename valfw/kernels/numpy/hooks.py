"""This backend's own validation and inference, as a library has them."""

import math

from valfw.tensors.info import TensorInfo

FLOATS = ("float16", "bfloat16", "float32", "float64")
PIXELS = ("uint8", "uint16", "int16", "uint32", "int32", "float16", "float32")


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def _require_like(name: str, tensor: TensorInfo, expected: TensorInfo) -> None:
    same = (tensor.shape, tensor.dtype) == (expected.shape, expected.dtype)
    _require(same, f"{name} must be {expected}, not {tensor}")


def infer_exp(x: TensorInfo) -> TensorInfo:
    return TensorInfo(x.shape, x.dtype)


def infer_l2_normalize(x: TensorInfo, *, axes: tuple[int, ...], epsilon: float) -> TensorInfo:
    return TensorInfo(x.shape, x.dtype)


def validate_channel_shuffle(x: TensorInfo, out: TensorInfo, *, groups: int, layout: str) -> None:
    _require(x.ndim in (3, 4), "x must have rank 3 or 4")
    channels = x.shape[-1 if layout == "NHWC" else -3]
    _require(1 < groups < channels, "there must be more than one group, and fewer than channels")
    _require(channels % groups == 0, "the groups must divide the channels")
    _require_like("out", out, x)


def validate_l2_normalize(
    x: TensorInfo, out: TensorInfo, *, axes: tuple[int, ...], epsilon: float
) -> None:
    _require(x.dtype.name in FLOATS, "x must hold floats")
    _require(len(axes) > 0, "there must be an axis")
    _require(all(-x.ndim <= axis < x.ndim for axis in axes), "an axis is out of range")
    _require(len({axis % x.ndim for axis in axes}) == len(axes), "an axis is repeated")
    _require(epsilon > 0, "epsilon must be positive")
    _require_like("out", out, x)


def validate_crop_resize(
    x: TensorInfo,
    boxes: TensorInfo,
    box_index: TensorInfo,
    out: TensorInfo,
    *,
    crop_size: tuple[int, ...],
    method: str,
    extrapolation: float,
) -> None:
    _require(x.ndim == 4 and x.size > 0, "x must have rank 4 and no zero dimension")
    _require(x.dtype.name in PIXELS, f"x must hold one of {', '.join(PIXELS)}")
    _require(boxes.ndim == 2, "boxes must have rank 2")
    _require(len(crop_size) == 2 and min(crop_size) >= 1, "crop_size is two sides of at least 1")
    _require(method in ("nearest", "bilinear"), "method must be nearest or bilinear")
    _require(math.isfinite(extrapolation), "extrapolation must be finite")
    count = boxes.shape[0]
    _require_like("boxes", boxes, TensorInfo((count, 4), "f32"))
    _require_like("box_index", box_index, TensorInfo((count,), "i32"))
    _require_like("out", out, TensorInfo((count, *crop_size, x.shape[3]), "f32"))
