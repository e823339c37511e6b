"""What convolution and pooling share. Both make one output row at a time.

Images are seen as NHWC whatever their layout, so the innermost loops run along the channels.
"""

from valfw.tensors.dtypes import Array

Pair = tuple[int, int]
# Along one axis: the sizes of the input, the output and the window; stride, padding and dilation.
Side = tuple[int, int, int, int, int, int]


def channels_last(layout: str, *images: Array) -> list[Array]:
    return [image.transpose(0, 2, 3, 1) if layout == "NCHW" else image for image in images]


def sides(
    x: Array, out: Array, window: Pair, stride: Pair, padding: Pair, dilation: Pair = (1, 1)
) -> list[Side]:
    return list(zip(x.shape[1:3], out.shape[1:3], window, stride, padding, dilation, strict=True))
