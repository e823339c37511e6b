"""Operators of training, of ragged data and of images."""

from typing import Literal

import numpy as np

import valfw


@valfw.operator(
    "prefix_sum",
    shapes={"x": "A N B"},
    dtypes=["f16", "f32", "i32"],
)
def prefix_sum(x, *, exclusive: bool = False, reverse: bool = False):
    """Along the middle axis, to which a caller reshapes any other. Integers give i64."""
    x = x[:, ::-1] if reverse else x
    sums = np.cumsum(x, axis=1)
    if exclusive:
        sums = np.concatenate([np.zeros_like(sums[:, :1]), sums[:, :-1]], axis=1)
    return sums[:, ::-1] if reverse else sums


@valfw.operator(
    "segment_reduce",
    shapes={"x": "T D", "offsets": "B+1"},
    where="B > 0",
    values={"offsets": valfw.offsets(total="T")},
)
def segment_reduce(x, offsets, *, reduction: Literal["sum", "mean", "max"] = "sum"):
    """An empty segment gives zeros."""
    counts = np.diff(offsets)
    out, some = np.zeros_like(x, shape=(len(counts), x.shape[1])), counts > 0
    combine = np.maximum if reduction == "max" else np.add
    out[some] = combine.reduceat(x, offsets[:-1][some], axis=0)
    return out / np.maximum(counts, 1)[:, None] if reduction == "mean" else out


@valfw.operator(
    "embedding_bag",
    shapes={"table": "V D", "indices": "T", "offsets": "B+1", "weights": "T"},
    where=["B > 0", "V > 0", "-1 <= padding_index < V"],
    values={
        "indices": valfw.indices(below="V"),
        "offsets": valfw.offsets(total="T"),
        "padding_index": [0, 2],
    },
    optional=["weights"],
)
def embedding_bag(table, indices, offsets, weights, *, mean: bool = False, padding_index: int = -1):
    """Entries equal to `padding_index` are neither summed nor counted."""
    bags, real = len(offsets) - 1, indices != padding_index
    bag = np.repeat(np.arange(bags), np.diff(offsets))[real]
    picked = table[indices[real]]
    if weights is not None:
        picked = picked * weights[real, None]
    out = np.zeros_like(table, shape=(bags, table.shape[1]))
    np.add.at(out, bag, picked)
    return out / np.maximum(np.bincount(bag, minlength=bags), 1)[:, None] if mean else out


def targets_with_ignored(rng, dims, inputs):
    return np.where(rng.random(dims.B) < 0.2, dims.ignore_index, rng.integers(0, dims.V, dims.B))


@valfw.operator(
    "token_loss",
    shapes={"logits": "B V", "target": "B"},
    where=["V > 0", "0 <= smoothing < 1"],
    values={"target": targets_with_ignored, "ignore_index": [0, 255], "smoothing": [0.1]},
    dtypes={"target": ["i64"], "out": ["f32"]},
)
def token_loss(
    logits, target, *, ignore_index: int = -100, smoothing: float = 0.0, mean: bool = False
):
    """Ignored rows give 0, and do not count towards the mean."""
    real = target != ignore_index
    shifted = logits - logits.max(-1, keepdims=True)
    log_total = np.log(np.exp(shifted).sum(-1))
    loss = log_total - shifted[np.arange(len(target)), np.where(real, target, 0)]
    if smoothing:
        loss = (1 - smoothing) * loss + smoothing * (log_total - shifted.mean(-1))
    loss = np.where(real, loss, 0)
    return loss.sum() / max(real.sum(), 1) if mean else loss


@valfw.operator(
    "adamw_step",
    shapes={"param": "N", "grad": "N", "m": "N", "v": "N"},
    where="step >= 1",
    values={
        "v": valfw.numbers(within=(0, np.inf), usual=(0, 4)),
        "step": [1, 1000],
        "lr": [0.1],
        "decay": [0.0, 0.1],
        "grad_scale": [1024.0],
    },
    dtypes={"param": ["f32", "bf16"], "grad": "param", "m": ["f32"], "v": ["f32"]},
    mutates=["param", "m", "v"],
)
def adamw_step(
    param,
    grad,
    m,
    v,
    *,
    step: int = 10,
    lr: float = 1e-3,
    decay: float = 0.01,
    grad_scale: float = 1.0,
):
    """With the usual betas and epsilon. The gradient comes multiplied by `grad_scale`."""
    grad = grad / grad_scale
    m[...] = 0.9 * m + 0.1 * grad
    v[...] = 0.999 * v + 0.001 * grad * grad
    update = m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.999**step)) + 1e-8)
    param[...] = param * (1 - lr * decay) - lr * update


@valfw.operator(
    "depthwise_conv",
    shapes={"x": "N C H W", "weight": "KH KW C", "bias": "C"},
    sizes={"KH": 3, "KW": 3},
    where=[
        "KH > 0 and KW > 0 and stride > 0 and dilation > 0 and pad >= 0",
        "H + 2 * pad > dilation * (KH - 1) and W + 2 * pad > dilation * (KW - 1)",
    ],
    values={"stride": [2], "pad": [0, 2], "dilation": [2]},
    optional=["bias"],
    layouts=["x", "out"],
)
def depthwise_conv(
    x, weight, bias, *, stride: int = 1, pad: int = 1, dilation: int = 1, relu6: bool = False
):
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    reach = [dilation * (taps - 1) + 1 for taps in weight.shape[:2]]
    windows = np.lib.stride_tricks.sliding_window_view(padded, reach, (2, 3))
    out = np.einsum(
        "nchwij,ijc->nchw", windows[:, :, ::stride, ::stride, ::dilation, ::dilation], weight
    )
    if bias is not None:
        out = out + bias[:, None, None]
    return np.clip(out, 0, 6) if relu6 else out
