"""Our references against the inputs and results of ONNX's node tests.

Each translation only reshapes, pads or renames. Run with `-s` to list the cases left out.
"""

import importlib
import os
import warnings
from functools import partial, reduce

import numpy as np
import pytest
from references import evaluate, results

from valfw.operators.builtin import scaled_conversion
from valfw.tensors.dtypes import is_float, round_to


class LeftOut(Exception):
    pass


def leave_out_if(condition, reason):
    if condition:
        raise LeftOut(reason)


def plain(name, **attributes):
    """For a node whose inputs and attributes are ours."""
    return partial(evaluate, name, **attributes)


def gelu(x, approximate=b"none"):
    return evaluate("gelu" if approximate == b"none" else "gelu_tanh", x)


def swish(x, alpha=1.0):
    leave_out_if(alpha != 1, "a slope inside the sigmoid")
    return evaluate("silu", x)


def clip(x, low=None, high=None):
    low, high = (None if limit is None else float(limit) for limit in (low, high))
    return evaluate("clamp", x, low=low, high=high)


def divide(a, b):
    leave_out_if(not is_float(a.dtype), "integers")
    return evaluate("div", a, b)


def pairwise(name):
    def translate(*inputs):
        leave_out_if(len(inputs) < 2, "a single input")
        return reduce(plain(name), inputs)

    return translate


def comparison(relation):
    def translate(a, b):
        leave_out_if(a.dtype == object, "strings")
        return evaluate("compare", a, b, relation=relation).astype(bool)

    return translate


def power(x, y):
    leave_out_if(not is_float(x.dtype), "an integer base")
    y = y if y.size == 1 else np.broadcast_to(y, x.shape)
    return evaluate("pow", x, y.astype(x.dtype))


def layer_norm(x, weight, bias, axis=-1, epsilon=1e-5):
    rows = x.reshape(*x.shape[:axis], -1)
    out = evaluate("layer_norm", rows, weight.ravel(), bias.ravel(), epsilon=epsilon)
    return out.reshape(x.shape)


def rms_norm(x, weight, axis=-1, epsilon=1e-5):
    rows = x.reshape(*x.shape[:axis], -1)
    return evaluate("rms_norm", rows, weight.ravel(), epsilon=epsilon).reshape(x.shape)


def group_norm(x, weight, bias, num_groups, epsilon=1e-5):
    return evaluate("group_norm", x, weight, bias, groups=num_groups, epsilon=epsilon)


def instance_norm(x, weight, bias, epsilon=1e-5):
    images = x.reshape(*x.shape[:3], -1)
    return group_norm(images, weight, bias, len(weight), epsilon).reshape(x.shape)


def batch_norm(x, weight, bias, mean, variance, epsilon=1e-5, training_mode=0):
    moments = (None, None) if training_mode else (mean, variance)
    return evaluate("batch_norm", x, *moments, weight, bias, epsilon=epsilon)


def l2_normalize(x, axis=-1, p=2):
    leave_out_if(p != 2, "the L1 norm")
    return evaluate("l2_normalize", x, axes=(axis,))


def reduction(name, x, axes=(), keepdims=1, noop_with_empty_axes=0):
    leave_out_if(noop_with_empty_axes and not len(axes), "a reduction over no axes")
    leave_out_if(x.dtype == bool, "booleans")
    leave_out_if(name != "reduce_sum" and not x.size, "a statistic of no elements")
    axes = tuple(map(int, axes)) or tuple(range(x.ndim))
    return evaluate(name, x, axes=axes, keepdims=bool(keepdims))


def place_of_extreme(name, x, axis=0, keepdims=1, select_last_index=0):
    if select_last_index:
        out = x.shape[axis] - 1 - evaluate(name, np.flip(x, axis), axis=axis)
    else:
        out = evaluate(name, x, axis=axis)
    return np.expand_dims(out, axis) if keepdims else out


def cumsum(x, axis, exclusive=0, reverse=0):
    return evaluate("cumsum", x, axis=int(axis), exclusive=bool(exclusive), reverse=bool(reverse))


def topk(x, k, axis=-1, largest=1, sorted=1):
    top = results("topk", x, k=k.item(), axis=axis, largest=bool(largest), sorted=bool(sorted))
    has_ties = np.unique(x).size < x.size
    return top["values"] if has_ties else (top["values"], top["indices"])


def matmul(a, b):
    added = (-2,) * (a.ndim == 1) + (-1,) * (b.ndim == 1)
    return evaluate("matmul", np.atleast_2d(a), b[:, None] if b.ndim == 1 else b).squeeze(added)


def matmul_integer(a, b, a_zero, b_zero):
    # The zero points move the values into i8.
    shifted = a.astype(int) - a_zero, b.astype(int) - b_zero
    assert all(np.array_equal(values, values.astype(np.int8)) for values in shifted)
    return evaluate("matmul", *(values.astype(np.int8) for values in shifted))


def padding_of(x, window, strides, pads, auto_pad):
    if auto_pad != b"NOTSET":
        sides = zip(x.shape[2:], window, strides, strict=True)
        totals = [max((n - 1) // step * step + size - n, 0) for n, size, step in sides]
        pads = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    leave_out_if(pads[:2] != pads[2:], "more padding on one side")
    return tuple(pads[:2])


def conv(x, weight, kernel_shape, strides=(1, 1), pads=(0, 0, 0, 0), auto_pad=b"NOTSET"):
    padding = padding_of(x, kernel_shape, strides, pads, auto_pad)
    bias = np.zeros(len(weight), x.dtype)
    return evaluate("conv2d", x, weight, bias, stride=tuple(strides), padding=padding)


def max_pool(x, kernel_shape, strides=(1, 1), pads=(0, 0, 0, 0), auto_pad=b"NOTSET", **rest):
    leave_out_if(x.ndim != 4, "not two-dimensional")
    leave_out_if("dilations" in rest, "dilation")
    leave_out_if("ceil_mode" in rest, "ceil mode")
    padding = padding_of(x, kernel_shape, strides, pads, auto_pad)
    leave_out_if(np.any(np.multiply(padding, 2) > kernel_shape), "padding over half the window")
    window = tuple(kernel_shape)
    return evaluate("max_pool2d", x, window=window, stride=tuple(strides), padding=padding)


def transpose(x, perm=None):
    return evaluate("transpose", x, perm=tuple(perm or reversed(range(x.ndim))))


def concat(a, b, axis):
    return evaluate("concat", a, b, None, axis=axis)


def pad(x, pads, value=None, axes=None, mode=b"constant"):
    leave_out_if((pads < 0).any(), "negative padding")
    padding = np.zeros((x.ndim, 2), int)
    padding[... if axes is None else axes] = pads.reshape(2, -1).T
    value = 0.0 if value is None else float(value)
    return evaluate("pad", x, padding=padding.tolist(), mode=mode.decode(), value=value)


def strided_slice(x, starts, ends, axes=None, steps=None):
    slices = np.array([(0, n, 1) for n in x.shape])
    steps = np.ones_like(starts) if steps is None else steps
    slices[np.arange(len(starts)) if axes is None else axes] = np.stack([starts, ends, steps], 1)
    return evaluate("slice", x, slices=slices.tolist())


def gather(x, indices, axis=0):
    leave_out_if((indices < 0).any(), "negative indices")
    out = evaluate("gather", x, indices.ravel(), axis=axis)
    return out.reshape(*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])


def scatter(x, indices, updates, axis=0, reduction=b"none"):
    leave_out_if(reduction != b"add", "a reduction other than a sum")
    return evaluate("scatter_add", x, indices, updates, axis=axis)


def cast(x, to, saturate=1, **_):
    to = importlib.import_module("onnx.helper").tensor_dtype_to_np_dtype(to)
    leave_out_if(not (is_float(x.dtype) and is_float(to)), "integers")
    leave_out_if("e8m0" in to.name, "a rounding upwards")
    saturate = bool(saturate) and to.itemsize == 1  # ONNX ignores it for wider floats
    with np.errstate(over="ignore"):
        return round_to(evaluate("cast", x, to=to, saturate=saturate), to).astype(np.float64)


def quantize(x, scale, zero=None, axis=1, block_size=1, **_):
    leave_out_if(zero is None or zero.dtype not in ("i1", "u1"), "a target other than i8 or u8")
    if scale.ndim == 1:
        scale, zero = (p.reshape(-1, *[1] * (x.ndim - axis - 1)) for p in (scale, zero))
    elif scale.ndim:
        scale, zero = (p.repeat(block_size, axis) for p in (scale, zero))
    # We have one scale a tensor, so each element is a call of its own.
    out = [
        evaluate("quantize", np.array([v]), scale=float(s), zero_point=int(z), to=zero.dtype)
        for v, s, z in np.broadcast(x, scale, zero)
    ]
    return np.reshape(out, x.shape)


def dequantize(x, scale, zero_point=None, axis=1, block_size=0):
    leave_out_if(x.dtype.name.endswith("int2"), "2 bits")
    if scale.ndim == 0:
        axis, block = 0, (0, 0)
    else:
        block = (block_size, 1) if block_size else (1, 0)
    leave_out_if(x.shape[:axis] not in [(), (1,)], "a batch")
    rows = -(-x.shape[axis] // block[0]) if block[0] else 1
    zero_point = None if zero_point is None else zero_point.reshape(rows, -1)
    matrix = x.reshape(x.shape[axis], -1)
    out = evaluate("dequantize", matrix, scale.reshape(rows, -1), zero_point, block=block)
    return out.reshape(x.shape)


def dynamic_quantize(x):
    """In float32, since the cases have ties that float64 would tip the other way."""
    leave_out_if(not x.any(), "an unspecified scale")
    out, scale, zero_point = scaled_conversion.dynamic_quantize(
        x.reshape(1, -1), block=(0, 0), to=np.dtype(np.uint8)
    )
    steps = out.reshape(x.shape).astype(np.uint8)
    return steps, scale[0, 0].astype(np.float64), zero_point[0, 0].astype(np.uint8)


# Each node's translation, and the number of its cases that run with onnx 1.24.
NODES = {
    "Abs": (plain("abs"), 1),
    "Add": (plain("add"), 8),
    "ArgMax": (partial(place_of_extreme, "argmax"), 16),
    "ArgMin": (partial(place_of_extreme, "argmin"), 16),
    "BatchNormalization": (batch_norm, 4),
    "Cast": (cast, 38),
    "Clip": (clip, 12),
    "Concat": (concat, 12),
    "Conv": (conv, 6),
    "Cos": (plain("cos"), 2),
    "CumSum": (cumsum, 9),
    "DequantizeLinear": (dequantize, 12),
    "Div": (divide, 3),
    "DynamicQuantizeLinear": (dynamic_quantize, 3),
    "Elu": (plain("elu"), 3),
    "Equal": (comparison("eq"), 8),
    "Erf": (plain("erf"), 1),
    "Exp": (plain("exp"), 2),
    "Floor": (plain("floor"), 2),
    "Gather": (gather, 3),
    "Gelu": (gelu, 4),
    "Greater": (comparison("gt"), 8),
    "GreaterOrEqual": (comparison("ge"), 8),
    "GroupNormalization": (group_norm, 2),
    "HardSwish": (plain("hard_swish"), 1),
    "InstanceNormalization": (instance_norm, 3),
    "LayerNormalization": (layer_norm, 19),
    "LeakyRelu": (plain("leaky_relu"), 3),
    "Less": (comparison("lt"), 8),
    "LessOrEqual": (comparison("le"), 8),
    "Log": (plain("log"), 2),
    "LogSoftmax": (plain("log_softmax"), 19),
    "LpNormalization": (l2_normalize, 3),
    "MatMul": (matmul, 7),
    "MatMulInteger": (matmul_integer, 1),
    "Max": (pairwise("maximum"), 13),
    "MaxPool": (max_pool, 8),
    "Min": (pairwise("minimum"), 13),
    "Mul": (plain("mul"), 9),
    "Neg": (plain("neg"), 2),
    "Pad": (pad, 6),
    "Pow": (power, 8),
    "QuantizeLinear": (quantize, 3),
    "ReduceMax": (partial(reduction, "reduce_max"), 8),
    "ReduceMean": (partial(reduction, "reduce_mean"), 8),
    "ReduceMin": (partial(reduction, "reduce_min"), 8),
    "ReduceSum": (partial(reduction, "reduce_sum"), 10),
    "Relu": (plain("relu"), 1),
    "RMSNormalization": (rms_norm, 19),
    "Round": (plain("round"), 1),
    "ScatterElements": (scatter, 1),
    "Sigmoid": (plain("sigmoid"), 2),
    "Sin": (plain("sin"), 2),
    "Slice": (strided_slice, 8),
    "Softmax": (plain("softmax"), 7),
    "Softplus": (plain("softplus"), 2),
    "Sqrt": (plain("sqrt"), 2),
    "Sub": (plain("sub"), 9),
    "Swish": (swish, 1),
    "Tanh": (plain("tanh"), 2),
    "TopK": (topk, 7),
    "Transpose": (transpose, 7),
    "Where": (plain("where"), 2),
}


# These round nothing, or only their result.
EXACT = {"Abs", "Cast", "Clip", "Concat", "Floor", "Gather", "Max", "MaxPool", "Min", "Neg", "Pad"}
EXACT |= {"ReduceMax", "ReduceMin", "Relu", "Round", "Slice", "TopK", "Transpose", "Where"}


def assert_matches(ours, theirs, exact, name):
    if not is_float(theirs.dtype):
        np.testing.assert_array_equal(ours, theirs, err_msg=name, strict=True)
        return
    # Theirs are computed in float32 from values near 1, and may then be rounded to float16.
    relative = 1e-3 if theirs.dtype == np.float16 else 1e-5
    tolerances = (0, 0) if exact else (relative, 1e-6)
    theirs = theirs.astype(np.float64)
    np.testing.assert_allclose(ours, theirs, *tolerances, err_msg=name, strict=True)


@pytest.fixture(scope="module")
def onnx():
    return importlib.import_module("onnx") if os.environ.get("CI") else pytest.importorskip("onnx")


@pytest.fixture(scope="module")
def cases(onnx):
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = load_model_tests(kind="node")
    # An "expanded" case repeats another, with the node replaced by its definition.
    return [c for c in found if len(c.model.graph.node) == 1 and "expanded" not in c.name]


@pytest.mark.parametrize("op", NODES)
def test_reference_agrees_with_the_node_tests(onnx, cases, op):
    def array(value):
        is_proto = isinstance(value, onnx.TensorProto)
        return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)

    translate, at_least = NODES[op]
    ran = 0
    for case in cases:
        (node,) = case.model.graph.node
        if node.op_type != op:
            continue
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        ((inputs, outputs),) = case.data_sets
        given = map(array, inputs)
        try:
            # An optional input that is absent has no name.
            ours = translate(*(next(given) if name else None for name in node.input), **attributes)
        except LeftOut as reason:
            print(f"left out: {op}: {reason}: {case.name}")
            continue
        for i, result in enumerate(ours if isinstance(ours, tuple) else [ours]):
            assert_matches(result, array(outputs[i]), op in EXACT, case.name)
        ran += 1
    assert ran >= at_least
