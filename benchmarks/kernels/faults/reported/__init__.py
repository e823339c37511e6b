"""Faults in the manner of public bug reports, by operator."""

from benchmarks.kernels.faults.reported import elementwise, images, products, rows

__all__ = ["elementwise", "images", "products", "rows"]
