"""Correct kernels in many styles. As a `--backend` module it offers them all."""

from benchmarks.kernels.correct.declared import bf16_inputs, flushing, tf32_inputs, unordered
from benchmarks.kernels.correct.formulas import folded, streaming
from benchmarks.kernels.correct.sloppy import high, low, scattered
from benchmarks.kernels.correct.sums import blocked, fused, pairwise, sequential

__all__ = [
    "bf16_inputs",
    "blocked",
    "flushing",
    "folded",
    "fused",
    "high",
    "low",
    "pairwise",
    "scattered",
    "sequential",
    "streaming",
    "tf32_inputs",
    "unordered",
]
