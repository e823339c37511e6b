"""A fourth catalogue of faults, model-written from the operators' contracts alone."""

from benchmarks.kernels.faults.catalogue_fourth import (
    along_axis,
    binary,
    images,
    movement,
    norms,
    products,
    quantised,
    small_types,
    transformers,
    unary,
)

__all__ = [
    "along_axis",
    "binary",
    "images",
    "movement",
    "norms",
    "products",
    "quantised",
    "small_types",
    "transformers",
    "unary",
]
