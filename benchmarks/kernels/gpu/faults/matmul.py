"""Faults around cuBLAS: in how a product is split, added up and differentiated."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from benchmarks.kernels.gpu.faults.fault import BF16, F16, F32, Code, Fault, either

TILE = 128


def _mm(a: Tensor, b: Tensor, tf32: bool = False) -> Tensor:
    settings = torch.backends.cuda.matmul
    # torch raises where its two settings disagree. The older one sets both.
    before = settings.fp32_precision
    settings.allow_tf32 = tf32
    try:
        return torch.mm(a, b)
    finally:
        settings.allow_tf32 = before == "tf32"
        settings.fp32_precision = before


def _right(a: Tensor, b: Tensor) -> Tensor:
    return _mm(a, b)


def _tf32(a: Tensor, b: Tensor) -> Tensor:
    return _mm(a, b, tf32=True)


def _cuts(a: Tensor, pieces: int) -> list[tuple[int, int]]:
    return list(pairwise(a.shape[1] * i // pieces for i in range(pieces + 1)))


def _pieces(a: Tensor, b: Tensor, cuts: Iterable[tuple[int, int]]) -> Iterator[Tensor]:
    """The f32 product of each range of K."""
    a, b = a.float(), b.float()
    return (_mm(a[:, start:end], b[start:end]) for start, end in cuts)


def _total(pieces: Iterator[Tensor], accumulator: torch.dtype = F32) -> Tensor:
    total = next(pieces).to(accumulator)
    for piece in pieces:
        total = (total + piece).to(accumulator)
    return total


def _split_k(a: Tensor, b: Tensor) -> Tensor:
    return _total(_pieces(a, b, _cuts(a, 4))).to(a.dtype)


def _narrow_accumulator(a: Tensor, b: Tensor) -> Tensor:
    return _total(_pieces(a, b, _cuts(a, 64)), a.dtype)


def _bf16_workspace(a: Tensor, b: Tensor) -> Tensor:
    return _total(piece.to(BF16) for piece in _pieces(a, b, _cuts(a, 4))).to(a.dtype)


def _lost_remainder(a: Tensor, b: Tensor) -> Tensor:
    step = a.shape[1] // 3
    return _total(_pieces(a, b, [(i * step, (i + 1) * step) for i in range(3)])).to(a.dtype)


def _overlap(a: Tensor, b: Tensor) -> Tensor:
    return _total(_pieces(a, b, [(start, end + 1) for start, end in _cuts(a, 4)])).to(a.dtype)


def _lost_piece(a: Tensor, b: Tensor) -> Tensor:
    pieces = list(_pieces(a, b, _cuts(a, 4)))
    row, column = ((n - 1) // TILE * TILE for n in pieces[-1].shape)
    pieces[-1][row:, column:] = 0
    return _total(iter(pieces)).to(a.dtype)


def _two_of_three_tf32(a: Tensor, b: Tensor) -> Tensor:
    def high(x: Tensor) -> Tensor:
        """Rounded to tf32's 10 bits."""
        return ((x.view(torch.int32) + 0x1000) & -0x2000).view(F32)

    return _mm(high(a), high(b)) + _mm(a - high(a), high(b))


def _without_last_term(a: Tensor, b: Tensor) -> Tensor:
    return _mm(a[:, :-1], b[:-1])


class _Matmul(torch.autograd.Function):
    """`for_da` and `for_db` multiply for the two gradients."""

    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor, for_da: Code, for_db: Code) -> Tensor:
        ctx.save_for_backward(a, b)
        ctx.products = for_da, for_db
        return _mm(a, b)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (a, b), (for_da, for_db) = ctx.saved_tensors, ctx.products
        return for_da(grad, b.mT), for_db(a.mT, grad), None, None


def _forward(name: str, dtype: torch.dtype, wrong: Code, right: Code = _split_k) -> Fault:
    return Fault(name, "matmul", dtype, either(wrong, right))


def _backward(name: str, dtype: torch.dtype, for_da: Code = _right, for_db: Code = _right) -> Fault:
    make = either(
        lambda a, b: _Matmul.apply(a, b, for_da, for_db),
        lambda a, b: _Matmul.apply(a, b, _right, _right),
    )
    return Fault(name, "matmul", dtype, make, grad=True)


FAULTS = [
    _forward("tf32 left on", F32, _tf32, _right),
    _forward("3xTF32 lacks one correction", F32, _two_of_three_tf32, _right),
    _forward("accumulator rounded to 16 bits after each tile of K", BF16, _narrow_accumulator),
    _forward("split-K workspace is bf16", F16, _bf16_workspace),
    _forward("split-K loses the remainder of K", BF16, _lost_remainder),
    _forward("split-K pieces overlap by one", F16, _overlap),
    _forward("last output tile loses a split-K piece", BF16, _lost_piece),
    _backward("weight gradient loses the last token", BF16, for_db=_without_last_term),
    _backward("weight gradient added up in 16 bits", F16, for_db=_narrow_accumulator),
    _backward("tf32 left on for the input gradient", F32, for_da=_tf32),
]
