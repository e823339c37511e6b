"""Faults in the operators of models: activations, norms, attention and low-precision products."""

from benchmarks.kernels.faults.catalogue import (
    elementwise,
    images,
    low_precision,
    movement,
    products,
    quantised,
    rows,
    transformers,
)

__all__ = [
    "elementwise",
    "images",
    "low_precision",
    "movement",
    "products",
    "quantised",
    "rows",
    "transformers",
]
