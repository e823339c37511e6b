"""Follows rounding errors through a PyTorch reference. Only this package imports torch for that."""
