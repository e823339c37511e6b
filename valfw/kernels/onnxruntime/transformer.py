"""Attention, rotary embedding and the loss of a language model."""

from typing import Any

import numpy as np

from valfw.kernels.onnxruntime.adapter import FLOATS, UP_TO_F32, Pair, backend
from valfw.kernels.onnxruntime.session import run
from valfw.tensors.dtypes import Array


@backend.kernel("attention", dtypes=UP_TO_F32, where="mask.dtype in [q.dtype, 'bool']")
def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None,
    out: Array,
    *,
    scale: float | None,
    causal: bool,
    align: str,
    window: Pair | None,
    softcap: float | None,
) -> None:
    attributes: dict[str, Any] = {
        "opset": 24,
        "is_causal": int(causal),
        "scale": None if scale is None else float(scale),
        "softcap": None if softcap is None else float(softcap),
    }
    if window:
        attributes |= {"opset": 25, "left_window_size": window[0], "right_window_size": window[1]}
    if mask is not None:
        # The node broadcasts a mask over batches and heads, but not over queries.
        mask = np.broadcast_to(mask, (*mask.shape[:2], q.shape[2], k.shape[2]))
    # Given how many keys each sequence has, the node puts its last query at its last key.
    lengths = np.full(len(k), k.shape[2], np.int64) if align == "bottom_right" else None
    run("Attention", [q, k, v, mask, None, None, lengths], out, **attributes)


@backend.kernel(
    "rope",
    dtypes={"x": UP_TO_F32, "positions": ["i64"]},
    # Whatever the positions, the node refuses a sequence that is longer than the tables.
    where=["cos.dtype == x.dtype", "L <= P"],
)
def rope(
    x: Array, cos: Array, sin: Array, positions: Array | None, out: Array, *, interleaved: bool
) -> None:
    if positions is None:
        positions = np.tile(np.arange(x.shape[2], dtype=np.int64), (len(x), 1))
    run(
        "RotaryEmbedding",
        [x, cos, sin, positions],
        out,
        opset=23,
        interleaved=int(interleaved),
        rotary_embedding_dim=2 * cos.shape[1],
    )


@backend.kernel("cross_entropy", dtypes=FLOATS, where="label_smoothing == 0")
def cross_entropy(
    logits: Array,
    target: Array,
    out: Array,
    *,
    ignore_index: int,
    label_smoothing: float,
    reduction: str,
) -> None:
    inputs = [logits, target]
    run("SoftmaxCrossEntropyLoss", inputs, out, ignore_index=ignore_index, reduction=reduction)
