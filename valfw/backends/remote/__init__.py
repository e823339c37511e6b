"""Kernels in another program, which valfw/include/valfw.h has made a runner."""
