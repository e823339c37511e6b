"""Faults in users' own operators, which have no suite but the one that valfw generates."""

from benchmarks.kernels.faults.own import (
    attention,
    images,
    integers,
    operators,
    ragged,
    rows,
    training,
)

__all__ = ["attention", "images", "integers", "operators", "ragged", "rows", "training"]
