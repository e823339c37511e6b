"""Operator contracts, and the expected results that they give."""
