"""Faults that a model wrote without sight of valfw's suites, and never ran against them.

They are not among the `FAMILIES`: importing this package registers them.
"""

from benchmarks.kernels.faults.hidden import bands, configurations, counters, offsets, races, ranges

__all__ = ["bands", "configurations", "counters", "offsets", "races", "ranges"]
