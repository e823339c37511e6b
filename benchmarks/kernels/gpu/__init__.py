"""Kernels that others wrote, and faults planted in them, on an NVIDIA GPU."""
