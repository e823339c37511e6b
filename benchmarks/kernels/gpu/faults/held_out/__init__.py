"""A second set of planted faults, none of which is in the first.

A model wrote them without sight of valfw's checks. Each one changes the result, or other memory,
at its work's production shape, on standard normal inputs, by more than a right kernel's rounding.
Importing them needs no GPU, Triton, Liger or FlagGems. A fault's `make` may.
"""

from benchmarks.kernels.gpu.faults.held_out import (
    around_torch,
    in_attention,
    in_flag_gems,
    in_liger,
    in_matmul,
)

__all__ = ["FAULTS"]

FAULTS = [
    fault
    for family in (in_attention, in_matmul, in_liger, in_flag_gems, around_torch)
    for fault in family.FAULTS
]
