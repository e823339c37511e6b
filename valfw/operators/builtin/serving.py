"""Attention over sequences that are packed or paged, and the writing of a paged cache."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from valfw import indices, numbers, offsets, operator
from valfw.names import FLOATS
from valfw.operators.builtin.attention import (
    HEADS,
    QUERIES_AND_KEYS,
    SCORE_RULES,
    SCORE_VALUES,
    WINDOW_RULE,
    WINDOWS,
    Align,
    Window,
    attention,
    unspecified_rows,
)


def _each_sequence(
    dense: Callable[..., Any], q: Any, k: Any, v: Any, q_offsets: Any, k_offsets: Any, **rest: Any
) -> Any:
    """Applies a function of dense batches to each sequence, and packs the results."""
    q, k, v = (packed.swapaxes(0, 1)[None] for packed in (q, k, v))
    results = []
    for q_ends, k_ends in zip(pairwise(q_offsets), pairwise(k_offsets), strict=True):
        queries, keys = slice(*q_ends), slice(*k_ends)
        results.append(dense(q[:, :, queries], k[:, :, keys], v[:, :, keys], None, **rest))
    return np.concatenate(results, axis=2)[0].swapaxes(0, 1)


def _varlen_unspecified(*inputs: Any, **attributes: Any) -> Any:
    return _each_sequence(unspecified_rows, *inputs, **attributes)


@operator(
    "varlen_attention",
    shapes={
        "q": "Tq Hq D",
        "k": "Tk Hkv D",
        "v": "Tk Hkv Dv",
        "q_offsets": "B+1",
        "k_offsets": "B+1",
        "out": "Tq Hq Dv",
    },
    sizes={**HEADS, "B": 3},
    dtypes={"q": FLOATS, "k": "q", "v": "q", "k_offsets": "q_offsets", "out": "q"},
    values={
        "q": QUERIES_AND_KEYS,
        "k": QUERIES_AND_KEYS,
        "v": numbers(along=(0,)),
        "q_offsets": offsets(total="Tq"),
        "k_offsets": offsets(total="Tk"),
        "window": WINDOWS,
        **SCORE_VALUES,
    },
    rules={**SCORE_RULES, "window": WINDOW_RULE, "batch": "B > 0"},
    unspecified=_varlen_unspecified,
)
def varlen_attention(
    q: Any,
    k: Any,
    v: Any,
    q_offsets: Any,
    k_offsets: Any,
    *,
    scale: float | None = None,
    causal: bool = False,
    align: Align = "top_left",
    window: Window | None = None,
    softcap: float | None = None,
) -> Any:
    """`attention` within each of B sequences, which lie end to end.

    Sequence b has the queries from q_offsets[b] up to q_offsets[b+1], and its keys likewise.
    Either may be none.
    """
    band = {"causal": causal, "align": align, "window": window}
    packed = q, k, v, q_offsets, k_offsets
    return _each_sequence(attention, *packed, scale=scale, softcap=softcap, **band)


def _unpaged(
    q: Any, k_cache: Any, v_cache: Any, table: Any, lengths: Any, *, window_left: int | None
) -> tuple[Any, Any, Any, Any]:
    """The q, k, v and mask of `attention`, with zeros past the end of each sequence."""
    page_size = k_cache.shape[1]
    token, ends = np.arange(table.shape[1] * page_size), lengths[:, None]
    slots = table[:, token // page_size], token % page_size
    live = token < ends
    k, v = (np.where(live[..., None, None], cache[slots], 0) for cache in (k_cache, v_cache))
    seen = live if window_left is None else live & (token >= ends - 1 - window_left)
    return q[:, :, None], k.swapaxes(1, 2), v.swapaxes(1, 2), seen[:, None, None]


def _paged_unspecified(*inputs: Any, window_left: int | None, **scoring: Any) -> Any:
    dense = _unpaged(*inputs, window_left=window_left)
    return unspecified_rows(*dense, causal=False, align="top_left", window=None, **scoring)[:, :, 0]


def _cache_with_unused_slots(width: str) -> Callable[..., Any]:
    def draw(rng: np.random.Generator, dims: Any, inputs: Any) -> Any:
        sequence, token = np.nonzero(np.arange(dims.M * dims.S) < inputs.lengths[:, None])
        slots = inputs.table[sequence, token // dims.S], token % dims.S
        cache: Any = np.full((dims.P, dims.S, dims.Hkv, dims[width]), np.nan)
        values: Any = rng.uniform(-2, 2, cache.shape)
        cache[slots] = values[slots]
        return cache

    return draw


@operator(
    "paged_attention",
    shapes={
        "q": "B Hq D",
        "k_cache": "P S Hkv D",
        "v_cache": "P S Hkv Dv",
        "table": "B M",
        "lengths": "B",
        "out": "B Hq Dv",
    },
    sizes={**HEADS, "P": 9, "S": 8, "M": 3},
    dtypes={"q": FLOATS, "k_cache": "q", "v_cache": "q", "lengths": "table", "out": "q"},
    values={
        "q": numbers(span=0.2),
        "k_cache": _cache_with_unused_slots("D"),
        "v_cache": _cache_with_unused_slots("Dv"),
        "table": indices(below="P"),
        "lengths": numbers((0, "M * S"), steers=True),
        "window_left": [5],
        **SCORE_VALUES,
    },
    rules={
        **SCORE_RULES,
        "page_size": "S > 0",
        "window": "window_left == null or window_left >= 0",
    },
    unspecified=_paged_unspecified,
)
def paged_attention(
    q: Any,
    k_cache: Any,
    v_cache: Any,
    table: Any,
    lengths: Any,
    *,
    scale: float | None = None,
    window_left: int | None = None,
    softcap: float | None = None,
) -> Any:
    """One step of decoding: `attention` of one query a sequence over its lengths[b] cached tokens.

    Token t lies in slot t % S of page table[b, t // S]. Pages may be shared and in any order. Slots
    that no sequence uses hold NaN, and a length of 0 gives 0. With `window_left`, the query sees
    the last token and so many before it.
    """
    dense = _unpaged(q, k_cache, v_cache, table, lengths, window_left=window_left)
    return attention(*dense, scale=scale, softcap=softcap)[:, :, 0]


def _slots(rng: np.random.Generator, dims: Any, inputs: Any) -> Any:
    """No two alike, and about one in five negative."""
    slots = rng.permutation(dims.P * dims.S)[: dims.T]
    return np.where(rng.random(dims.T) < 0.2, rng.choice([-1, -1, -2], dims.T), slots)


@operator(
    "cache_write",
    shapes={"k": "T H D", "v": "T H Dv", "k_cache": "P S H D", "v_cache": "P S H Dv", "slots": "T"},
    sizes={"S": 4},
    dtypes={"k": FLOATS, "v": "k", "k_cache": "k", "v_cache": "k", "slots": ["i64", "i32"]},
    values={**dict.fromkeys(["k", "v", "k_cache", "v_cache"], numbers(span=1)), "slots": _slots},
    rules={"page_size": "S > 0", "room": "T <= P * S"},
    mutates=["k_cache", "v_cache"],
    exact=True,
    signed_zero=True,
)
def cache_write(k: Any, v: Any, k_cache: Any, v_cache: Any, slots: Any) -> None:
    """Stores token t in slot slots[t] % S of page slots[t] // S, in both caches.

    A negative slot is skipped, and the others are distinct. The rest of each cache stays as it was.
    """
    stored = slots >= 0
    place = np.divmod(slots[stored], k_cache.shape[1])
    k_cache[place] = k[stored]
    v_cache[place] = v[stored]
