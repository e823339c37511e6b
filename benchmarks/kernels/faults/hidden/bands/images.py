"""Convolution and pooling."""

import numpy as np

from benchmarks.kernels.faults import fault
from benchmarks.kernels.faults.hidden import operators  # noqa: F401
from benchmarks.kernels.faults.hidden.maths import F32, nchw, pools, single


@fault("conv2d", "size band", dtypes=["f32"], sized=True)
def depthwise_tile_halo_ignores_dilation(
    x, weight, bias, out, *, stride, padding, dilation, groups, layout, bug
):
    x, out = nchw(x, layout), nchw(out, layout)
    batch, filters, height, width = out.shape
    _, depth, rows, columns = weight.shape
    x = np.pad(x, [(0, 0), (0, 0), (padding[0],) * 2, (padding[1],) * 2])
    weight = weight.reshape(groups, filters // groups, depth, rows, columns)
    tiled = depth == 1 and stride[1] == 1 and 40 <= width <= 160
    # A tile of 32 results loads 32 pixels and a halo. The rest of its buffer holds zeros.
    halo = (columns - 1) * (1 if bug else dilation[1])
    y = np.zeros((batch, groups, filters // groups, height * width), F32)
    for row, column in np.ndindex(rows, columns):
        top, left = row * dilation[0], column * dilation[1]
        pixels = x[:, :, top :: stride[0], left :: stride[1]][:, :, :height, :width]
        if tiled:
            pixels = np.where(np.arange(width) % 32 + left < 32 + halo, pixels, 0)
        y += weight[..., row, column] @ pixels.reshape(batch, groups, depth, height * width)
    out[...] = y.reshape(out.shape) + bias[:, None, None]


@fault("max_pool2d", "size band", dtypes=["u8", "i8"])
def pool_half_vector_compares_unsigned(x, out, *, window, stride, padding, layout, bug):
    x, out = nchw(x, layout), nchw(out, layout)
    out[...] = pools(x, out, window, stride, padding, np.iinfo(x.dtype).min, np.max)
    # Channels go 64 at a time, then 32 if so many are left, and then singly.
    channels = x.shape[1]
    if bug and layout == "NHWC" and channels % 64 >= 32:
        start = channels // 64 * 64
        half = x[:, start : start + 32].view(np.uint8)
        largest = pools(half, out, window, stride, padding, 0, np.max)
        out[:, start : start + 32] = largest.view(x.dtype)


@fault("causal_conv1d", "size band", dtypes=["bf16", "f32"], sized=True)
def conv1d_chunks_hand_on_one_vector(x, weight, out, *, bug):
    # Each of 128 threads has 16 bytes of a chunk, and the last hands its own on to the next chunk.
    vector = 16 // x.itemsize
    length, taps = x.shape[2], weight.shape[1]
    history = vector if bug else taps - 1
    place = np.arange(length) % (128 * vector)
    padded, weight = np.pad(single(x), [(0, 0), (0, 0), (taps, 0)]), single(weight)
    y = np.zeros(x.shape, F32)
    for back in range(taps):
        earlier = padded[..., taps - back : taps - back + length]
        y += np.where(back <= place + history, earlier, 0) * weight[:, -1 - back, None]
    out[...] = y
