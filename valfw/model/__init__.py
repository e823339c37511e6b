"""Plain values that cross between the two processes. Nothing here imports NumPy."""
