"""A third catalogue of faults, model-written from the operators' contracts alone."""

from benchmarks.kernels.faults.catalogue_third import (
    along_axes,
    elementwise,
    images,
    low_precision,
    movement,
    norms,
    products,
    quantised,
    transformers,
)

__all__ = [
    "along_axes",
    "elementwise",
    "images",
    "low_precision",
    "movement",
    "norms",
    "products",
    "quantised",
    "transformers",
]
