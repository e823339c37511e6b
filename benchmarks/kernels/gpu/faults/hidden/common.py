"""What the kernels share."""

from functools import partial

import triton.language as tl

from benchmarks.kernels.faults import fault

gpu_fault = partial(fault, cuda=True, precision="fast")

DENSE = ["contiguous", "offset"]
# Any stride between rows, which are dense themselves.
ROWS = [*DENSE, "padded", "far"]
LAST_AXIS_ONLY = "len(axes) == 1 and axes[0] in [-1, x.ndim - 1]"

BLOCK = tl.constexpr(1024)


def blocks(count):
    """The grid that covers so many elements."""
    return (-(-count // BLOCK.value),)
