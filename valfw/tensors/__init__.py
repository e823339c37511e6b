"""Dtypes, descriptions, fills and guarded memory."""
