"""The references of layers, and their gradients, against torch in float64."""

from itertools import pairwise, product

import numpy as np
import pytest
import torch
from references import arrays, assert_agrees, results
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def normal(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def sdpa(q, k, v, mask=None, **options):
    return functional.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True, **options)


def heads(queries=4, keys=7):
    return normal(2, 6, queries, 5), normal(2, 2, keys, 5), normal(2, 2, keys, 3)


@pytest.mark.parametrize(("queries", "keys"), [(4, 7), (7, 4)])
@pytest.mark.parametrize("causal", [False, True])
def test_attention(queries, keys, causal):
    qkv = heads(queries, keys)
    theirs = sdpa(*qkv, is_causal=causal, scale=0.3)
    assert_agrees("attention", theirs, *qkv, None, causal=causal, scale=0.3)


def test_attention_aligned_bottom_right():
    qkv = heads()
    theirs = sdpa(*qkv, causal_lower_right(4, 7))
    assert_agrees("attention", theirs, *qkv, None, causal=True, align="bottom_right")


@pytest.mark.parametrize("additive", [False, True])
def test_attention_with_a_mask_that_hides_a_whole_row(additive):
    qkv, mask = heads(), torch.rand(2, 1, 4, 7) < 0.6
    mask[0, 0, 2] = False
    if additive:
        mask = normal(2, 1, 4, 7).detach().masked_fill(~mask, -np.inf)
    assert_agrees("attention", sdpa(*qkv, mask), *qkv, mask)


def test_attention_with_a_window_and_a_softcap():
    q, k, v = heads()
    scores = 2 * torch.tanh(q @ k.repeat_interleave(3, 1).mT / 5**0.5 / 2)
    band = torch.ones(4, 7, dtype=torch.bool).triu(3 - 2).tril(3 + 1)
    theirs = scores.masked_fill(~band, -np.inf).softmax(-1) @ v.repeat_interleave(3, 1)
    options = {"window": (2, 1), "align": "bottom_right", "softcap": 2.0}
    assert_agrees("attention", theirs, q, k, v, None, **options)


def test_varlen_attention():
    q, k, v = normal(9, 6, 5), normal(11, 2, 5), normal(11, 2, 3)
    q_offsets, k_offsets = torch.tensor([0, 3, 3, 5, 9]), torch.tensor([0, 5, 8, 8, 11])
    theirs = torch.zeros(9, 6, 3, dtype=torch.float64)
    for queries, keys in ((slice(0, 3), slice(0, 5)), (slice(5, 9), slice(8, 11))):
        one = (tensor.transpose(0, 1) for tensor in (q[queries], k[keys], v[keys]))
        theirs[queries] = sdpa(*one, is_causal=True).transpose(0, 1)
    assert_agrees("varlen_attention", theirs, q, k, v, q_offsets, k_offsets, causal=True)


@pytest.mark.parametrize("window_left", [None, 2])
def test_paged_attention_reads_what_cache_write_stored(window_left):
    q, k, v = normal(3, 6, 5), normal(8, 2, 5), normal(8, 2, 3)
    slots = torch.tensor([8, 9, 10, 11, -1, 0, 1, 2])
    empty = [torch.full((3, 4, 2, width), np.nan, dtype=torch.float64) for width in (5, 3)]
    caches = results("cache_write", *arrays([k, v, *empty, slots]))
    assert np.isnan(caches["k_cache"]).all(axis=(2, 3)).sum() == 12 - 7
    theirs = torch.zeros(3, 6, 3, dtype=torch.float64)
    for b, tokens in ((0, [0, 1, 2, 3, 5, 6, 7]), (2, [0, 1])):
        seen = tokens if window_left is None else tokens[-1 - window_left :]
        theirs[b] = sdpa(q[b, :, None], k[seen].transpose(0, 1), v[seen].transpose(0, 1))[:, 0]
    table, lengths = torch.tensor([[2, 0], [1, 1], [2, 1]]), torch.tensor([7, 0, 2])
    stored = map(torch.from_numpy, caches.values())
    assert_agrees("paged_attention", theirs, q, *stored, table, lengths, window_left=window_left)


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("positions", [None, torch.tensor([[4, 0, 4], [1, 2, 3]])])
def test_rope_is_a_product_of_complex_numbers(interleaved, positions):
    x, angles = normal(2, 4, 3, 7), normal(5, 3).detach()
    turn = torch.exp(1j * (angles[:3] if positions is None else angles[positions][:, None]))
    real, imaginary = ([0, 2, 4], [1, 3, 5]) if interleaved else ([0, 1, 2], [3, 4, 5])
    turned, theirs = torch.complex(x[..., real], x[..., imaginary]) * turn, x.clone()
    theirs[..., real], theirs[..., imaginary] = turned.real, turned.imag
    assert_agrees("rope", theirs, x, angles.cos(), angles.sin(), positions, interleaved=interleaved)


ACTIVATIONS = {
    "silu": functional.silu,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
}


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("gate", ["first", "second"])
def test_gated_activation(activation, gate):
    x = normal(3, 10)
    g, up = (x[:, :5], x[:, 5:]) if gate == "first" else (x[:, 5:], x[:, :5])
    theirs = ACTIVATIONS[activation](g) * up
    assert_agrees("gated_activation", theirs, x, activation=activation, gate=gate)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(("ignore_index", "label_smoothing"), [(-100, 0.0), (2, 0.1)])
def test_cross_entropy(reduction, ignore_index, label_smoothing):
    logits, target = normal(5, 7), torch.tensor([0, ignore_index, 6, 3, ignore_index])
    options = {"ignore_index": ignore_index, "label_smoothing": label_smoothing}
    theirs = functional.cross_entropy(logits, target, reduction=reduction, **options)
    assert_agrees("cross_entropy", theirs, logits, target, reduction=reduction, **options)


@pytest.mark.parametrize("shape", [(5,), (2, 3, 5)])
@pytest.mark.parametrize("has_bias", [False, True])
def test_linear(shape, has_bias):
    inputs = normal(*shape), normal(4, 5), normal(4) if has_bias else None
    assert_agrees("linear", functional.linear(*inputs), *inputs)


@pytest.mark.parametrize("batches", [((), ()), ((2, 1), (3,)), ((), (2,))])
def test_matmul(batches):
    a, b = normal(*batches[0], 4, 5), normal(*batches[1], 5, 3)
    assert_agrees("matmul", a @ b, a, b)


def test_grouped_matmul():
    a, b, offsets = normal(7, 5), normal(4, 5, 3), torch.tensor([0, 0, 4, 4, 7])
    expert = torch.tensor([g for g, ends in enumerate(pairwise(offsets)) for _ in range(*ends)])
    assert_agrees("grouped_matmul", torch.einsum("mk,mkn->mn", a, b[expert]), a, b, offsets)


def test_pooling_in_every_small_geometry():
    for side, size, step, pad, ceil_mode in product(
        (3, 4, 5), (1, 2, 3), (1, 2, 3), (0, 1), (0, 1)
    ):
        if 2 * pad <= size:
            x, geometry = normal(1, 2, side, 6), ((size, 2), (step, 3), (pad, 1))
            options = dict(zip(("window", "stride", "padding"), geometry, strict=True))
            options["ceil_mode"] = bool(ceil_mode)
            theirs = functional.max_pool2d(x, *geometry, ceil_mode=bool(ceil_mode))
            assert_agrees("max_pool2d", theirs, x, **options)
            for counts in (False, True):
                x.grad = None
                theirs = functional.avg_pool2d(x, *geometry, bool(ceil_mode), counts)
                assert_agrees("avg_pool2d", theirs, x, count_include_pad=counts, **options)


@pytest.mark.parametrize("stride", [(1, 1), (2, 3)])
@pytest.mark.parametrize("padding", [(0, 0), (3, 1)])
def test_conv2d(stride, padding):
    inputs = normal(2, 4, 6, 8), normal(6, 2, 3, 2), normal(6)
    options = {"stride": stride, "padding": padding, "dilation": (1, 2), "groups": 2}
    assert_agrees("conv2d", functional.conv2d(*inputs, **options), *inputs, **options)


@pytest.mark.parametrize("padding", [(0, 0), (3, 1)])
def test_conv_transpose2d(padding):
    inputs = normal(2, 4, 5, 3), normal(4, 3, 3, 2), normal(6)
    options = {"stride": (2, 3), "output_padding": (1, 2), "dilation": (1, 2), "groups": 2}
    theirs = functional.conv_transpose2d(*inputs, padding=padding, **options)
    assert_agrees("conv_transpose2d", theirs, *inputs, padding=padding, **options)


RESIZINGS = [
    ({"mode": "bilinear"}, {}),
    ({"mode": "bilinear", "align_corners": True}, {"coordinates": "align_corners"}),
    ({"mode": "nearest"}, {"mode": "nearest", "coordinates": "asymmetric", "rounding": "floor"}),
    ({"mode": "nearest-exact"}, {"mode": "nearest", "rounding": "round_prefer_ceil"}),
]


@pytest.mark.parametrize(("theirs", "ours"), RESIZINGS)
@pytest.mark.parametrize("size", [(3, 16), (13, 5), (1, 1)])
def test_resize(theirs, ours, size):
    x = normal(1, 2, 6, 8)
    assert_agrees("resize", functional.interpolate(x, size, **theirs), x, size=size, **ours)
