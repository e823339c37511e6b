"""Our references against the inputs and results of ONNX's node tests.

Each translation only reshapes, pads or renames. Run with `-s` to list the cases left out.
"""

import importlib
import os
import warnings

import numpy as np
import pytest
from references import evaluate

from valfw.tensors.dtypes import is_float, round_to


class LeftOut(Exception):
    pass


def leave_out_if(condition, reason):
    if condition:
        raise LeftOut(reason)


def plain(name):
    return lambda *inputs: evaluate(name, *inputs)


def gelu(x, approximate=b"none"):
    leave_out_if(approximate != b"none", "the tanh form")
    return evaluate("gelu", x)


def power(x, y):
    leave_out_if(not is_float(x.dtype), "an integer base")
    y = y if y.size == 1 else np.broadcast_to(y, x.shape)
    return evaluate("pow", x, y.astype(x.dtype))


def softmax(x, axis=-1):
    return evaluate("softmax", x, axis=axis)


def layer_norm(x, weight, bias, axis=-1, epsilon=1e-5):
    rows = x.reshape(*x.shape[:axis], -1)
    out = evaluate("layer_norm", rows, weight.ravel(), bias.ravel(), epsilon=epsilon)
    return out.reshape(x.shape)


def l2_normalize(x, axis=-1, p=2):
    leave_out_if(p != 2, "the L1 norm")
    return evaluate("l2_normalize", x, axes=(axis,))


def reduce_sum(x, axes, keepdims=1, noop_with_empty_axes=0):
    leave_out_if(noop_with_empty_axes and not axes.size, "a sum over no axes")
    axes = tuple(axes.tolist() or range(x.ndim))
    return evaluate("reduce_sum", x, axes=axes, keepdims=bool(keepdims))


def argmax(x, axis=0, keepdims=1, select_last_index=0):
    if select_last_index:
        out = x.shape[axis] - 1 - evaluate("argmax", np.flip(x, axis), axis=axis)
    else:
        out = evaluate("argmax", x, axis=axis)
    return np.expand_dims(out, axis) if keepdims else out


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


def cast(x, to, **_):
    to = importlib.import_module("onnx.helper").tensor_dtype_to_np_dtype(to)
    leave_out_if(not (is_float(x.dtype) and is_float(to)), "a dtype of 8 bits or fewer")
    with np.errstate(over="ignore"):
        return round_to(evaluate("cast", x, to=to), to).astype(np.float64)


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


# Each node's translation, and the number of its cases that run with onnx 1.24.
NODES = {
    "Add": (plain("add"), 8),
    "ArgMax": (argmax, 16),
    "Cast": (cast, 8),
    "Conv": (conv, 6),
    "Exp": (plain("exp"), 2),
    "Gelu": (gelu, 2),
    "LayerNormalization": (layer_norm, 19),
    "Log": (plain("log"), 2),
    "LpNormalization": (l2_normalize, 3),
    "MatMul": (matmul, 7),
    "MatMulInteger": (matmul_integer, 1),
    "MaxPool": (max_pool, 8),
    "Mul": (plain("mul"), 9),
    "Pow": (power, 8),
    "QuantizeLinear": (quantize, 3),
    "ReduceSum": (reduce_sum, 10),
    "Sigmoid": (plain("sigmoid"), 2),
    "Softmax": (softmax, 7),
    "Sqrt": (plain("sqrt"), 2),
    "Tanh": (plain("tanh"), 2),
    "Transpose": (transpose, 7),
}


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
        try:
            ours = translate(*map(array, inputs), **attributes)
        except LeftOut as reason:
            print(f"left out: {op}: {reason}: {case.name}")
            continue
        theirs = array(outputs[0])
        if is_float(theirs.dtype):
            theirs = theirs.astype(np.float64)
        if is_float(theirs.dtype) and op not in ("Cast", "MaxPool", "Transpose"):
            # Theirs are computed in float32 from values near 1.
            np.testing.assert_allclose(ours, theirs, 1e-5, 1e-6, err_msg=case.name, strict=True)
        else:
            np.testing.assert_array_equal(ours, theirs, err_msg=case.name, strict=True)
        ran += 1
    assert ran >= at_least
