"""Correct kernels in many styles. As a `--backend` module it offers them all."""

from benchmarks.correct.declared import bf16_inputs, flushing, tf32_inputs, unordered
from benchmarks.correct.formulas import folded, streaming
from benchmarks.correct.sloppy import high, low, scattered
from benchmarks.correct.sums import blocked, fused, pairwise, sequential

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
