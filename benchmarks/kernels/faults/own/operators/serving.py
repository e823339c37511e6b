"""Operators with which a language model is served."""

from typing import Literal

import numpy as np

import valfw


@valfw.operator(
    "paged_gqa",
    shapes={"q": "B H D", "keys": "P S G D", "values": "P S G D", "table": "B M", "lengths": "B"},
    sizes={"H": 4, "G": 2},
    where=["G > 0 and H % G == 0", "P * S * M * D > 0", "window >= 0", "softcap >= 0"],
    values={
        "table": valfw.indices(below="P"),
        "lengths": (0, "M * S"),
        "window": [5, 128],
        "softcap": [30.0],
    },
)
def paged_gqa(q, keys, values, table, lengths, *, window: int = 0, softcap: float = 0.0):
    """One step of decoding with grouped queries. An empty sequence gives zeros."""
    (batch, heads, dim), (_, page, groups, _) = q.shape, keys.shape
    token, ends = np.arange(table.shape[1] * page), lengths[:, None]
    live = (token < ends) & (token >= (ends - window if window else 0))
    k, v = (cache[table].reshape(batch, len(token), groups, dim) for cache in (keys, values))
    grouped = q.reshape(batch, groups, heads // groups, dim)
    scores = np.einsum("bgrd,btgd->bgrt", grouped, k) / np.sqrt(dim)
    if softcap:
        scores = softcap * np.tanh(scores / softcap)
    scores = np.where(live[:, None, None], scores, -np.inf)
    some = (lengths > 0)[:, None, None, None]
    powers = np.exp(scores - np.where(some, scores.max(-1, keepdims=True), 0))
    summed = np.einsum("bgrt,btgd->bgrd", powers, np.where(live[..., None, None], v, 0))
    return (summed / np.where(some, powers.sum(-1, keepdims=True), 1)).reshape(q.shape)


def slots_with_padding(rng, dims, inputs):
    slots = rng.permutation(dims.P * dims.S)[: dims.T]
    return np.where(rng.random(dims.T) < 0.1, -1, slots)


@valfw.operator(
    "kv_store",
    shapes={"k": "T H D", "v": "T H D", "keys": "P S H D", "values": "P S H D", "slots": "T"},
    where="T <= P * S",
    values={"slots": slots_with_padding},
    dtypes={"slots": ["i32", "i64"]},
    mutates=["keys", "values"],
    exact=True,
)
def kv_store(k, v, keys, values, slots):
    """A slot of -1 marks a padding token, which is not stored."""
    real = slots >= 0
    place = np.divmod(slots[real], keys.shape[1])
    keys[place], values[place] = k[real], v[real]


@valfw.operator(
    "rotary",
    shapes={"x": "T H D", "cos": "P R", "sin": "P R", "positions": "T"},
    sizes={"D": 16, "R": 8},
    where=["2 * R <= D", "P > 0"],
    values={"cos": (-1, 1), "sin": (-1, 1), "positions": valfw.indices(below="P")},
)
def rotary(x, cos, sin, positions, *, interleaved: bool = False):
    """Turns the first R pairs of each head, and passes the rest through."""
    pair = np.arange(cos.shape[1])
    first, second = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + len(pair))
    c, s, out = cos[positions, None], sin[positions, None], x.copy()
    out[..., first] = x[..., first] * c - x[..., second] * s
    out[..., second] = x[..., second] * c + x[..., first] * s
    return out


@valfw.operator(
    "fused_add_norm",
    shapes={"x": "T N", "residual": "T N", "weight": "N"},
    where="N > 0",
    values={"epsilon": [1e-5], "weight_offset": [1.0]},
    mutates=["x", "residual"],
)
def fused_add_norm(x, residual, weight, *, epsilon: float = 1e-6, weight_offset: float = 0.0):
    residual += x
    scale = 1 / np.sqrt(np.mean(residual * residual, axis=-1, keepdims=True) + epsilon)
    x[...] = residual * scale * (weight + weight_offset)


@valfw.operator(
    "moe_route",
    shapes={"logits": "T E"},
    where="1 <= k <= E",
    values={"logits": valfw.numbers(finite=True), "k": [1, 4, 8]},
    outputs=["weights", "experts"],
    dtypes={"weights": ["f32"]},
)
def moe_route(logits, *, k: int = 2, renormalize: bool = False):
    """The k likeliest experts of each token. Of equals, the one with the lower number is first."""
    experts = np.argsort(-logits, axis=-1, kind="stable")[:, :k]
    powers = np.exp(logits - logits.max(-1, keepdims=True))
    chosen = np.take_along_axis(powers, experts, -1)
    total = (chosen if renormalize else powers).sum(-1, keepdims=True)
    return chosen / total, experts.astype(np.int32)


@valfw.operator(
    "int8_gemm",
    shapes={"a": "M K", "b": "K N", "multiplier": "N", "bias": "N"},
    where=["K <= 32768", "1 <= shift <= 31"],  # so that the sums fit in 32 bits
    values={
        "multiplier": (1, 2**15),
        "bias": (-(2**15), 2**15),
        "a_zero": [-128, 7],
        "out_zero": [-128, 10],
        "shift": [16, 28],
    },
    dtypes={"a": ["i8"], "b": ["i8"], "multiplier": ["i32"], "bias": ["i32"]},
    optional=["bias"],
)
def int8_gemm(
    a,
    b,
    multiplier,
    bias,
    *,
    a_zero: int = 0,
    out_zero: int = 0,
    shift: int = 24,
    relu: bool = False,
):
    """Each column is scaled by multiplier / 2^shift. Halves round away from zero."""
    sums = (a.astype(np.int64) - a_zero) @ b.astype(np.int64)
    scaled = (sums if bias is None else sums + bias) * multiplier
    rounded = np.sign(scaled) * ((np.abs(scaled) + 2 ** (shift - 1)) // 2**shift)
    return np.clip(rounded + out_zero, out_zero if relu else -128, 127).astype(np.int8)


@valfw.operator("pack_codes", shapes={"codes": "R N"}, dtypes={"codes": ["i8", "u8"]})
def pack_codes(codes, *, bits: Literal[1, 2, 4] = 4, high_first: bool = False):
    """The low bits of each code. Each row starts a new byte, and spare bits are zero."""
    per_byte = 8 // bits
    low = np.pad(codes.astype(np.int64) % 2**bits, [(0, 0), (0, -codes.shape[1] % per_byte)])
    places = 2 ** (bits * np.arange(per_byte))
    grouped = low.reshape(len(low), low.shape[1] // per_byte, per_byte)
    return (grouped @ (places[::-1] if high_first else places)).astype(np.uint8)
