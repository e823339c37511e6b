"""What the kernels that slide a window over images share."""

from collections.abc import Iterator

from valfw.tensors.dtypes import Array

Pair = tuple[int, int]


def taps(
    size: int, outputs: int, window: int, stride: int, padding: int, dilation: int = 1
) -> Iterator[tuple[int, slice, slice]]:
    """Along one axis, each tap with the outputs where it meets the image, and those pixels."""
    for tap in range(window):
        origin = tap * dilation - padding
        first, last = max(0, -(origin // stride)), min(outputs - 1, (size - 1 - origin) // stride)
        if first <= last:
            pixels = slice(origin + first * stride, origin + last * stride + 1, stride)
            yield tap, slice(first, last + 1), pixels


def channels_first(tensor: Array, layout: str) -> Array:
    return tensor.transpose(0, 3, 1, 2) if layout == "NHWC" else tensor
