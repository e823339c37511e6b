"""Kernels that are wrong for one band of sizes, and only if something else holds too."""

from benchmarks.kernels.faults.hidden.bands import images, movement, products, rows

__all__ = ["images", "movement", "products", "rows"]
