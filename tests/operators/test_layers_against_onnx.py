"""The references of layers against the inputs and results of ONNX's node tests.

Each translation only reshapes, pads or renames. Run with `-s` to list the cases left out.
"""

import numpy as np
import pytest
from references import evaluate
from test_onnx_nodes import LeftOut, cases, leave_out_if, onnx, padding_of  # noqa: F401


def heads_first(x, heads):
    """ONNX also takes (batch, token, heads * width)."""
    return x if x.ndim == 4 else x.reshape(*x.shape[:2], heads, -1).swapaxes(1, 2)


def laid_out_like(x, out):
    return out if x.ndim == 4 else out.swapaxes(1, 2).reshape(*x.shape[:2], -1)


def attention(query, k, v, mask=None, past_k=None, past_v=None, lengths=None, **options):
    q = heads_first(query, options.get("q_num_heads"))
    k, v = (heads_first(x, options.get("kv_num_heads")) for x in (k, v))
    past = 0 if past_k is None else past_k.shape[2]
    if past:
        k, v = np.concatenate([past_k, k], 2), np.concatenate([past_v, v], 2)
    ours = {
        "scale": options.get("scale"),
        "softcap": options.get("softcap"),
        "causal": bool(options.get("is_causal")),
        "align": "top_left" if lengths is None else "bottom_right",
        "window": (options.get("left_window_size", -1), options.get("right_window_size", -1)),
    }
    # The first query stands at the first new key, so the past gets queries too.
    before = [(0, 0), (0, 0), (past, 0), (0, 0)]
    if mask is not None:
        mask = np.pad(np.broadcast_to(mask, (*q.shape[:3], mask.shape[-1])), before)
    q, results = np.pad(q, before), []
    for b in range(len(q)):
        keys = k.shape[2] if lengths is None else lengths[b]
        own_mask = None if mask is None else mask[None, b, :, :, :keys]
        sequence = q[None, b], k[None, b, :, :keys], v[None, b, :, :keys], own_mask
        results.append(evaluate("attention", *sequence, **ours)[:, :, past:])
    return laid_out_like(query, np.concatenate(results))


def rotary_embedding(x, cos, sin, positions=None, interleaved=0, num_heads=None, **_):
    if positions is None:  # then the tables have a row for each token of each sequence
        positions = np.arange(cos[..., 0].size).reshape(cos.shape[:2])
        cos, sin = (table.reshape(positions.size, -1) for table in (cos, sin))
    inputs = heads_first(x, num_heads), cos, sin, positions
    return laid_out_like(x, evaluate("rope", *inputs, interleaved=bool(interleaved)))


def pool(name, x, kernel_shape, strides=(1, 1), pads=(0, 0, 0, 0), ceil_mode=0, **options):
    leave_out_if(x.ndim != 4, "not two-dimensional")
    leave_out_if("dilations" in options, "dilation")
    padding = padding_of(x, kernel_shape, strides, pads, options.get("auto_pad", b"NOTSET"))
    leave_out_if(np.any(np.multiply(padding, 2) > kernel_shape), "padding over half the window")
    geometry = {"window": tuple(kernel_shape), "stride": tuple(strides), "padding": padding}
    counts = bool(options.get("count_include_pad"))
    return evaluate(name, x, ceil_mode=bool(ceil_mode), count_include_pad=counts, **geometry)


def average_pool(x, **options):
    return pool("avg_pool2d", x, **options)


def max_pool(x, **options):
    leave_out_if("ceil_mode" not in options, "checked with the other nodes")
    return pool("max_pool2d", x, **options)


def conv_transpose(x, weight, strides=(1, 1), pads=(0, 0, 0, 0), group=1, **options):
    leave_out_if(x.ndim != 4, "not two-dimensional")
    leave_out_if("auto_pad" in options, "more padding on one side")
    extra = options.get("output_padding")
    leave_out_if("output_shape" in options and not extra, "padding that a shape implies")
    return evaluate(
        "conv_transpose2d",
        x,
        weight,
        None,
        stride=tuple(strides),
        padding=padding_of(x, None, strides, pads, b"NOTSET"),
        output_padding=tuple(extra or (0, 0)),
        dilation=tuple(options.get("dilations", (1, 1))),
        groups=group,
    )


def resize(x, roi=None, scales=None, sizes=None, mode=b"nearest", axes=range(4), **options):
    coordinates = options.pop("coordinate_transformation_mode", b"half_pixel").decode()
    rounding = options.pop("nearest_mode", b"round_prefer_floor").decode()
    leave_out_if(mode == b"cubic", "cubic")
    leave_out_if(coordinates not in ("half_pixel", "align_corners", "asymmetric"), coordinates)
    leave_out_if(options, ", ".join(options))
    shape = np.array(x.shape, float)
    shape[list(axes)] = shape[list(axes)] * scales if sizes is None else sizes
    leave_out_if(np.any(shape % 1), "a scale that is no ratio of the sizes")
    size = int(shape[2]), int(shape[3])
    ours = {"mode": mode.decode(), "coordinates": coordinates, "rounding": rounding}
    return evaluate("resize", x, size=size, **ours)


def gemm(a, b, c=None, **options):
    leave_out_if({"alpha", "beta"} & options.keys(), "a factor")
    x, weight = a.mT if options.get("transA") else a, b if options.get("transB") else b.T
    leave_out_if(c is not None and c.size not in (1, len(weight)), "a bias for each row")
    bias = None if c is None else np.broadcast_to(c.ravel(), len(weight))
    return evaluate("linear", x, weight, bias)


def cross_entropy(x, labels, weights=None, reduction=b"mean", ignore_index=-100):
    leave_out_if(weights is not None, "weights of classes")
    logits = np.moveaxis(x, 1, -1).reshape(labels.size, -1)
    options = {"reduction": reduction.decode(), "ignore_index": ignore_index}
    out = evaluate("cross_entropy", logits, labels.ravel(), **options)
    return out.reshape(labels.shape) if reduction == b"none" else out


def swiglu(gate, up, alpha=1):
    leave_out_if(alpha != 1, "a factor")
    return evaluate("gated_activation", np.concatenate([gate, up], -1))


# Each node's translation, and the number of its cases that run with onnx 1.24.
NODES = {
    "Attention": (attention, 93),
    "AveragePool": (average_pool, 8),
    "ConvTranspose": (conv_transpose, 7),
    "Gemm": (gemm, 17),
    "MaxPool": (max_pool, 2),
    "Resize": (resize, 12),
    "RotaryEmbedding": (rotary_embedding, 8),
    "SoftmaxCrossEntropyLoss": (cross_entropy, 21),
    "SwiGLU": (swiglu, 2),
}
# Theirs are computed step by step in their own dtype, from values near 1.
TOLERANCES = {"float16": (2e-3, 0), "bfloat16": (2e-2, 0)}
GIVEN_TO_FOUR_DECIMALS = "test_averagepool_2d_ceil_last_window_starts_on_pad"


@pytest.mark.parametrize("op", NODES)
def test_reference_agrees_with_the_node_tests(onnx, cases, op):  # noqa: F811
    translate, at_least = NODES[op]
    ran = 0
    for case in cases:
        (node,) = case.model.graph.node
        if node.op_type != op:
            continue
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        ((inputs, (theirs, *_)),) = case.data_sets
        given = map(np.asarray, inputs)
        try:
            ours = translate(*(next(given) if name else None for name in node.input), **attributes)
        except LeftOut as reason:
            print(f"left out: {op}: {reason}: {case.name}")
            continue
        tolerances = TOLERANCES.get(theirs.dtype.name, (1e-5, 1e-6))
        if case.name == GIVEN_TO_FOUR_DECIMALS:
            tolerances = 0, 1e-4
        theirs = np.asarray(theirs, np.float64)
        np.testing.assert_allclose(ours, theirs, *tolerances, err_msg=case.name, strict=True)
        ran += 1
    assert ran >= at_least
