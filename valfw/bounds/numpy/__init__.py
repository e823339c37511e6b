"""Follows rounding errors through a NumPy reference."""
