"""Attention as flash attention computes it: a tile of scores at a time, with an online softmax."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from valfw.kernels.numpy.slabs import widen, working
from valfw.tensors.dtypes import Array, DType

TILE = 128


def scores_of(q: Array, k: Array, scale: float | None, softcap: float | None) -> Array:
    scores: Array = (q * factor(q, scale)) @ k.mT
    return scores if softcap is None else np.tanh(scores * (1 / softcap)) * softcap


def factor(q: Array, scale: float | None) -> float:
    return float(q.shape[-1] ** -0.5 if scale is None else scale)


def grouped(x: Array, key_heads: int) -> Array:
    """A view with the heads' axis split in two: by key head, and then within its group."""
    batch, heads, *rest = x.shape
    return x.reshape(batch, key_heads, heads // key_heads, *rest)


class OnlineSoftmax:
    """softmax(scores) @ v, for keys that come a tile at a time."""

    def __init__(self, shape: tuple[int, ...], dtype: DType) -> None:
        """`shape` is the result's."""
        self._top = np.full((*shape[:-1], 1), -np.inf, dtype)
        self._sum = np.zeros_like(self._top)
        self._weighted = np.zeros(shape, dtype)

    def add(self, scores: Array, v: Array) -> None:
        top = np.maximum(self._top, scores.max(axis=-1, keepdims=True))
        shift = np.where(top == -np.inf, 0, top)  # the row has seen no key yet
        powers, decay = np.exp(scores - shift), np.exp(self._top - shift)
        self._top = top
        self._sum = self._sum * decay + powers.sum(axis=-1, keepdims=True)
        self._weighted = self._weighted * decay + powers @ v

    def result(self) -> Array:
        return np.where(self._sum == 0, 0, self._weighted / self._sum)

    def logsumexp(self) -> Array:
        """+inf for a row that sees no key, so that all its weights come out as 0."""
        return np.where(self._sum == 0, np.inf, self._top + np.log(self._sum))


class _Tiles:
    """The scores of one call. Tensors are (batch, key head, query head in the group, ...)."""

    def __init__(
        self,
        q: Array,
        k: Array,
        v: Array,
        mask: Array | None,
        *,
        scale: float | None,
        causal: bool,
        align: str,
        window: tuple[int, int] | None,
        softcap: float | None,
    ) -> None:
        heads, queries, keys = k.shape[1], q.shape[2], k.shape[2]
        self.q, self.k, self.v = (grouped(widen(x), heads) for x in (q, k, v))
        self.scale, self.softcap = scale, softcap
        self._mask = mask
        if mask is not None:
            self._mask = grouped(np.broadcast_to(mask, (*q.shape[:3], keys)), heads)
        # Query i sees the keys from i + _first to i + _last.
        diagonal = keys - queries if align == "bottom_right" else 0
        left, right = window or (-1, -1)
        right = 0 if causal else right
        self._first = diagonal - left if left >= 0 else -queries
        self._last = diagonal + right if right >= 0 else keys

    def rows(self) -> Iterator[slice]:
        return _tiles(0, self.q.shape[-2])

    def columns(self, rows: slice) -> Iterator[slice]:
        """Those with a key that one of these queries may see."""
        keys = self.k.shape[-2]
        return _tiles(max(rows.start + self._first, 0), min(rows.stop + self._last, keys))

    def scores(self, rows: slice, columns: slice) -> Array:
        return scores_of(self.q[..., rows, :], self.k[..., columns, :], self.scale, self.softcap)

    def masked(self, scores: Array, rows: slice, columns: slice) -> Array:
        ahead = np.arange(columns.start, columns.stop) - np.arange(rows.start, rows.stop)[:, None]
        seen = (ahead >= self._first) & (ahead <= self._last)
        if self._mask is not None and self._mask.dtype == bool:
            seen = seen & self._mask[..., rows, columns]
        elif self._mask is not None:
            scores = scores + self._mask[..., rows, columns].astype(scores.dtype)
        return np.where(seen, scores, -np.inf)

    def softmax(self, rows: slice) -> OnlineSoftmax:
        shape = (*self.q.shape[:3], rows.stop - rows.start, self.v.shape[-1])
        softmax = OnlineSoftmax(shape, self.q.dtype)
        for columns in self.columns(rows):
            scores = self.masked(self.scores(rows, columns), rows, columns)
            softmax.add(scores, self.v[..., columns, :])
        return softmax


def _tiles(start: int, stop: int) -> Iterator[slice]:
    return (slice(first, min(first + TILE, stop)) for first in range(start, stop, TILE))


def attention(
    q: Array, k: Array, v: Array, mask: Array | None, out: Array, **attributes: Any
) -> None:
    tiles = _Tiles(q, k, v, mask, **attributes)
    for rows in tiles.rows():
        out[:, :, rows] = tiles.softmax(rows).result().reshape(out[:, :, rows].shape)


def attention_grad(
    grad_out: Array,
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None,
    grad_q: Array,
    grad_k: Array,
    grad_v: Array,
    **attributes: Any,
) -> None:
    """Each tile's weights are computed again, from the logsumexp of their rows."""
    tiles = _Tiles(q, k, v, mask, **attributes)
    incoming = grouped(widen(grad_out), k.shape[1])
    sum_q = np.zeros(tiles.q.shape, working(q.dtype))
    sum_k, sum_v = (np.zeros(x.shape, working(q.dtype)) for x in (k, v))
    for rows in tiles.rows():
        softmax, grad_rows = tiles.softmax(rows), incoming[..., rows, :]
        logsumexp = softmax.logsumexp()
        delta = np.sum(grad_rows * softmax.result(), axis=-1, keepdims=True)
        for columns in tiles.columns(rows):
            scores = tiles.scores(rows, columns)
            weights = np.exp(tiles.masked(scores, rows, columns) - logsumexp)
            grad_scores = weights * (grad_rows @ tiles.v[..., columns, :].mT - delta)
            if tiles.softcap is not None:
                tanh = scores / tiles.softcap
                grad_scores *= (1 - tanh) * (1 + tanh)
            sum_q[..., rows, :] += grad_scores @ tiles.k[..., columns, :]
            sum_k[:, :, columns] += np.sum(grad_scores.mT @ tiles.q[..., rows, :], axis=2)
            sum_v[:, :, columns] += np.sum(weights.mT @ grad_rows, axis=2)
    grad_q[...] = sum_q.reshape(q.shape) * factor(q, tiles.scale)
    grad_k[...] = sum_k * factor(q, tiles.scale)
    grad_v[...] = sum_v
