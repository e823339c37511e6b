"""Faulty Triton kernels that a model wrote without sight of valfw's suites.

Importing this package needs torch and Triton, and registers them in `benchmarks.kernels.faults`.
"""

from benchmarks.kernels.gpu.faults.hidden import autotuned, offsets, races, results, streams

__all__ = ["autotuned", "offsets", "races", "results", "streams"]
