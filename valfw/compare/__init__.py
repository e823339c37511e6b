"""Judges results against the reference's, and finds what wrong ones share. Worker side."""
