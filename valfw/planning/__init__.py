"""Tests to cases. It runs in the parent process, and imports no NumPy."""
