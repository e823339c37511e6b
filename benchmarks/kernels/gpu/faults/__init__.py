"""Faults planted in GPU kernels, each with its fixed version.

A model wrote them without sight of valfw's checks. Each one changes the result at its work's
production shape, on standard normal inputs, by more than a right kernel's rounding.
"""

from benchmarks.kernels.gpu.faults import (
    attention,
    attention_backward,
    held_out,
    in_flag_gems,
    in_liger,
    matmul,
)

_FAMILIES = attention, attention_backward, matmul, in_liger, in_flag_gems
# The checks were developed with the first set, and then met the second. Listing them needs no GPU,
# Triton, Liger or FlagGems, though a fault's `make` may.
SETS = {
    "faults": [fault for family in _FAMILIES for fault in family.FAULTS],
    "held_out": held_out.FAULTS,
}
