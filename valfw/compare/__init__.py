"""Error bounds, the blockwise comparison, and what the wrong elements have in common."""
