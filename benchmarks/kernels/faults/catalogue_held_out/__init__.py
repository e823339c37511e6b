"""Held-out faults in the operators of the catalogue, model-written without sight of the suites."""

from . import (
    axes,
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
    "axes",
    "elementwise",
    "images",
    "low_precision",
    "movement",
    "norms",
    "products",
    "quantised",
    "transformers",
]
