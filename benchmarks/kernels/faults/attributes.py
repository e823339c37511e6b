"""Kernels that are right for the usual attributes, and kernels that misdescribe their result."""

import numpy as np

from benchmarks.kernels import plain
from benchmarks.kernels.faults import DENSE_F32, fault


@fault("conv2d", "attributes", dtypes=["f32"])
def conv2d_has_no_dilated_groups(x, weight, bias, out, *, groups, dilation, bug, **attributes):
    if not (bug and groups > 1 and dilation != (1, 1)):
        out[...] = plain.conv2d(x, weight, bias, groups=groups, dilation=dilation, **attributes)


@fault("conv2d", "attributes", layouts=["NCHW"], function=True, **DENSE_F32)
def conv2d_pointwise_ignores_padding(x, weight, bias, *, padding, bug, **attributes):
    if bug and weight.shape[2:] == (1, 1) and attributes["stride"] == (1, 1):
        padding = (0, 0)
    return plain.conv2d(x, weight, bias, padding=padding, **attributes)


@fault("conv2d", "attributes", dtypes=["f64"])
def conv2d_one_dilation_for_both_axes(x, weight, bias, out, *, dilation, layout, bug, **rest):
    if bug:
        dilation = (min(dilation),) * 2
    result = plain.conv2d(x, weight, bias, dilation=dilation, layout=layout, **rest)
    out[...] = result[tuple(map(slice, out.shape))]


@fault("pow", "attributes", dtypes=["f32", "f16"])
def pow_square_path_drops_shift(x, y, out, *, scale, shift, bug):
    if bug and y.size == 1 and y.item() == 2:
        shift = 0.0
    out[...] = plain.pow(x, y, scale=scale, shift=shift)


@fault("l2_normalize", "attributes")
def l2_normalize_spans_the_axes_between(x, out, *, axes, epsilon, bug):
    axes = sorted(axis % x.ndim for axis in axes)
    if bug:
        axes = range(axes[0], axes[-1] + 1)
    out[...] = plain.l2_normalize(x, axes=tuple(axes), epsilon=epsilon)


@fault("softmax", "attributes", dtypes=["bf16"])
def softmax_negative_axis_is_last(x, out, *, axis, bug):
    out[...] = plain.softmax(x, axis=-1 if bug and axis < 0 else axis)


@fault("layer_norm", "attributes", **DENSE_F32)
class layer_norm_keeps_default_epsilon:
    epsilon = 1e-5

    def __init__(self, x, weight, bias, out, *, epsilon):
        if not self.bug:
            self.epsilon = epsilon

    def __call__(self, x, weight, bias, out):
        out[...] = plain.layer_norm(x, weight, bias, epsilon=self.epsilon)


@fault("reduce_sum", "attributes", dtypes=["f32"], function=True)
def reduce_sum_expects_sorted_axes(x, *, axes, keepdims, bug):
    axes = [axis % x.ndim for axis in axes]
    for axis in reversed(axes if bug else sorted(axes)):
        x = x.sum(axis, keepdims=keepdims)
    return np.asarray(x)


@fault("transpose", "attributes", dtypes=["i32", "bf16"])
def transpose_general_path_inverts(x, out, *, perm, bug):
    if bug and x.ndim > 4:
        perm = np.argsort(np.mod(perm, x.ndim))
    out[...] = x.transpose(perm).reshape(out.shape)


@fault("crop_resize", "attributes", dtypes=["u8", "u16"])
def crop_resize_extrapolation_in_pixel_type(x, boxes, index, out, *, extrapolation, bug, **rest):
    if bug:
        extrapolation = plain.saturate(np.array(extrapolation), x.dtype)
    out[...] = plain.crop_resize(x, boxes, index, extrapolation=extrapolation, **rest)


@fault("crop_resize", "attributes", dtypes=["i32", "u32"])
def crop_resize_never_mirrors_both_ways(x, boxes, box_index, out, *, bug, **attributes):
    if bug:
        both = (boxes[:, :2] > boxes[:, 2:]).all(1, keepdims=True)
        boxes = np.where(both, boxes[:, [0, 3, 2, 1]], boxes)
    out[...] = plain.crop_resize(x, boxes, box_index, **attributes)


@fault("max_pool2d", "attributes", dtypes=["f32"], function=True)
def max_pool2d_2x2_path_assumes_stride(x, *, window, stride, bug, **attributes):
    if bug and window == (2, 2) and stride[0] == 2:
        stride = (2, 2)
    return plain.max_pool2d(x, window=window, stride=stride, **attributes)


@fault("gelu", "description", dtypes=["f32"], function=True)
def gelu_returns_float64(x, *, bug):
    return np.asarray(x / 2 * (1 + plain.erf(x / np.sqrt(2))), None if bug else x.dtype)


@fault("argmax", "description", function=True)
def argmax_returns_int32(x, *, axis, bug):
    return np.asarray(plain.argmax(x, axis=axis), np.int32 if bug else np.int64)


@fault("reduce_sum", "description", dtypes=["f64"], function=True)
def reduce_sum_squeezes_too_much(x, *, axes, keepdims, bug):
    result = x.sum(axes, keepdims=True)
    return result if keepdims else result.squeeze(None if bug else axes)


@fault("log", "description", dtypes=["f32"], function=True)
def log_turns_a_scalar_into_a_vector(x, *, bug):
    return np.asarray(np.log(np.ascontiguousarray(x) if bug else x))
