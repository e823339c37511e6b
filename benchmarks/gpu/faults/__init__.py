"""Faults planted in GPU kernels, each with its fixed version.

A model wrote them without sight of valfw's checks. Each one changes the result at its work's
production shape, on standard normal inputs, by more than a right kernel's rounding.
"""

from benchmarks.gpu.faults import attention, attention_backward, in_flag_gems, in_liger, matmul
from benchmarks.gpu.faults.fault import Fault

__all__ = ["Fault", "load"]


def load() -> list[Fault]:
    """Needs no GPU, Triton, Liger or FlagGems. A fault's `make` may."""
    families = attention, attention_backward, matmul, in_liger, in_flag_gems
    return [fault for family in families for fault in family.FAULTS]
