"""The references of elementwise operators, reductions, norms and copies, and their gradients,
against torch in float64."""

from itertools import product
from math import inf, nan

import numpy as np
import pytest
import torch
from references import arrays, assert_agrees, assert_same, evaluate, results
from torch.nn import functional

from valfw.operators.registry import find_operator


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def normal(*shape):
    return (3 * torch.randn(shape, dtype=torch.float64)).requires_grad_()


def positive(*shape):
    return (0.1 + 3 * torch.rand(shape, dtype=torch.float64)).requires_grad_()


# An operator, torch's function, and the attributes that make them the same.
UNARY = [
    *[(name, getattr(torch, name), {}) for name in ("exp", "sin", "cos", "erf", "tanh", "sigmoid")],
    *[(name, getattr(torch, name), {}) for name in ("abs", "neg", "floor", "round", "relu")],
    ("silu", functional.silu, {}),
    ("gelu", functional.gelu, {}),
    ("gelu_tanh", lambda x: functional.gelu(x, approximate="tanh"), {}),
    ("hard_swish", functional.hardswish, {}),
    ("leaky_relu", functional.leaky_relu, {}),
    ("leaky_relu", lambda x: functional.leaky_relu(x, 1.5), {"alpha": 1.5}),
    ("elu", functional.elu, {}),
    ("elu", lambda x: functional.elu(x, 1.7), {"alpha": 1.7}),
    ("softplus", functional.softplus, {}),
    ("softplus", lambda x: functional.softplus(x, 0.7, 2.0), {"beta": 0.7, "threshold": 2.0}),
    *[
        ("clamp", lambda x, limits=(low, high): x.clamp(*limits), {"low": low, "high": high})
        for low, high in [(-1.0, 2.5), (None, 0.3), (0.3, None), (2.0, -1.0)]
    ],
]
OF_POSITIVES = [(name, getattr(torch, name), {}) for name in ("log", "sqrt", "rsqrt")]
BINARY = ["add", "sub", "mul", "div", "minimum", "maximum"]
SPECIAL = [nan, inf, -inf, 0.0, -0.0, 0.5, -0.5, 1.5, 2.5, 3.0, -3.0, 1e-300, 800.0, -800.0]


@pytest.mark.parametrize("shape", [(), (7, 29)])
@pytest.mark.parametrize(("name", "function", "attributes"), UNARY + OF_POSITIVES)
def test_unary(name, function, attributes, shape):
    x = positive(*shape) if name in ("log", "sqrt", "rsqrt") else normal(*shape)
    assert_agrees(name, function(x), x, **attributes)


def assert_same_where_specified(name, theirs, *inputs, **attributes):
    operator, inputs, theirs = find_operator(name), arrays(inputs), theirs.numpy()
    ours = evaluate(name, *inputs, **attributes)
    if name in ("silu", "gelu", "gelu_tanh", "hard_swish"):
        ours, theirs = ours[inputs[0] != -inf], theirs[inputs[0] != -inf]
    np.testing.assert_allclose(ours, theirs, 1e-11, 1e-12, strict=True)
    if operator.signed_zero:
        assert (np.signbit(ours) == np.signbit(theirs))[theirs == 0].all()


@pytest.mark.parametrize(("name", "function", "attributes"), UNARY + OF_POSITIVES)
def test_unary_at_special_values(name, function, attributes):
    x = torch.tensor(SPECIAL, dtype=torch.float64)
    assert_same_where_specified(name, function(x), x, **attributes)


BROADCASTS = [[(3, 5), (3, 5)], [(3, 1), (5,)], [(), (2, 3)], [(2, 1, 4), (1, 3, 1)], [(1,), (0,)]]


@pytest.mark.parametrize("shapes", BROADCASTS)
@pytest.mark.parametrize("name", BINARY)
def test_binary(name, shapes):
    a, b = (normal(*shape) for shape in shapes)
    assert_agrees(name, getattr(torch, name)(a, b), a, b)


def special_pairs():
    values = torch.tensor(SPECIAL, dtype=torch.float64)
    return values[:, None], values


@pytest.mark.parametrize("name", BINARY)
def test_binary_at_special_values(name):
    a, b = special_pairs()
    assert_same_where_specified(name, getattr(torch, name)(a, b), a, b)


@pytest.mark.parametrize("relation", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_compare(relation):
    a, b = special_pairs()
    ours = evaluate("compare", *arrays([a, b]), relation=relation)
    assert ours.tolist() == getattr(torch, relation)(a, b).tolist()


@pytest.mark.parametrize("shapes", BROADCASTS[:-1])
def test_where(shapes):
    a, b = (normal(*shape) for shape in shapes)
    condition = torch.rand(6, 1, 1, 1) < 0.5
    assert_agrees("where", torch.where(condition, a, b), condition, a, b)


@pytest.mark.parametrize("shape", [(3, 5), (1,), ()])
def test_pow(shape):
    x, y = positive(3, 5), normal(*shape)
    assert_agrees("pow", (0.5 * x + 0.25) ** y, x, y, scale=0.5, shift=0.25)


@pytest.mark.parametrize(
    ("name", "inputs", "attributes"),
    [
        ("leaky_relu", [0.0], {}),
        ("elu", [0.0], {"alpha": 1.7}),
        ("abs", [0.0], {}),
        ("hard_swish", [3.0], {}),
        ("clamp", [0.5], {"low": 0.5, "high": None}),
        ("maximum", [2.0, 2.0], {}),
    ],
)
def test_the_gradient_at_a_corner_may_be_anything(attempt, name, inputs, attributes):
    def kernel(grad_out, *tensors, **_):
        for gradient in tensors[len(inputs) :]:
            gradient[...] = 7 * grad_out

    def status(shift):
        tensors = find_operator(name).signature.inputs
        fills = {f"{n}.fill": {"values": [v]} for n, v in zip(tensors, inputs, strict=True)}
        fills[f"{tensors[0]}.fill"] = {"values": [inputs[0] + shift]}
        return attempt(f"{name}.grad", kernel, {"shape": [5], **fills, **attributes}).status

    assert (status(0), status(0.25)) == ("passed", "failed")


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axes", [(-1,), (0,), (2, 0), (1, -1), (0, 1, 2)])
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("reduce_sum", torch.sum),
        ("reduce_mean", torch.mean),
        ("reduce_max", torch.amax),
        ("reduce_min", torch.amin),
    ],
)
def test_reductions(name, function, axes, keepdims):
    x = normal(3, 4, 5)
    assert_agrees(name, function(x, axes, keepdims), x, axes=axes, keepdims=keepdims)


@pytest.mark.parametrize(
    ("name", "function", "attributes"),
    [
        ("reduce_max", torch.amax, {"axes": (-1,)}),
        ("reduce_min", torch.amin, {"axes": (-1,)}),
        ("argmin", torch.argmin, {}),
    ],
)
def test_extremes_of_special_values(name, function, attributes):
    pairs = torch.stack(torch.broadcast_tensors(*special_pairs()), -1)
    assert_same(evaluate(name, pairs.numpy(), **attributes), function(pairs, -1))


@pytest.mark.parametrize("largest", [False, True])
def test_topk_takes_nan_for_the_largest(largest):
    x = torch.tensor([1, nan, -inf, 3, inf, 0], dtype=torch.float64)
    ours, theirs = results("topk", x.numpy(), k=3, largest=largest), x.topk(3, largest=largest)
    assert_same(ours["values"], theirs.values)
    assert_same(ours["indices"], theirs.indices)


@pytest.mark.parametrize(
    ("axis", "exclusive", "reverse"), [*product([0, -1], *[[False, True]] * 2)]
)
def test_cumsum(axis, exclusive, reverse):
    x = normal(4, 7)
    sums = x.flip(axis).cumsum(axis).flip(axis) if reverse else x.cumsum(axis)
    theirs = sums - x if exclusive else sums
    assert_agrees("cumsum", theirs, x, axis=axis, exclusive=exclusive, reverse=reverse)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(name, axis):
    x = normal(3, 4, 5)
    with torch.no_grad():
        x[1, 2, 3] = -inf
    assert_agrees(name, getattr(torch, name)(x, axis), x, axis=axis)


@pytest.mark.parametrize("axes", [(-1,), (0, 2)])
def test_l2_normalize(axes):
    # Some of the slices lie on each side of this epsilon.
    x = normal(2, 9, 3)
    assert_agrees("l2_normalize", functional.normalize(x, 2, axes, 6), x, axes=axes, epsilon=36.0)


@pytest.mark.parametrize("shape", [(7,), (2, 3, 7)])
def test_layer_norm(shape):
    x, weight, bias = normal(*shape), normal(7), normal(7)
    theirs = functional.layer_norm(x, [7], weight, bias, 0.5)
    assert_agrees("layer_norm", theirs, x, weight, bias, epsilon=0.5)


def rms_norm(x, weight, offset):
    return functional.rms_norm(x, [7], None if weight is None else weight + offset, 0.5)


@pytest.mark.parametrize(("weighted", "offset"), [(True, 0.0), (True, 1.0), (False, 1.0)])
def test_rms_norm(weighted, offset):
    x, weight = normal(2, 3, 7), normal(7) if weighted else None
    theirs = rms_norm(x, weight, offset)
    assert_agrees("rms_norm", theirs, x, weight, epsilon=0.5, weight_offset=offset)


@pytest.mark.parametrize("weighted", [False, True])
def test_add_rms_norm(weighted):
    x, residual, weight = normal(3, 7), normal(3, 7), normal(7) if weighted else None
    ours = results("add_rms_norm", *arrays([x, residual, weight]), epsilon=0.5, weight_offset=1.0)
    assert_same(ours["residual"], x + residual)
    assert_same(ours["x"], rms_norm(x + residual, weight, 1.0))


def affine(present):
    return [normal(6) if is_present else None for is_present in present]


AFFINE = [(True, True), (True, False), (False, True), (False, False)]


@pytest.mark.parametrize("present", AFFINE)
@pytest.mark.parametrize("groups", [1, 2, 6])
def test_group_norm(groups, present):
    x, (weight, bias) = normal(2, 6, 3, 4), affine(present)
    # Torch has no gradient for a bias without a weight.
    ones = torch.ones(6, dtype=torch.float64)
    theirs = functional.group_norm(x, groups, ones if weight is None else weight, bias, 0.5)
    assert_agrees("group_norm", theirs, x, weight, bias, groups=groups, epsilon=0.5)


@pytest.mark.parametrize("present", AFFINE)
@pytest.mark.parametrize("training", [False, True])
def test_batch_norm(training, present):
    x, parameters = normal(2, 6, 3, 4), affine(present)
    moments = [None, None] if training else [normal(6).detach(), positive(6).detach()]
    theirs = functional.batch_norm(x, *moments, *parameters, training, eps=0.5)
    assert_agrees("batch_norm", theirs, x, *moments, *parameters, epsilon=0.5)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather(axis):
    x, indices = normal(3, 4, 5), torch.tensor([2, 0, 2, 2])
    assert_agrees("gather", x.index_select(axis, indices), x, indices, axis=axis)


@pytest.mark.parametrize(("axis", "shape"), [(0, (9, 3, 5)), (1, (2, 9, 4)), (-1, (3, 4, 2))])
def test_scatter_add(axis, shape):
    x, indices, updates = normal(3, 4, 5), torch.randint(3, shape), normal(*shape)
    theirs = x.scatter_add(axis, indices, updates)
    assert_agrees("scatter_add", theirs, x, indices, updates, axis=axis)


def test_concat_of_three():
    parts = [normal(2, n, 3) for n in (1, 0, 4)]
    assert_agrees("concat", torch.cat(parts, 1), *parts, axis=1)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("edge", "replicate"), ("reflect", "reflect"), ("wrap", "circular")]
)
def test_pad_takes_the_last_axes(ours, theirs):
    x = normal(2, 4, 5)
    padded = functional.pad(x, [4, 2, 1, 3], theirs)
    assert_agrees("pad", padded, x, padding=((1, 3), (4, 2)), mode=ours)


def test_symmetric_padding_repeats_the_edge():
    x = normal(2, 5)
    mirrored = torch.cat([x[:, :2].flip(1), x, x.flip(1)], 1)
    assert_agrees("pad", mirrored, x, padding=((2, 5),), mode="symmetric")
