"""Faults of one path through a kernel, by operator. Most need two conditions at once."""

from benchmarks.kernels.faults.fast_paths import elementwise, images, movement, products, rows

__all__ = ["elementwise", "images", "movement", "products", "rows"]
